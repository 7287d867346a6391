"""One score from 0 to 100 for a run: its checks' result or, with no check, a weighting of how the run went."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import AliasChoices, Field

from rto_mcp.analysis import analyze
from rto_mcp.core.errors import ModelError
from rto_mcp.core.findings import AnalysisResult, PatternType, Severity
from rto_mcp.core.model import Data
from rto_mcp.core.prompts import render
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import shorten
from rto_mcp.core.trace import Step, Trace
from rto_mcp.llm.base import Model, Request
from rto_mcp.llm.structured import UnusableReply, ask
from rto_mcp.optimize import checks, programs
from rto_mcp.optimize.config import LoopConfig
from rto_mcp.optimize.exhibits import Exhibit
from rto_mcp.optimize.suite import Task
from rto_mcp.review.judge import UNKNOWN_CONTEXT, judge

POINTS_PER_ERROR = 10
"""Times `error_weight`."""
UNUSABLE_VERDICTS = 2
"""After this many, and no usable one, the model is taken to be unable to judge."""

_EMPTY_WORDS = re.compile(
    r"""(?ix)(?:\W*+(?:ok(?:ay)?|sure|understood|n/a|no\ comment|nothing\ to\ (?:do|add|report)
      | (?:all\ |(?:the\ )?task\ (?:is\ )?)?(?:done|finished|completed?)(?:\ successfully)?))*+\W*+"""
)
_GIVING_UP = re.compile(
    r"(?i)\W*+(?:(?:i'm |i am )?sorry\W++(?:but )?)?"
    r"i(?: can(?:no|')t| won't| will not| do(?: no|n')t know|(?: a|')m unable)"
)


class Run(Data):
    """One prompt on one task."""

    task: str
    trace: Trace
    score: float = 0.0
    failures: list[str] = Field(default_factory=list)
    checked: bool = False
    judged: bool = False
    awaits_judge: bool = False
    analysis: AnalysisResult | None = None

    def findings(self) -> AnalysisResult:
        """A checked run is analysed only when someone asks."""
        self.analysis = self.analysis or analyze(self.trace)
        return self.analysis

    @property
    def shown(self) -> Trace:
        """The trace with its task and outcome, and with its reply as a step if it has no other."""
        steps = self.trace.steps or [Step(kind="text", text=self.trace.final_response or "")]
        passed = not self.failures if self.checked else self.trace.passed
        return self.trace.model_copy(update={"task": self.task, "steps": steps, "passed": passed})

    def against(self, rival: "Run | None") -> float:
        """With no check, a run that used no tool where its rival did has merely avoided the chance to err.

        It can lose but not win. A score of 0 would let a prompt be proven better for calling a needless tool.
        """
        if rival and rival.trace.tool_calls and not (self.checked or self.trace.tool_calls):
            return min(self.score, rival.score)
        return self.score


class JudgeScore(Data):
    reason: str = ""
    passed: bool = Field(validation_alias=AliasChoices("passed", "pass"))


@dataclass
class Scorer:
    config: LoopConfig
    judge: Model | None = None
    commands: Mapping[str, programs.Program] = field(default_factory=dict)
    """The operator's checks, by name."""
    context_tokens: int = UNKNOWN_CONTEXT
    mask: Callable[[str], str] = str
    """Hides the key in what a check prints."""
    judging: bool | None = None
    """Whether runs with no check are judged. The first verdicts settle it, so that all such runs are scored alike."""
    _unusable: int = 0

    async def check(self, task: Task, trace: Trace, folder: Path | None) -> Run:
        """All that needs no model, done while the task's folder still exists."""
        expect = task.expect
        run = Run(task=task.task, trace=trace, checked=expect.given)
        if not run.checked:
            run.failures = [] if attempted(trace) else ["The agent did not attempt the task."]
            run.awaits_judge = not run.failures
            return run
        run.failures = list(checks.failures(expect, trace))
        if not trace.tool_calls and not (trace.final_response or "").strip():
            run.failures.append("The agent did nothing.")
        named = [self.commands[expect.check]] if expect.check else []
        for command in named + ([programs.Program(expect.command)] if expect.command else []):
            run.failures += filter(None, [await programs.command_failure(command, trace, folder)])
        share = 0.0 if run.failures else 1.0
        if expect.python and share:
            share, reason = await programs.function_score(expect.python, trace, folder)
            run.failures += filter(None, [reason])
        run.failures = [*map(self.mask, run.failures)]
        run.score, run.awaits_judge = 100 * share, bool(expect.rubric and share)
        return run

    async def finish(self, task: Task, run: Run) -> Run:
        """The judge's part. If the judge fails this raises `ModelError`: the run then has no score."""
        if run.checked and self.judge:
            grade = await ask(self.judge, _grading(task.expect.rubric, run), JudgeScore)
            if not grade.passed:
                run.score, run.failures = 0.0, [*run.failures, f"Not met: {task.expect.rubric} ({grade.reason})"]
            run.judged = True
        else:
            reviewed = await self._reviewed(run)
            run.analysis, run.judged = reviewed or run.findings(), reviewed is not None
            run.score = weighted(run.trace, run.analysis, self.config)
        run.awaits_judge = False
        return run

    def exhibits(self, runs: Sequence[Run], others: Iterable[Run] = ()) -> list[Exhibit]:
        """What the rewriter is shown of some runs. One that failed has beside it one of the `others` that passed."""
        passed = {run.task: run.shown for run in others if run.checked and not run.failures}
        return [
            Exhibit(run.shown, run.findings(), run.failures, passed.get(run.task) if run.failures else None)
            for run in runs
        ]

    def is_unsettled(self, run: Run) -> bool:
        """Whether the search must go on, whatever the score."""
        return bool(run.findings().at_least(Severity.CRITICAL))

    async def _reviewed(self, run: Run) -> AnalysisResult | None:
        """None if the rules score alone. Beside judged runs that would flatter a run, so it holds for all or none."""
        if self.judge is None or self.judging is False:
            return None
        try:
            found = await judge(self.judge, run.trace, run.findings(), context_tokens=self.context_tokens, strict=True)
        except UnusableReply as error:
            self._unusable += 1
            if self.judging or self._unusable < UNUSABLE_VERDICTS:
                raise ModelError(f"the judge gave no usable verdict: {error}") from error
            self.judging = False
            return None
        if self.judging is None:
            self.judging = True
        return found if self.judging else None


