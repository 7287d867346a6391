import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rto_mcp.core.statistics import chance_of_gain, detectable_gain, paired_test, power, sign_test


def test_the_sign_test_matches_scipy():
    for wins, losses in [*itertools.product(range(1, 12), range(0, 12, 3)), (620, 560)]:
        expected = stats.binomtest(wins, wins + losses, alternative="greater").pvalue
        assert sign_test(wins, losses) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(10))
def test_the_permutation_test_matches_scipy(seed):
    lot = random.Random(seed)
    gains = [lot.randint(-60, 100) for _ in range(10)]
    total = lambda sample, axis: sample.sum(axis)  # noqa: E731
    expected = stats.permutation_test((gains,), total, permutation_type="samples", alternative="greater").pvalue
    assert chance_of_gain(gains) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("differences", "verdict", "method"),
    [
        ([1] * 4, "inconclusive", "sign"),
        ([1] * 5 + [0] * 50, "improved", "sign"),
        ([-1] * 5, "worse", "sign"),
        ([0] * 30, "inconclusive", "sign"),
        ([0.01] * 9 + [0.9], "improved", "permutation"),
        ([0.01] * 9 + [-0.9], "inconclusive", "permutation"),
        ([], "inconclusive", "none"),
    ],
)
def test_verdicts(differences, verdict, method):
    test = paired_test(differences)
    assert (test.verdict, test.method) == (verdict, method)


@given(st.lists(st.sampled_from([-1, -0.3, -0.02, 0, 0, 0.01, 0.01, 0.05, 0.5, 1, 1]), min_size=1, max_size=20))
def test_the_interval_holds_the_difference_and_agrees_with_the_verdict(differences):
    test = paired_test(differences)
    low, high = test.interval
    assert -1 <= low <= test.difference <= high <= 1
    assert (low > 0, high < 0) == (test.verdict == "improved", test.verdict == "worse")


def test_like_results_do_not_look_certain():
    assert paired_test([0] * 10).interval[1] > 0.15
    assert paired_test([1] * 6).interval[0] < 0.5


def test_the_interval_covers_nine_times_in_ten():
    lot = random.Random(0)
    tests = [paired_test([(lot.random() < 0.7) - (lot.random() < 0.5) for _ in range(40)]) for _ in range(1000)]
    assert 870 <= sum(test.interval[0] <= 0.2 <= test.interval[1] for test in tests) <= 940


def test_power_matches_scipy_and_gives_the_detectable_gain():
    changed = range(1, 101)
    needed = [stats.binom.isf(0.05, number, 0.5) for number in changed]
    expected = sum(stats.binom.pmf(changed, 100, 0.5) * stats.binom.sf(needed, changed, 0.7))
    assert power(100, 0.5, 0.7) == pytest.approx(expected)
    assert power(301, 0.5, 0.6) == pytest.approx(power(300, 0.5, 0.6), abs=0.01)
    assert power(100, 0.5, 0.5) <= 0.05
    assert (detectable_gain(100), detectable_gain(4)) == (0.19, None)
