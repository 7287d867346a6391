"""How a call of Gemini CLI ended."""

import re

from rto_mcp.core.trace import ToolCall
from rto_mcp.readers.builder import Builder, Outcome
from rto_mcp.readers.content import text_of
from rto_mcp.readers.last_words import seems_failed
from rto_mcp.readers.outcomes import fault_in
from rto_mcp.readers.values import Object, dig, first, integer, mapping, parsed, sequence, string

_WRAPPER = re.compile(r"<untrusted_context[^<>]{0,200}>\n")
_BACKGROUND = re.compile(r"Command (?:is running in|moved to) (?:the )?background[^\n]{0,20}PID: (\d+)")
_HEAD = re.compile(r"(?:Command: .{0,10000}?\nDirectory: [^\n]*\n)?(?:Output|Stdout): ", re.DOTALL)
_TRAILER = ("Process Group PGID", "Background PIDs", "Signal", "Exit Code", "Error")  # from the last line up
_NOTHING = ("(empty)", "(none)")


def has_ended(call: Object) -> bool:
    return call.get("result") is not None or call.get("status") in ("success", "error", "cancelled")


def outcome(asked: ToolCall, call: Object) -> tuple[Outcome, str]:
    """The outcome, and what a hook added to the output."""
    response = _response(asked, call)
    text = text_of(first(response, "error", "output") or response or call.get("result") or call.get("resultDisplay"))
    (text, note), command = _unwrapped(text), string(asked.input.get("command"))
    if call.get("status") == "cancelled" or text.startswith("[Operation Cancelled]"):
        refused = "did not allow" in text or "denied" in text
        return Outcome(text, False, fault="rejected" if refused else "interrupted"), note
    if call.get("status") == "error" or response.get("error"):
        ran = _command(command, text) if _HEAD.match(text) else Outcome(text, fault=fault_in(text))
        return ran._replace(success=False), note
    is_command = asked.name == "run_shell_command" or "\nProcess Group PGID: " in text[-50:]
    return _command(command, text) if is_command else Outcome(text), note


def is_unfamiliar(asked: ToolCall, call: Object) -> bool:
    """Whether a command that ran has no result in the usual place, where its exit status would be."""
    is_command = asked.name == "run_shell_command" and call.get("status") == "success"
    is_usual = isinstance(call.get("result"), str) or not _response(asked, call).keys().isdisjoint(("output", "error"))
    return is_command and not is_usual


def add_words(out: Builder, call: ToolCall) -> None:
    """What the user chose or typed in answer to a call."""
    if call.name == "ask_user":
        out.user("\n".join(map(text_of, mapping(dig(parsed(call.output), "answers")).values())), "answer")
    elif call.output.startswith("Plan rejected. User feedback: "):
        out.user(call.output.partition(": ")[2].partition("\n\nThe plan is stored at")[0], "rejection")


def _response(asked: ToolCall, call: Object) -> Object:
    """A patch gives each call the results of all that were made with it."""
    result = call.get("result")
    responses = [mapping(dig(part, "functionResponse")) for part in sequence(result) or [result]]
    own = next((one for one in responses if string(one.get("id")) == asked.id), None)
    return mapping((own or next(filter(None, responses), {})).get("response"))


def _unwrapped(text: str) -> tuple[str, str]:
    note = ""
    if text.endswith("</hook_context>"):
        text, _, note = text.removesuffix("</hook_context>").rpartition("<hook_context>")
        text = text.rstrip()
    if wrapper := _WRAPPER.match(text):
        text = text[wrapper.end() :].removesuffix("\n</untrusted_context>")
    return text, note


def _command(command: str, text: str) -> Outcome:
    if moved := _BACKGROUND.match(text):
        return Outcome(text, background=moved[1])
    if text.startswith(("Command was automatically cancelled", "Command was cancelled by user")):
        return Outcome(text, False, fault="timeout" if "automatically" in text[:30] else "interrupted")
    fields: Object = {}
    for name in _TRAILER:
        rest, _, line = text.rpartition("\n")
        if line.startswith(f"{name}: ") and (name != "Error" or line == "Error: (none)"):
            text, fields[name] = rest, None if line.endswith(_NOTHING) else line[len(name) + 2 :]
    if head := _HEAD.match(text):
        text = text[head.end() :].removesuffix("\nStderr: (empty)")
    exit_code = integer(fields.get("Exit Code"))
    if exit_code is None and fields.get("Signal"):
        return Outcome(f"{text}\nSignal: {fields['Signal']}", False)
    if exit_code is None and head and "Exit Code" not in fields:  # newer versions leave out a status of 0
        exit_code = 0
    failed = seems_failed(command, text) if exit_code is None else exit_code
    return Outcome("" if text in _NOTHING else text, not failed, exit_code)
