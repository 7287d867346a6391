"""The pages of the rules, for the terminal and for docs/rules.md."""

import json
import textwrap
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from rto_mcp.analysis.rule import Rule
from rto_mcp.analysis.rules import built_in_rules
from rto_mcp.core.text import count

COUNTS = Path(__file__).with_name("rule_counts.json")
"""What each rule reported on real sessions. `python -m benchmarks.rules --counts` writes it."""


def rule_list(rules: Sequence[Rule]) -> str:
    width = max(len(rule.name) for rule in rules)
    lines = []
    for type_, group in groupby(rules, key=lambda rule: rule.type):
        lines += [type_.value, *(f"  {rule.name:{width}}  {rule.severity:8}  {rule.summary}" for rule in group)]
    return "\n".join([*lines, "", "`rto rules NAME` says what a rule looks for, and when it is wrong."])


def rule_page(rule: Rule) -> str:
    paragraphs = (textwrap.fill(paragraph, 100, break_on_hyphens=False) for paragraph in _text(rule).split("\n\n"))
    return "\n\n".join([f"{rule.name} ({rule.type}, {rule.severity})", *paragraphs])


def rules_markdown(rules: Sequence[Rule]) -> str:
    lines = [
        "# Rules",
        "",
        "<!-- Made from the rules' docstrings: rto rules --markdown > docs/rules.md -->",
        "",
        "[analysis.md](analysis.md) explains severities and scores, and how to mute a rule or add one.",
        "[figures.md](figures.md#the-rules-on-real-sessions) says which sessions the counts are from.",
        "",
        "| Rule | Type | Severity | Finds |",
        "|---|---|---|---|",
        *(f"| [{rule.name}](#{rule.name}) | {rule.type} | {rule.severity} | {rule.summary} |" for rule in rules),
    ]
    for rule in rules:
        lines += ["", f"## {rule.name}", "", _text(rule)]
    return "\n".join(lines)


def _text(rule: Rule) -> str:
    """Its docstring and, for one of rto's own, its counts."""
    if rule not in built_in_rules():
        return rule.doc
    measured = json.loads(COUNTS.read_text(encoding="utf-8"))
    counts = measured["rules"].get(rule.name, {})
    verdicts = ", ".join(f"{counts[name]} {name}" for name in ("right", "trivial", "wrong") if counts.get(name))
    findings = count(counts.get("findings", 0), "finding") + (f" (model-labelled: {verdicts})" if verdicts else "")
    leads = count(counts.get("leads", 0), "lead")
    return f"{rule.doc}\n\nOn {count(measured['sessions'], 'real session')}: {findings} and {leads}."
