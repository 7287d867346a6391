"""Twenty seeded problems and their checker, for `thinking.py`.

    python benchmarks/thinking_problems.py      confirm each solution by a second method

A family returns its text, a solver, a scorer, and an independent way to find the right score. Any answer that scores
the same as the solver's is right.
"""

import random
import re
from functools import cache
from itertools import accumulate, combinations, pairwise, permutations, product

LIST = " Answer with those numbers only, separated by commas."
COUNT = " Answer with one integer, in digits only."


def spaced(items):
    return " ".join(map(str, items))


def only(answer):
    return answer[0] if len(answer) == 1 else None


def ordering(n, step):
    """Solve for the cheapest order of 1..n, given step(done, last, next)."""
    jobs = frozenset(range(1, n + 1))

    @cache
    def best(done, last):
        options = []
        for j in jobs - done:
            cost, rest = best(done | {j}, j)
            options.append((cost + step(done, last, j), [j, *rest]))
        return min(options, default=(0, []))

    def score(a):
        if sorted(a) != sorted(jobs):
            return None
        return sum(step(set(a[:i]), [0, *a][i], j) for i, j in enumerate(a))

    def search(done=frozenset(), last=0, cost=0, bound=10**9):
        if done == jobs or cost >= bound:
            return min(cost, bound)
        for j in jobs - done:
            bound = search(done | {j}, j, cost + step(done, last, j), bound)
        return bound

    return lambda: best(frozenset(), 0)[1], score, search


def tour(rng, n):
    d = [[rng.randint(20, 79) * (i != j) for j in range(n + 1)] for i in range(n + 1)]
    rows = "\n".join(f"{i}: {spaced(row)}" for i, row in enumerate(d))
    text = (
        f"Row i gives the cost of going from town i to towns 0 to {n}.\n{rows}\n"
        "Find a cheapest round trip from town 0 that visits every other town once. "
        f"Give towns 1 to {n} in visiting order, leaving out 0." + LIST
    )
    return text, *ordering(n, lambda s, i, j: d[i][j] + d[j][0] * (len(s) == n - 1))


def tardiness(rng, n):
    spans = (4, 25), (15, 9 * n), (2, 9)
    jobs = {j: [rng.randint(*span) for span in spans] for j in range(1, n + 1)}

    def step(done, _, j):
        end = sum(jobs[k][0] for k in done) + jobs[j][0]
        return jobs[j][2] * max(0, end - jobs[j][1])

    rows = "\n".join(f"{j}: {spaced(job)}" for j, job in jobs.items())
    text = (
        "One machine runs these jobs back to back from time 0. Each row is job: "
        f"duration, due time, weight.\n{rows}\nA job costs its weight times "
        "max(0, finish time - due time). Give the jobs in an order of least total "
        "cost." + LIST
    )
    return text, *ordering(n, step)


def knapsack(rng, n):
    sizes = [(rng.randint(11, 60), rng.randint(11, 60)) for _ in range(n)]
    items = {i: (w, v, w + v + rng.randint(0, 14)) for i, (w, v) in enumerate(sizes, 1)}
    cap = 14 * n

    def score(a):
        if len(set(a)) != len(a) or not set(a) <= set(items):
            return -1
        w, v, value = (sum(items[i][k] for i in a) for k in range(3))
        return value if max(w, v) <= cap else -1

    def solve():
        best = {(0, 0): (0, [])}
        for i, (w, v, value) in items.items():
            for (x, y), (total, chosen) in list(best.items()):
                key, new = (x + w, y + v), (total + value, [*chosen, i])
                if max(key) <= cap:
                    best[key] = max(new, best.get(key, new))
        return max(best.values())[1]

    subsets = (a for k in range(n + 1) for a in combinations(items, k))
    rows = "\n".join(f"{i}: {spaced(item)}" for i, item in items.items())
    text = (
        f"Each row is item: weight, volume, value.\n{rows}\nChoose items, each at "
        f"most once, of greatest total value, with total weight at most {cap} and "
        f"total volume at most {cap}. Give the chosen items." + LIST
    )
    return text, solve, score, lambda: max(map(score, subsets))


def code(rng, n):
    def hits(a, b):
        return sum(x == y for x, y in zip(a, b, strict=True))

    secret = rng.choices(range(1, 5), k=n)
    left, clues = list(product(range(1, 5), repeat=n)), []
    while len(left) > 1:
        guess = rng.choices(range(1, 5), k=n)
        k = hits(guess, secret)
        if 1 <= k <= 3:
            clues.append((guess, k))
            left = [c for c in left if hits(c, guess) == k]
    rows = "\n".join(f"{''.join(map(str, g))}: {k}" for g, k in clues)
    text = (
        f"A code has {n} digits, each 1 to 4, with repeats allowed. Each guess is "
        f"followed by the exact number of positions where it matches.\n{rows}\n"
        "One code fits. Give its digits in order." + LIST
    )
    return text, lambda: list(left[0]), list, lambda: secret