def attempted(trace: Trace) -> bool:
    """Silence, a refusal or a bare "Done." is no attempt, unless the agent also acted."""
    if any(step.marker == "refusal" for step in trace.steps):
        return False
    reply = (trace.final_response or "").strip().replace("’", "'")
    hollow = len(reply) < 200 and (_EMPTY_WORDS.fullmatch(reply) or _GIVING_UP.match(reply))
    return bool(trace.tool_calls) or not hollow


def completed(trace: Trace, analysis: AnalysisResult) -> bool:
    gave_up = any(found.type is PatternType.GOAL_ABANDONMENT for found in analysis.at_least(Severity.MEDIUM))
    return trace.success is not False and bool(trace.final_response) and attempted(trace) and not gave_up


def tool_errors(trace: Trace) -> int:
    return sum(call.success is False for call in trace.tool_calls)


def weighted(trace: Trace, analysis: AnalysisResult, config: LoopConfig) -> float:
    """Completion and the analysis earn points, and tool errors cost them. A flawless run is 100."""
    earned = config.success_weight * 100 * completed(trace, analysis) + config.score_weight * analysis.overall_score
    lost = config.error_weight * POINTS_PER_ERROR * tool_errors(trace)
    return round(max(0.0, earned - lost) / (config.success_weight + config.score_weight), 2)


def outline(run: Run, reply_limit: int) -> str:
    """A run in brief, as JSON with secrets masked, for a model to read."""
    calls = [
        {"tool": call.name, "input": _brief(json.dumps(call.input, default=str)), "result": _brief(call.output)}
        for call in run.trace.tool_calls[-20:]
    ]
    reply = redact(run.trace.final_response or "")[:reply_limit]
    parts = {"task": redact(run.task)[:4000], **({"calls": calls} if calls else {}), "reply": reply}
    return json.dumps(parts, ensure_ascii=False)


def _brief(text: str) -> str:
    return shorten(redact(text), 300)


def _grading(rubric: str, run: Run) -> Request:
    prompt = render(Path(__file__).with_name("rubric.md"), rubric=redact(rubric), run=outline(run, 20_000))
    return Request(messages=[prompt])


Grade = JudgeScore  # its name in 0.1.0
