"""Countdown with a real model: one chain, repeated sampling and tree search, at equal output tokens.

    RTO_PROVIDER=openai RTO_BASE_URL=... RTO_MODEL=... python benchmarks/countdown.py results.jsonl

Every method has the same checker. Results are appended to the file, and a run that is started again goes on from there.
"""

import argparse
import ast
import itertools
import json
import operator
import random
from fractions import Fraction
from pathlib import Path

import anyio

from rto_mcp.core.errors import BudgetError, ModelError
from rto_mcp.core.settings import load_settings
from rto_mcp.core.spending import Caps
from rto_mcp.llm import connect
from rto_mcp.reasoning.model_driver import ModelDriver
from rto_mcp.reasoning.problem import Problem
from rto_mcp.reasoning.search import Search

OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}


def puzzles(count):
    """Three numbers, and a target that needs a product and a sum or difference."""
    draw = random.Random(0)
    while count:
        a, b, c = draw.sample(range(2, 13), 3)
        target = draw.choice([a * b + c, a * b - c, (a + b) * c, (a - b) * c])
        if 10 <= target <= 99:
            count -= 1
            yield sorted([a, b, c]), target


def evaluate(node, used):
    if isinstance(node, ast.Constant):
        used.append(node.value)
        return Fraction(node.value)
    return OPERATORS[type(node.op)](evaluate(node.left, used), evaluate(node.right, used))


def checker(numbers, target):
    def check(answer):
        used = []
        try:
            expression = max(answer.replace("×", "*").replace("÷", "/").split("="), key=len).strip()
            value = evaluate(ast.parse(expression, mode="eval").body, used)
        except (SyntaxError, ArithmeticError, AttributeError, KeyError, TypeError, ValueError):
            return False, "it is not an expression"
        if sorted(used) != numbers:
            return False, f"it must be an expression that uses each of {numbers} once"
        return value == target, f"it equals {value}"

    return check


class Rationed:
    """A model that may write only so many tokens, one call at a time, with thinking off."""

    def __init__(self, model, tokens):
        self.name, self._model, self._lock = model.name, model, anyio.Lock()
        self.left, self.read, self.log = tokens, 0, []

    async def complete(self, request, on_delta=None):
        async with self._lock:
            if self.left < 8:
                raise BudgetError("the output tokens are spent")
            reply = await self._model.complete(request.model_copy(update={"max_tokens": self.left, "thinking": False}))
            self.left -= reply.usage.output_tokens
            self.read += reply.usage.total - reply.usage.output_tokens
            self.log.append(reply.text)
            return reply


async def attempt(model, mode, numbers, target):
    problem = Problem(
        f"Make {target} from the numbers {', '.join(map(str, numbers))}, using each exactly once, with + - * /. "
        "The answer is one expression with all three numbers."
    )
    search = Search(problem=problem, modes=[mode], driver="model")
    try:
        await ModelDriver(search, model, checker(numbers, target), Caps(max_seconds=7200)).run()
    except ModelError:
        if not model.log:
            raise
    return search.stop == "verified"


async def run(model, method, numbers, target, tokens):
    rationed = Rationed(model, tokens)
    first = solved = await attempt(rationed, "shallow" if method == "sampling" else method, numbers, target)
    while method == "sampling" and not solved and rationed.left >= 8:
        solved = await attempt(rationed, "shallow", numbers, target)
    spent = {"written": tokens - rationed.left, "read": rationed.read, "replies": rationed.log}
    return {"method": method, "numbers": numbers, "target": target, "solved": solved, "first": first, **spent}


async def main(arguments):
    model, path = connect(load_settings()), arguments.results
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()] if path.exists() else []
    done = {(row["method"], tuple(row["numbers"]), row["target"]) for row in rows}
    slots = anyio.Semaphore(arguments.at_once)

    async def record(method, numbers, target):
        async with slots:
            rows.append(await run(model, method, numbers, target, arguments.tokens))
        with path.open("a", encoding="utf-8") as file:
            print(json.dumps(rows[-1]), file=file)

    async with anyio.create_task_group() as group:
        for (numbers, target), method in itertools.product(puzzles(arguments.problems), arguments.methods):
            if (method, tuple(numbers), target) not in done:
                group.start_soon(record, method, numbers, target)
    chains = [row["first"] for row in rows if row["method"] == "sampling"]
    print(f"shallow (the first sample): {sum(chains)} of {len(chains)}")
    for method in arguments.methods:
        mine = [row for row in rows if row["method"] == method]
        solved, written, read = (sum(row[key] for row in mine) for key in ("solved", "written", "read"))
        print(f"{method}: {solved} of {len(mine)}; {written:,} tokens written, {read:,} read")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--problems", type=int, default=12)
    parser.add_argument("--tokens", type=int, default=150, help="output tokens for each problem and method")
    parser.add_argument("--methods", nargs="+", default=["sampling", "deep", "medium"])
    parser.add_argument("--at-once", type=int, default=8, help="a local server is faster on a batch")
    anyio.run(main, parser.parse_args())
