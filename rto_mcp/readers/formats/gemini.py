"""Gemini CLI's sessions: one JSON document or, in newer versions, a log of the changes to that document."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from rto_mcp.core.trace import Trace
from rto_mcp.readers.base import Source
from rto_mcp.readers.builder import Builder, Outcome
from rto_mcp.readers.content import text_of
from rto_mcp.readers.harness import add_user_text
from rto_mcp.readers.outcomes import fault_in
from rto_mcp.readers.values import Object, dig, first, integer, mapping, moment, objects, sequence, string

Messages = dict[str, tuple[int, Object]]
"""Each message with its origin, by id, in order."""

_EXIT_CODE = re.compile(r"^Exit Code: (-?\d{1,10})$", re.MULTILINE)
_BACKGROUND = re.compile(r"Command (?:is running in|moved to) (?:the )?background[^\n]{0,20}PID: (\d+)")


def recognises(data: Any) -> bool:
    return any(_is_header(record) for record in islice(sequence(data) or [data], 100))


def read(data: Any, source: Source) -> Iterator[Trace]:
    records = sequence(data) or [data]
    starts = _session_starts(records)
    for start, end in zip([0, *starts[1:]], [*starts[1:], len(records)], strict=True):
        out = Builder("gemini-cli", source.name)
        messages: Messages = {}
        for line in range(start, end):
            if records[line] is not None:
                _apply(out, messages, mapping(records[line]), line)
        for origin, message in messages.values():
            out.at(origin, moment(message.get("timestamp")), string(message.get("id")) or None)
            _add_message(out, message)
        yield out.finish()


def _is_header(record: Any) -> bool:
    if not isinstance(record, dict) or "sessionId" not in record:
        return False
    return "projectHash" in record or any(one.get("type") == "gemini" for one in objects(record.get("messages")))


def _session_starts(records: list[Any]) -> list[int]:
    starts: dict[str, int] = {}
    for line, record in enumerate(records):
        if _is_header(record):
            starts.setdefault(string(record["sessionId"]), line)
    return list(starts.values())


def _apply(out: Builder, messages: Messages, record: Object, line: int) -> None:
    """One change. A message that is written again replaces its earlier self, in place."""
    if "$rewindTo" in record:
        target, removed = string(record["$rewindTo"]), 0
        while messages:
            removed += 1
            if messages.popitem()[0] == target:
                break
        out.skip("message", "that the user rewound", times=removed, harmless=True)
    elif "$patch" in record:
        _patch(messages, mapping(record["$patch"]))
    elif "$set" in record or _is_header(record):
        fields = mapping(record.get("$set", record))
        out.trace.session_id = string(fields.get("sessionId")) or out.trace.session_id
        out.trace.cwd = string(dig(fields, "directories", 0)) or out.trace.cwd
        if "messages" in fields:
            messages.clear()
            for index, message in enumerate(objects(fields["messages"])):
                _put(messages, message, line if "$set" in record else index)
    elif "type" in record:
        _put(messages, record, line)
    else:
        out.skip("record", "of an unknown type")


def _put(messages: Messages, message: Object, origin: int) -> None:
    id = string(message.get("id")) or f"#{len(messages)}"
    messages[id] = (messages[id][0] if id in messages else origin, message)


def _patch(messages: Messages, patch: Object) -> None:
    for update in (patch, *objects(patch.get("updates"))):
        if found := messages.get(string(update.get("id"))):
            message = found[1]
            message["content"] = update.get("content", message.get("content"))
            changed = {string(call.get("id")): call for call in objects(update.get("toolCalls"))}
            for call in objects(message.get("toolCalls")):
                call.update(changed.get(string(call.get("id")), {}))
    for id in map(string, sequence(patch.get("removeIds"))):
        messages.pop(id, None)
    for id in map(string, sequence(patch.get("orderIds"))):
        if id in messages:
            messages[id] = messages.pop(id)


def _add_message(out: Builder, message: Object) -> None:
    content = message.get("content")
    parts = content if isinstance(content, list) else [content]
    # Calls and results may be repeated among the parts.
    shown = [part for part in parts if not mapping(part).keys() & {"functionCall", "functionResponse"}]
    texts = [text_of(mapping(part).get("text", part)) for part in shown]
    match kind := string(message.get("type")):
        case "user":
            add_user_text(out, texts)
        case "gemini" | "model":
            _add_reply(out, message, [part for part in parts if isinstance(part, str) or _is_prose(part)])
        case "error":
            out.marker("api_error", "\n".join(texts))
        case "info" | "warning":
            text = "\n".join(texts)
            out.marker("interrupt" if text.startswith(("Request cancelled", "User cancelled")) else "notice", text)
        case _:
            out.skip("message", "of an unknown type", kind)


def _is_prose(part: Any) -> bool:
    return isinstance(part, dict) and "text" in part and not part.get("thought")


def _add_reply(out: Builder, message: Object, prose: list[Any]) -> None:
    out.reply(string(message.get("model")))
    tokens = {key: integer(value) or 0 for key, value in mapping(message.get("tokens")).items()}
    given, cached = tokens.get("input", 0) + tokens.get("tool", 0), tokens.get("cached", 0)
    out.usage((max(given - cached, 0), tokens.get("output", 0) + tokens.get("thoughts", 0), cached, 0))
    for thought in objects(message.get("thoughts")):
        out.thinking(": ".join(filter(None, (string(thought.get("subject")), string(thought.get("description"))))))
    out.text("".join(part if isinstance(part, str) else string(part["text"]) for part in prose))
    for call in objects(message.get("toolCalls")):
        id = out.call(string(call.get("id")), string(call.get("name")), call.get("args"))
        if call.get("result") is not None or call.get("status") in ("success", "error", "cancelled"):
            out.result(id, _outcome(call))


def _outcome(call: Object) -> Outcome:
    result = call.get("result")
    responses = (dig(part, "functionResponse", "response") for part in sequence(result) or [result])
    response = mapping(next(filter(None, responses), None))
    text = text_of(first(response, "error", "output") or response or result or call.get("resultDisplay"))
    if call.get("status") == "cancelled":
        refused = "did not allow" in text or "denied" in text
        return Outcome(text, False, fault="rejected" if refused else "interrupted")
    if call.get("status") == "error" or response.get("error"):
        return Outcome(text, False, fault=fault_in(text))
    if call.get("name") != "run_shell_command":
        return Outcome(text)
    if moved := _BACKGROUND.match(text):
        return Outcome(text, background=moved[1])
    if text.startswith("Command was automatically cancelled"):
        return Outcome(text, False, fault="timeout")
    exit_code = int((_EXIT_CODE.findall(text) or [0])[-1])  # newer versions leave out a status of 0
    return Outcome(text, not exit_code, exit_code)
