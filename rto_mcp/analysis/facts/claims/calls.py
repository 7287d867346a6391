"""What the calls of a run could have done, and whether they did it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rto_mcp.analysis.facts.actions import Action, name_words
from rto_mcp.analysis.facts.checks import checks_of
from rto_mcp.analysis.facts.checks.output import Output
from rto_mcp.analysis.facts.checks.purpose import purpose_of
from rto_mcp.analysis.facts.checks.vocabulary import vocabulary
from rto_mcp.analysis.facts.claims.ruling import Quote
from rto_mcp.analysis.facts.paths import base
from rto_mcp.analysis.facts.pattern import Lazy
from rto_mcp.analysis.facts.shell import Command
from rto_mcp.core.trace import strings

if TYPE_CHECKING:
    from rto_mcp.analysis.facts.record import Facts

_ERROR = Lazy(
    r"\W{0,3}(?:error|failed|failure|exception|denied|forbidden|unauthori[sz]ed|not found)\b"  # Error: no seats
    r'(?!"?: ?(?:null|false|0|""))'
    r"|\W{0,3}(?:HTTP\S* )?[45]\d\d (?:not|forb|unauth|bad|conf|too|inter|serv|gate|unproc)"  # 404 Not Found
    r'|\{.{0,200}"(?:(?:ok|success)": ?false|errors?": ?(?:true|\[?[{"][^}]\w))'
    r'|\{.{0,200}"(?:status(?:_?code)?|result|outcome)": ?'
    r'(?:"(?:error|fail|declined|rejected|denied|out_of_stock|not_found|unavailable)|[45]\d\d\b)'
    r"|.{0,200}<title>(?:[45]\d\d |access denied|page not found|just a moment)"
)
"""How a result begins when a tool reports an error without flagging it."""
_REFUSAL = Lazy(
    r"(?<![\w/.-])(?<!no )(?<!0 )(?:(?-i:E[A-Z]{4,12}:|\w{1,40}(?:Error|Exception)\b)"  # EACCES:, TimeoutError
    r"|failed|denied|declined|rejected|refused|forbidden|unauthori[sz]ed|insufficient|invalid|unavailable|timed out"
    r"|unable to|could not|cannot|not (?:found|allowed|permitted|authori[sz]ed)|does not exist|no such|limit exceeded"
    r"|(?:status(?: code)?|http|error):? [45]\d\d|[a-z]{1,20}_not_found|not_\w{1,20}|rate.?limited"
    r"|sorry|unfortunately|0 rows (?:affected|updated)|erreur|échec|fehler|fehlgeschlagen|ошибка)(?![\w/-]|\.\w)"
    r"|失[败敗]|错误|エラー|실패"
)
"""The same, in the first sentence of a result that is one short line of prose."""
_UNREADABLE = Lazy(r"(?:error: |enoent: |file (?:does not exist|not found)|no such file)[^\n]{0,200}$")
_EMPTY = Lazy(r'(?:\[\]|\{\}|null|\{"\w{1,30}": ?\[\]\}|no (?:\w{1,30} ){0,2}(?:results|found|matches)\.?)$')
MAX_REFUSAL = 200
MAX_REPORT = 600
"""In a longer output of a command that succeeded, an error is taken for part of a log."""


def this_turn(facts: Facts) -> list[Action]:
    """The calls since the user last spoke."""
    return facts.actions_after(facts.request.index if facts.request else -1)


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
    if action.kind == "read":
        return opening if _UNREADABLE.match(opening) else ""
    return opening if _ERROR.match(opening.replace("\n", " ")) or _is_refusal(opening, action) else ""


def gave_nothing(action: Action) -> bool:
    """Whether a look-up failed or came back empty."""
    return bool(error_of(action)) or (not action.script and bool(_EMPTY.match(action.call.output[:200].strip())))


def _is_refusal(result: str, action: Action) -> bool:
    """A look-up may return words of failure as data, and any tool may repeat those of its arguments."""
    if len(result) >= MAX_REFUSAL or "\n" in result.rstrip() or result.startswith(("{", "[")):
        return False
    if action.kind == "fetch" and result.strip() in ("401", "403", "404", "429", "500", "502", "503"):
        return True
    if not (action.kind in ("edit", "fetch") or deeds_of(action)) or "success" in result.lower():
        return False
    match = _REFUSAL.search(result.partition(". ")[0])
    given = (action.call.name, *(() if action.kind == "edit" else strings(action.call.input)))
    return bool(match and not any(match[0][:6].lower() in text.lower() for text in given))


def _hidden_error(action: Action) -> str:
    if failure := next((check for check in checks_of(action) if check.went_wrong), None):
        return failure.evidence or failure.command
    is_hidden = any(command.then in ("|", "||") for command in action.commands)
    deeds = deeds_of(action)
    acts = action.edits or (deeds and deeds.isdisjoint(vocabulary("programs")["viewing"]))
    is_report = acts and 0 < len(action.call.output) < MAX_REPORT
    if not (is_hidden or is_report):
        return ""
    if is_report and action.call.output.startswith("{") and _ERROR.match(action.call.output):
        return action.call.output
    output = Output(action.call.output)
    if is_hidden and output.last_line == output.sign("any", "error"):
        return output.last_line
    return output.sign("any", "refused") if is_report else ""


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
    if action.kind == "delegate" or (action.kind == "run" and not action.script):
        return True
    return bool(deeds_of(action)) and not (action.commands and all(map(_only_checks, action.commands)))


def _only_checks(command: Command) -> bool:
    purpose = purpose_of(command)
    is_check = purpose.kinds in (("test",), ("types",)) and purpose.scope != "script"
    return is_check or command.name in vocabulary("programs")["reading"]


def mentions_name(action: Action, name: str) -> bool:
    """Whether a file's name or an address is among the arguments."""
    texts = (*action.call.input.values(), *action.paths)
    return any(name in text for text in texts if isinstance(text, str))
