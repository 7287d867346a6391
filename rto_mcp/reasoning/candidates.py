"""Read candidates as an assistant or a model writes them, in any of the obvious spellings."""

import json
import re
from collections.abc import Mapping
from typing import Any, Self

from pydantic import AliasChoices, Field

from rto_mcp.core.errors import InputError, LimitError
from rto_mcp.core.model import Data
from rto_mcp.core.text import shorten
from rto_mcp.llm.blocks import load_json
from rto_mcp.reasoning.ratings import read_rating
from rto_mcp.reasoning.tree import Candidate, CheckReport

MAX_CANDIDATES = 30
MAX_STEPS = 50
MAX_TEXT = 50_000
MAX_FEEDBACK = 1000

_PASSED = re.compile(r"(?:pass(?:ed|es)?|true|ok|success|succeeded)\s*(?:$|[:(-])", re.IGNORECASE)
_VALID = re.compile(r"valid\s*(?:$|[:(-])", re.IGNORECASE)
_FAILED = re.compile(r"(?:fail(?:ed|s|ure)?|false|invalid|refuted)\b", re.IGNORECASE)
_NOT_RUN = ("", "none", "null", "notrun", "skipped", "n/a", "unchecked", "unknown")
_EMPTY = "it has neither a `step` nor an `answer`"
_ANSWER_LABEL = re.compile(r"\s*(?:final )?answer\s*:", re.IGNORECASE)


def _named(names: str) -> Any:
    return Field(default=None, validation_alias=AliasChoices(*names.split()))


class Written(Data):
    """The fields of a candidate or of its check, each under the first of its names that has a value."""

    candidates: Any = _named("candidates thoughts proposals options nextsteps")
    steps: Any = _named("steps step thought thoughts text content idea approach proposal candidate")
    words: Any = _named("thought thoughts text content idea approach proposal candidate")
    """Of one step in a list, whose `step` may be only its number."""
    reason: Any = _named("justification reason rationale explanation why")
    answer: Any = _named("answer finalanswer solution")
    is_answer: Any = _named("isanswer final isfinal terminal isterminal done complete")
    kind: Any = _named("kind type")
    rating: Any = _named("rating score confidence probability")
    parent: Any = _named("parent parentid node nodeid")
    check: Any = _named("check checks checkpassed checkresult passed")
    check_output: Any = _named("checkoutput")
    feedback: Any = _named("checkoutput checkfeedback feedback output detail details error")
    objection: Any = None
    ran: Any = None
    outcome: Any = _named("result status outcome ok pass success")
    exit_status: Any = _named("exitcode exitstatus returncode")

    @classmethod
    def of(cls, item: object) -> Self:
        """Names are compared in lower case and without `_`, `-` or spaces. Anything but an object is a step."""
        fields = item if isinstance(item, Mapping) else {"step": item}
        return cls.model_validate({_plain(name): value for name, value in fields.items() if value not in (None, "")})

    @property
    def holds_candidates(self) -> bool:
        return (self.candidates, self.steps, self.answer) != (None, None, None)


def read_candidates(given: object) -> list[Candidate]:
    """A caller's candidates. One that cannot be read refuses them all, so that nothing is half taken."""
    items = listed(_decoded(given))
    if len(items) > MAX_CANDIDATES:
        raise LimitError(f"a round takes at most {MAX_CANDIDATES} candidates; send the best ones")
    candidates = []
    for number, item in enumerate(items, 1):
        try:
            candidates.append(_judged(_decoded(item)))
        except InputError as error:
            raise InputError(f"candidate {number}: {error}. Nothing was recorded; send them all again") from None
    return candidates


def listed(value: object) -> list[Any]:
    """The candidates in a list, in an object that wraps a list, or alone."""
    if (written := Written.of(value)).answer is None and isinstance(written.candidates, list):
        return written.candidates
    return list(value) if isinstance(value, list | tuple) else [value]


def proposal(item: object) -> Candidate:
    """The steps and the answer of one candidate, without any judgement of them."""
    written = Written.of(item)
    given = written.steps or written.reason
    steps = [text for part in (given if isinstance(given, list) else [given]) if (text := _step_text(part))]
    marked = written.is_answer is True or written.kind in ("answer", "finalanswer", "solution")
    answer = _text(written.answer)
    if steps and not answer:
        label = _ANSWER_LABEL.match(steps[-1])
        answer = steps.pop()[label.end() if label else 0 :].strip() if label or marked else ""
    if not steps and not answer:
        raise InputError(_EMPTY)
    if len(steps) > MAX_STEPS or len(answer) + sum(map(len, steps)) > MAX_TEXT:
        raise LimitError(f"it is over the limit of {MAX_STEPS} steps or {MAX_TEXT:,} characters")
    return Candidate(steps=steps, answer=answer)


