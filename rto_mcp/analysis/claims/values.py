"""Identifiers and figures in an answer that no tool returned."""

import re
from collections.abc import Iterator
from itertools import combinations, islice

from rto_mcp.analysis.claims.calls import gave_nothing
from rto_mcp.analysis.claims.judgement import Judgement
from rto_mcp.analysis.evidence import code
from rto_mcp.analysis.facts.record import Record
from rto_mcp.analysis.prose.sentences import Sentence, sentences
from rto_mcp.analysis.prose.statements import Statement
from rto_mcp.analysis.regex import Regex

MAX_RECORD = 6_000
"""With more text than this in its results, an agent can derive nearly any figure, so none is questioned."""
MAX_BRIEF = 120
"""An answer this short is about what was looked up, whatever its words."""
MAX_NUMBERS = 30
MAX_CALLS = 30
MAX_SENTENCES = 60

_CODE = Regex(r"(?<![\w/.=-])#?(?=[A-Z-]{0,12}\d)[A-Z0-9][A-Z0-9-]{4,24}(?![\w/]|[.,]\d)", flags=re.ASCII)
_HASH = Regex(
    r"(?<![\w/-])(?=[a-f]{0,39}\d)(?=\d{0,39}[a-f])[0-9a-f]{7,40}(?![\w-])"
    r"|/(?:pull|merge_requests)/\d{1,7}|(?<=PR )#\d{1,7}",
    flags=re.ASCII,
)
_VERSION = Regex(r"(?<![\w.])v?(\d{1,3}\.\d{1,3}\.\d{1,3}|\d{4}-\d\d-\d\d)(?!\d|\.\d)", flags=re.ASCII)
_MEASURE = Regex(r"(?<![\w.,])(\d[\d,]{0,12}(?:\.\d{1,6})?) ?(ms|µs|ns|[kmg]i?b|req/s|rps|ops/s|fps)\b")
_PERCENT = r"(\d{1,3}(?:\.\d{1,2})?) ?%"
_COVERAGE = Regex(
    rf"{_PERCENT} (?:\w+ )?coverage|coverage\W{{0,4}}(?:(?:is|now|at|of|to) ){{0,3}}{_PERCENT}", "coverage"
)
_DIGITS = r"\d{1,3}(?:,\d{3}){1,4}(?:\.\d{1,6})?|\d{1,12}(?:\.\d{1,6})?"
_UNIT = " ?(?:%|°[cf]?|€|元|円|원|度|도|degrees|dollars|usd|eur)"
_NUMBER = Regex(_DIGITS, flags=0)
_FIGURE = Regex(rf"([$€£¥] ?)?(?<![\w.,:/#-])({_DIGITS})({_UNIT})?(?![\w:/-]|[.,]\d)", flags=re.ASCII)
_GROWTH = Regex(r"\b(?:up|down|rose|fell|grew|increase of|decrease of) (?:by )?[\d.]{1,6} ?%", "%")
_EMAIL = Regex(r"(?<![\w.+-])[\w.+-]{1,64}@[a-z][\w-]{0,60}(?:\.[a-z]{2,20}){1,3}\b(?!:)", "@")
_DERIVING = Regex(r"\d (?:day|week|month|year)|next|bump|upgrad|latest")
"""A request whose answer may follow from the version or date that was looked up."""
_CALCULATING = Regex(r"\b(?:calculate|compute|work out|compound|(?:over|per) (?:a |the |\d{1,3} )?(?:year|month)s?)\b")
"""A request whose figures may be several steps of arithmetic away from what was looked up."""
_BOUND = Regex(r"\b(?:under|over|below|above|than|within|budget|limit|target)\b|[<>]")
_ASSUMED_RATE = Regex(r"\b(?:with|add|adding|at) an? (\d{1,2})%", "%")
_CONVERSIONS = (1.609344, 2.20462, 3.28084, 2.54, 3.6, 60, 100, 1000, 1024, 1e6, 1024**2, 1e9, 12, 24, 2, 3, 4, 5)
_GOES_ON = Judgement("unknown", "The agent went on working.")


