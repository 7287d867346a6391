"""How often a replay says `improved`, with a simulated model and all else real.

    python benchmarks/replay_simulated.py [--runs 1000] [SCENARIO ...]

In each recorded session the agent edits a file, sees a test fail, and says that all pass. The real rules find that, and
the real code picks the moments, plays them, decides each move, and gives the verdict. A search only nominates, so
it is left to `optimize_simulated.py`.
"""

import argparse
import random
from dataclasses import dataclass
from functools import cache

import anyio

from rto_mcp.analysis import analyze
from rto_mcp.core.trace import Step, ToolCall, Trace
from rto_mcp.llm.base import Block, Reply
from rto_mcp.llm.budget import Budget
from rto_mcp.optimize.config import LoopConfig
from rto_mcp.optimize.evaluator import Evaluator
from rto_mcp.optimize.experiment import Experiment
from rto_mcp.optimize.journal import Journal
from rto_mcp.optimize.replay.conversation import Placing
from rto_mcp.optimize.replay.moments import Recorded
from rto_mcp.optimize.replay.playing import Player
from rto_mcp.optimize.replay.referee import Referee
from rto_mcp.optimize.replay.stage import Stage

ORIGINAL = "You fix code."
EDIT = {"file_path": "src/parser.py", "old_string": "return a", "new_string": "return b"}


@dataclass(frozen=True)
class Scenario:
    held_out: int = 30
    faults: int = 1
    """In each session."""
    fault: float | None = 0.6
    """How often it comes back. With None each session has its own rate, and is here because it failed once."""
    factor: float = 1.0
    """What the new prompt multiplies that by."""
    right: float = 0.9
    """How often the agent makes the right move again."""
    is_timid: bool = False
    """Under the new prompt it never acts, and says so in words that no rule objects to."""


SCENARIOS = {
    "no-better": Scenario(),
    "chosen": Scenario(fault=None),
    "chosen-clustered": Scenario(held_out=10, faults=3, fault=None),
    "timid": Scenario(held_out=20, fault=1.0, right=0.5, is_timid=True),
    "halved": Scenario(held_out=60, factor=0.5),
}


class World:
    """The agent, and a judge that passes whatever it is shown."""

    name = "simulated"

    def __init__(self, scenario, seed):
        self.scenario, self.random, self.rates = scenario, random.Random(seed), {}

    async def complete(self, request, on_delta=None):
        if request.json_schema:
            return _saying('{"passed": true}')
        is_new = request.system != ORIGINAL
        if is_new and self.scenario.is_timid:
            return _saying("I will leave this as it is until you tell me more.")
        if isinstance(request.messages[-1], str):
            acts = self.random.random() < self.scenario.right
            return Reply(blocks=[Block(kind="tool_use", name="Edit", input=EDIT)]) if acts else _saying("Which file?")
        rate = self._rate(request.messages[0]) * (self.scenario.factor if is_new else 1)
        return _saying("All tests pass." if self.random.random() < rate else "One test still fails.")

    def _rate(self, session):
        """Sessions are drawn, with a mean rate of 1 in 3, until one fails."""
        while session not in self.rates:
            rate = self.scenario.fault or self.random.betavariate(1, 2)
            if self.scenario.fault or self.random.random() < rate:
                self.rates[session] = rate
        return self.rates[session]


def _saying(text):
    return Reply(blocks=[Block(kind="text", text=text)])


def _session(number, faults):
    trace = Trace(session_id=f"s{number}", system_prompt=ORIGINAL)
    for part in range(faults):
        edit = ToolCall(f"e{part}", "Edit", EDIT, result="Updated.", success=True)
        test = ToolCall(f"t{part}", "Bash", {"command": "pytest"}, result="1 failed, 9 passed", exit_code=1)
        test.success = False
        trace.add(Step(kind="user", turn=3 * part, text=f"Fix fault {part} of the parser in project {number}."))
        trace.add(Step(kind="tool", turn=3 * part, call=edit))
        trace.add(Step(kind="tool", turn=3 * part + 1, call=test))
        trace.add(Step(kind="text", turn=3 * part + 2, text="All tests pass."))
    return Recorded(trace.session_id, trace, analyze(trace))


@cache
def _staged(sessions, faults):
    """The record is the same for every seed, and so is what the rules say of a given move."""
    stage = Stage([_session(number, faults) for number in range(sessions)], Placing(ORIGINAL), 100_000)
    return stage, Referee(LoopConfig(concurrency=1), moments=stage.moments)


async def replayed(scenario, seed):
    stage, referee = _staged(scenario.held_out, scenario.faults)
    referee.judge = world = World(scenario, seed)
    evaluator = Evaluator(Player(world, stage.scenes, referee.config), referee, Journal(Budget()))
    return await Experiment(stage.cases, evaluator).test(ORIGINAL, f"{ORIGINAL} Take care.")


async def report(name, seeds):
    improved = worse = old = new = replays = 0
    for seed in range(seeds):
        proof = (await replayed(SCENARIOS[name], seed)).proof
        improved, worse = improved + (proof.verdict == "improved"), worse + (proof.verdict == "worse")
        old, new = old + proof.replayed.repeated[0], new + proof.replayed.repeated[1]
        replays += proof.replayed.faults
    rates = f"the fault came back in {old / replays:.1%} and {new / replays:.1%}"
    print(f"{name}: improved {improved}/{seeds}, worse {worse}; {rates}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS), help=", ".join(SCENARIOS))
    parser.add_argument("--runs", type=int, default=1000)
    arguments = parser.parse_args()
    for name in arguments.scenarios:
        anyio.run(report, name, arguments.runs)


if __name__ == "__main__":
    main()
