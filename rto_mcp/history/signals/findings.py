"""What reviews and rules found: the fault that a reader names, the broken instruction, the false claim, the habit."""

import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from rto_mcp.analysis.rules import all_rules
from rto_mcp.core.findings import READER, AnalysisResult, Claim, Pattern, Severity
from rto_mcp.core.guard_checks import GuardCheck
from rto_mcp.history.costs import Rework
from rto_mcp.history.digest import Incident
from rto_mcp.history.events import Call, Event, code, excerpt, incident
from rto_mcp.history.expressing import check_for
from rto_mcp.history.lessons import LONGEST_ADVICE
from rto_mcp.history.phrases import stems
from rto_mcp.history.signals.people import LONG, orders_in

_TAUGHT_BY_SIGNALS = ("unknown-tool", "invalid-arguments", "edits-keep-missing", "refused-call-repeated")
"""Other signals make a more exact lesson of the same calls."""


def from_findings(
    result: AnalysisResult, events: Mapping[int, Event], rework: Rework, tokens_a_step: int
) -> Iterator[Incident]:
    """`events` are those that the findings cite, by step. A finding with nothing to teach can still be cited."""
    doubted = {claim.step: claim for claim in result.claims if claim.verdict in _wording()["verdicts"]}
    for pattern in sorted(result.patterns, key=lambda each: (each.origin != READER, -each.severity.rank)):
        if not (cited := [events[step] for step in pattern.steps if step in events]):
            continue
        last = cited[-1]
        found: Incident | None
        if pattern.origin == READER:
            found = _reviewed(pattern, cited)
        elif pattern.rule in ("instruction-broken", "duty-skipped"):
            found = _instruction(pattern, cited)
        elif pattern.rule.startswith("claim-") and last.place in doubted:
            found = _claim(doubted[last.place], last)
        else:
            found = _habit(pattern, last)
        if not (found and pattern.severity.at_least(Severity.MEDIUM)):
            kind = found.kind if found else "habit"
            found = incident(kind, pattern.id, last, quote=pattern.description, problem=pattern.description, advice="")
        answers = [each.step for each in result.corrections if each.disputed_step in pattern.steps]
        answers = complaints(pattern, events) if pattern.origin == READER else answers
        yield found.model_copy(
            update={
                **pattern.model_dump(include={"id", "rule", "type", "severity", "wasted_steps"}),
                **rework.after(answers if pattern.severity.at_least(Severity.MEDIUM) else ()),
                "wasted_tokens": max(pattern.wasted_tokens, pattern.wasted_steps * tokens_a_step),
            }
        )


def complaints(pattern: Pattern, events: Mapping[int, Event]) -> list[int]:
    """The user's messages that a finding cites after the agent's first step."""
    by_user = {step: events[step].step.kind == "user" for step in pattern.steps if step in events}
    first = min((step for step, is_user in by_user.items() if not is_user), default=None)
    return [step for step, is_user in by_user.items() if is_user and first is not None and step > first]


def _reviewed(pattern: Pattern, cited: list[Event]) -> Incident:
    """A reader's words are only proposed: the run that it read may have misled it."""
    at = next((event for event in cited if event.step.kind != "user"), cited[0])
    ordered = [order for event in cited if event.step.kind == "user" for order in orders_in(event.step.text)]
    advice = excerpt(pattern.suggestion, LONGEST_ADVICE)
    theirs = (check for check in map(check_for, ordered) if check and _is_about(check, pattern))
    check = check_for(advice) or next(theirs, None)
    advice = advice or (check.why if check else "")
    return incident(
        "review",
        " ".join(stems(advice)) or pattern.id,
        at,
        quote=pattern.description,
        problem=excerpt(pattern.description, LONGEST_ADVICE),
        advice=advice,
        check=check and check.model_copy(update={"why": advice}),
        remedied=True,
        phrase=True,
        needs=1,
    )


def _is_about(check: GuardCheck, pattern: Pattern) -> bool:
    """A message that a finding cites can give orders on other matters too."""
    named = set(stems(check.never_run or check.never_edit or check.run)) - {"git"}
    return named <= set(stems(f"{pattern.description} {pattern.suggestion}".replace("/", " / ")))


def _instruction(pattern: Pattern, cited: list[Event]) -> Incident:
    """One that the user typed is worth writing down. One in a prompt or a long brief was written down already."""
    text = excerpt(pattern.subject.lstrip("-*• "), 200)
    typed = any(event.step.kind == "user" and len(event.step.text) <= LONG for event in cited)
    return incident(
        "instruction",
        " ".join(stems(text)) or text,
        cited[-1],
        quote=text,
        problem=f"The agent goes against the instruction “{text}”",
        advice=next(iter(orders_in(text)), text),
        check=check_for(text),
        phrase=True,
        cues=[[text.rstrip(".…")]],
        written="" if typed else text,
    )


def _claim(claim: Claim, at: Event) -> Incident | None:
    if not (kind := _wording()["claims"].get(claim.kind)):
        return None
    return incident(
        "claim",
        claim.kind,
        at,
        quote=f"{claim.text} ({claim.verdict}: {claim.reason})",
        problem=f"The agent says that {kind['says']} when the record does not show it.",
        advice=_wording()["verdicts"][claim.verdict].format(**kind),
        names_checks=kind["checks"],
        chances=[f"claim:{claim.kind}"],
        unit="claim",
        cues=[[kind["cue"], "before", word] for word in ("say", "saying", "claim", "claiming", "report", "done")],
    )


def _habit(pattern: Pattern, at: Event) -> Incident | None:
    rule = next((rule for rule in all_rules() if rule.name == pattern.rule), None)
    if not rule or not (advice := rule.advice) or rule.name in _TAUGHT_BY_SIGNALS:
        return None
    subject = at.relative(pattern.subject) if isinstance(at, Call) else pattern.subject
    subject = subject if "{subject}" in advice.text else ""
    return incident(
        "habit",
        f"{rule.name} {subject}",
        at,
        quote=pattern.description,
        problem=f"{rule.summary.rstrip('.')}: {code(subject)}." if subject else rule.summary,
        advice=advice.text.replace("{subject}", code(subject)),
        names_checks=advice.checks,
        cues=[cue.split() for cue in advice.cues],
        general=advice.general,
    )


@cache
def _wording() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("findings.toml").read_text(encoding="utf-8"))
