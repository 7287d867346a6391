"""The pages of the rules, for the terminal and for docs/rules.md."""

import textwrap
from collections.abc import Sequence
from itertools import groupby

from rto_mcp.analysis.rule import Rule


def rule_list(rules: Sequence[Rule]) -> str:
    width = max(len(rule.name) for rule in rules)
    lines = []
    for type_, group in groupby(rules, key=lambda rule: rule.type):
        lines += [type_.value, *(f"  {rule.name:{width}}  {rule.severity:8}  {rule.summary}" for rule in group)]
    return "\n".join([*lines, "", "`rto rules NAME` says what a rule looks for, and when it is wrong."])


def rule_page(rule: Rule) -> str:
    paragraphs = (textwrap.fill(paragraph, 100, break_on_hyphens=False) for paragraph in rule.doc.split("\n\n"))
    return "\n\n".join([f"{rule.name} ({rule.type}, {rule.severity})", *paragraphs])


def rules_markdown(rules: Sequence[Rule]) -> str:
    lines = [
        "# Rules",
        "",
        "<!-- Made from the rules' docstrings: rto rules --markdown > docs/rules.md -->",
        "",
        "[analysis.md](analysis.md) explains severities and scores, and how to mute a rule or add one.",
        "",
        "| Rule | Type | Severity | Finds |",
        "|---|---|---|---|",
        *(f"| [{rule.name}](#{rule.name}) | {rule.type} | {rule.severity} | {rule.summary} |" for rule in rules),
    ]
    for rule in rules:
        lines += ["", f"## {rule.name}", "", rule.doc]
    return "\n".join(lines)
