"""Ask a model for a better prompt, and tie each change to the finding behind it."""

import json
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import chain
from pathlib import Path
from typing import Any

from rto_mcp.core.errors import InputError
from rto_mcp.core.findings import Pattern, PatternType
from rto_mcp.core.prompts import render
from rto_mcp.core.redaction import MASK, redact, redact_value
from rto_mcp.core.text import shorten
from rto_mcp.llm.base import REPLY_TOKENS, Model, Reply, Request
from rto_mcp.llm.structured import NUMBER, TEXT, UnusableReply, answer_in, extract_json, object_schema
from rto_mcp.optimize.exhibits import LEAST_ROOM, MOST_RUNS, ROOM, Exhibit
from rto_mcp.optimize.proposal import read_edits, read_proposal
from rto_mcp.optimize.results import OptimizationResult, PromptDiff
from rto_mcp.optimize.scoring import Run, outline
from rto_mcp.optimize.vetting import Bounds

MOST_FINDINGS = 20

_OPENS_EDITS = re.compile(r'(?:```\w*+\s*+)?\{\s*+(?=").*"edits"\s*+:', re.DOTALL)
_TOOL_FAULTS = (PatternType.TOOL_CONFUSION, PatternType.TOOL_MISUSE)

_EDIT = object_schema(old=TEXT, new=TEXT, reason=TEXT, finding={"type": "integer"})
_SCHEMA = object_schema(edits={"type": "array", "items": _EDIT}, predicted_improvement=NUMBER, confidence=NUMBER)


