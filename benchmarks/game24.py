"""The Game of 24 with a simulated proposer and rater: each mode beside repeated sampling, at equal calls.

    python benchmarks/game24.py [METHOD...]

The proposer plays random legal moves. The rater knows whether 24 can still be reached, but for a share of the
positions, the noise, it gives a random number instead, and always the same one. Answers go to a checker, at no cost.
One call buys a batch of next steps, or one rating, or one whole chain. The modes run through the real model driver.
"""

import argparse
import json
import math
import random
import re
from fractions import Fraction
from functools import cache
from itertools import combinations, combinations_with_replacement

import anyio
from rto_mcp.reasoning.facade import ReasoningFacade

from rto_mcp.llm.base import Block, Reply
from rto_mcp.reasoning.modes import MODES

NOISE = (0, 0.25, 0.5, 0.75, 1)


@cache
def moves(numbers):
    """Each different position that one operation leads to."""
    found = set()
    for i, j in combinations(range(len(numbers)), 2):
        a, b, rest = numbers[i], numbers[j], [n for k, n in enumerate(numbers) if k not in (i, j)]
        results = [a + b, a * b, a - b, b - a, *(Fraction(x, y) for x, y in ((a, b), (b, a)) if y)]
        found.update(tuple(sorted([*rest, result])) for result in results)
    return sorted(found)


@cache
def solvable(numbers):
    return numbers == (24,) or any(map(solvable, moves(numbers)))


def puzzles(count, seed):
    hands = list(combinations_with_replacement(range(1, 14), 4))
    random.Random(seed).shuffle(hands)
    solvable_hands = filter(solvable, hands)
    return [next(solvable_hands) for _ in range(count)]


def written(numbers):
    return f"[{' '.join(map(str, numbers))}]"


def positions(text):
    return [tuple(map(Fraction, found.split())) for found in re.findall(r"\[([-\d/ ]+)\]", text)]


class Simulation:
    """The proposer and the rater of one puzzle, which can also stand in for a model."""

    name = "simulation"

    def __init__(self, hand, noise):
        self.hand, self.noise, self.draw = hand, noise, random.Random(f"{hand}{noise}")

    def propose(self, numbers, count, tried):
        fresh = [move for move in moves(numbers) if move not in tried] or moves(numbers)
        return self.draw.sample(fresh, min(count, len(fresh)))

    def chain(self, numbers):
        while len(numbers) > 1:
            numbers = self.draw.choice(moves(numbers))
        return numbers

    def rate(self, numbers):
        draw = random.Random(f"{self.hand}{written(numbers)}")
        return round(draw.random(), 2) if draw.random() < self.noise else float(solvable(numbers))

    async def complete(self, request, on_delta=None):
        wanted, prompt = request.json_schema["properties"], request.messages[0]
        path, *rest = re.split("Already tried|This failed", prompt, maxsplit=1)
        here = positions(path)[-1]
        if "rating" in wanted:
            reply = {"rating": self.rate(here)}
        elif "confidence" in wanted:
            reply = {"steps": [], "answer": written(self.chain(here))}
        else:
            batch = self.propose(here, int(re.search(r"Give (\d+)", prompt)[1]), positions("".join(rest)))
            reply = {"candidates": [{"answer" if len(move) == 1 else "step": written(move)} for move in batch]}
        return Reply(blocks=[Block(kind="text", text=json.dumps(reply))])


async def by_mode(hand, noise, mode):
    async def check(answer):
        return answer == "[24]"

    facade = ReasoningFacade(model=Simulation(hand, noise))
    return (await facade.solve_async(f"Make 24 from {written(hand)}", mode, verifier=check)).verified


def by_sampling(hand, noise, calls):
    """The calls that it takes to find a solution, if `calls` are enough."""
    simulation = Simulation(hand, noise)
    return next((call for call in range(1, calls + 1) if simulation.chain(hand) == (24,)), math.inf)


def cell(solved):
    """A count with its 95% Wilson interval, in percent."""
    wins, n, z = sum(solved), len(solved), 1.96
    middle, half = wins + z * z / 2, z * math.sqrt(wins * (n - wins) / n + z * z / 4)
    return f"{wins} ({100 * (middle - half) / (n + z * z):.0f}-{100 * (middle + half) / (n + z * z):.0f}%)"


PEERS = {
    "sampling": by_sampling,
}
CALLS = {mode: limits.calls for mode, limits in MODES.items()} | {"shallow": 1}


async def main(arguments):
    hands = puzzles(arguments.puzzles, arguments.seed)
    print(f"Solved of {len(hands)}\n\n| Calls | Method | {' | '.join(f'Noise {n}' for n in NOISE)} |")
    print("|---" * (2 + len(NOISE)) + "|")
    for method in arguments.methods or [*MODES, *PEERS]:
        if method in MODES:
            rows = {CALLS[method]: [[await by_mode(hand, noise, method) for hand in hands] for noise in NOISE]}
        else:
            needed = [[PEERS[method](hand, noise, max(CALLS.values())) for hand in hands] for noise in NOISE]
            rows = {calls: [[used <= calls for used in column] for column in needed] for calls in CALLS.values()}
        for calls, row in rows.items():
            print(f"| {calls} | {method} | {' | '.join(map(cell, row))} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("methods", nargs="*", help=", ".join([*MODES, *PEERS]))
    parser.add_argument("--puzzles", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    anyio.run(main, parser.parse_args())
