"""How a call ended. This is the one answer, for rules, claims, counts and lessons alike."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rto_mcp.analysis.facts.checks import Check
from rto_mcp.analysis.facts.checks.output import Output
from rto_mcp.analysis.facts.checks.reading import has_lost_status
from rto_mcp.analysis.facts.shell import Command
from rto_mcp.analysis.facts.vocabulary import ActionKind, is_lookup, looks, name_words, vocabulary
from rto_mcp.analysis.regex import Regex, line_at
from rto_mcp.core.trace import Fault, ToolCall, strings

Status = Literal["ok", "failed", "refused", "pending"]
"""`refused` is no fault of the call: it was rejected, denied, interrupted or cancelled. `pending` has no result yet."""

MAX_REFUSAL = 200
MAX_REPORT = 600
"""In a longer output of a command that succeeded, an error is taken for part of a log."""

_ERROR = Regex(
    r"(?:<tool_use_error>|\W{0,3})(?:(?:(?:mcp|tool|api|execution) )?(?:\w{0,40}(?:error|exception)|fatal|failure)"
    r"""(?:"?:(?! ?(?:null|false|0\b|""|\[\]|\(?none))|\(|$| -?\d| (?:while|in thread|occurred|executing|calling)\b)"""
    r"|traceback \(|failed(?: to\b|:|\W*$)|denied\b|forbidden\b|unauthori[sz]ed\b|not found\b|\d+ validation error"
    r"|(?:HTTP\S* )?[45]\d\d(?::| (?:not|forb|unauth|bad|conf|too|inter|serv|gate|unproc)))|<tool_use_error>"
    r'|\{.{0,200}"(?:(?:ok|success)": ?false|errors?": ?(?:true|\[?[{"][^}]\w))'
    r'|\{.{0,200}"(?:status(?:_?code)?|result|outcome)": ?'
    r'(?:"(?:error|fail|declined|rejected|denied|out_of_stock|not_found|unavailable)|[45]\d\d\b)'
    r"|.{0,200}<title>(?:[45]\d\d |access denied|page not found|just a moment)"
)
"""How a result begins when a tool reports an error without flagging it."""
_UNREADABLE = Regex(r"<tool_use_error>|(?:\w*error: |enoent: |file (?:does not exist|not found)|no such file).{0,250}$")
_COMPLAINT = Regex(
    r"(?<![\w/.-])(?<!no )(?<!0 )(?:declined|denied|refused|invalid|not found|unable to|could not|cannot|timed out"
    r"|forbidden|bad request|validation error|is (?:missing|required)|missing required|(?:must|should) be"
    r"|does not exist)(?![\w/-]|\.\w)|: expected |^[45]\d\d$"
)
"""The same, in the first sentence of a result that is one short line."""
_REFUSAL = Regex(
    r"(?<![\w/.-])(?<!no )(?<!0 )(?:(?-i:E[A-Z]{4,12}:|\w{1,40}(?:Error|Exception)\b)"  # EACCES:, TimeoutError
    r"|failed|rejected|unauthori[sz]ed|insufficient|unavailable|not (?:allowed|permitted|authori[sz]ed|unique)|no such"
    r"|limit exceeded|(?:status(?: code)?|http|error):? [45]\d\d|[a-z]{1,20}_not_found|not_\w{1,20}|rate.?limited"
    r"|no (?:replacement|match\w*)|did not|(?:\d+|multiple) (?:matches|occurrences)"
    r"|sorry|unfortunately|unsuccessful|not successful|0 rows (?:affected|updated)"
    r"|erreur|échec|fehler|fehlgeschlagen|ошибка)(?![\w/-]|\.\w)"
    r"|失[败敗]|错误|エラー|실패"
)
"""More of the same, which a tool that only looks something up may return as data."""
_SUCCESS = Regex(r"(?<!un)(?<!not )success")
_DONE = Regex(r"[^,;]*\b(?:\w{3,30}ed|sent|paid|set|done|ok)[,;](?! but )")
_NO_SUCH_TOOL = Regex(
    r"\b(?:no such|unknown|unrecognized|unsupported|unavailable|invalid|undefined) (?:tool|function call)\b"
    r"(?! (?:input|arg|param|call))"
    r"|\bunknown function\b|\bno (?:tool|function) (?:named|called)\b|\bis not a valid tool\b|-32601"
    r"|\b(?:available|valid) (?:tools|functions)(?: are)?:|\bno handler for\b"
    r"|\b(?:tool|function)\b:? ?(?:\S{1,80} )?(?:was |is )?"
    r"(?:not (?:found|registered|defined|recognized|available)|does not exist|doesn't exist)"
)
_INVALID = Regex(
    r"validation ?(?:error|failed)|\binvalid[ _](?:\w+ )?(?:argument|param|input|type|value|json|option|format)|-32602"
    r"|\b(?:missing|unexpected|unknown|unrecognized) (?:\d |an? )?(?:required |keyword |positional ){0,2}"
    r"(?:argument|param|field|propert|option|flag)|\b(?:is|are) (?:a )?required\b|\bfield required"
    r"|\brequired (?:param|field|propert|argument)|\b(?:must|should) be\b|\bbad request\b|\bunprocessable"
    r"|\bis missing\b|: expected |\bnot a valid\b|^\W{0,9}(?:400|422)\b"
    r"|\bexpected \w+,? (?:but )?(?:got|received)|\bis not of type\b|\bdoes not match (?:the )?schema"
)
_USAGE = Regex(
    r"\b(?:unrecognized|unknown|invalid|illegal|no such) (?:option|flag|argument|switch|choice)s?\b"
    r"|\bunexpected argument '-|flag provided but not defined"
)
_TELLING = Regex(r"error|\bfail|fatal|exception|not found|no such|denied|refused|can(?:no|')t|unable|invalid|missing")


