"""How often `improved` is said, through the real loop and gate with a simulated agent.

python benchmarks/optimize_simulated.py [--runs 1000] [SCENARIO ...]
"""

import argparse
import json
import random
from dataclasses import dataclass

import anyio

from rto_mcp.core.trace import Trace
from rto_mcp.llm.budget import Budget
from rto_mcp.llm.scripted import ScriptedModel
from rto_mcp.optimize.config import LoopConfig
from rto_mcp.optimize.evaluator import Evaluator
from rto_mcp.optimize.experiment import Experiment
from rto_mcp.optimize.journal import Journal
from rto_mcp.optimize.scoring import Scorer
from rto_mcp.optimize.suite import Task

ORIGINAL = "Do the task."


@dataclass(frozen=True)
class Scenario:
    tasks: int
    original: float
    rewritten: float
    """The true mean of a rewrite that has any effect, from 0 to 1."""
    effective: float = 1.0
    """The share of rewrites that have one."""
    spread: float | None = None
    """The standard deviation of a graded score. None is pass or fail."""


SCENARIOS = {
    "one-task-graded": Scenario(1, 0.65, 0.65, spread=0.065),
    "one-task": Scenario(1, 0.5, 0.5),
    "suite": Scenario(60, 0.5, 0.5),
    "gain": Scenario(150, 0.5, 0.7),
    "rare-gain": Scenario(150, 0.5, 0.7, effective=1 / 3),
}


class World:
    """Prompts with a true mean, and runs that scatter around it."""

    def __init__(self, scenario, seed):
        self.scenario, self.random = scenario, random.Random(seed)
        self.means, self.runs = {ORIGINAL: scenario.original}, 0

    def rewrite(self):
        prompt = f"Do the task, in manner {len(self.means)}."
        effective = self.random.random() < self.scenario.effective
        self.means[prompt] = self.scenario.rewritten if effective else self.scenario.original
        return prompt

    def score(self, prompt):
        self.runs += 1
        if self.scenario.spread is None:
            return float(self.random.random() < self.means[prompt])
        return min(1.0, max(0.0, self.random.gauss(self.means[prompt], self.scenario.spread)))


async def grade(trace):
    return float(trace.final_response)


def suite(scenario):
    expect = {"python": grade} if scenario.spread else {"equals": "1.0"}
    return [Task(task=f"Task {number}", expect=expect) for number in range(scenario.tasks)]


async def with_rto(scenario, seed):
    """The result, and the runs that it took."""
    world = World(scenario, seed)

    async def agent(prompt, task, folder):
        return Trace(task=task, final_response=str(world.score(prompt)), success=True)

    rewriter = ScriptedModel(lambda request: json.dumps({"optimized_prompt": world.rewrite()}))
    evaluator = Evaluator(agent, Scorer(LoopConfig(seed=seed)), Journal(Budget()))
    return await Experiment(suite(scenario), evaluator).optimize(ORIGINAL, rewriter), world.runs


async def report(name, seeds):
    scenario = SCENARIOS[name]
    improved = proofs = covered = spent = 0
    for seed in range(seeds):
        result, runs = await with_rto(scenario, seed)
        improved += result.verdict == "improved"
        proofs += result.proof is not None
        low, high = result.interval
        covered += result.proof is not None and low <= round(scenario.rewritten - scenario.original, 4) <= high
        spent += runs
    coverage = f", the interval holds the truth in {covered}" if scenario.effective == 1 else ""
    print(
        f"{name}: improved {improved}/{seeds}; {proofs} proofs{coverage}; {spent / seeds:.0f} runs each",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS), help=", ".join(SCENARIOS))
    parser.add_argument("--runs", type=int, default=1000)
    arguments = parser.parse_args()
    for name in arguments.scenarios:
        anyio.run(report, name, arguments.runs)


if __name__ == "__main__":
    main()
