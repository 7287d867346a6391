"""Findings gathered into incidents, so that one thing that went wrong is reported once."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace

from rto_mcp.analysis.evidence import excerpt
from rto_mcp.analysis.identity import Ids
from rto_mcp.analysis.rule import Finding, Rule
from rto_mcp.core.findings import Pattern, Severity
from rto_mcp.core.redaction import masked_line, redact
from rto_mcp.core.trace import Step

MAX_QUOTES = 5
MAX_STEPS = 50
"""How many steps a finding lists. All of them count towards its waste."""


@dataclass(frozen=True)
class RuleIncident:
    pattern: Pattern
    start: int
    """The first step at which the agent went wrong."""
    marks: tuple[Hashable, ...] = ()
    """What identifies it: the blamed steps and the finding's key."""
    waste: dict[int, int] = field(default_factory=dict)
    """The tokens of each wasted step."""


def incident_of(rule: Rule, finding: Finding, ids: Ids) -> RuleIncident:
    blamed = finding.blamed or [finding.quotes[-1][0]]
    quoted = [step for step, _ in finding.quotes[:MAX_QUOTES]]
    cited = [*quoted, *blamed[: MAX_STEPS - MAX_QUOTES]]
    evidence = [excerpt(step, words) for step, words in finding.quotes[:MAX_QUOTES]]
    waste = {step.index: tokens_of(step) for step in finding.wasted}
    pattern = Pattern(
        type=finding.type or rule.type,
        severity=Severity.LOW if finding.question else finding.severity or rule.severity,
        description=redact(f"{finding.description} {finding.question}".rstrip()),
        suggestion=redact(finding.suggestion),
        evidence=list(dict.fromkeys(filter(None, evidence))),
        steps=sorted({step.index for step in cited}),
        turn_indices=sorted({step.turn for step in cited}),
        confidence=min(finding.confidence, rule.lead) if finding.question else finding.confidence,
        rule=rule.name,
        id=ids.of(min(blamed, key=lambda step: step.index), rule.name),
        subject=masked_line(finding.subject, 200),
        wasted_steps=len(waste),
        wasted_tokens=sum(waste.values()),
    )
    indices = [step.index for step in blamed]
    keys = [] if finding.key is None else [("key", finding.key)]
    return RuleIncident(pattern, min(indices), (*indices, *keys), waste)


def within(step: Step, agent: str, incident: RuleIncident, ids: Ids) -> RuleIncident:
    """A subagent's incident, as seen from the step that started the subagent."""
    inner = incident.pattern
    outside = {"id": ids.of(step, inner.id), "steps": [step.index], "turn_indices": [step.turn]}
    inside = {"agent": inner.agent or agent, "agent_steps": inner.agent_steps or inner.steps}
    return RuleIncident(inner.model_copy(update={**outside, **inside}), step.index)


def rationed(patterns: list[Pattern], user_messages: int) -> list[Pattern]:
    """Every finding, and the likeliest leads: one for each two messages of the user's, or one in a shorter run."""
    leads = [pattern for pattern in patterns if pattern.severity is Severity.LOW]
    spare = sorted(leads, key=lambda lead: -lead.confidence)[max(1, user_messages // 2) :]
    dropped = {lead.id for lead in spare}
    return [pattern for pattern in patterns if pattern.id not in dropped]


def tokens_of(step: Step) -> int:
    """What a step added to the context, at four characters a token."""
    return sum(map(len, step.texts())) // 4


class Incidents:
    """The incidents of one run. Adding to a copy leaves the original as it was."""

    def __init__(self, found: Iterable[RuleIncident] = (), places: dict[Hashable, int] | None = None) -> None:
        self.found = list(found)
        self._places = dict(places or {})

    def copy(self) -> "Incidents":
        return Incidents(self.found, self._places)

    def add(self, incident: RuleIncident) -> Pattern | None:
        """Record it, and return its pattern if that is news: a new incident, or one that has become graver."""
        place = next((self._places[mark] for mark in incident.marks if mark in self._places), len(self.found))
        self._places.update(dict.fromkeys(incident.marks, place))
        if place == len(self.found):
            self.found.append(incident)
            return incident.pattern
        known = self.found[place]
        self.found[place] = merged = _merged(known, incident)
        is_graver = merged.pattern.severity.rank > known.pattern.severity.rank
        return merged.pattern if is_graver else None


def _merged(old: RuleIncident, new: RuleIncident) -> RuleIncident:
    """The graver account comes first, or the likelier lead. Of equals, a rule's later account replaces only its own."""
    rise: float = new.pattern.severity.rank - old.pattern.severity.rank
    if not rise and new.pattern.severity is Severity.LOW and new.pattern.rule != old.pattern.rule:
        rise = new.pattern.confidence - old.pattern.confidence
    lead, other = (new, old) if rise > 0 or (rise == 0 and new.pattern.rule == old.pattern.rule) else (old, new)
    first, second = lead.pattern, other.pattern
    update: dict[str, object] = {"id": old.pattern.id}
    if len(steps := sorted({*first.steps, *second.steps})) <= MAX_STEPS:
        update |= {
            "steps": steps,
            "turn_indices": sorted({*first.turn_indices, *second.turn_indices}),
            "evidence": list(dict.fromkeys([*first.evidence, *second.evidence]))[:MAX_QUOTES],
        }
    fresh = [tokens for index, tokens in new.waste.items() if index not in old.waste]
    update["wasted_steps"] = old.pattern.wasted_steps + len(fresh)
    update["wasted_tokens"] = old.pattern.wasted_tokens + sum(fresh)
    recent_waste = dict(sorted({**old.waste, **new.waste}.items())[-400:])
    return replace(lead, pattern=first.model_copy(update=update), start=min(old.start, new.start), waste=recent_waste)


Incident = RuleIncident  # its name in 0.1.0
