"""Counts of passed and failed tests, read from any runner's summary by its shape."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

_MEANINGS = {
    "passed": "passed, passing, pass, passes, succeeded, successful, successes, success, ok",
    "failed": "failed, failing, fail, fails, failures, failure",
    "errors": "errors, error, errored",
    "skipped": "skipped, skip, ignored, pending, todo, xfailed, excluded",
    "total": "tests run, out of, scenarios, tests, test, total, examples, example, runs, specs, spec",
    "other": "assertions, warnings, warning, deselected, filtered out, measured, skips, xpassed",
}
_MEANING = {word: meaning for meaning, words in _MEANINGS.items() for word in words.split(", ")}
_WORD = "|".join(_MEANING)
_NOUN = r"(?:(?:test|spec|check|case|example|suite|scenario)s? ){0,2}"
_COUNT_FIRST = rf"(\d{{1,7}})(?:(?:/| of | out of )(\d{{1,7}}))? +{_NOUN}({_WORD})\b(?!=\d)"  # 3 of 12 checks failed
_WORD_FIRST = rf"({_WORD}) *[:=]? *(\d{{1,7}})(?![\d%/]|\.\d| (?:pass|fail|skip|total)\w*\b(?![:=]| \d))"  # Failures: 1
_PAIR = re.compile(rf"(?<![\w.])(?:{_COUNT_FIRST}|{_WORD_FIRST})")
_LETTERS = re.compile(r"[a-z]{2,}")
_FILLER = frozenset(
    {*_MEANING, "all", "in", "ms", "sec", "seconds", "ran", "executed", "with", "and", "of", "out", "unexpected"}
    | {"across", "files", "file", "finished", "time", "elapsed", "duration", "completed", "result", "results"}
    | {"summary", "run", "expected", "suites", "done"}
)
_GROUPS = frozenset({"suites", "files", "snapshots", "assertions", "tasks"})
"""Words by which a line counts something other than tests."""

_ENDS_A_COUNT = r"[\dstkec] "  # the end of "2 ", "2 tests ", "1 check "
CANDIDATES = [
    *(re.compile(rf'{word}(?:(?<={_ENDS_A_COUNT}{word})|[a-z]{{0,4}}[":= ]+\d)') for word in ("pass", "fail")),
    *(re.compile(rf"{word}(?<=\d {word})") for word in ("succe", "error", "skip")),
    *map(re.compile, (r"ran \d", r"ok(?: \(|: +)\d", r"tests: +\d")),
]
"""Find, in lower-case output, the lines that are worth parsing. Each starts with a literal, which makes it quick."""


@dataclass(slots=True)
class Tally:
    """What a runner counted. `line` is the line that shows it best: one with a failure, if there is any."""

    passed: int | None
    failed: int
    skipped: int
    line: str
    ends_clean: bool
    """The last count of failures is zero, whatever came before it."""


@dataclass(slots=True)
class _Row:
    label: frozenset[str]
    counts: Counter[str]
    line: str


def read_tally(lines: Iterable[tuple[str, str]]) -> Tally | None:
    """Add up the summary. Each line is given twice: cleaned and in lower case, and as it was printed."""
    rows = [row for text, printed in lines if (row := _row(text, printed))]
    of_tests = [row for row in rows if not row.label & _GROUPS] or rows
    if not of_tests:
        return None
    # Earlier lines with another label are a log of the code under test, not part of the summary.
    summary = [row for row in of_tests if row.label == of_tests[-1].label]
    counts: Counter[str] = Counter()
    for row in summary:
        counts.update(row.counts)
    if counts.keys() <= {"errors", "other"} and " in " not in summary[-1].line:
        return None  # a compiler's or a linter's count
    broken = [row for row in rows if row.label & {"suites", "files"} and row.counts["failed"]]
    if broken and not counts["failed"]:  # a file that could not be loaded has no failed tests
        return Tally(counts["passed"], broken[-1].counts["failed"], counts["skipped"], broken[-1].line, False)
    failed = counts["failed"] or counts["errors"]
    passed = counts["passed"] if "passed" in counts else max(counts["total"] - failed - counts["skipped"], 0)
    is_counted = not counts.keys().isdisjoint({"passed", "total"}) or (counts["skipped"] and "failed" not in counts)
    failing = [row for row in summary if row.counts["failed"] or row.counts["errors"]]
    passing = [row for row in summary if row.counts["passed"]]
    last = next((row for row in reversed(summary) if row.counts.keys() & {"passed", "failed"}), summary[-1])
    ends_clean = not failing or (last not in failing and "failed" in last.counts)
    most = max(failing, key=lambda row: row.counts["failed"]) if failing else (passing or summary)[-1]
    return Tally(passed if is_counted else None, failed, counts["skipped"], most.line, ends_clean)


def _row(text: str, printed: str) -> _Row | None:
    """A line is a summary if it says little besides its counts. "Task 2 failed" is not one."""
    text = text.replace("expected failures", "xfailed").replace("expected fail", "xfailed")
    pairs = list(_PAIR.finditer(text))
    if not pairs:
        return None
    before = text[: pairs[0].start()]
    label = frozenset(_LETTERS.findall(before)) - _FILLER | (_GROUPS & set(_LETTERS.findall(before)))
    others = set(_LETTERS.findall(_PAIR.sub(" ", text[pairs[0].start() :]))) - _FILLER
    if len(pairs) == 1 and (others or (label - _GROUPS and not before.rstrip().endswith(":"))):
        return None
    if len(label) > 4 or len(others) > 4 or before.endswith(("test ", "#")):
        return None
    counts: Counter[str] = Counter()
    for pair in pairs:
        meaning, number = _MEANING[pair[3] or pair[4]], int(pair[1] or pair[5])
        counts[meaning] = number
        if pair[2]:
            counts["total"] = int(pair[2])
            if meaning == "passed":
                counts["failed"] = max(int(pair[2]) - number, 0)
    if "passed" in counts and counts["skipped"] and any(pair[2] for pair in pairs):
        counts["failed"] = max(counts["failed"] - counts["skipped"], 0)
    return _Row(label, counts, printed)