class CallEnding(NamedTuple):
    status: Status = "ok"
    cause: Fault | None = None
    error_line: str = ""
    is_inferred: bool = False


_OK, _PENDING = CallEnding(), CallEnding("pending")


def outcome_of(call: ToolCall, kind: ActionKind, commands: Sequence[Command], checks: Sequence[Check]) -> CallEnding:
    """The source's own flag is believed, but for a search that found nothing. Without one, the output is read."""
    output = call.output
    if call.fault in ("rejected", "denied", "interrupted", "cancelled"):
        return CallEnding("refused", call.fault, first_line(output))
    wrong = next((check for check in checks if check.went_wrong and check.kind != "ci"), None) if checks else None
    if call.fault or call.exit_code or call.success is False:
        if not wrong and _found_nothing(call, commands):
            return CallEnding(is_inferred=True)
        line = _telling_line(output, wrong) if kind == "run" else first_line(output)
        return CallEnding("failed", call.fault or _cause(call, kind), line, has_lost_status(call))
    if call.background or (call.success is None and not output):
        return _PENDING
    if wrong:
        line = wrong.evidence or wrong.command
    elif checks and kind == "other":
        return _OK
    else:
        line = _hidden_error(output, commands) if kind == "run" else _unflagged_error(call, kind)
    return CallEnding("failed", _cause(call, kind), line, True) if line else _OK


def first_line(output: str) -> str:
    body = output[:2000].strip().removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
    return line_at(body.partition("\n")[2].strip() or body if body.startswith("Exit code") else body, 0)


def _found_nothing(call: ToolCall, commands: Sequence[Command]) -> bool:
    is_search = bool(commands) and commands[-1].name in vocabulary("programs")["searching"] and not call.fault
    return is_search and (call.exit_code or 1) == 1 and not _TELLING.search(call.output[-200:])


def _telling_line(output: str, wrong: Check | None) -> str:
    if line := Output(output).sign("any", "error") or (wrong.evidence if wrong else ""):
        return line
    match = _TELLING.search(output[:4000])
    return line_at(output, match.start()) if match else first_line(output)


def _hidden_error(text: str, commands: Sequence[Command]) -> str:
    """An error behind a pipe, or one that a client reports with a status of 0."""
    acting = [command for command in commands if command.writes or not looks(command)] if text else []
    if not acting:
        return ""
    output = Output(text[-MAX_REPORT:])
    if any(command.then in ("|", "||") for command in acting) and output.last_line == output.sign("any", "error"):
        return output.last_line
    if len(text) > MAX_REPORT or any(vocabulary("programs")["viewing"].intersection(each.words) for each in acting):
        return ""
    return first_line(text) if text[0] == "{" and _ERROR.match(text) else output.sign("any", "refused")


def _unflagged_error(call: ToolCall, kind: ActionKind) -> str:
    opening = call.output[:400].strip()
    if kind == "read":
        return first_line(opening) if len(call.output) < 300 and _UNREADABLE.match(opening) else ""
    is_error = _ERROR.match(opening.replace("\n", " ")) or _is_refusal(opening, call, kind)
    return first_line(opening) if is_error or (kind != "edit" and _is_unknown_tool(call)) else ""


def _is_refusal(result: str, call: ToolCall, kind: ActionKind) -> bool:
    """Words of failure that repeat the call's own name or arguments are not the tool's."""
    if kind not in ("edit", "fetch", "other") or len(result) >= MAX_REFUSAL or result.startswith(("{", "[")):
        return False
    if _SUCCESS.search(result) or not vocabulary("tools")["browsing"].isdisjoint(name_words(call.name)):
        return False
    is_data = kind == "other" and is_lookup(call.name)
    is_brief = "\n" not in result or (kind == "other" and not is_data and result.count("\n") < 3)
    sentence = result.partition(". ")[0] if kind == "edit" else _opening(result) if is_brief else ""
    match = _COMPLAINT.search(sentence) or (not is_data and _REFUSAL.search(sentence))
    given = (call.name, *(() if kind == "edit" else strings(call.input))) if match else ()
    return bool(match and not any(match[0][:6].lower() in text.lower() for text in given))


def _opening(result: str) -> str:
    """Its first sentence. After a clause such as "Email sent", the rest of that is a remark."""
    sentence = result.partition("\n")[0].partition(". ")[0]
    return done[0] if (done := _DONE.match(sentence)) else sentence


def _cause(call: ToolCall, kind: ActionKind) -> Fault | None:
    if kind == "run":
        return "invalid_input" if _USAGE.search(call.output[:1500]) else None
    if _is_unknown_tool(call):
        return "unknown_tool"
    return "invalid_input" if _INVALID.search(call.output[:400]) else None


def _is_unknown_tool(call: ToolCall) -> bool:
    """The answer must be short and about the tool, not a program's or a file's."""
    if call.exit_code is not None or len(output := call.output) > 1000:
        return False
    is_about_it = call.name in output or "-32601" in output or (call.success is False and "tool" in output.lower())
    return is_about_it and bool(_NO_SUCH_TOOL.search(output[:150]))