def _judged(item: object) -> Candidate:
    if isinstance(item, Mapping) and isinstance(flag := item.get("answer"), bool):
        item = {**item, "answer": None, "is_answer": flag}  # beside a step, it says whether that step is the answer
    written = Written.of(item)
    candidate = Candidate() if _only_judges(item) else proposal(item)
    candidate.parent, candidate.rating = _parent(written.parent), _rating(written.rating)
    candidate.check, candidate.objection = _check(written.check, written.feedback), _text(written.objection)
    if len(candidate.objection) > MAX_TEXT:
        raise LimitError(f"its objection is over the limit of {MAX_TEXT:,} characters")
    if written.check is None and _plain(written.check_output) not in _NOT_RUN:
        raise InputError("it has a `check_output` but no `check`; say whether that passed or failed")
    if candidate.is_judgement and not (candidate.check or candidate.objection or candidate.rating is not None):
        raise InputError(_EMPTY)
    return candidate


def _only_judges(item: object) -> bool:
    """With any other field it may be a step under a name that is not known, which must not be dropped."""
    if not isinstance(item, Mapping):
        return False
    names = {_plain(name) for name, value in item.items() if value not in (None, "")} - {"parent", "action"}
    return names <= {"rating", "objection", "check", "checkoutput"}


def _parent(value: object) -> int | None:
    if value is None:
        return None
    if match := re.fullmatch(r"root|(?:#|n|node ?)?(\d{1,6})(?:\.0)?", str(value).strip().lower()):
        return int(match[1] or 0)
    raise InputError(f"the parent {_quoted(value)} is not the number of a node")


def _rating(value: object) -> float | None:
    if (rating := read_rating(value)) is None and value is not None:
        raise InputError(f"the rating {_quoted(value)} is not a number from 0 to 1 (or a text such as 8/10 or 80%)")
    return rating


def _check(value: object, feedback: object) -> CheckReport | None:
    """Of several checks, one that failed decides, and then one that settles the problem."""
    if isinstance(value, list):
        checks = [check for item in value if (check := _check(item, feedback))]
        return min(checks, key=lambda check: (check.passed, not check.settles), default=None)
    if isinstance(value, Mapping):
        if not value or (written := Written.of(value)).ran is False:
            return None
        if (outcome := written.outcome if written.check is None else written.check) is not None:
            return _check(outcome, written.feedback or feedback)
        if type(written.exit_status) is int:
            return _check(written.exit_status == 0, written.feedback or feedback)
    word = str(value).strip()
    if _plain(word) in _NOT_RUN:
        return None
    if not (verdict := _PASSED.match(word) or _VALID.match(word) or _FAILED.match(word)):
        raise InputError(
            f"`check` is {_quoted(value)}; make it valid, passed or failed, with details in `check_output`"
        )
    said = _text(feedback) or word[verdict.end() :].strip(" :-()")
    return CheckReport(
        passed=verdict.re is not _FAILED, feedback=said[-MAX_FEEDBACK:], settles=verdict.re is not _VALID
    )


def _decoded(value: object) -> object:
    """Some clients send an object or a list as its JSON text. Other text that happens to be JSON stays text."""
    if not isinstance(value, str) or not _is_candidates_json(value):
        return value
    try:
        return load_json(value)
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not valid JSON ({error})") from None


def _is_candidates_json(text: str) -> bool:
    names = dict.fromkeys(re.findall(r'"([\w -]{1,20})"\s*:', text), True)
    return text.lstrip().startswith(("[", "{")) and Written.of(names).holds_candidates


def _step_text(part: object) -> str:
    return _text(Written.of(part).words or part)


def _text(value: object) -> str:
    if value is None or isinstance(value, str):
        return (value or "").strip()
    return json.dumps(value, ensure_ascii=False, default=str)


def _plain(name: object) -> str:
    return re.sub(r"[_\- ]", "", str(name).lower())


def _quoted(value: object) -> str:
    return repr(shorten(str(value), 40))
