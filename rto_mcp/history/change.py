"""Did it help? A difference of two rates, where the opportunities of one session are not independent.

Each rate gets a Wilson interval on its effective sample size (Korn and Graubard, 1998), and the two are combined by
Newcombe's square-and-add method. Unlike a bootstrap, this does not collapse when one side has no incident at all.
"""

import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from statistics import NormalDist

from rto_mcp.history.lessons import Change, Rate

MIN_SESSIONS = 3
_Z = NormalDist().inv_cdf(0.975)


@dataclass
class Clusters:
    """Running sums over sessions of incidents `y` and opportunities `n`."""

    count: int = 0
    y: int = 0
    n: int = 0
    yy: int = 0
    yn: int = 0
    nn: int = 0

    @classmethod
    def of(cls, sessions: Iterable[tuple[int, int]]) -> "Clusters":
        sums = cls()
        for incidents, opportunities in sessions:
            sums.add(incidents, opportunities)
        return sums

    def add(self, y: int, n: int) -> None:
        self.count += 1
        self.y += y
        self.n += n
        self.yy += y * y
        self.yn += y * n
        self.nn += n * n

    @property
    def rate(self) -> Rate:
        return Rate(incidents=self.y, opportunities=self.n, sessions=self.count)

    def __add__(self, other: "Clusters") -> "Clusters":
        return Clusters(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def correlation(self, prior: float) -> float:
        """How alike the opportunities of one session are, from 0 to 1.

        It is read from the spread between sessions. A few incidents show little of that, so `prior` has a vote too.
        """
        share, scarce = self.y / self.n, min(self.y, self.n - self.y)
        if not scarce or self.nn == self.n:
            return prior
        spread = (self.yy - 2 * share * self.yn + share**2 * self.nn) * self.count / (self.count - 1)
        seen = (spread / (self.n * share * (1 - share)) - 1) / (self.nn / self.n - 1)
        votes = min(scarce, self.count - 1)
        return (votes * min(max(seen, 0), 1) + prior) / (votes + 1)

    def interval(self, prior: float) -> tuple[float, float]:
        share = self.y / self.n
        size = self.n / (1 + self.correlation(prior) * (self.nn / self.n - 1))
        # Sessions of very unequal length are worth fewer degrees of freedom.
        estimated = 0 < self.y < self.n < self.nn
        z = _student(max(self.n**2 / self.nn - 1, 1.5)) if estimated else _Z
        centre = (share + z**2 / (2 * size)) / (1 + z**2 / size)
        half = z * math.sqrt(share * (1 - share) / size + z**2 / (4 * size**2)) / (1 + z**2 / size)
        return centre - half, centre + half


def compare(before: Clusters, after: Clusters) -> Change:
    """The later rate less the earlier, with a 95% interval."""
    change = Change(verdict="cannot tell yet", before=before.rate, after=after.rate)
    if min(before.count, after.count) < MIN_SESSIONS:
        return change
    first, second = before.rate.share, after.rate.share
    prior = (1 + (before + after).correlation(prior=1)) / 2  # halfway to the worst case
    (first_low, first_high), (second_low, second_high) = before.interval(prior), after.interval(prior)
    change.difference = second - first
    low = change.difference - math.hypot(second - second_low, first_high - first)
    high = change.difference + math.hypot(second_high - second, first - first_low)
    change.interval = (low, high)
    if high < 0 or low > 0:
        change.verdict = "less often" if high < 0 else "more often"
    return change


def _student(freedom: float) -> float:
    """The 97.5% point of Student's t, by the Cornish-Fisher series; within 4% from two degrees of freedom."""
    terms = (
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
    )
    return _Z + sum(term / freedom**power for power, term in enumerate(terms, 1))
