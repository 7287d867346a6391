"""Did it help? A difference of two rates, where the opportunities of one session are not independent.

Each rate gets a Wilson interval on its effective sample size (Korn and Graubard, 1998), and the two are combined by
Newcombe's square-and-add method. Unlike a bootstrap, this does not collapse when one side has no incident at all.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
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

    def effective_size(self) -> float:
        """How many independent opportunities these are worth.

        The design effect is estimated from the spread between sessions. With few incidents that estimate is poor,
        so it is drawn towards the worst case, in which each session is one observation.
        """
        share, worst = self.y / self.n, self.nn / self.n
        scarce = min(self.y, self.n - self.y)
        if not scarce:
            return self.n / worst
        spread = (self.yy - 2 * share * self.yn + share**2 * self.nn) * self.count / (self.count - 1)
        seen = max(spread / (self.n * share * (1 - share)), 1)
        weight = min(scarce, self.count - 1)
        return self.n / ((weight * seen + max(worst, seen)) / (weight + 1))

    def interval(self) -> tuple[float, float]:
        share, size = self.y / self.n, self.effective_size()
        z = _Z if self.nn == self.n else _student(self.count - 1)
        centre = (share + z**2 / (2 * size)) / (1 + z**2 / size)
        half = z * math.sqrt(share * (1 - share) / size + z**2 / (4 * size**2)) / (1 + z**2 / size)
        return centre - half, centre + half


def compare(before: Clusters, after: Clusters) -> Change:
    """The later rate less the earlier, with a 95% interval."""
    change = Change(verdict="cannot tell yet", before=before.rate, after=after.rate)
    if min(before.count, after.count) < MIN_SESSIONS:
        return change
    first, second = before.rate.share, after.rate.share
    (first_low, first_high), (second_low, second_high) = before.interval(), after.interval()
    change.difference = second - first
    low = change.difference - math.hypot(second - second_low, first_high - first)
    high = change.difference + math.hypot(second_high - second, first - first_low)
    change.interval = (low, high)
    if high < 0 or low > 0:
        change.verdict = "less often" if high < 0 else "more often"
    return change


def _student(freedom: int) -> float:
    """The 97.5% point of Student's t, by the Cornish-Fisher series; within 3% from two degrees of freedom."""
    terms = (
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
    )
    return _Z + sum(term / freedom**power for power, term in enumerate(terms, 1))
