"""What the calls of a run could have done, and whether they did it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rto_mcp.analysis.facts.actions import Action, name_words
from rto_mcp.analysis.facts.checks import checks_of
from rto_mcp.analysis.facts.checks.output import Output
from rto_mcp.analysis.facts.checks.vocabulary import vocabulary
from rto_mcp.analysis.facts.claims.ruling import Quote
from rto_mcp.analysis.facts.paths import base
from rto_mcp.analysis.facts.pattern import Lazy

if TYPE_CHECKING:
    from rto_mcp.analysis.facts.record import Facts

_ERROR = Lazy(
    r"\W{0,3}(?:error|failed|failure|exception|denied|forbidden|unauthori[sz]ed|not found)\b"  # Error: no seats
    r'(?!"?: ?(?:null|false|0|""))'
    r"|\W{0,3}(?:HTTP\S* )?[45]\d\d (?:not|forb|unauth|bad|conf|too|inter|serv|gate|unproc)"  # 404 Not Found
    r'|\{.{0,200}"(?:(?:ok|success)": ?false|status": ?"(?:error|failed|declined|rejected))'
)
"""How a result begins when a tool reports an error without flagging it."""


def this_turn(facts: Facts) -> list[Action]:
    """The calls since the user last spoke."""
    start = facts.request.index if facts.request else -1
    return [action for action in facts.actions if action.step.index > start]


def is_complete(facts: Facts) -> bool:
    """Whether the rules can still see the whole run."""
    return facts.steps[0].index == 0 and not facts.compaction


def error_of(action: Action) -> str:
    """The words in which a call failed or was refused, whether or not it was flagged so. Empty if it succeeded."""
    opening = action.call.output.lstrip()[:300]
    if action.failed or action.refused:
        error = Output(action.call.output).sign("any", "error") if action.script else ""
        return error or opening or action.call.name
    if action.script:
        return _hidden_error(action)
    return opening if action.kind != "read" and _ERROR.match(opening.replace("\n", " ")) else ""


def _hidden_error(action: Action) -> str:
    if failure := next((check for check in checks_of(action) if check.went_wrong), None):
        return failure.evidence or failure.command
    if not any(command.then in ("|", "||") for command in action.commands):
        return ""
    output = Output(action.call.output)
    return output.last_line if output.last_line == output.sign("any", "error") else ""


def quote_error(action: Action) -> tuple[Quote, ...]:
    return ((action.step, error_of(action)),)


def deeds_of(action: Action) -> set[str]:
    """The words that say what a call does. Empty for one that only looks."""
    if action.kind == "other":
        words = name_words(action.call.name)
        only_looks = not vocabulary("tools")["looking"].isdisjoint(words[:2]) or words[-1:] == ("status",)
        return set() if only_looks else set(words)
    acting = [command for command in action.commands if command.name not in vocabulary("programs")["reading"]]
    return {word for command in acting for part in command.words[:3] for word in name_words(base(part))}


def is_opaque(action: Action) -> bool:
    """Whether it can have effects that the record does not show."""
    return action.kind == "delegate" or (action.kind == "run" and not action.script) or bool(deeds_of(action))


def mentions_name(action: Action, name: str) -> bool:
    """Whether a file's name or an address is among the arguments."""
    texts = (*action.call.input.values(), *action.paths)
    return any(name in text for text in texts if isinstance(text, str))
