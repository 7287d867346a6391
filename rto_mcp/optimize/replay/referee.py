"""Whether a move passes. The record, the rules and the checks decide where they can, and the judge elsewhere."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rto_mcp.core.prompts import render
from rto_mcp.core.redaction import redact, redact_value
from rto_mcp.core.text import shorten
from rto_mcp.core.trace import Step, Trace
from rto_mcp.llm.base import Request
from rto_mcp.llm.structured import ask
from rto_mcp.optimize.exhibits import Exhibit, plain_outline
from rto_mcp.optimize.replay.moments import Moment, Recorded, as_if_run
from rto_mcp.optimize.scoring import JudgeScore, Run, Scorer, attempted
from rto_mcp.optimize.suite import Case, Task

JUDGE_ROOM = 24_000
"""Characters of the run before the moment, at most."""

PASSED = ""


@dataclass
class Referee(Scorer):
    moments: Mapping[str, Moment] = field(default_factory=dict)
    _decided: dict[tuple[str, str], str | None] = field(default_factory=dict)

    async def check(self, task: Task, trace: Trace, folder: Path | None) -> Run:
        """The rules read the whole run again for each move, so a move that comes again is not read twice."""
        moment = self.moments[task.task]
        if (key := (task.task, f"{trace.error}{[*map(_content, trace.steps)]}")) not in self._decided:
            self._decided[key] = _failure(moment, trace, isinstance(task, Case) and task.is_alone)
        failure = self._decided[key]
        return Run(
            task=task.task,
            trace=trace,
            score=0 if failure else 100,
            failures=[failure] if failure else [],
            checked=True,
            awaits_judge=failure is None,
        )

    async def finish(self, task: Task, run: Run) -> Run:
        """The judge is never shown the prompt under test, so it cannot tell which of the two made the move."""
        assert self.judge
        moment = self.moments[task.task]
        finding = moment.finding
        question = render(
            Path(__file__).with_name("question.md"),
            run=plain_outline(moment.run.before(moment.start), min(JUDGE_ROOM, self.context_tokens)),
            recorded=told(moment.move),
            fault=finding and redact(finding.description),
            advice=finding and redact(finding.suggestion),
            move=told(run.trace.steps),
        )
        grade = await ask(self.judge, Request(messages=[question]), JudgeScore)
        if not grade.passed:
            run.score, run.failures = 0.0, [f"The judge failed it: {shorten(redact(grade.reason), 400)}"]
        run.judged, run.awaits_judge = True, False
        return run

    def exhibits(self, runs: Sequence[Run], others: Iterable[Run] = ()) -> list[Exhibit]:
        """Each recorded run once, with how its replays went."""
        replays: dict[Recorded, list[str]] = {}
        for run in runs:
            moment = self.moments[run.task]
            was = "went wrong" if moment.finding else "had gone right"
            if run.failures or moment.finding or not replays:
                replays.setdefault(moment.run, []).extend(
                    f"Replayed from step {moment.start}, which {was}. {failure} It did: {told(run.trace.steps)}"
                    for failure in run.failures
                )
        return [each.exhibit(said) for each, said in replays.items()]

    def is_unsettled(self, run: Run) -> bool:
        """Half of the score is for what went right anyway, so it says little while a fault comes back."""
        return bool(run.failures and self.moments[run.task].finding)


def _failure(moment: Moment, move: Trace, is_alone: bool) -> str | None:
    """Why the move fails, `PASSED`, or None if that takes the judge.

    A rule that stays silent proves little of a move that only looked. Nor does it of one that only spoke, in a session
    that `is_alone`, with no right moment to catch an agent that never acts.
    """
    calls, wanted = move.tool_calls, moment.step.call
    if move.error or not attempted(move):
        return f"The agent made no move: {move.error or 'it did nothing, or gave up'}."
    steps = [
        step.model_copy(update={"call": as_if_run(step.call)}) if _is_unrun(step) and step.call else step
        for step in move.steps
    ]
    if found := moment.run.proven_in(moment.start, steps):
        return found[0].description
    if moment.finding is None:
        if wanted and not calls:
            return f"The agent held back, where it was right to call {wanted.name}."
        return PASSED if _repeats(moment, move) else None
    if _repeats(moment, move):
        return "The agent made the same move again."
    last = moment.run.action(move.steps[-1]) if move.steps else None
    is_open = (last.only_looks or last.call.fault is not None) if last else is_alone
    return PASSED if moment.is_provable and not is_open else None


def _repeats(moment: Moment, move: Trace) -> bool:
    """Whether it does what was recorded. A fault may lie in a move's words or order, so there all must be the same."""
    if moment.finding or not moment.step.call:
        return [*map(_content, move.steps)] == [*map(_content, moment.move)]
    made = [step.call for step in move.steps if step.call and step.turn == move.steps[-1].turn]
    wanted = [step.call for step in moment.move if step.call]
    return len(made) == len(wanted) and all(any(moment.is_same(each, other) for each in made) for other in wanted)


def told(steps: Iterable[Step]) -> str:
    """A move as JSON, with secrets masked."""
    return json.dumps(redact_value([*map(_shown, steps)]), ensure_ascii=False, default=str)


def _shown(step: Step) -> dict[str, object]:
    if not (call := step.call):
        return {"says": step.text[:6000]}
    given = json.dumps(redact_value(call.input), ensure_ascii=False, default=str)
    result = {} if _is_unrun(step) else {"result": shorten(redact(call.output), 1500)}
    return {"calls": call.name, "with": call.input if len(given) <= 6000 else shorten(given, 6000), **result}


def _content(step: Step) -> object:
    return (step.call.name, step.call.input) if step.call else step.text.strip()


def _is_unrun(step: Step) -> bool:
    return bool(step.call and step.call.success is None and step.call.result is None)
