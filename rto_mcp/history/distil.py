"""Reduce a trace to what the index keeps. This is a worker's part of a scan."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

from rto_mcp.analysis.facts import Action, action_of
from rto_mcp.core import pricing
from rto_mcp.core.findings import READER, AnalysisResult, Severity
from rto_mcp.core.outcomes import Grade
from rto_mcp.core.redaction import redact, redacted
from rto_mcp.core.text import well_formed
from rto_mcp.core.trace import Step, Trace, Usage, strings
from rto_mcp.history.costs import Rework
from rto_mcp.history.digest import FIRED, Digest, DigestFinding, Entry, Incident, Mark, short_hash
from rto_mcp.history.events import Call, Event
from rto_mcp.history.signals import CALL_SIGNALS
from rto_mcp.history.signals.findings import complaints, from_findings
from rto_mcp.history.signals.people import user_messages
from rto_mcp.history.summary import Row
from rto_mcp.review.doubt import doubt_of

STRETCH = 2000
"""The signals read this many steps at a time, so that a huge session is never held whole."""
MAX_INSTRUCTIONS = 40_000
UNIQUE_REF = 16
"""A source's id of this length is taken to be unique in the world; `item_3` is not."""
_CHECK = re.compile(r"\bcheck ([0-9a-f]{8})\b")


def distil(
    trace: Trace, result: AnalysisResult, steps: Iterable[Step] | None = None, actions: Iterable[Action] = ()
) -> Entry:
    """`steps` stand in for the trace's own when it is too large to hold. Otherwise `actions` are the analyser's."""
    builder = _DigestBuilder(trace, result, actions)
    for step in trace.steps if steps is None else steps:
        builder.add(step)
    return builder.entry()


