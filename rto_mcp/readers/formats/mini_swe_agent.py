"""mini-swe-agent trajectories. A command is a tool call or, in the older style, the one fenced block of a reply."""

import re
from collections.abc import Iterator
from typing import Any

from rto_mcp.core.trace import Trace
from rto_mcp.readers.base import Source
from rto_mcp.readers.builder import Builder, Outcome
from rto_mcp.readers.chat import add_message, add_reply
from rto_mcp.readers.content import add_grade, add_stop, text_of
from rto_mcp.readers.outcomes import infer
from rto_mcp.readers.values import Object, dig, mapping, moment, objects, sequence, string

_FENCE = re.compile(r"```(?:bash|mswea_bash_command)[ \t]*\r?\n")
_OBSERVATIONS = ("<returncode>", "<exception>", '{\n  "returncode"')
_SUBMIT = ("COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT", "MINI_SWE_AGENT_FINAL_OUTPUT")
_REMINDERS = ("Please always provide EXACTLY ONE action", "Format error", "Tool call error")


def recognises(data: Any) -> bool:
    if string(dig(data, "trajectory_format")).startswith("mini-swe-agent"):
        return True
    said = (message for message in objects(_messages(data)) if message.get("role") == "user")
    return any(string(message.get("content")).startswith("<returncode>") for message in said)


def read(data: Any, source: Source) -> Iterator[Trace]:
    out = Builder("mini-swe-agent", source.name)
    config = dig(data, "info", "config")
    out.trace.model = string(dig(config, "model", "model_name"))
    out.trace.cwd = string(dig(config, "environment", "cwd"))
    add_grade(out.trace, data, dig(data, "info"))
    messages = _messages(data)
    status = string(dig(data, "info", "exit_status") or dig(messages, -1, "extra", "exit_status"))
    for index, message in enumerate(map(mapping, messages)):
        time = dig(message, "extra", "timestamp") or message.get("timestamp")
        out.at(index, moment(time or dig(message, "extra", "response", "created")))
        role = message.get("role")
        if role == "assistant":
            _add_reply(out, message)
        elif role == "exit" or (role == "user" and out.turns):
            _add_observation(out, message, is_last=index == len(messages) - 1, status=status)
        elif message.get("object") == "response":
            for position, item in enumerate(sequence(message.get("output"))):
                add_message(out, item, continues=position > 0)
        elif messages[index] is not None:
            add_message(out, message)
    if not messages:
        out.gap("it has no list of messages")
    if "Limit" in status or "Exceeded" in status:
        out.marker("cut_off", f"The run reached a limit ({status}).")
    if status:
        out.end(None if status == "Submitted" else status)
    yield out.finish()


def _messages(data: Any) -> list[Any]:
    return sequence(dig(data, "messages") or data)


def _add_reply(out: Builder, message: Object) -> None:
    response = mapping(dig(message, "extra", "response"))
    choice = mapping(dig(response, "choices", 0))
    reply = {**mapping(choice.get("message")), "usage": response.get("usage"), **message}
    out.reply("" if out.trace.model else string(response.get("model")))
    prose, commands = ("", []) if reply.get("tool_calls") else _split(text_of(message.get("content")))
    if len(commands) == 1:
        add_reply(out, {**reply, "content": prose.removeprefix("THOUGHT:").strip()})
        out.call("", "bash", {"command": commands[0]})
    else:  # with no block, or several, nothing is run
        add_reply(out, reply)
    add_stop(out, choice.get("finish_reason"))


def _split(text: str) -> tuple[str, list[str]]:
    """A reply's prose, and the commands in its fenced blocks."""
    prose, commands, start = [], [], 0
    while (fence := _FENCE.search(text, start)) and (end := text.find("\n```", fence.end() - 1)) >= 0:
        prose.append(text[start : fence.start()])
        commands.append(text[fence.end() : end].strip())
        start = end + len("\n```")
    return "".join([*prose, text[start:]]), commands


def _add_observation(out: Builder, message: Object, is_last: bool, status: str) -> None:
    """All that follows a reply is sent as a user message: output, reminders, the submission, and the user's words."""
    text = text_of(message.get("content"))
    waiting = out.open_calls.get(out.waiting())
    command = string(waiting.call.input.get("command")) if waiting and waiting.call else ""
    kind = dig(message, "extra", "interrupt_type")
    if text.startswith(_OBSERVATIONS):
        out.result("", infer(text, "bash"))
    elif text.startswith("The last command <command>") and "timed out" in text:
        out.result("", Outcome(text, False, fault="timeout"))
    elif text.startswith(("Command not executed", "Commands not executed")):
        _close_all(out, Outcome(text, False, fault="rejected"))
        out.user(text.partition("following message:")[2].strip())
    elif text.startswith("Interrupted by user"):
        _close_all(out, Outcome("", False, fault="interrupted"))
        out.marker("interrupt", "Interrupted by user")
        out.user(text.partition(":")[2].strip())
    elif text.startswith("The user added a new task:"):
        _close_all(out, Outcome(""))
        out.user(text.partition(":")[2].strip())
    elif text.startswith(_REMINDERS) or kind == "FormatError":
        _close_all(out, Outcome("", False, fault="cancelled"))
        out.marker("notice", text)
    elif any(word in command for word in _SUBMIT) or (command and is_last and status == "Submitted"):
        out.result("", Outcome(text))
    elif command and not is_last:
        out.result("", infer(text, "bash"))
    elif text.strip():
        out.marker("notice", text)


def _close_all(out: Builder, outcome: Outcome) -> None:
    while key := out.waiting():
        out.result(key, outcome)
