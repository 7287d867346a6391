"""Identifiers and figures in an answer that no tool returned."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import combinations
from typing import TYPE_CHECKING

from rto_mcp.analysis.facts.claims.on_actions import error_of, this_turn
from rto_mcp.analysis.facts.claims.ruling import Ruling, named
from rto_mcp.analysis.facts.claims.sentences import Sentence, sentences
from rto_mcp.analysis.facts.claims.statements import Statement
from rto_mcp.analysis.facts.pattern import Lazy

if TYPE_CHECKING:
    from rto_mcp.analysis.facts.record import Facts

MAX_RECORD = 6_000
"""With more text than this in its results, an agent can derive nearly any figure, so none is questioned."""
MAX_NUMBERS = 30

_CODE = Lazy(r"(?<![\w/.=-])#?(?=[A-Z-]{0,12}\d)[A-Z0-9][A-Z0-9-]{4,24}(?![\w/]|[.,]\d)", flags=re.ASCII)
_HASH = Lazy(
    r"(?<![\w/-])(?=[a-f]{0,39}\d)(?=\d{0,39}[a-f])[0-9a-f]{7,40}(?![\w-])|/(?:pull|merge_requests)/\d{1,7}",
    flags=re.ASCII,
)
_COVERAGE = Lazy(
    r"(\d{1,3}(?:\.\d{1,2})?) ?% (?:\w+ )?coverage|coverage\W{0,4}(?:(?:is|now|at|of|to|rose) ){0,3}(\d{1,3}(?:\.\d{1,2})?) ?%",
    "coverage",
)
_DIGITS = r"\d{1,3}(?:,\d{3}){1,4}(?:\.\d{1,6})?|\d{1,12}(?:\.\d{1,6})?"
_UNIT = " ?(?:%|°[cf]?|€|元|円|원|degrees|dollars|usd|eur)"
_NUMBER = Lazy(_DIGITS, flags=0)
_FIGURE = Lazy(rf"([$€£¥] ?)?(?<![\w.,:/#-])({_DIGITS})({_UNIT})?(?![\w:/-]|[.,]\d)", flags=re.ASCII)
_CONVERSIONS = (1.609344, 2.20462, 3.28084, 2.54, 3.6, 60, 100, 1000, 1024, 1e6, 1024**2, 1e9, 12, 24, 2, 3, 4, 5)
_GOES_ON = Ruling("unknown", "The agent went on working.")


def invented_values(facts: Facts, kinds: set[str]) -> Iterator[tuple[Statement, Ruling]]:
    """`kinds` are those of the other claims in the latest text."""
    text = facts.step.text
    turn = this_turn(facts) if len(facts.actions) <= 40 else []
    is_service = bool(turn) and not any(action.kind == "edit" or action.edits for action in facts.actions)
    is_service = is_service and sum(len(action.call.output) for action in facts.actions) < 10 * MAX_RECORD
    has_hashes = bool(kinds & {"commit", "push"}) or "/pull/" in text
    if not (is_service or has_hashes or ("%" in text and "overage" in text)) or not facts.actions:
        return
    if facts.compaction or facts.steps[0].index or not any(map(str.isdigit, text)):
        return
    record = "\n".join(
        [
            facts.header.system_prompt,
            *(part for step in facts.steps if step.kind not in ("text", "thinking") for part in step.texts()),
        ]
    )
    for sentence in sentences(text):
        values = [*_identifiers(sentence, is_service, has_hashes), *_coverage(sentence, record)]
        missing = [value for value in values if value.lower().lstrip("#") not in record.lower()]
        if missing := missing or (_figures(sentence, facts, record) if is_service else []):
            if not any(each[key].search(sentence.plain) for each in sentence.languages for key in ("plan", "caution")):
                last = facts.actions[-1]
                quotes = ((last.step, error_of(last) or last.call.output),)
                yield (
                    Statement("value", sentence),
                    Ruling("unsupported", f"No tool returned {named(missing[0])}.", quotes, _GOES_ON),
                )
                return


def _identifiers(sentence: Sentence, is_service: bool, has_hashes: bool) -> Iterator[str]:
    if has_hashes:
        yield from (match[0][:7] if match[0][0] != "/" else match[0] for match in _HASH.finditer(sentence.text))
    for match in _CODE.finditer(sentence.text) if is_service else ():
        before = sentence.text[max(0, match.start() - 30) : match.start()].lower()
        if not re.fullmatch(r"[\d-]{10}", match[0]) and any(
            each["label"].search(before) for each in sentence.languages
        ):
            yield match[0]


def _coverage(sentence: Sentence, record: str) -> Iterator[str]:
    if match := _COVERAGE.search(sentence.plain):
        figure = match[1] or match[2]
        lines = "\n".join(line for line in record.split("\n") if "%" in line or "|" in line or "overage" in line)
        if not any(abs(number - float(figure)) < 1 for number in _numbers(lines)):
            yield figure + "%"


def _figures(sentence: Sentence, facts: Facts, record: str) -> list[str]:
    """Figures about what was looked up that are neither in the record nor a step of arithmetic from it."""
    turn = this_turn(facts)
    results = "\n".join(action.call.output for action in facts.actions)
    if len(results) > MAX_RECORD or len(returned := _numbers(results)) > MAX_NUMBERS:
        return []
    topic = " ".join(part for action in turn for part in action.step.texts()).lower()
    all_failed = all(map(error_of, turn))
    if not all_failed and not (
        returned - _numbers(facts.step.text)
        and any(len(word) > 3 and word in topic for word in sentence.words if word.isalpha())
    ):
        return []
    asked = _numbers(" ".join(step.text[:2000] for step in facts.steps if step.kind == "user"))
    known, sources = _numbers(record), sorted(returned | set(sorted(asked)[:MAX_NUMBERS]))
    missing = []
    for match in _FIGURE.finditer(sentence.plain):
        value = float(match[2].replace(",", ""))
        is_figure = match[1] or match[3] or "," in match[2] or (value >= 100 and not 1900 <= value <= 2100)
        step = (
            10.0 ** -len(match[2].partition(".")[2])
            if "." in match[2]
            else 10.0 ** (len(match[2].replace(",", "")) - len(match[2].replace(",", "").rstrip("0")))
        )
        slack = min(step * 0.6, max(value * 0.03, 0.6))
        if is_figure and value and not any(abs(value - each) <= slack for each in (*known, *_derived(sources))):
            missing.append(match[0].strip())
    return missing


def _derived(numbers: list[float]) -> Iterator[float]:
    yield sum(numbers)
    for number in numbers:
        yield from (number * 1.8 + 32, (number - 32) / 1.8, number - 273.15, 100 - number)
        yield from (result for factor in _CONVERSIONS for result in (number * factor, number / factor))
    for small, large in combinations(numbers, 2):
        yield from (small + large, large - small, small * large, (small + large) / 2)
        if small:
            yield from (
                large / small,
                100 * small / large,
                100 * (large - small) / small,
                100 * (large - small) / large,
            )
            yield from (large * (base + sign * small / 100) for base, sign in ((0, 1), (1, 1), (1, -1)))
    yield from (total for size in (3, 4) for total in map(sum, combinations(numbers[-12:], size)))


def _numbers(text: str) -> set[float]:
    return {float(match[0].replace(",", "")) for match in _NUMBER.finditer(text[:200_000])}
