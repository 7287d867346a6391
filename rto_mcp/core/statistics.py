"""One exact test for paired scores, its interval, and what it can detect. Differences run from -1 to 1."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import chain, repeat
from statistics import NormalDist, fmean
from typing import Literal

from rto_mcp.core.model import Data

ALPHA = 0.05
"""The chance of `improved` when the second prompt is no better. `worse` has the same."""
POWER = 0.8
FEWEST_PAIRS = 5
"""With fewer, even a clean sweep happens by chance more often than `ALPHA`."""

_STEPS = 10_000  # differences are counted in hundredths of a point
_MOST_WEIGHT = 20_000  # bounds the work of the permutation test
_MOST_SUMMED = 300  # for more pairs, power comes from the normal approximation
_Z = NormalDist().inv_cdf(1 - ALPHA)

Outcome = Literal["improved", "worse", "inconclusive"]


class PairedTest(Data):
    verdict: Outcome = "inconclusive"
    difference: float = 0.0
    interval: tuple[float, float] = (-1.0, 1.0)
    """The 90% interval of the difference. It excludes zero just when the verdict is not `inconclusive`."""
    p_value: float = 1.0
    """One-sided, in the direction of the difference."""
    method: Literal["sign", "permutation", "none"] = "none"
    pairs: int = 0


def paired_test(differences: Sequence[float]) -> PairedTest:
    """A sign test if all changes are of one size, as with pass or fail; else a permutation test of their sum."""
    if not differences:
        return PairedTest()
    steps = [round(difference * _STEPS) for difference in differences]
    direction = -1 if sum(steps) < 0 else 1
    gains = [direction * step for step in steps]
    p_value = chance_of_gain(gains)
    low, high = _interval(gains)
    if p_value > ALPHA:
        low = min(low, 0)
    elif low <= 0:
        low = _least_gain(gains)
    return PairedTest(
        verdict="inconclusive" if p_value > ALPHA else "improved" if direction > 0 else "worse",
        difference=round(fmean(steps)) / _STEPS,
        interval=(low / _STEPS, high / _STEPS) if direction > 0 else (-high / _STEPS, -low / _STEPS),
        p_value=p_value,
        method="sign" if len({abs(step) for step in steps if step}) <= 1 else "permutation",
        pairs=len(steps),
    )


def sign_test(wins: int, losses: int) -> float:
    """The chance of at least this many wins from a fair coin."""
    ways = total = 1
    for lost in range(losses):
        ways = ways * (wins + losses - lost) // (lost + 1)
        total += ways
    return total / (1 << wins + losses)


def chance_of_gain(gains: Sequence[int]) -> float:
    """The share of all ways to flip the signs that give a sum this large."""
    changes = [gain for gain in gains if gain]
    if len(set(map(abs, changes))) <= 1:
        return sign_test(sum(gain > 0 for gain in changes), sum(gain < 0 for gain in changes))
    # Coarser weights leave the test exact, as they do not depend on the signs.
    unit = max(math.gcd(*changes), sum(map(abs, changes)) / _MOST_WEIGHT)
    weights = [max(1, round(abs(gain) / unit)) for gain in changes]
    lost = sum(weight for weight, gain in zip(weights, changes, strict=True) if gain < 0)
    chances = [1.0] + [0.0] * lost  # of each total of negative weights, up to the one observed
    for weight in weights:
        shifted = chain(repeat(0.0, weight), chances)
        chances = [(kept + flipped) / 2 for kept, flipped in zip(chances, shifted, strict=False)]
    return min(1.0, math.fsum(chances))


def power(pairs: int, before: float, after: float) -> float:
    """The chance of `improved` when the pass rate goes from `before` to `after`, and runs are independent."""
    win, loss = after * (1 - before), before * (1 - after)
    if not win:
        return 0.0
    if pairs > _MOST_SUMMED:
        gain, changes = pairs * (win - loss), pairs * (win + loss)
        spread = math.sqrt(max(1.0, changes - gain**2 / pairs))
        return NormalDist().cdf((gain - 1 - _Z * math.sqrt(changes)) / spread)
    total, needed = 0.0, FEWEST_PAIRS
    for changed in range(FEWEST_PAIRS, pairs + 1):
        if (chance := _binomial(changed, pairs, win + loss)) > 1e-9:
            while sign_test(needed, changed - needed) > ALPHA:
                needed = max(needed + 1, changed // 2)
            total += chance * sum(_binomial(wins, changed, win / (win + loss)) for wins in range(needed, changed + 1))
    return total


def detectable_gain(pairs: int, before: float = 0.5) -> float | None:
    """The least rise in a pass rate that is proven four times in five. None if even a rise to 100% is not."""
    gains = [points / 100 for points in range(1, round((1 - before) * 100) + 1)]
    place = bisect_left(gains, True, key=lambda gain: power(pairs, before, min(1, before + gain)) >= POWER)
    return gains[place] if place < len(gains) else None


def _interval(gains: Sequence[int]) -> tuple[int, int]:
    """Bonett and Price's: one imagined win and one loss keep a few like results from looking certain."""
    largest = max(map(abs, gains)) or _STEPS
    padded = [*gains, largest, -largest]
    centre, observed = fmean(padded), fmean(gains)
    margin = _Z * math.sqrt(fmean((gain - centre) ** 2 for gain in padded) / len(padded))
    return max(-_STEPS, math.floor(centre - margin)), min(_STEPS, math.ceil(max(centre + margin, observed)))


def _least_gain(gains: Sequence[int]) -> int:
    """The least shift that the exact test does not rule out, for when outliers defeat the usual interval."""
    shifts = range(1, max(2, round(fmean(gains))))
    place = bisect_left(shifts, True, key=lambda shift: chance_of_gain([gain - shift for gain in gains]) > ALPHA)
    return shifts[min(place, len(shifts) - 1)]


def _binomial(hits: int, tries: int, chance: float) -> float:
    if not 0 < chance < 1:
        return float(hits == tries * chance)
    ways = math.lgamma(tries + 1) - math.lgamma(hits + 1) - math.lgamma(tries - hits + 1)
    return math.exp(ways + hits * math.log(chance) + (tries - hits) * math.log1p(-chance))
