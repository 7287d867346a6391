"""The check that says what a sentence says, if there is one. A sentence with a condition has none."""

import re
from contextlib import suppress

from pydantic import ValidationError

from rto_mcp.analysis.instructions import Instruction, parse_instructions
from rto_mcp.analysis.instructions.targets import PROGRAMS, RIVALS
from rto_mcp.analysis.prose.sentences import sentences
from rto_mcp.analysis.regex import Regex
from rto_mcp.core.guard_checks import STOP, GuardCheck
from rto_mcp.core.redaction import MASK
from rto_mcp.core.text import shorten

_SPAN = r"`([^`]{1,200})`"
_RUNNERS = "|".join(sorted({*PROGRAMS, "just", "mise", "task", "tox"} - {"find", "go"}))
_RUN = Regex(
    rf"\b(?:re-?)?run(?:ning)? (?:[\w ]{{1,30}}\()?(?P<quoted>{_SPAN}(?:(?:,| and|, and) {_SPAN}){{0,3}})"
    rf"|\brun(?:ning)? (?P<bare>(?:{_RUNNERS})(?: (?!before\b|and\b|first\b)[\w:./-]{{1,40}}){{0,3}}?)"
    r"(?= before\b|\.?$)"
)
_BEFORE = Regex(r"\bbefore ([^,;]{1,120})|^(?:never|do not|don't) ([^,;]{1,120}) without (?:first )?running")
_AFTER_EDITS = Regex(
    r"\bafter (?:(?:the|your|any|each|every) )?(?:last )?(?:edit|chang)(?:ing|e|es|s)?(?: to| of)?"
    rf"(?: {_SPAN})?(?=,|\.?$| and\b| before\b)"
)
_CONDITION = Regex(r"\b(?:if|when|whenever|unless|after|except|only|or|on (?:a|any|each|the))\b")
_MOMENTS = (
    (Regex(r"\bcommit"), "git commit"),
    (Regex(r"\bpush"), "git push"),
    (Regex(r"\b(?:pr|pull request)s?\b"), "gh pr create"),
    (Regex(r"\b(?:say|claim|report|tell|declar|finish|stop|hand|done\b|complete\b)"), STOP),
)
_INSTEAD = Regex(r"\b(?:instead of|rather than) (push|run|edit)n?ing ")
_BANNABLE = frozenset(["sudo", *(manager for group in RIVALS for manager in group)])
"""Of another program, "do not use it" is seldom meant for every use."""


def check_for(text: str) -> GuardCheck | None:
    """It is drawn from the first sentence, and its `why` is the whole text."""
    first = next((sentence.text for sentence in sentences(text.replace("’", "'"))), "").strip("-*• ")
    if MASK in first:
        return None
    fields = _required_run(first) or _ban(first)
    if not fields and (instead := _INSTEAD.search(first)) and not _CONDITION.search(first):
        fields = _ban(f"Never {instead[1]} {first[instead.end() :]}")
    return checked(**fields, why=text) if fields else None


def checked(*, why: str, **fields: str) -> GuardCheck | None:
    """None where the commands are not ones that a check can hold, such as a pipeline."""
    with suppress(ValidationError):
        return GuardCheck(**fields, why=shorten(why, 500))
    return None


def _required_run(sentence: str) -> dict[str, str]:
    sentence = re.split(r"[;:] (?=[^`]*(?:`[^`]*`[^`]*)*$)", sentence)[0]
    run, before, edits = _RUN.search(sentence), _BEFORE.search(sentence), _AFTER_EDITS.search(sentence)
    prose = re.sub(_SPAN, "", _AFTER_EDITS.sub("", _BEFORE.sub("", sentence)))
    if not (run and (before or edits)) or _CONDITION.search(prose) or re.search(r"(?i)\b(?:never|not|don't)\b", prose):
        return {}
    moment = _moment(before[1] or before[2]) if before else STOP
    commands = re.findall(_SPAN, run["quoted"]) if run["quoted"] else [run["bare"]]
    if not moment or any("<" in command for command in commands):
        return {}
    return {"run": " && ".join(commands), "before": moment, "when_edited": (edits and edits[1]) or ""}


def _moment(words: str) -> str:
    """Of several, the one that is named first."""
    if command := re.match(rf"(?:running |you run |each |any |every )?{_SPAN}", words):
        return command[1]
    named = [(match.start(), moment) for pattern, moment in _MOMENTS if (match := pattern.search(words))]
    return min(named)[1] if named else ""


def _ban(sentence: str) -> dict[str, str]:
    found = [*map(_fields, parse_instructions(sentence))]
    return found[0] if found and all(each == found[0] for each in found) else {}


def _fields(instruction: Instruction) -> dict[str, str]:
    if instruction.doubt or instruction.until_asked or len(instruction.targets) != 1 or "<" in instruction.targets[0]:
        return {}
    (target,) = instruction.targets
    match instruction.ban, target.split():
        case "edit", _:
            return {"never_edit": f"{target}**" if target.endswith("/") else target}
        case "command", ["git", "commit", branch] if not branch.startswith("-"):
            return {}  # the command does not name its branch
        case "command", ["git", "push", branch] if not branch.startswith("-"):
            return {"never_run": f"git push * {branch}"}
        case "command", _:
            return {"never_run": target}
        case "use", ["--no-verify"]:
            return {"never_run": "git * --no-verify"}
    return {"never_run": target} if instruction.ban == "use" and target in _BANNABLE else {}
