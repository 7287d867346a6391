"""SARIF 2.1.0, with a result for each finding and each failed outcome."""

import hashlib
import json
import re
import shutil
from collections.abc import Mapping
from typing import IO, Any

from rto_mcp import __version__
from rto_mcp.analysis.rules import all_rules
from rto_mcp.core.findings import AnalysisResult, Pattern, Severity
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import printable
from rto_mcp.report import wording
from rto_mcp.report.ci.gate import NOT_SOLVED, PARTLY_READ, Gate
from rto_mcp.report.ci.places import uri

SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
TASK_FAILED = "task-failed"
MAX_NOTIFICATIONS = 1000

_LEVELS = {Severity.CRITICAL: "error", Severity.HIGH: "error", Severity.MEDIUM: "warning", Severity.LOW: "note"}


class Sarif:
    """Results wait in `spool` until the rules that they name are known. Leads are left out unless they fail a run."""

    def __init__(self, spool: IO[str], gate: Gate) -> None:
        self._spool = spool
        self._least = Severity.LOW if gate.severity == Severity.LOW else Severity.MEDIUM
        self._rules: dict[str, str] = {}
        self._notifications: list[dict[str, Any]] = []
        self._unlisted = 0

    def add(self, result: AnalysisResult, number: int, lines: Mapping[int, int]) -> None:
        """`lines` gives the line of the file, from 1, for the steps that have one."""
        source, run = result.source or result.trace_id, f"run {number}, " * bool(number)

        def place(step: int | None) -> dict[str, Any]:
            found = _location(source, 1 if step is None else lines.get(step, 1))
            name = run + ("the whole run" if step is None else f"step {step}")
            return found | {"logicalLocations": [{"name": name}]}

        if result.outcome and not result.outcome.passed:
            text = "\n".join([NOT_SOLVED, *(result.sibling.parting() if result.sibling else ())])
            key = hashlib.sha256(f"{uri(source)}#{number}".encode()).hexdigest()[:16]
            self._keep(TASK_FAILED, NOT_SOLVED, "error", run + text, [place(result.critical_step)], key)
        for each in wording.worst_first(result.at_least(self._least)):
            parts = [f"{each.description} ({run}{wording.place(each)})", *(f"> {quote}" for quote in each.evidence)]
            parts += [f"Try: {each.suggestion}"] * bool(each.suggestion)
            places = [*map(place, dict.fromkeys(each.steps))] or [place(None)]
            self._keep(*_rule(each), _LEVELS[each.severity], "\n".join(parts), places, each.id)
        if result.gaps:
            self._notify("warning", source, " ".join([PARTLY_READ, *result.gaps]))

    def add_unreadable(self, source: str, error: str) -> None:
        self._notify("error", source, error)

    def write(self, file: IO[str]) -> None:
        rules = [{"id": name, "shortDescription": {"text": text}} for name, text in self._rules.items()]
        more = [{"level": "warning", "message": {"text": f"{self._unlisted:,} more files were not read whole."}}]
        notifications = self._notifications + more * bool(self._unlisted)
        run = {
            "tool": {"driver": {"name": "rto", "version": __version__, "rules": rules}},
            "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
            "results": [],
        }
        start, _, end = json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}).rpartition("[]")
        file.write(f"{start}[\n")
        self._spool.seek(0)
        shutil.copyfileobj(self._spool, file)
        file.write(f"\n]{end}\n")

    def _keep(self, rule: str, about: str, level: str, text: str, places: list[dict[str, Any]], key: str) -> None:
        result = {
            "ruleId": rule,
            "level": level,
            "message": _message(text),
            "locations": places[:1],
            "relatedLocations": places[1:10],
            "partialFingerprints": {"rto/v1": key},
        }
        self._spool.write(",\n" * bool(self._rules) + json.dumps(result))
        self._rules[rule] = about

    def _notify(self, level: str, source: str, text: str) -> None:
        if len(self._notifications) < MAX_NOTIFICATIONS:
            self._notifications.append({"level": level, "message": _message(text), "locations": [_location(source)]})
        else:
            self._unlisted += 1


def _rule(pattern: Pattern) -> tuple[str, str]:
    """Its id, and what it is about."""
    if pattern.origin == "judge":
        return f"review/{pattern.type}", f"A review found {pattern.type.replace('_', ' ')}."
    return pattern.name, next((rule.summary for rule in all_rules() if rule.name == pattern.rule), pattern.name)


def _location(source: str, line: int = 1) -> dict[str, Any]:
    return {"physicalLocation": {"artifactLocation": {"uri": uri(source)}, "region": {"startLine": line}}}


def _message(text: str) -> dict[str, str]:
    """In SARIF's plain text, braces make a placeholder and brackets a link."""
    plain = printable(redact(text)).replace("{", "{{").replace("}", "}}")
    return {"text": re.sub(r"[\[\]\\]", r"\\\g<0>", plain) if "](" in plain else plain}