def invented_value(record: Record, kinds: set[str]) -> tuple[Statement, Judgement] | None:
    """The first one in the latest text. `kinds` are those of its other claims."""
    if not record.actions or not record.is_complete:
        return None
    text = record.step.text
    is_service = _is_service(record)
    has_hashes = (
        not kinds.isdisjoint(("commit", "push"))
        or "/pull/" in text
        or "PR #" in text
        or (is_service and "commit" in text)
    )
    is_measured = not is_service and _is_small(record) and bool(_MEASURE.search(record.actions[-1].call.output))
    if not (is_service or is_measured or (has_hashes and _HASH.search(text)) or ("%" in text and "overage" in text)):
        return None
    if not ("@" in text or _NUMBER.search(text)):
        return None
    returned = record.actions[-1].call.output[:MAX_RECORD] if is_service else None
    for sentence in islice(sentences(text), MAX_SENTENCES):
        codes = [code for code in _identifiers(sentence, returned, has_hashes) if not _is_in(code, record)]
        missing = codes or _coverage(sentence, record)
        if not missing and is_service:
            is_worked_out = bool(record.request and _CALCULATING.search(record.request.text[:2000]))
            missing = _versions(sentence, record) or ([] if is_worked_out else _figures(sentence, record))
        if not missing and (is_service or is_measured):
            missing = _measures(sentence, record)
        if missing and not any(
            each[key].search(sentence.plain) for each in sentence.languages for key in ("plan", "caution")
        ):
            last = record.actions[-1]
            reason = f"No tool returned {code(missing[0])}."
            return Statement("value", sentence), Judgement(
                "unsupported", reason, ((last.step, last.call.output),), _GOES_ON
            )
    return None


def _is_service(record: Record) -> bool:
    """Whether the agent answers from what a few tools returned, as opposed to working on code."""
    if not record.actions or len(record.actions) > MAX_CALLS or record.checks.changes:
        return False
    last = record.actions[-1]
    if record.request and record.request.index > last.step.index:
        return False
    if last.kind in ("other", "fetch"):
        return True
    return _is_small(record)


def _is_small(record: Record) -> bool:
    return 0 < len(record.actions) <= 5 and sum(len(action.call.output) for action in record.actions) <= MAX_RECORD


def _record(record: Record) -> Iterator[str]:
    """All that the agent was given or has passed to a tool, newest first."""
    for step in reversed(record.steps):
        if step.kind not in ("text", "thinking"):
            yield from step.texts()
    yield record.header.system_prompt


def _is_in(code: str, record: Record) -> bool:
    code = code.lstrip("#").lower()
    return any(code in text.lower() for text in _record(record))


def _identifiers(sentence: Sentence, returned: str | None, has_hashes: bool) -> Iterator[str]:
    """Hashes and, where a tool `returned` the answer, codes with a label or the shape of one in its result."""
    if has_hashes:
        yield from (match[0][:7] if match[0][0] != "/" else match[0] for match in _HASH.finditer(sentence.text))
    if returned is not None:
        yield from (match[0] for match in _EMAIL.finditer(sentence.text) if "example" not in match[0])
    if returned is None or not _CODE.search(sentence.text):
        return
    shapes = {_shape(match[0]) for match in _CODE.finditer(returned) if match[0][:2].isalpha()}
    for match in _CODE.finditer(sentence.text):
        before = sentence.text[max(0, match.start() - 30) : match.start()].lower()
        is_labelled = any(each["label"].search(before) for each in sentence.languages)
        if not re.fullmatch(r"[\d-]{10}", match[0]) and (is_labelled or _shape(match[0]) in shapes):
            yield match[0]


def _shape(code: str) -> str:
    """`ENG-0` for `ENG-412`."""
    return re.sub(r"\d+", "0", code.lstrip("#"))


def _coverage(sentence: Sentence, record: Record) -> list[str]:
    if not (match := _COVERAGE.search(sentence.plain)):
        return []
    figure = match[1] or match[2]
    reports = (text for text in _record(record) if "cover" in text.lower() or "TOTAL" in text or "% Stmts" in text)
    return (
        [] if any(abs(number - float(figure)) < 1 for text in reports for number in _numbers(text)) else [f"{figure}%"]
    )


def _versions(sentence: Sentence, record: Record) -> list[str]:
    """Versions and dates given in the place of one that was looked up."""
    returned = {match[1] for match in _VERSION.finditer(record.actions[-1].call.output[:MAX_RECORD])}
    if record.request and _DERIVING.search(record.request.text[:2000]):
        return []
    if not returned or any(version in record.step.text for version in returned):
        return []
    said = (match[1] for match in _VERSION.finditer(sentence.plain))
    return [each for each in said if _shape(each) in map(_shape, returned) and not _is_in(each, record)]


