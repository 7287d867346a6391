import random

import pytest

from rto_mcp.history.change import Clusters, compare


def simulated(chance, sessions, share, correlation):
    """Sessions of uneven length, each with a rate of its own drawn around `share`."""
    strength = 1 / correlation - 1
    sums = Clusters()
    for _ in range(sessions):
        own, length = chance.betavariate(share * strength, (1 - share) * strength), 1 + int(chance.expovariate(1 / 6))
        sums.add(sum(chance.random() < own for _ in range(length)), length)
    return sums


def as_independent(sums):
    return Clusters.of([(1, 1)] * sums.y + [(0, 1)] * (sums.n - sums.y))


def coverage(sessions, before, after, correlation, view=lambda sums: sums, trials=400):
    chance = random.Random(7)
    sides = ([view(simulated(chance, sessions, p, correlation)) for p in (before, after)] for _ in range(trials))
    return sum(low <= after - before <= high for low, high in (compare(*pair).interval for pair in sides)) / trials


@pytest.mark.parametrize("correlation", [0.02, 0.3, 0.8])
@pytest.mark.parametrize(("before", "after"), [(0.3, 0.3), (0.05, 0.05), (0.5, 0.1)])
@pytest.mark.parametrize("sessions", [5, 20])
def test_the_interval_covers_the_true_difference(sessions, before, after, correlation):
    assert coverage(sessions, before, after, correlation) >= 0.91


def test_an_interval_that_ignored_sessions_would_not():
    assert coverage(20, 0.3, 0.3, 0.8, as_independent) < 0.7


def test_a_large_fall_is_usually_seen():
    chance = random.Random(7)
    changes = [compare(simulated(chance, 20, 0.5, 0.3), simulated(chance, 20, 0.1, 0.3)) for _ in range(200)]
    assert sum(change.verdict == "less often" for change in changes) > 170


def test_with_one_opportunity_a_session_it_is_newcombes_interval():
    """The worked example of Newcombe (1998), method 10: 56/70 against 48/80."""
    change = compare(as_independent(Clusters(y=48, n=80)), as_independent(Clusters(y=56, n=70)))
    assert change.interval == pytest.approx((0.0524, 0.3339), abs=1e-4)
    assert change.verdict == "more often"


def test_one_terrible_session_proves_nothing():
    before = Clusters.of([(50, 50), *[(0, 5)] * 7])
    assert compare(before, Clusters.of([(0, 10)] * 8)).verdict == "cannot tell yet"


def test_two_sessions_give_no_interval():
    change = compare(Clusters.of([(9, 9)] * 2), Clusters.of([(0, 9)] * 30))
    assert (change.verdict, change.interval) == ("cannot tell yet", None)
