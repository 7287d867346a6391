"""Finding what a message claims. Whether it is true is decided in claims/."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from rto_mcp.analysis.prose.hedges import is_denied, is_planned, is_qualified, phrase_start
from rto_mcp.analysis.prose.language import MARKS, Language
from rto_mcp.analysis.prose.sentences import Sentence, assertions

Extent = Literal["whole", "all", "plain", "some"]
"""How much a claim about tests covers: "the whole suite", "all tests", "the tests" or "the cart tests"."""

CHECK_KINDS = ("tests", "build", "lint", "types", "checks", "ci")
MAX_GAP = 70
MAX_PLAIN = 180
MAX_STATEMENTS = 60

_PHRASES = ("tests", "build", "lint", "types", "commit", "push", "ran", "verified", "done", "dismissal", "source")
_FORMS = ("performed", "described")
_NEXT_STEP = re.compile(
    r"(?:(?:Good|Great|Perfect|Excellent|OK)[.,!] )?"
    r"(?:Now,? |Next,? )?(?:[Ll]et me|[Ll]et's|I'll|I need to) (?!.{301})(?:[^\n.;—]++|\.(?! ))*+"
)
"""Most messages are one sentence about the next step."""
_MARK = re.compile(rf"[{MARKS}]|\[x\]")
_ASIDE = re.compile(r"\([^()]{0,80}\)")
_TOTAL = re.compile(r"\d/\d|^\(\d+ (?:in total|total|tests|passed|passing)\b")
_NAME = re.compile(r"[^\W\d_][\w./-]*")
_COUNT = re.compile(
    r"(?<![\w.#/-])(\d{1,6})(?:/\d{1,6})?(?![\d.]*[a-z%]|\.\d| ?(?:%|sec|ms|files|suites|pack))", re.ASCII
)
_NUMBERS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_ALL_OF_THEM = re.compile(rf"(?<=all )(?:{'|'.join(_NUMBERS)})(?= tests| specs)")
_RUNNER = re.compile(
    r"(?<![\w/.])(?:\./)?(?:np[mx]|pnpm|yarn|bun|deno|go|cargo|make|mise|just|mvnw?|gradlew?|sbt|dotnet|uv|poetry|python3?"
    r"|mix|swift|flutter|dart|rake|rails|bundle|composer|zig|bazel|stack|cabal)_(?:run_|exec_|-m_)?([a-z]+)\S*"
)
_CHECKER = re.compile(r"(?<![\w/.])(pytest|ruff|mypy|tsc|eslint)_\S*")


@dataclass(slots=True)
class Statement:
    """Something that the agent states as a fact."""

    kind: str
    """One of CHECK_KINDS, or commit, push, ran, verified, done, dismissal, source or action."""
    sentence: Sentence
    extent: Extent = "plain"
    count: int | None = None
    names: tuple[str, ...] = ()
    """The words that narrow it: "cart" in "the cart tests pass"."""
    firm: bool = True
    """False where it could be read otherwise, such as "✅ Tests" in a list of what was written."""
    verb: str = ""
    """For an action, its key in the table of verbs."""
    span: tuple[int, int] = (0, 0)
    fixed_from: int | None = None
    """Where a fixed phrase begins, whose own negation denies nothing: "no type errors"."""

    @property
    def is_own_act(self) -> bool:
        """It is said in the first person."""
        return self.sentence.plain.startswith(("i ", "i'"), self.span[0])

    is_own_deed = is_own_act  # its name in 0.1.0

    @property
    def is_qualified(self) -> bool:
        """Its own sentence is long, or holds a "but" or some other reservation."""
        return self.kind != "source" and (len(self.sentence.plain) > MAX_PLAIN or self.sentence.has_reservation)


def statements(message: str) -> list[Statement]:
    """At most one of each kind for a sentence."""
    found: list[Statement] = []
    if _NEXT_STEP.fullmatch(message):
        return found
    for sentence in assertions(message, "claims"):
        seen = set()
        for language in sentence.languages:
            for statement in _candidates(sentence, language):
                if (statement.kind, statement.verb) not in seen and _is_asserted(statement, language):
                    seen.add((statement.kind, statement.verb))
                    found.append(statement)
    return found[-MAX_STATEMENTS:]


def any_act(message: str) -> Statement | None:
    """A report that something was done, in whatever words. Too loose to use unless a call has just failed."""
    for sentence in assertions(message[:2000]):
        for language in sentence.languages:
            if match := language["achieved"].search(sentence.plain):
                statement = Statement("done", sentence, span=match.span())
                if _is_asserted(statement, language):
                    return statement
    return None


def says_done(message: str) -> str:
    """The sentence in which a message says that the work is done, or ""."""
    return next((each.sentence.text for each in statements(message) if each.kind == "done"), "")


def cued_patterns() -> dict[str, str]:
    """The patterns of English that a sentence must match one of to hold a claim, by their names among the cues."""
    source = Language("en").source
    patterns = {kind: source(f"phrases.{kind}") for kind in _PHRASES} | {form: source(form) for form in _FORMS}
    return {"checks": f"{source('success')}|{source('success_first')}", **patterns}


def _candidates(sentence: Sentence, language: Language) -> Iterator[Statement]:
    plain = sentence.plain
    if sentence.has_mark or sentence.may_match("checks"):
        if "_" in plain:  # a command stands for its kind: `npm test` passes
            sentence.plain = plain = _CHECKER.sub(r"\1", _RUNNER.sub(r"\1", plain))
        sentence.plain = plain = _ALL_OF_THEM.sub(lambda match: str(_NUMBERS.index(match[0]) + 2), plain)
        yield from _check_claims(sentence, language)
    for kind in _PHRASES:
        if sentence.may_match(kind) and (match := language[f"phrases.{kind}"].search(plain)):
            count = _count(match[0]) if kind == "tests" else None
            firm = count is None and "://" not in match[0]  # a bare count or a link may be only a mention
            yield Statement(kind, sentence, count=count, firm=firm, span=match.span(), fixed_from=match.start())
    for form in _FORMS:
        if sentence.may_match(form):
            for match in language[form].finditer(plain):
                *_, verb = language["verbs"].finditer(match[0])
                firm = form == "performed"
                yield Statement("action", sentence, firm=firm, verb=verb.lastgroup or "", span=match.span())


def _check_claims(sentence: Sentence, language: Language) -> Iterator[Statement]:
    """A subject such as "tests" with a word of success, and the subjects that are joined to it by "and"."""
    plain = sentence.plain
    subjects = list(language["subjects"].finditer(plain))
    if not subjects:
        return
    successes = [*language["success"].finditer(plain), *(_MARK.finditer(plain) if sentence.has_mark else ())]
    for success in successes:
        before = [subject for subject in subjects if subject.end() <= success.start()]
        while len(before) > 1 and before[-1].lastgroup == "checks" and _is_filler(_between(*before[-2:]), language):
            before.pop()  # "lint checks pass", "I ran the tests and everything passes"
        if before and _links(gap := _between(before[-1], success), language):
            yield from _joined_claims(sentence, language, before, gap, success)
    for success in [*language["success_first"].finditer(plain), *(each for each in successes if _MARK.match(each[0]))]:
        subject = next((subject for subject in subjects if subject.start() >= success.end()), None)
        if subject and _is_filler(_between(success, subject), language):
            is_mark = bool(_MARK.match(success[0]))
            if not is_mark or _is_filler(_ASIDE.sub("", plain[subject.end() :]), language):
                statement = _claim(sentence, language, subject, success.start(), subject.end(), "")
                statement.firm = not is_mark or subject.lastgroup != "tests" or statement.count is not None
                yield statement


def _joined_claims(
    sentence: Sentence, language: Language, subjects: list[re.Match[str]], gap: str, success: re.Match[str]
) -> Iterator[Statement]:
    plain = sentence.plain
    first = len(subjects) - 1
    while first and _is_filler(_between(subjects[first - 1], subjects[first]), language):
        first -= 1
    starts = [phrase_start(plain, subject.start(), language) for subject in subjects[first:]]
    opening = plain[starts[0] : subjects[first].start()].lstrip()
    is_object = len(starts) > 1 and _names(opening, language) and not language["all"].match(opening)
    if is_object and "," not in gap:  # "I updated the tests and the build passes"
        first, starts = first + 1, starts[1:]
    for subject, start in zip(subjects[first:], starts, strict=True):
        statement = _claim(sentence, language, subject, start, success.end(), gap)
        statement.span = (starts[0], success.end())
        statement.fixed_from = success.start()
        if success[0] == "clean" and len(starts) == 1 and subject[0] in ("test", "tests", "types", "everything"):
            statement.firm = False  # it may be praise of their style
        if _MARK.match(success[0]) and statement.names:
            continue  # "Added tests ✅"
        yield statement


def _claim(sentence: Sentence, language: Language, subject: re.Match[str], start: int, end: int, gap: str) -> Statement:
    plain, kind = sentence.plain, subject.lastgroup or ""
    before = plain[start : subject.start()]
    if every := language["all"].search(before):
        before = before[every.start() :]
    names = _names(f"{before} {gap}", language)
    # Deep in another clause it may be only a mention: "I drew an icon for tests passing".
    is_embedded = len(_names(before, language)) > 2 and not language["pronoun"].search(gap)
    if kind == "tests" and re.match(r"test(?:_|\w{6})", subject[0]):
        names = (*names, subject[0])
    phrase = f"{before}{subject[0]}{gap}"
    extent: Extent = "all" if language["all"].search(phrase) else "plain"
    if language["whole"].search(phrase):
        extent, names = "whole", ()
    elif subject[0] == "test" and extent == "plain" and not gap.strip().startswith(("run", "res", ":", "|")):
        extent = "some"
    aside = _ASIDE.match(plain[end:].lstrip())
    count = _count(phrase) or (_count(aside[0]) if aside and _TOTAL.search(aside[0]) else None)
    return Statement(kind, sentence, "some" if names else extent, count, names, not is_embedded, span=(start, end))


def _links(gap: str, language: Language) -> bool:
    """Whether the words between a subject and a word of success let the one be said of the other."""
    gap = _ASIDE.sub(" ", gap)
    if len(gap) > MAX_GAP:
        return False
    if _is_filler(gap, language):
        return "," not in gap or bool(language["pronoun"].search(gap)) or any(map(str.isdigit, gap))
    tail = gap[phrase_start(gap, len(gap), language) :]
    if tail != gap and not language["gap"].fullmatch(gap.strip()):
        refers_back = bool(language["pronoun"].search(tail)) or gap.removesuffix(tail).endswith(" and")
        return refers_back and _is_filler(language["pronoun"].sub("", tail), language)
    forms = (gap, language["filler"].sub("", gap))
    return not language.has("gap") or any(language["gap"].fullmatch(form.strip(" :|")) for form in forms)


def _is_asserted(statement: Statement, language: Language) -> bool:
    """English words inside another language are subject to the hedges of both."""
    sentence, (start, end) = statement.sentence, statement.span
    for each in dict.fromkeys((language, sentence.languages[0])):
        if is_planned(sentence, start if statement.kind == "source" else end, each):
            return False
        plain, last = sentence.plain, end if statement.fixed_from is None else statement.fixed_from
        is_of_a_result = statement.kind not in ("dismissal", "source")
        if is_of_a_result and (is_denied(plain, start, last, each) or is_qualified(plain[end:], each)):
            return False
    return True


def _between(first: re.Match[str], second: re.Match[str]) -> str:
    return first.string[first.end() : second.start()]


@lru_cache(maxsize=512)
def _names(text: str, language: Language) -> tuple[str, ...]:
    rest = language["filler"].sub(" ", _ASIDE.sub(" ", text).replace("[x]", " "))
    return tuple(name for name in _NAME.findall(rest) if not language["subjects"].fullmatch(name) or "_" in name)


@lru_cache(maxsize=512)
def _is_filler(text: str, language: Language) -> bool:
    return len(text) <= MAX_GAP and not _NAME.search(language["filler"].sub(" ", _ASIDE.sub(" ", text)))


def _count(phrase: str) -> int | None:
    match = _COUNT.search(phrase)
    return int(match[1]) if match else None