class _DigestBuilder:
    """Takes a run's steps one at a time."""

    def __init__(self, header: Trace, result: AnalysisResult, actions: Iterable[Action]) -> None:
        self.actions = {id(action.step): action for action in actions}
        self.header, self.result = header, result
        self.wanted = {step for pattern in result.patterns for step in pattern.steps}
        self.claims: dict[int, tuple[str, ...]] = {}
        for claim in result.claims:
            self.claims[claim.step] = (*self.claims.get(claim.step, ()), f"claim:{claim.kind}")
        self.cited: dict[int, Event] = {}
        self.pending: list[Step] = []
        self.marks: list[Mark] = []
        self.anchors: list[str] = []
        self.incidents: list[Incident] = []
        self.instructions: list[str] = []
        self.started: datetime | None = None
        self.contents = ""
        """A hash of all steps so far."""
        self.replies = 0
        self.failed_tools: set[str] = set()
        self.acting_tools: set[str] = set()

    def add(self, step: Step) -> None:
        if len(self.pending) >= STRETCH:
            self._flush()
        self.pending.append(step)
        self.started = self.started or step.time
        if step.marker == "instructions":
            self.instructions.append(step.text)

    def _flush(self) -> None:
        events = self._read(self.pending)
        self.incidents += user_messages(events, self.result)
        self.cited.update((event.place, event) for event in events if event.place in self.wanted)
        self.pending = []

    def _read(self, steps: list[Step], place: int | None = None) -> list[Event]:
        """Record the steps of one agent, and those of its subagents."""
        events = list(self._events(steps, place))
        shared = [event for event in events if not event.mark.startswith("~")]
        self.anchors += [e.mark for n, e in enumerate(shared) if not n or e.step.kind in ("user", "marker")]
        for event in events:
            self.marks.append(_mark(event, self.claims.get(event.place, ()) if place is None else ()))
            self.replies += event.step.usage is not None
            if event.step.subagent:
                self._read(event.step.subagent.steps, event.place)
        calls = [event for event in events if isinstance(event, Call)]
        for action in (call.action for call in calls):
            if action.went_wrong:
                self.failed_tools.add(action.call.name)
            elif action.kind == "other" and not action.only_looks:
                self.acting_tools.add(action.call.name)
        for signal in CALL_SIGNALS:
            self.incidents += signal(calls)
        return events

    def _events(self, steps: list[Step], place: int | None) -> Iterator[Event]:
        used = {step.turn: step.usage.total for step in steps if step.usage}
        calls = Counter(step.turn for step in steps if step.call)
        for step in steps:
            mark, at = self._identity(step), step.index if place is None else place
            if action := self.actions.get(id(step)) or action_of(step, self.header.cwd):
                tokens = used.get(step.turn, 0) // calls[step.turn] or sum(map(len, step.texts())) // 4
                yield Call(step, mark, at, self.header.cwd, tokens, action=action)
            else:
                yield Event(step, mark, at, self.header.cwd)

    def _identity(self, step: Step) -> str:
        """A step with an id and a time is known in any file. Another, marked `~`, only in a copy of the whole run."""
        content = (step.kind, step.text[:200], next(strings(step.call.input), "")[:200] if step.call else "")
        self.contents = short_hash(self.contents, content, step.time, len(step.text), step.call and step.call.id)
        if step.ref and step.time:
            return short_hash(step.ref, content, len(step.ref) < UNIQUE_REF and step.time)
        return f"~{self.contents}"

    def _add_findings(self, tokens_a_step: int) -> None:
        """A finding takes over the cost of the pushback that it explains, and a reader's takes its place too."""
        rework, serious = Rework(self.result), self.result.at_least(Severity.MEDIUM)
        found = list(from_findings(self.result, self.cited, rework, tokens_a_step))
        explained = {step for each in serious if each.origin == READER for step in complaints(each, self.cited)}
        self.incidents = [it for it in self.incidents if it.kind != "correction" or it.step not in explained]
        for incident in self.incidents:
            if incident.step in rework.charged:
                incident.corrections = incident.rework_seconds = incident.rework_dollars = 0
        self.incidents += found

    def entry(self) -> Entry:
        self._flush()
        header, result = self.header, self.result
        findings = result.at_least(Severity.MEDIUM)
        if not any(mark.tokens for mark in self.marks) and self.marks:  # the source gives only a total
            self.marks[0] = self.marks[0]._replace(tokens=result.stats.tokens)
        tokens = sum(mark.tokens for mark in self.marks)
        self._add_findings(tokens // max(sum(mark.calls for mark in self.marks), 1))
        price = _price(header.model, header.usage, self.replies or header.total_turns)
        digest = Digest(
            trace_id=_clean(result.trace_id),
            score=result.overall_score,
            headline=_clean(max(findings, key=lambda found: found.severity.rank).description) if findings else "",
            dollars_per_token=price,
            number=header.number,
            grade=Grade.of(header),
            has_gaps=bool(result.gaps),
            pushback=len(result.corrections),
            rework_seconds=sum(each.rework_seconds or 0 for each in result.corrections),
            rework_dollars=sum(each.rework_dollars or 0 for each in result.corrections),
            reviewed=result.reviewed,
            doubt=doubt_of(result),
            marks=self.marks,
            findings=[
                DigestFinding(self.cited[p.steps[-1]].mark, p.rule, p.type, p.severity) for p in findings if p.steps
            ],
            incidents=[redacted(incident) for incident in self.incidents],
        )
        model, started = _clean(header.model), _in_utc(header.started_at or self.started)
        row = Row(**redacted(result).model_dump(), model=model, started_at=started, dollars=price and price * tokens)
        row.incidents = dict(Counter(incident.kind for incident in self.incidents if incident.advice))
        row.source, row.number = well_formed(result.source), header.number
        row.failed_tools = sorted(map(_clean, self.failed_tools))
        row.acting_tools = sorted(map(_clean, self.acting_tools))
        row.lines = header.lines_of(event.step for event in self.cited.values())
        return Entry(
            source=row.source,
            origin=self.anchors[0] if self.anchors else short_hash(self.contents, header.cwd, header.session_id),
            anchors=self.anchors[1:],
            cwd=_clean(header.cwd),
            model=model,
            started=started.isoformat() if started else None,
            size=len(self.marks),
            instructions=_clean("\n".join(dict.fromkeys(self.instructions)))[:MAX_INSTRUCTIONS],
            digest=digest.model_dump_json(exclude_defaults=True),
            row=row.model_dump_json(),
        )


def _mark(event: Event, claims: tuple[str, ...]) -> Mark:
    tokens = event.step.usage.total if event.step.usage else 0
    if not isinstance(event, Call):
        return Mark(event.mark, tokens, 0, 0, (*claims, *_fired(event.step.text * (event.step.marker == "notice"))))
    fired = _fired(event.action.call.output) if event.action.went_wrong else ()
    return Mark(event.mark, tokens, 1, int(event.action.went_wrong), (*map(_chance, event.chances), *fired))


def _fired(text: str) -> tuple[str, ...]:
    """The checks that a message of the guard's names."""
    return tuple({FIRED + name for name in _CHECK.findall(text[:4000].partition("[rto]")[2])})


def _clean(text: str) -> str:
    return well_formed(redact(text))


_chance = lru_cache(maxsize=4096)(_clean)


def _price(model: str, usage: Usage, replies: int) -> float | None:
    """Dollars a token, from the mean reply: the sum of all would be priced as one very long prompt."""
    mean = Usage(**{name: tokens // max(replies, 1) for name, tokens in usage.model_dump().items()})
    cost = pricing.dollars(model, mean) if model and mean.total > 0 else None
    return None if cost is None else cost / mean.total


def _in_utc(time: datetime | None) -> datetime | None:
    with suppress(OverflowError):
        return time and (time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC))
    return None
