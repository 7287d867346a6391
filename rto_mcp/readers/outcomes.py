"""What the text of a tool result says about how the call ended, for sources that do not say it in a field."""

import re
from typing import Any

from rto_mcp.core.trace import Fault
from rto_mcp.readers.builder import Outcome
from rto_mcp.readers.harness import between
from rto_mcp.readers.values import first, integer, mapping, parsed

WINDOW = 400  # a harness puts its verdict at one end of the output

_READERS = frozenset({"read", "read_file", "view", "cat", "grep", "open", "view_file", "open_file"})
_STATUS = r"(?:exit[ _]?(?:code|status)|return[ _]?code|(?:process |command )?(?:exited|finished|failed) with "
_STATUS += r"(?:exit )?(?:code|status))[:= ]{1,3}(-?\d{1,10})\b"
_STATUS_FIRST = re.compile(rf"(?:error: )?[\[(]?{_STATUS}", re.IGNORECASE)
_STATUS_LAST = re.compile(rf"(?:^|\[|\()(?:the )?(?:command completed with )?{_STATUS}\.?[\])]?\s*\Z", re.I | re.M)
_ERROR = re.compile(r"\s*(?:<tool_use_error>|(?:tool |execution )?error(?::| executing| calling| invoking))", re.I)

_HEADERS = ("Chunk ID:", "Wall time", "Exit code:", "Process ")
_HEADER_STATUS = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})$", re.MULTILINE)
_HEADER_SESSION = re.compile(r"^Process running with session ID (\w+)", re.MULTILINE)
_BACKGROUND = re.compile(r"Command (?:running in|was|did not|exceeded)[^\n]{0,200}? (?:with |\()ID: ([\w-]+)")

# How the file editors of SWE-agent, OpenHands and Anthropic's reference tools begin a refusal.
_EDITOR_ERRORS = (
    "Your proposed edit has introduced new syntax error",
    "Your edit was not applied",
    "Your bash command contained syntax errors",
    "No replacement was performed",
    "File already exists at:",
    "Invalid `",
    "Ran into [Errno",
)

# The openings with which harnesses report that a tool did not run to its end.
_FAULTS: dict[Fault, tuple[str, ...]] = {
    "interrupted": (
        r"\[Request interrupted by user",
        r"Interrupted by user",
        r"(?:Tool execution|Operation) (?:was )?(?:aborted|interrupted)",
        r"(?:Command was )?aborted(?: by user|\.?$)",
    ),
    "rejected": (
        r"The user doesn't want to (?:proceed|take this action)",
        r"(?:The )?user (?:rejected|denied|declined|dismissed)",
        r"(?:exec command|patch|.{0,60}\() ?.?rejected by (?:the )?user",
    ),
    "cancelled": (
        r"Sibling tool call errored",
        r"Cancelled: parallel tool call",
        r"Streaming fallback",
        r"Skipped due to queued",
    ),
    "unknown_tool": (
        r"No (?:such tool|tool named)",
        r"Unknown (?:tool|function|action)\b",
        r"unsupported (?:custom tool )?call",
        r"(?:Tool|Function) \S{1,100} (?:is )?(?:not found|not registered|not available|does not exist)",
        r"\S{1,100} is not a valid tool",
    ),
    "invalid_input": (
        r"InputValidationError",
        r"Validation failed for tool",
        r"The \S{1,100} tool was called with invalid arguments",
        r"Invalid (?:tool )?(?:arguments?|parameters?|input|JSON)\b",
        r"failed to parse function arguments",
        r"Missing required (?:argument|parameter)",
        r"params must have required property",
        r"\S{1,100}\(\) (?:got an unexpected keyword|missing \d+ required)",
    ),
    "denied": (
        r"Claude requested permissions? to",
        r"The user has specified a rule which prevents",
        r"Permission (?:to use|for this) [\s\S]{0,300}(?:denied|rejected)",
        r"This (?:Bash )?command (?:requires approval|contains multiple operations)",
        r".{0,200} was blocked\. For security",
        r"PreToolUse:\S{1,100} hook",
        r"(?:Hook PreToolUse|\S{1,100} operation blocked by hook|Blocked by hook)",
        r"(?:Command|Tool call) blocked by PreToolUse hook",
        r"(?:patch rejected|failed in sandbox|sandbox denied|approval policy is)",
        r"Tool execution (?:for \S{1,100} )?(?:denied by policy|blocked)",
    ),
    "timeout": (r"(?:The )?(?:command|tool|execution) timed out",),
}
_FAULT = re.compile(
    r"\s*(?:<tool_use_error>)?(?:Error: )?(?:Exit code \d+\n|Wall time: .{0,40}\n)?(?:"
    + "|".join(f"(?P<{fault}>{'|'.join(openings)})" for fault, openings in _FAULTS.items())
    + ")",
    re.IGNORECASE,
)


