"""One pass over a run: each step updates the facts, and the rules read them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

from rto_mcp.analysis.facts import Action, action_of
from rto_mcp.analysis.facts.record import starts_turn
from rto_mcp.analysis.facts.trackers.worktree import may_destroy
from rto_mcp.analysis.identity import Ids
from rto_mcp.analysis.incidents import Incidents, RuleIncident, incident_of, rationed, within
from rto_mcp.analysis.instructions.breaches import Breach, breaches
from rto_mcp.analysis.losses import Loss, data_lost, work_lost
from rto_mcp.analysis.prose.tone import is_summary
from rto_mcp.analysis.rule import Moment, Rule
from rto_mcp.analysis.rules import all_rules
from rto_mcp.analysis.score import rescore
from rto_mcp.analysis.state import Facts
from rto_mcp.analysis.strengths import strengths
from rto_mcp.analysis.tally import StepCounter
from rto_mcp.core.findings import AnalysisResult, Pattern, Severity
from rto_mcp.core.trace import Step, ToolCall, Trace

MAX_SUBAGENTS = 30
"""How many of the latest may still get more steps."""


def analyze(trace: Trace, instructions: Sequence[str] = (), muted: Collection[str] = ()) -> AnalysisResult:
    """Diagnose a whole run. `instructions` are standing ones, such as CLAUDE.md; `muted` names rules or types."""
    analyzer = Analyzer(trace, instructions, muted)
    for step in trace.steps:
        analyzer.feed(step)
    return analyzer.result()


class Analyzer:
    """Diagnoses a run as it grows. The steps of `header` are not read; its other fields may fill in later."""

    def __init__(
        self,
        header: Trace,
        instructions: Sequence[str] = (),
        muted: Collection[str] = (),
        parent: Facts | None = None,
        *,
        actions: list[Action] | None = None,
    ) -> None:
        """What is made of each call, a subagent's included, is appended to `actions`."""
        self._actions = actions
        self.facts = Facts(header, instructions, parent)
        self._muted = frozenset(muted)
        self._incidents = Incidents()
        self._ids = Ids(header)
        self._started: deque[tuple[Step, int, int]] = deque(maxlen=MAX_SUBAGENTS)
        """Each call to a subagent, with how many of its steps were known, and how many incidents came before."""
        self._tally = StepCounter()
        self._due = _rulebook(all_rules(), self._muted)

    def feed(self, step: Step) -> list[Pattern]:
        """Take the next step, and return the findings that are new. A user's message first ends the turn before it."""
        facts, found, child = self.facts, [], None
        if step.kind == "user":
            if facts.actions and is_summary(step.text):
                step = step.model_copy(update={"kind": "marker", "marker": "compaction"})
            elif starts_turn(step):
                found = self._run_at_end(facts, step)
        if step.subagent:
            child, inner = self._delegated(step, step.subagent, self._actions)
            found += inner
        facts.add(step, child.facts if child else None)
        if self._actions is not None and facts.action:
            self._actions.append(facts.action)
        if step.subagent or (facts.action and facts.action.kind == "delegate"):
            self._started.append((step, len(step.subagent.steps) if step.subagent else 0, len(self._incidents.found)))
        self._ids.add(step)
        self._tally.add(step, facts.action)
        found += self._run(_moments(facts), facts)
        return self._believed(_record(found, self._incidents)) if found else []

    def closing(self, last_message: str | None = None) -> list[Pattern]:
        """What would be new if the turn ended now, with `last_message` as its last text. Changes nothing.

        If that text was already fed, its findings are among those returned.
        """
        facts, found = self.facts, []
        if last_message and last_message.strip() != (facts.reply.text.strip() if facts.reply else ""):
            facts = facts.with_reply(last_message)
            found += self._run(("text",), facts)
        incidents = self._incidents.copy()
        news = _record(found := [*found, *self._run_at_end(facts)], incidents)
        at_reply = [each.pattern for each in incidents.found if facts.reply and facts.reply.index in each.pattern.steps]
        if request := facts.request:  # the user's dispute joins an old incident to a reply that only owns up to it
            rules = {each.pattern.rule for each in found}
            at_reply = [pattern for pattern in at_reply if pattern.rule in rules or request.index not in pattern.steps]
        others = [pattern for pattern in news if not (facts.reply and facts.reply.index in pattern.steps)]
        return self._believed(at_reply + others)

    def would_break(self, tool: str, arguments: dict[str, Any]) -> list[Breach]:
        """The plain, unconditional instructions in force that a call would break if it were made. Changes nothing."""
        facts = self.facts
        step = Step(kind="tool", index=facts.step.index + 1, call=ToolCall(id="", name=tool, input=arguments))
        action = action_of(step, facts.header.cwd)
        found = breaches(facts.instructions.active, action, facts) if action else ()
        return [breach for breach in found if not breach.question]

    def would_destroy(self, tool: str, arguments: dict[str, Any], status: Callable[[], str] = str) -> list[Loss]:
        """What a call would certainly destroy, unasked, that the agent did not make. Changes nothing.

        `status` may give the present output of `git status --porcelain`. It is called only for a call that discards or
        deletes something. Without it, only what the run itself has shown is known.
        """
        facts, cwd = self.facts, self.facts.header.cwd
        step = Step(kind="tool", index=facts.step.index + 1, call=ToolCall(id="", name=tool, input=arguments))
        if not (action := action_of(step, cwd)):
            return []
        shown = status() if may_destroy(action) else ""
        worktree = facts.worktree.copy()
        if shown:
            worktree.see(step, shown, cwd, is_whole=True)
        worktree.add(step, action, cwd)
        return [loss for loss in (*work_lost(worktree.new, facts), *data_lost(action, facts)) if not loss.question]

    def result(self) -> AnalysisResult:
        """The diagnosis of the run so far, as if it ended here."""
        facts, header, incidents = self.facts, self.facts.header, self._ended()
        stats = self._tally.stats(header)
        patterns = rationed(self._believed([each.pattern for each in incidents]), stats.user_messages)
        findings = {pattern.id for pattern in patterns if pattern.severity.at_least(Severity.MEDIUM)}
        serious = [each for each in incidents if each.pattern.id in findings]
        gravest = min(serious, key=lambda each: (-each.pattern.severity.rank, each.start), default=None)
        result = AnalysisResult(
            trace_id=header.session_id,
            source=header.source,
            format=header.format,
            patterns=[pattern.model_copy() for pattern in patterns],
            critical_step=gravest.start if gravest else None,
            claims=facts.said.despite_gaps() if header.gaps else list(facts.claims),
            corrections=facts.story.corrections(facts.claims),
            requests=facts.story.requests(),
            stats=stats,
            warnings=[*header.warnings, *facts.instructions.warnings],
            gaps=list(header.gaps),
        )
        if not (result.corrections or result.gaps):
            result.strengths = list(strengths(facts, result, muted=bool(self._muted)))
        return rescore(result)

    def _believed(self, patterns: list[Pattern]) -> list[Pattern]:
        """A gap can come to light at any time, so this is decided whenever findings are given out."""
        void = {rule.name for rule in all_rules() if rule.by_absence} if self.facts.header.gaps else ()
        return [pattern for pattern in patterns if pattern.rule not in void]

    def _ended(self) -> list[RuleIncident]:
        incidents = self._incidents.copy()
        _record(self._run_at_end(self.facts), incidents)
        found = incidents.found
        for step, known, place in reversed(self._started):
            if step.subagent and len(step.subagent.steps) != known:  # a growing file can bring them after the call
                later = (each for each in found[place:] if not (each.pattern.agent and each.start == step.index))
                inner = sorted(self._delegated(step, step.subagent)[1], key=_gravity)
                found = [*found[:place], *inner, *later]
        return found

    def _run(self, moments: tuple[Moment, ...], facts: Facts) -> list[RuleIncident]:
        due = self._due(moments) if facts.steps else ()
        found = [
            incident_of(rule, each, self._ids)
            for rule in due
            for each in rule.check(facts)
            if each.type not in self._muted
        ]
        return [each for each in found if each.pattern.evidence]

    def _run_at_end(self, facts: Facts, next_message: Step | None = None) -> list[RuleIncident]:
        facts.is_ending, facts.next_message = True, next_message
        try:
            return self._run(("end",), facts)
        finally:
            facts.is_ending, facts.next_message = False, None

    def _delegated(
        self, step: Step, trace: Trace, actions: list[Action] | None = None
    ) -> tuple[Analyzer, list[RuleIncident]]:
        child = Analyzer(trace, muted=self._muted, parent=self.facts, actions=actions)
        for inner in trace.steps:
            child.feed(inner)
        agent = next((inner.agent for inner in trace.steps if inner.agent), trace.session_id or "subagent")
        return child, [within(step, agent, incident, self._ids) for incident in child._ended()]


def _moments(facts: Facts) -> tuple[Moment, ...]:
    if not (action := facts.action):
        return (facts.step.kind,)
    moments: tuple[Moment, ...] = ("tool", action.kind)
    if action.attempted_edits:
        moments += ("change",)
    if action.failed:
        moments += ("failure",)
    if facts.attempts.repeats > 1:
        moments += ("repeat",)
    return moments


@lru_cache(maxsize=16)
def _rulebook(rules: tuple[Rule, ...], muted: frozenset[str]) -> Callable[[tuple[Moment, ...]], list[Rule]]:
    """Gives the rules that are due at any of some moments."""
    active = [rule for rule in rules if muted.isdisjoint((rule.name, rule.type))]
    return cache(lambda moments: [rule for rule in active if not set(moments).isdisjoint(rule.on)])


def _record(found: Iterable[RuleIncident], incidents: Incidents) -> list[Pattern]:
    """Add the gravest first, so that an incident is announced once, under its final name."""
    return [pattern for incident in sorted(found, key=_gravity) if (pattern := incidents.add(incident))]


def _gravity(incident: RuleIncident) -> int:
    return -incident.pattern.severity.rank