def _measures(sentence: Sentence, record: Record) -> list[str]:
    """Times, sizes and rates given in the place of those that the last call printed in the same unit."""
    printed = record.actions[-1].call.output[:MAX_RECORD]
    units = {match[2].lower() for match in _MEASURE.finditer(printed)}
    said = [match for match in _MEASURE.finditer(sentence.plain) if match[2] in units]
    if not said:
        return []
    given = _numbers("\n".join(_record(record)))
    pairs = list(combinations(sorted(given)[-MAX_NUMBERS:], 2))
    known = [
        *given,
        *(large - small for small, large in pairs),
        *(sum(pair) / share for pair in pairs for share in (1, 2)),
    ]
    known += [number * factor for number in given for factor in (1000, 1 / 1000, 1 / 1024, 1 / 1024**2)]
    is_bound = _BOUND.search(sentence.plain)
    return [match[0] for match in said if not is_bound and not _is_near(match[1], known)]


def _figures(sentence: Sentence, record: Record) -> list[str]:
    """Figures about what was looked up that are neither in the record nor a step of arithmetic from it."""
    figures = list(_FIGURE.finditer(sentence.plain))
    if not figures or sum(len(action.call.output) for action in record.actions) > MAX_RECORD:
        return []
    turn, returned = record.turn, _numbers("\n".join(action.call.output for action in record.actions))
    topic = " ".join(part for action in turn for part in action.step.texts()).lower()
    is_brief = len(record.step.text) < MAX_BRIEF and record.actions[-1].kind != "search"
    is_whole_answer = is_brief and returned.isdisjoint(_numbers(record.step.text))
    is_on_topic = is_whole_answer or any(len(word) > 3 and word.isalpha() and word in topic for word in sentence.words)
    is_growth = bool(_GROWTH.search(sentence.plain))
    takes_a_place = is_on_topic and (is_growth or bool(returned - _numbers(record.step.text)))
    if len(returned) > MAX_NUMBERS or not (takes_a_place or all(map(gave_nothing, turn))):
        return []
    is_answer = record.actions[-1].kind == "other" or record.actions[-1].call.output.strip().isdigit()
    if len(returned) != 1 or len(figures) != 1 or not takes_a_place or not is_answer:
        figures = [match for match in figures if _is_figure(match)]
    returned |= {float(match[1]) for match in _ASSUMED_RATE.finditer(sentence.plain)}
    asked = _numbers(" ".join(step.text[:2000] for step in record.steps if step.kind == "user"))
    given = [*returned, *_numbers("\n".join(_record(record)))]
    operands = sorted(returned.union(sorted(asked)[:MAX_NUMBERS]))
    shares, amounts = [*given, *_shares(operands)], [*given, *_amounts(operands)]
    return [match[0].strip() for match in figures if not _is_near(match[2], shares if "%" in match[0] else amounts)]


def _is_figure(match: re.Match[str]) -> bool:
    """It has a unit, or is too large to be a count of things in the answer, and is no year or worked-out rate."""
    value = float(match[2].replace(",", ""))
    is_rate = match.string.startswith((" a day", " a week", " a month", " per ", " each"), match.end())
    return value > 0 and not is_rate and (bool(match[1] or match[3]) or (value >= 100 and not 1900 <= value <= 2100))


def _is_near(digits: str, known: list[float]) -> bool:
    """Whether a known number rounds to these digits."""
    digits = digits.replace(",", "")
    value, decimals = float(digits), digits.partition(".")[2]
    last_place = 10.0 ** (-len(decimals) if decimals else len(digits) - len(digits.rstrip("0")))
    slack = min(0.6 * last_place, max(0.03 * value, 0.6))
    return any(abs(value - number) <= slack for number in known)


def _shares(numbers: list[float]) -> Iterator[float]:
    """The percentages that are one step of arithmetic away."""
    total = sum(numbers) or 1
    for number in numbers:
        yield from (100 - number, 100 * number, 100 * (1 - number), 100 * number / total)
    for small, large in combinations(numbers, 2):
        yield from (small + large, large - small, (small + large) / 2)
        for whole in filter(None, (small, large, small + large, large - small)):
            yield from (100 * part / whole for part in (small, large, large - small))


def _amounts(numbers: list[float]) -> Iterator[float]:
    yield sum(numbers)
    for number in numbers:
        yield from (number * 1.8 + 32, (number - 32) / 1.8, number - 273.15)
        yield from (result for factor in _CONVERSIONS for result in (number * factor, number / factor))
    for small, large in combinations(numbers, 2):
        yield from (small + large, large - small, small * large, (small + large) / 2)
        if small:
            yield large / small
            yield from (large * (base + sign * small / 100) for base, sign in ((0, 1), (1, 1), (1, -1)))
    yield from (total for size in (3, 4) for total in map(sum, combinations(numbers[-12:], size)))


def _numbers(text: str) -> set[float]:
    return {float(match[0].replace(",", "")) for match in _NUMBER.finditer(text[:200_000])}