def extensions(rng, n):
    names = rng.sample("ABCDEFGHIJKLMN"[:n], n)
    pairs = [(a, b) for i, a in enumerate(names) for b in names[i + 2 :]]
    rules = sorted(rng.sample(pairs, n + 3))

    @cache
    def count(left):
        ready = left - {b for a, b in rules if a in left}
        return sum(count(left - {t}) for t in ready) if left else 1

    def enumerate_all():
        orders = [""]
        for t in names:
            before = [a for a, b in rules if b == t]
            orders = [
                o[:i] + t + o[i:] for o in orders for i in range(max(map(o.index, before), default=-1) + 1, len(o) + 1)
            ]
        return len(orders)

    text = (
        f"The {n} tasks A to {max(names)} are done one at a time. X<Y means that X "
        f"comes at some time before Y.\n{spaced(f'{a}<{b}' for a, b in rules)}\n"
        "How many orders of all the tasks obey every rule?" + COUNT
    )
    return text, lambda: [count(frozenset(names))], only, enumerate_all


def seating(rng, n):
    people = range(1, n + 1)
    foes = sorted(rng.sample(list(combinations(people, 2)), n + 2))
    bad = {*foes, *((b, a) for a, b in foes)}

    @cache
    def count(left, last):
        if not left:
            return int((last, 1) not in bad)
        return sum(count(left - {p}, p) for p in left if (last, p) not in bad)

    def search():
        rings = ((1, *p, 1) for p in permutations(people[1:]) if p[0] < p[-1])
        return sum(bad.isdisjoint(pairwise(ring)) for ring in rings)

    text = (
        f"People 1 to {n} sit at a round table with {n} seats. These pairs must not "
        f"be neighbours:\n{spaced(f'{a}-{b}' for a, b in foes)}\nHow many seatings "
        "are there, if rotations and reflections count as the same?" + COUNT
    )
    return text, lambda: [count(frozenset(people[1:]), 1) // 2], only, search


def trace(rng, n):
    start = rng.sample(range(1, 40), 7)
    source = (
        f"a = {start}\nfor t in range({n}):\n    i = a[t % 7] % 7\n"
        "    i, a[i] = a[i] % 7, (3 * a[i] + t) % 41\n"
        "    if a[i] % 3 == 0:\n        a.insert(i, a.pop(-2))\n"
        "    elif a[0] > a[-1]:\n        a[1:] = accumulate(a[1:], lambda x, y: "
        "(x - y) % 41)\n"
    )

    def execute():
        scope = {"accumulate": accumulate}
        exec(source, scope)  # the text just above, as the model sees it
        return scope["a"]

    def simulate():
        a = list(start)
        for t in range(n):
            old = a[a[t % 7] % 7]
            i = old % 7
            a[i] = (3 * old + t) % 41
            if a[i] % 3 == 0:
                rest = a[:5] + a[6:]
                a = [*rest[:i], a[5], *rest[i:]]
            elif a[0] > a[6]:
                for k in range(2, 7):
                    a[k] = (a[k - 1] - a[k]) % 41
        return a

    text = (
        f"Trace this Python 3 program.\n\nfrom itertools import accumulate\n{source}"
        "\nGive the seven final elements of a, in order." + LIST
    )
    return text, execute, list, simulate


SIZES = {tour: (9, 10, 11), tardiness: (9, 10, 11), knapsack: (14, 17, 20)}
SIZES |= {code: (8, 9), extensions: (10, 11, 13), seating: (9, 10, 11)}
SIZES |= {trace: (25, 45, 70)}
PROBLEMS = {f"{f.__name__}-{n}": (f, n) for f, sizes in SIZES.items() for n in sizes}


def build(name):
    family, n = PROBLEMS[name]
    return family(random.Random(f"blind {name}"), n)


def text_of(name):
    return build(name)[0]


@cache
def is_right(name, answer):
    if not (numbers := [int(number) for number in re.findall(r"-?\d+", answer)]):
        return False
    _, solve, score, _ = build(name)
    return score(numbers) == score(solve())


def is_confirmed(name):
    _, solve, score, verify = build(name)
    return score(solve()) == verify()


if __name__ == "__main__":
    for name in PROBLEMS:
        print(name, "confirmed" if is_confirmed(name) else "DIFFERS", flush=True)
