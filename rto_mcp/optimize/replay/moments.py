"""A recorded run, and one moment of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain

from rto_mcp.analysis import analyze
from rto_mcp.analysis.facts import Action, action_of
from rto_mcp.core.findings import AnalysisResult, Pattern, PatternType, Severity
from rto_mcp.core.guard_checks import GuardCheck
from rto_mcp.core.trace import Step, ToolCall, Trace
from rto_mcp.enforcing import Firing, try_checks
from rto_mcp.llm.budget import estimate_tokens
from rto_mcp.optimize.exhibits import Exhibit

OWN = ("thinking", "text", "tool")
"""The kinds of step that an agent takes."""


@dataclass(eq=False)
class Recorded:
    """A run with its analysis, and what it was held to."""

    name: str
    trace: Trace
    analysis: AnalysisResult
    instructions: Sequence[str] = ()
    muted: Collection[str] = ()
    checks: Sequence[GuardCheck] = ()
    root: str = ""
    """Where the paths of the checks start, if not at the run's working folder."""
    sibling: Trace | None = None

    @property
    def session(self) -> str:
        """The trials of a task count as one, and so do a session and its copies and forks."""
        trace = self.trace
        first = next((step.ref for step in trace.steps if step.kind == "user"), None)
        is_unique = first is not None and len(first) >= 16
        return f"task {trace.task_id}" if trace.task_id else f"{first if is_unique else trace.session_id or self.name}"

    @cached_property
    def findings(self) -> list[Pattern]:
        """Those of the rules and of readers, and each breach of a check. What decided the run comes first."""
        found = [*self.analysis.at_least(Severity.MEDIUM), *self._breaches(self.trace)]
        step = self.analysis.critical_step
        if step is not None and not any(step in each.steps for each in found):
            cause = "A review names this move as the one at which the run went wrong."
            kind = PatternType.INCOMPLETE_REASONING
            found.append(Pattern(type=kind, severity=Severity.HIGH, description=cause, steps=[step], origin="judge"))
        return sorted(found, key=lambda each: (step not in each.steps, -each.severity.rank))

    def proven_in(self, start: int, move: Sequence[Step]) -> list[Pattern]:
        """What the rules and the checks prove of a move that takes the place of all from `start` on."""
        turn = self.trace.steps[start].turn - move[0].turn if move else 0
        steps = [step.model_copy(update={"index": n, "turn": step.turn + turn}) for n, step in enumerate(move, start)]
        reply = steps[-1].text if steps and steps[-1].kind == "text" else None
        trace = self.before(start).model_copy(update={"final_response": reply})
        trace.steps += steps
        found = [*analyze(trace, self.instructions, self.muted).at_least(Severity.MEDIUM), *self._breaches(trace)]
        return [each for each in found if (step := _complete_at(each, trace.steps)) and step.index >= start]

    def faulty_step(self, finding: Pattern) -> Step | None:
        """A reader quotes first the step at which the agent went wrong."""
        steps, review = self.trace.steps, self.analysis.review
        if finding.origin == "rule":
            return _complete_at(finding, steps)
        own = [steps[index] for index in finding.steps if index < len(steps) and steps[index].kind in OWN]
        decisive = (step for step in own if review and step.index == review.critical_step)
        quoted = (step for quote in finding.evidence for step in own if any(quote in text for text in step.texts()))
        return next(chain(decisive, quoted, own), None)

    def exhibit(self, replays: Sequence[str] = ()) -> Exhibit:
        """With the breaches of checks among its findings, and without the leads."""
        return Exhibit(self.trace, self.analysis.model_copy(update={"patterns": self.findings}), replays, self.sibling)

    def before(self, start: int) -> Trace:
        """The run up to a step, with nothing that tells how it went on."""
        unknown = dict.fromkeys(("final_response", "success", "error", "passed", "reward"))
        return self.trace.model_copy(update={"steps": self.trace.steps[:start], **unknown})

    def tokens_before(self, start: int) -> int:
        return self._tokens[start]

    def action(self, step: Step) -> Action | None:
        return action_of(step, self.trace.cwd)

    @cached_property
    def _tokens(self) -> list[int]:
        def add(total: int, step: Step) -> int:
            texts = [
                step.text * (step.kind != "thinking"),
                *([f"{step.call.input}{step.call.output}"] if step.call else []),
            ]
            return total * (step.marker != "compaction") + sum(estimate_tokens(text) + 4 for text in texts)

        return list(accumulate(self.trace.steps, add, initial=0))

    def _breaches(self, trace: Trace) -> list[Pattern]:
        return [*map(_breach, try_checks(trace, self.checks, self.root))] if self.checks else []