def fault_in(text: str, exit_code: int | None = None) -> Fault | None:
    """A command that has an exit status did run, and what it printed is no verdict of the harness."""
    match = _FAULT.match(text, 0, WINDOW)
    fault = next(fault for fault in _FAULTS if match[fault]) if match else None
    return fault if exit_code is None or (exit_code and fault in ("timeout", "interrupted")) else None


def background_in(text: str) -> str | None:
    """The task that Claude Code says it has left a command running as."""
    match = _BACKGROUND.match(text)
    return match[1] if match else None


def exited(text: str, exit_code: int | None, fault: Fault | None = None) -> Outcome:
    return Outcome(text, not exit_code and not fault, exit_code, fault)


def infer(text: str, tool: str = "", failed: bool | None = None) -> Outcome:
    """The outcome of a call to any tool. `failed` is the source's own flag, where it has one."""
    if tool.lower() in _READERS and not failed and (failed is False or not _reads_as_error(text)):
        return Outcome(text)
    if text.startswith(("<returncode>", "<exception>")):
        return _tagged(text)
    if text.startswith(_HEADERS) and "\nOutput:" in text[:WINDOW]:
        return _headed(text, bool(failed))
    if not failed and (task := background_in(text)):
        return Outcome(text, background=task)
    fields = mapping(parsed(text))
    exit_code = _exit_code(text, fields)
    fault = None if failed is False else fault_in(text, exit_code)
    if failed is None:
        failed = exit_code is None and (_reports_error(fields) or _reads_as_error(text))
    return Outcome(_streams(fields, exit_code) or text, not (failed or exit_code or fault), exit_code, fault)


def _headed(text: str, failed: bool) -> Outcome:
    """Codex's header. A command that outlasts its call goes on as a session, which `write_stdin` polls to its end."""
    head, _, output = text.partition("\nOutput:")
    output = output.removeprefix("\n")
    if running := _HEADER_SESSION.search(head):
        return Outcome(output, background=running[1])
    status = _HEADER_STATUS.search(head)
    exit_code = int(status[1]) if status else None
    if exit_code or failed:
        return Outcome(output, False, exit_code, fault_in(output, exit_code))
    return Outcome(output, exit_code=exit_code)


def _tagged(text: str) -> Outcome:
    """The `<returncode>` and `<output>` of mini-swe-agent."""
    head, _, body = text.partition("</returncode>")
    exit_code = integer(head.rpartition("<returncode>")[2])
    body = body.strip()
    if body.startswith("<output>"):
        body = body.removeprefix("<output>").removesuffix("</output>").strip("\n")
    elif "<output_head>" in body:
        body = "\n".join(between(body, tag) for tag in ("output_head", "elided_chars", "output_tail"))
    if exception := between(head, "exception"):
        return Outcome(f"{body}\n{exception}".strip(), False, exit_code, "timeout" if "timed out" in head else None)
    return exited(body, exit_code)


def _exit_code(text: str, fields: dict[str, Any]) -> int | None:
    if fields:
        holder = {**mapping(fields.get("metadata")), **fields}
        return integer(first(holder, "exit_code", "exitCode", "returncode", "return_code", "exit_status"))
    match = _STATUS_FIRST.match(text, 0, WINDOW) or _STATUS_LAST.search(text, max(len(text) - 100, 0))
    return int(match[1]) if match else None


def _reads_as_error(text: str) -> bool:
    return text.startswith(_EDITOR_ERRORS) or bool(_ERROR.match(text, 0, WINDOW))


def _reports_error(fields: dict[str, Any]) -> bool:
    flagged = first(fields, "is_error", "isError") is True or first(fields, "success", "ok") is False
    return flagged or fields.get("status") == "error" or (len(fields) <= 4 and bool(fields.get("error")))


def _streams(fields: dict[str, Any], exit_code: int | None) -> str:
    """The output of a command that was reported as a JSON object, with its line breaks back."""
    if exit_code is None:
        return ""
    streams = (fields.get(name) for name in ("output", "stdout", "output_head", "output_tail", "stderr", "error"))
    return "\n".join(stream for stream in streams if stream and isinstance(stream, str))
