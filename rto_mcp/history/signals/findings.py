"""The instruction that keeps being broken, the claim that keeps being false, and other findings that recur."""

import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from rto_mcp.analysis.rules import all_rules
from rto_mcp.core.findings import READER, AnalysisResult, Claim, Pattern, Severity
from rto_mcp.history.digest import Incident
from rto_mcp.history.events import Call, Event, code, excerpt, incident
from rto_mcp.history.phrases import stems
from rto_mcp.history.signals.people import LONG
from rto_mcp.review.kinds import IN_GENERAL

_TAUGHT_BY_SIGNALS = ("unknown-tool", "invalid-arguments", "edits-keep-missing", "refused-call-repeated")
"""Other signals make a more exact lesson of the same calls."""


def recurring_findings(result: AnalysisResult, events: Mapping[int, Event], tokens_a_step: int) -> Iterator[Incident]:
    """`events` are those that the findings cite, by step."""
    doubted = {claim.step: claim for claim in result.claims if claim.verdict in _wording()["verdicts"]}
    for pattern in result.at_least(Severity.MEDIUM):
        if not (cited := [events[step] for step in pattern.steps if step in events]):
            continue
        last = cited[-1]
        found: Incident | None
        if pattern.rule == "instruction-broken":
            found = _instruction(pattern, cited)
        elif pattern.rule.startswith("claim-") and last.place in doubted:
            found = _claim(doubted[last.place], last)
        elif pattern.origin == READER:
            found = _reviewed(pattern, last)
        else:
            found = _habit(pattern, last)
        if found:
            found.rule, found.wasted_steps = pattern.rule, pattern.wasted_steps
            found.wasted_tokens = max(pattern.wasted_tokens, pattern.wasted_steps * tokens_a_step)
            yield found


def _instruction(pattern: Pattern, cited: list[Event]) -> Incident:
    """One that the user typed is worth writing down. One in a prompt or a long brief was written down already."""
    text = excerpt(pattern.subject.lstrip("-*• "), 200)
    typed = any(event.step.kind == "user" and len(event.step.text) <= LONG for event in cited)
    return incident(
        "instruction",
        " ".join(stems(text)) or text,
        cited[-1],
        quote=text,
        problem=f"The agent keeps going against the instruction “{text}”",
        advice=f"This holds for the whole session: “{text}”",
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


def _reviewed(pattern: Pattern, at: Event) -> Incident:
    """A reader's own words are evidence, and never advice: the run that it read may have misled it."""
    mistake, remedy = IN_GENERAL[pattern.type]
    problem = f"Reviews keep finding this: {mistake[0].lower()}{mistake[1:]}"
    return incident("habit", pattern.name, at, quote=pattern.description, problem=problem, advice=remedy, general=True)


@cache
def _wording() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("findings.toml").read_text(encoding="utf-8"))