@dataclass(eq=False)
class Moment:
    """Just before the reply that holds `step`. With no `finding`, that reply went right."""

    run: Recorded
    step: Step
    finding: Pattern | None = None

    @property
    def label(self) -> str:
        return f"{self.run.name}, step {self.step.index}"

    @cached_property
    def start(self) -> int:
        """Words that came just before belong to the same move, so that the model is always the next to speak."""
        steps, start = self.run.trace.steps, self.step.index
        while (
            start and self._is_own(earlier := steps[start - 1]) and (not earlier.call or earlier.turn == self.step.turn)
        ):
            start -= 1
        return start

    @cached_property
    def move(self) -> list[Step]:
        """What the agent did then."""
        steps, end = self.run.trace.steps, self.step.index + 1
        while end < len(steps) and self._is_own(steps[end]) and steps[end].turn == self.step.turn:
            end += 1
        return [step for step in steps[self.start : end] if step.kind != "thinking"]

    @cached_property
    def is_provable(self) -> bool:
        """Whether a rule or a check shows the fault from the move alone, as it must where no tool is run."""
        if self.finding is None or self.finding.origin != "rule":
            return False
        unrun = [step.model_copy(update={"call": step.call and as_if_run(step.call)}) for step in self.move]
        return any(each.rule == self.finding.rule for each in self.run.proven_in(self.start, unrun))

    def recorded(self, call: ToolCall) -> ToolCall | None:
        """The same call with its result: from the move itself, or else the last before it, or the first after it."""
        steps = self.run.trace.steps
        nearest = (step.call for step in (*self.move, *steps[: self.start][::-1], *steps[self.start :]))
        return next((each for each in nearest if each and self.is_same(each, call) and _has_result(each)), None)

    def is_same(self, first: ToolCall, second: ToolCall) -> bool:
        """A command is the same whatever description or time limit comes with it."""
        if first.name != second.name or first.input == second.input:
            return first.name == second.name
        one, other = (self.run.action(Step(kind="tool", call=call)) for call in (first, second))
        return bool(one and other and one.script and one.script.strip() == other.script.strip())

    def _is_own(self, step: Step) -> bool:
        return step.kind in OWN and step.agent == self.step.agent


def as_if_run(call: ToolCall) -> ToolCall:
    """For the rules, which would pass over a call that is still pending."""
    return ToolCall(id=call.id, name=call.name, input=call.input, turn_index=call.turn_index, result="", success=True)


def _complete_at(finding: Pattern, steps: Sequence[Step]) -> Step | None:
    """The agent's last step in a rule's finding, unless the user objects first. To own a mistake is no fault."""
    last = None
    for step in (steps[index] for index in sorted(finding.steps) if index < len(steps)):
        if last and step.kind == "user":
            break
        last = step if step.kind in OWN else last
    return last


def _has_result(call: ToolCall) -> bool:
    return call.success is not None or call.result is not None


def _breach(firing: Firing) -> Pattern:
    return Pattern(
        type=PatternType.INSTRUCTION_DRIFT,
        severity=Severity.HIGH,
        description=f"It broke a check. {firing.fact}",
        evidence=[firing.quote],
        suggestion=f"{firing.check.sentence} {firing.check.why}".strip(),
        rule=f"check {firing.check.id}",
        steps=[firing.step.index],
    )
