"""The check that says what a sentence says, if there is one. A sentence with a condition has none."""

from contextlib import suppress

from pydantic import ValidationError

from rto_mcp.analysis.instructions import Instruction, parse_instructions
from rto_mcp.analysis.instructions.duties import duties
from rto_mcp.analysis.instructions.targets import RIVALS
from rto_mcp.analysis.prose.sentences import sentences
from rto_mcp.analysis.regex import Regex
from rto_mcp.core.guard_checks import STOP, GuardCheck
from rto_mcp.core.redaction import MASK
from rto_mcp.core.text import shorten

_MOMENTS = {"stop": STOP, "commit": "git commit", "push": "git push"}
_CONDITION = Regex(r"\b(?:if|when|whenever|unless|except|only)\b")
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
    """Of several moments, the first that is named."""
    found = duties(sentence)
    if not found or not all(each.command for each in found):
        return {}
    moment, files = _MOMENTS.get(found[0].before), found[0].when_edited
    commands, glob = dict.fromkeys(each.command for each in found), ",".join(files)
    edited = f"{{{glob}}}" if len(files) > 1 else glob
    return {"run": " && ".join(commands), "before": moment, "when_edited": edited} if moment else {}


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
