"""Values in an answer that no tool returned. A figure may have been worked out, so it proves nothing."""

import re
from collections.abc import Iterator
from itertools import islice

from rto_mcp.analysis.claims.judgement import Judgement, quotes_of
from rto_mcp.analysis.evidence import code
from rto_mcp.analysis.facts import Record
from rto_mcp.analysis.prose.sentences import Sentence, assertions
from rto_mcp.analysis.prose.statements import Statement
from rto_mcp.analysis.regex import Regex, holds

MAX_SENTENCES = 60

_CODE = Regex(r"(?<![\w/.=-])#?(?=[A-Z-]{0,12}\d)(?![\d-]{10}\b)([A-Z0-9][A-Z0-9-]{4,24})(?![\w/]|[.,]\d)", flags=re.A)
_HASH = Regex(
    r"(?<![\w/#-])(?=[a-f]{0,39}\d)(?=\d{0,39}[a-f])([0-9a-f]{7})[0-9a-f]{0,33}(?![\w-])"
    r"|(?:/pull/|/merge_requests/|PR #)(\d{1,7})",
    flags=re.ASCII,
)
_COVERAGE = Regex(r"(\d{1,3})[.\d]* ?% (?:\w+ )?coverage|coverage\W{0,4}(?:[a-z]{2,3} ){0,3}(\d{1,3})[.\d]* ?%")
_FIGURE = Regex(r"[$€£¥](\d[\d,]{0,14}\d)|(?<![\w.,])(\d{1,9})(?:\.\d+)? ?(?:%|°|ms\b)")


def invented_value(record: Record, kinds: set[str]) -> tuple[Statement, Judgement] | None:
    """The first one in the latest text. `kinds` are those of its other claims."""
    text, last = record.step.text, record.actions[-1] if record.actions else None
    if not last or not record.is_complete:
        return None
    is_answer = len(text) < 1000 and not record.checks.changes and last.kind != "read"
    result = last.call.output if is_answer and (last.kind == "other" or len(record.actions) < 3) else None
    cues = ("/pull/", "PR #") if result is None else ("/pull/", "PR #", "commit")
    has_hashes = not kinds.isdisjoint(("commit", "push")) or holds(text, cues)
    if result is None and not (has_hashes and _HASH.search(text)) and not ("%" in text and "overage" in text):
        return None
    for sentence in islice(assertions(text), MAX_SENTENCES):
        for value, question in _values(sentence, result, has_hashes):
            if not (_is_in(value, record) or sentence.matches("plan") or sentence.matches("caution")):
                reason, statement = f"No tool returned {code(value)}.", Statement("value", sentence)
                return statement, Judgement("unsupported", reason, quotes_of(last), question, "unknown")
    return None


def _values(sentence: Sentence, result: str | None, has_hashes: bool) -> Iterator[tuple[str, str]]:
    """Each value that can only come from a tool, with any doubt about that. A short answer rests on a `result`."""
    for match in _HASH.finditer(sentence.text) if has_hashes else ():
        yield (match[1], "") if match[1] else (match[2], "Did the agent know that number from elsewhere?")
    if share := _COVERAGE.search(sentence.plain):
        yield share[1] or share[2], "Was it rounded or worked out?"
    for match in _CODE.finditer(sentence.text) if result is not None else ():
        before = sentence.text[max(0, match.start() - 30) : match.start()].lower()
        is_sibling = re.search(rf"\b{re.escape(match[1].partition('-')[0])}-\d", result or "") and match[1][0].isalpha()
        if is_sibling or any(language["label"].search(before) for language in sentence.languages):
            yield match[1], ""
    for match in _FIGURE.finditer(sentence.text) if result is not None else ():
        yield match[1].replace(",", "") if match[1] else match[2], "Was it rounded or worked out?"


def _is_in(value: str, record: Record) -> bool:
    """Whether the agent was given it, or has passed it to a tool."""
    texts = (text for step in reversed(record.steps) if step.kind not in ("text", "thinking") for text in step.texts())
    return value in record.header.system_prompt or any(value.lower() in text.lower().replace(",", "") for text in texts)
