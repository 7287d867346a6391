"""One pass over a run: each step updates the facts, and the rules read them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache

from rto_mcp.analysis.facts import Facts
from rto_mcp.analysis.incidents import Incident, Incidents, incident_of, within
from rto_mcp.analysis.rule import Moment, Rule
from rto_mcp.analysis.rules import all_rules
from rto_mcp.analysis.score import rescore
from rto_mcp.core.findings import AnalysisResult, Pattern, Severity, Stats
from rto_mcp.core.trace import Step, Trace


def analyze(trace: Trace, instructions: Sequence[str] = (), muted: Collection[str] = ()) -> AnalysisResult:
    """Diagnose a whole run. `instructions` are standing ones, such as CLAUDE.md; `muted` names rules or types."""
    analyzer = Analyzer(trace, instructions, muted)
    for step in trace.steps:
        analyzer.feed(step)
    return analyzer.result()


class Analyzer:
    """Diagnoses a run as it grows. The steps of `header` are not read; its other fields may fill in later."""

    def __init__(
        self, header: Trace, instructions: Sequence[str] = (), muted: Collection[str] = (), parent: Facts | None = None
    ) -> None:
        self.facts = Facts(header, instructions, parent)
        self._muted = frozenset(muted)
        self._incidents = Incidents()
        self._stats = Stats()

    def feed(self, step: Step) -> list[Pattern]:
        """Take the next step, and return the findings that are new. A user's message first ends the turn before it."""
        found = list(self._run("end", self.facts.at_end(step))) if step.kind == "user" else []
        subagent = None
        if step.subagent:
            subagent, inner = self._delegated(step, step.subagent)
            found += inner
        self.facts.add(step, subagent)
        self._count(step)
        found += self._run(step.kind, self.facts)
        return _record(found, self._incidents) if found else []

    def closing(self, last_message: str | None = None) -> list[Pattern]:
        """What would be new if the turn ended now, with `last_message` as its last text. Changes nothing.

        If that text was already fed, its findings are among those returned.
        """
        facts, found = self.facts, []
        if last_message and last_message.strip() != (facts.reply.text.strip() if facts.reply else ""):
            last, facts = facts.step, facts.fork()
            facts.add(Step(kind="text", text=last_message, index=last.index + 1, turn=last.turn + 1))
            found += self._run("text", facts)
        incidents = self._incidents.copy()
        news = _record([*found, *self._run("end", facts.at_end())], incidents)
        at_reply = [each.pattern for each in incidents.found if facts.reply and facts.reply.index in each.pattern.steps]
        return at_reply + [pattern for pattern in news if not (facts.reply and facts.reply.index in pattern.steps)]

    def result(self) -> AnalysisResult:
        """The diagnosis of the run so far, as if it ended here."""
        facts, header, incidents = self.facts, self.facts.header, self._ended()
        serious = [each for each in incidents if each.pattern.severity.at_least(Severity.MEDIUM)]
        gravest = min(serious, key=lambda each: (-each.pattern.severity.rank, each.start), default=None)
        result = AnalysisResult(
            trace_id=header.session_id,
            source=header.source,
            format=header.format,
            patterns=[incident.pattern.model_copy() for incident in incidents],
            critical_step=gravest.start if gravest else None,
            claims=list(facts.claims),
            corrections=list(facts.dialogue.corrections),
            strengths=list(facts.strengths.values()),
            stats=self._stats.model_copy(update={"tokens": header.total_tokens or header.usage.total}),
            warnings=list(header.warnings),
        )
        return rescore(result)

    def _ended(self) -> list[Incident]:
        incidents = self._incidents.copy()
        _record(self._run("end", self.facts.at_end()), incidents)
        return incidents.found

    def _run(self, moment: Moment, facts: Facts) -> Iterator[Incident]:
        for rule in _rules(moment, self._muted) if facts.steps else ():
            for finding in rule.check(facts):
                if finding.type not in self._muted:
                    yield incident_of(rule, finding)

    def _delegated(self, step: Step, trace: Trace) -> tuple[Facts, list[Incident]]:
        child = Analyzer(trace, muted=self._muted, parent=self.facts)
        for inner in trace.steps:
            child.feed(inner)
        agent = next((inner.agent for inner in trace.steps if inner.agent), trace.session_id or "subagent")
        return child.facts, [within(step, agent, incident) for incident in child._ended()]

    def _count(self, step: Step) -> None:
        stats = self._stats
        stats.steps += 1
        if action := self.facts.action:
            stats.tool_calls += 1
            stats.tool_errors += action.failed or action.call.success is False
            stats.subagents += step.subagent is not None
        elif step.kind == "user":
            stats.user_messages += 1
        elif step.kind == "thinking" and stats.reasoning != "visible":
            stats.reasoning = "visible" if step.text else "hidden"
        if step.kind not in ("user", "marker"):
            stats.turns = max(stats.turns, step.turn + 1)


@cache
def _rules(moment: Moment, muted: frozenset[str]) -> list[Rule]:
    return [rule for rule in all_rules() if moment in rule.on and rule.name not in muted and rule.type not in muted]


def _record(found: Iterable[Incident], incidents: Incidents) -> list[Pattern]:
    """Add the gravest first, so that an incident is announced once, under its final name."""
    ordered = sorted(found, key=lambda incident: -incident.pattern.severity.rank)
    return [pattern for incident in ordered if (pattern := incidents.add(incident))]
