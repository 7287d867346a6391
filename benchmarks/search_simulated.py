"""gepa beside the plain loop, at equal calls: how good the nominee truly is.

    python benchmarks/search_simulated.py [--runs 100] [WORLD ...]

Each task is of one of six kinds. It passes nine times in ten if the prompt covers its kind, and otherwise three. The
rewriter reads the real brief, and tries to cover the kind that fails most often in it. Both searches get the same cap
on calls, of the agent and the rewriter together, and stop for no other reason.
"""

import argparse
import json
import random
import re
from dataclasses import dataclass
from statistics import fmean, mode, stdev
from unittest.mock import patch

import anyio

from rto_mcp.core.errors import BudgetError
from rto_mcp.core.trace import Trace
from rto_mcp.llm.budget import Budget
from rto_mcp.llm.scripted import ScriptedModel
from rto_mcp.optimize.config import LoopConfig
from rto_mcp.optimize.evaluator import Evaluator
from rto_mcp.optimize.experiment import Experiment
from rto_mcp.optimize.journal import Journal
from rto_mcp.optimize.scoring import Scorer
from rto_mcp.optimize.suite import Task

KINDS = "ABCDEF"
ORIGINAL = "Version 0 covers AB."


@dataclass(frozen=True)
class World:
    tasks: int
    calls: int
    mends: float
    """The chance that a rewrite covers the kind that it aims at."""
    breaks: float
    """The chance that it loses each kind that was covered."""


WORLDS = {
    "small-careful": World(12, 64, 0.7, 0.05),
    "small-careless": World(12, 64, 0.5, 0.25),
    "large-careful": World(48, 244, 0.7, 0.05),
    "large-careless": World(48, 244, 0.5, 0.25),
}
"""The calls are those of five prompts on every task, which is the default."""


def covered(prompt):
    return set(re.search(r"covers (\w*)\.", prompt)[1])


def rate(prompt, kind):
    return 0.9 if kind in covered(prompt) else 0.3


async def nominee(world, search, seed):
    chance, calls = random.Random(seed), iter(range(1, world.calls + 1))

    def pay():
        if (number := next(calls, None)) is None:
            raise BudgetError("the cap is reached")
        return number

    async def agent(prompt, task, folder):
        pay()
        return Trace(task=task, final_response="yes" if chance.random() < rate(prompt, task[-1]) else "no")

    def rewrite(request):
        brief = request.messages[0]
        failing = [re.search(r"of kind (\w)", run)[1] for run in brief.split("<run ")[1:] if "NOT solved" in run]
        kinds = {kind for kind in sorted(covered(brief)) if chance.random() >= world.breaks}
        kinds |= {mode(failing)} if failing and chance.random() < world.mends else set()
        return json.dumps({"optimized_prompt": f"Version {pay()} covers {''.join(sorted(kinds))}."})

    tasks = [Task(task=f"Task {n} of kind {KINDS[n % 6]}", expect="yes", split="search") for n in range(world.tasks)]
    tasks.append(Task(task="Held out, of kind A", expect="yes", split="holdout"))
    config = LoopConfig(max_iterations=100, min_score_threshold=101, convergence_threshold=0, seed=seed, search=search)
    experiment = Experiment(tasks, Evaluator(agent, Scorer(config), Journal(Budget())))
    with patch("rto_mcp.optimize.search.REGRESSIONS", 100):
        result = await experiment.optimize(ORIGINAL, ScriptedModel(rewrite))
    return 100 * fmean(rate(result.best_prompt, kind) for kind in KINDS)


async def report(name, seeds):
    gepa, plain = [[await nominee(WORLDS[name], way, seed) for seed in range(seeds)] for way in ("gepa", "plain")]
    gaps = [one - other for one, other in zip(gepa, plain, strict=True)]
    margin = 1.96 * stdev(gaps) / seeds**0.5
    print(
        f"{name}: from 50%, gepa {fmean(gepa):.1f}, plain {fmean(plain):.1f}; {fmean(gaps):+.1f} ± {margin:.1f}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("worlds", nargs="*", default=list(WORLDS), help=", ".join(WORLDS))
    parser.add_argument("--runs", type=int, default=100)
    arguments = parser.parse_args()
    for name in arguments.worlds:
        anyio.run(report, name, arguments.runs)


if __name__ == "__main__":
    main()