class Rewrite:
    """The brief for a rewriter, which is a model or the calling assistant, and the reading of its answer.

    A secret in the prompt travels as a numbered placeholder, and is put back afterwards. The runs, of which the first
    matter most, share `room` characters.
    """

    def __init__(self, prompt: str, runs: Sequence[Exhibit], bounds: Bounds, room: int = ROOM) -> None:
        self.prompt, self.bounds, self._room = prompt, bounds, room
        most = max(1, min(MOST_RUNS, room // LEAST_ROOM))
        self.runs = [run for run in runs if run.trace.steps or run.trace.task][:most]
        # A failed check means nothing without its run, whereas a finding describes itself.
        patterns = (pattern for run in runs for pattern in run.analysis.patterns)
        found = chain(*map(_findings, self.runs), map(described, patterns))
        self.findings = list(dict.fromkeys(found))[:MOST_FINDINGS]
        self._secrets = {f"[secret-{number}]": secret for number, secret in enumerate(_secrets(prompt), 1)}

    def brief(self, rejected: str = "", prompt_as: str | None = None) -> str:
        """`prompt_as` stands in the prompt's place, for a reader that has the prompt already."""
        findings = [*map(self._numbered_runs, self.findings)]
        room = (self._room - sum(map(len, findings))) // max(1, len(self.runs))
        return render(
            Path(__file__).with_name("rewrite.md"),
            prompt=prompt_as or self._hidden(self.prompt),
            runs=[run.text(self.prompt, room) for run in self.runs],
            findings=findings,
            limit=self.bounds.limit,
            placeholders=[*self.bounds.placeholders, *self._secrets],
            locked=[*map(self._hidden, self.bounds.locked)],
            rejected=self._hidden(rejected),
        )

    def request(self, rejected: str = "", max_tokens: int = REPLY_TOKENS) -> Request:
        return Request(messages=[self.brief(rejected)], max_tokens=max_tokens, json_schema=_SCHEMA)

    def read(self, reply: Reply) -> OptimizationResult:
        """A rejected rewrite comes back as the prompt unchanged, with the reason."""
        try:
            result = read_proposal(answer_in(reply), self._hidden(self.prompt))
        except (UnusableReply, InputError) as error:
            return self._rejected(str(error))
        if result is None:
            return self._rejected("the reply holds neither edits nor a complete prompt")
        result.optimizer_thinking = reply.thinking
        return self._vetted(result)

    def read_candidate(self, text: str) -> OptimizationResult:
        """The same for a caller's rewrite: edits as JSON, or else the whole prompt, word for word."""
        text = text.replace("\r\n", "\n").strip()
        try:
            result = read_edits(text, self._hidden(self.prompt)) if _OPENS_EDITS.match(text) else None
        except InputError as error:
            return self._rejected(str(error))
        if result is None and _OPENS_EDITS.match(text):
            return self._rejected("its edits are not complete JSON")
        whole = OptimizationResult(original_prompt=self.prompt, optimized_prompt=self._with_placeholders(text))
        return self._vetted(result or whole)

    def _vetted(self, result: OptimizationResult) -> OptimizationResult:
        if not result.optimized_prompt:
            return self._rejected(result.rejected or "it leaves the prompt empty")
        for placeholder, secret in self._secrets.items():
            if placeholder not in result.optimized_prompt:
                return self._rejected(f"it drops the placeholder {placeholder}")
            result.optimized_prompt = result.optimized_prompt.replace(placeholder, secret)
        if objection := self.bounds.objection(self.prompt, result.optimized_prompt):
            return self._rejected(objection)
        result.original_prompt = self.prompt
        result.diffs = result.diffs or list(_differences(self.prompt, result.optimized_prompt))
        for diff in result.diffs:
            diff.finding = self._finding_behind(diff)
            diff.reason = diff.reason or diff.finding
        result.key_changes = result.key_changes or [
            shorten(diff.optimized or diff.reason, 200) for diff in result.diffs
        ]
        return result

    def _rejected(self, reason: str) -> OptimizationResult:
        return OptimizationResult(original_prompt=self.prompt, optimized_prompt=self.prompt, rejected=reason)

    def _hidden(self, text: str) -> str:
        return redact(self._with_placeholders(text))

    def _with_placeholders(self, text: str) -> str:
        for placeholder, secret in self._secrets.items():
            text = text.replace(secret, placeholder)
        return text

    def _numbered_runs(self, finding: str) -> str:
        numbers = [str(number) for number, run in enumerate(self.runs, 1) if finding in _findings(run)]
        return f"Run {', '.join(numbers)}: {finding}" if numbers else finding

    def _finding_behind(self, diff: PromptDiff) -> str:
        """The one that the model named, or else the one that shares most words with the change."""
        numbered = {str(number): finding for number, finding in enumerate(self.findings, 1)}
        words = _words(f"{diff.finding} {diff.optimized} {diff.reason}")
        nearest = max(self.findings, key=lambda finding: len(words & _words(finding)), default="")
        return numbered.get(diff.finding, nearest)


def described(pattern: Pattern) -> str:
    evidence = f" Evidence: {json.dumps(pattern.evidence[0][:300], ensure_ascii=False)}" if pattern.evidence else ""
    advice = f" Advice: {pattern.suggestion}" if pattern.suggestion else ""
    return shorten(redact(f"{pattern.type} ({pattern.severity}): {pattern.description}{advice}{evidence}"), 1200)


async def better_descriptions(model: Model | None, tools: Sequence[dict[str, Any]], run: Run) -> dict[str, str]:
    """New descriptions by tool name. With no model, the findings' advice is added to the tools that they name."""
    faults = [pattern for pattern in run.findings().patterns if pattern.type in _TOOL_FAULTS]
    current = {spec["name"]: spec.get("description", "") for spec in (tool.get("function", tool) for tool in tools)}
    if not faults:
        return {}
    if model is None:
        advice = {name: [fault.suggestion for fault in faults if _names(fault, name)] for name in current}
        return {name: " ".join([current[name], *lines]).strip() for name, lines in advice.items() if any(lines)}
    text = render(
        Path(__file__).with_name("tool_descriptions.md"),
        tools=json.dumps(redact_value(list(tools)), ensure_ascii=False),
        run=outline(run, 1000),
        findings=[*map(described, faults)],
    )
    reply = await model.complete(Request(messages=[text]))
    if not isinstance(given := extract_json(answer_in(reply)), dict):
        raise UnusableReply("no tool descriptions: the reply is not a JSON object")
    return {name: text for name, text in given.items() if name in current and isinstance(text, str) and text.strip()}


def _names(pattern: Pattern, tool: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(tool)}(?!\w)", f"{pattern.subject} {pattern.description}"))


def _findings(run: Exhibit) -> list[str]:
    return [*(shorten(redact(failure), 600) for failure in run.failures), *map(described, run.analysis.patterns)]


def _secrets(prompt: str) -> list[str]:
    """The stretches that masking replaces, found between the pieces that it leaves."""
    first, *pieces = redact(prompt).split(MASK)
    found, start = [], len(first)
    for number, piece in enumerate(pieces, 1):
        end = len(prompt) - len(piece) if number == len(pieces) else prompt.index(piece, start + 1)
        found.append(prompt[start:end])
        start = end + len(piece)
    return [secret for secret in dict.fromkeys(found) if secret != MASK]


def _differences(before: str, after: str) -> Iterator[PromptDiff]:
    old, new = before.splitlines(), after.splitlines()
    for change, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        removed, added = "\n".join(old[start:end]).strip(), "\n".join(new[new_start:new_end]).strip()
        if change != "equal" and (removed or added):
            yield PromptDiff(section=f"line {start + 1}", original=removed, optimized=added)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]{4,}", text.casefold()))
