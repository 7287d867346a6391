"""Codex's own records of the commands, patches and MCP calls that it carried out, and how its calls end."""

import re
import shlex
from typing import Any, NamedTuple
from urllib.parse import unquote

from rto_mcp.readers.builder import Outcome
from rto_mcp.readers.content import text_of
from rto_mcp.readers.last_words import seems_failed
from rto_mcp.readers.outcomes import WINDOW, fault_in, infer
from rto_mcp.readers.values import Object, dig, first, integer, mapping, sequence, string

_FAILURE = re.compile(r"(?:apply_patch verification|tool call|\w+) failed\b|execution error")
_SHELLS = ("exec_command", "write_stdin", "shell_command", "shell")
_SHELL_FLAGS = ("-c", "-lc", "-command", "/c")
_VERBS = {"add": ("Add", "+"), "delete": ("Delete", "-")}


class RecordedAction(NamedTuple):
    """Named and spelled as the model would have called it."""

    id: str
    tool: str
    arguments: Any
    outcome: Outcome
    process: str = ""


def outcome_of(text: str, tool: str, arguments: Any, failed: bool = False) -> Outcome:
    """From the text of a result. Where that lacks a command's exit status, its last lines are read."""
    outcome = infer(text, tool, failed or bool(_FAILURE.match(text, 0, WINDOW)) or None)
    is_unstated = tool in _SHELLS and outcome.success and outcome.exit_code is None and not outcome.background
    if is_unstated and seems_failed(text_of(first(mapping(arguments), "cmd", "command")), outcome.text):
        return outcome._replace(success=False)
    return outcome


def action_of(record: Object) -> RecordedAction | None:
    """From the item of an `item_completed` event, or from the event that older versions write instead."""
    id, status = string(first(record, "call_id", "id")), record.get("status")
    failed = status in ("failed", "declined") or record.get("success") is False
    printed = "\n".join(filter(None, (string(record.get(name)) for name in ("stdout", "stderr"))))
    process = ""
    arguments: Any
    match record.get("type"):
        case "CommandExecution" | "exec_command_end" if record.get("source") != "user_shell":
            text, exit_code = string(record.get("aggregated_output")) or printed, integer(record.get("exit_code"))
            tool, arguments, process = "exec_command", _command(record), string(record.get("process_id"))
            failed = failed or bool(exit_code)
            outcome = Outcome(text, not failed, exit_code, fault_in(text, exit_code) if failed else None)
        case "FileChange" | "patch_apply_end":
            tool, arguments, outcome = "apply_patch", _patch(record), Outcome(printed, not failed)
        case "McpToolCall" | "mcp_tool_call_end":
            call, result = mapping(record.get("invocation")) or record, record.get("result")
            tool = re.sub(r"\W", "_", f"mcp__{string(call.get('server'))}__{string(call.get('tool'))}")
            error, result = dig(result, "Err") or dig(record, "error", "message"), mapping(dig(result, "Ok") or result)
            text = "\n".join(text_of(part) for part in (error, result.get("content"), result.get("structuredContent")))
            arguments = call.get("arguments") or {}
            outcome = Outcome(text.strip(), not (failed or error or result.get("isError")))
        case _:
            return None
    if status == "declined":
        outcome = Outcome(outcome.text, False, fault=fault_in(outcome.text) or "rejected")
    return RecordedAction(id, tool, arguments, outcome, process)


def has_failed(record: Object) -> bool:
    return record.get("success") is not True and bool((action := action_of(record)) and not action.outcome.success)


def _command(record: Object) -> Object:
    words = [string(word) for word in sequence(record.get("command"))]
    is_script = len(words) > 2 and words[-2].lower() in _SHELL_FLAGS
    arguments = {"cmd": words[-1] if is_script else shlex.join(words) or string(record.get("command"))}
    if folder := string(record.get("cwd")):
        arguments["workdir"] = unquote(folder.removeprefix("file://")) if folder.startswith("file://") else folder
    return arguments


def _patch(record: Object) -> str:
    lines = ["*** Begin Patch"]
    for path, change in mapping(record.get("changes")).items():
        verb, sign = _VERBS.get(string(dig(change, "type")), ("Update", ""))
        lines.append(f"*** {verb} File: {path}")
        if moved := string(dig(change, "move_path")):
            lines.append(f"*** Move to: {moved}")
        lines += [sign + line for line in string(first(mapping(change), "unified_diff", "content")).splitlines()]
    return "\n".join([*lines, "*** End Patch"])


Action = RecordedAction  # its name in 0.1.0
