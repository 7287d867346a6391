"""Logs of Inspect evaluations, as JSON or as the parts of an `.eval` archive. Each sample is a run."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from rto_mcp.core.errors import InputError
from rto_mcp.core.trace import Fault, Trace
from rto_mcp.readers.base import Source
from rto_mcp.readers.builder import NO_TOKENS, Builder, Outcome, add_tokens
from rto_mcp.readers.chat import add_message, close_finish
from rto_mcp.readers.content import add_grade, add_tools, text_of, tokens_of
from rto_mcp.readers.streams import checked_size
from rto_mcp.readers.values import (
    Object,
    check_nesting,
    dig,
    integer,
    loads,
    mapping,
    moment,
    objects,
    sequence,
    string,
)

_IN_FOLDER = re.compile(r"samples/.*_epoch_\d+/")
_PART = re.compile(r"samples/(.*_epoch_\d+)/(sample|(?:messages|events|attachments)/\d+)\.json")
_FAULTS: dict[str, Fault] = {"parsing": "invalid_input", "timeout": "timeout", "approval": "denied"}


def recognises(data: Any) -> bool:
    return isinstance(dig(data, "eval"), dict) and isinstance(data.get("samples"), list)


def read(data: Any, source: Source) -> Iterator[Trace]:
    for sample in objects(data["samples"]):
        yield _read_sample(sample, source, string(data["eval"].get("model")))


def read_archive(file: IO[bytes], source: Source) -> list[Trace]:
    traces = [trace for sample in _samples(file) if (trace := _read_sample(sample, source)).steps]
    if not traces:
        raise InputError("the zip archive is not an Inspect log with samples; unpack it and give the files inside")
    return traces


def _samples(file: IO[bytes]) -> Iterator[Object]:
    """A sample is one member, or a folder with a shell and with its long lists in chunks."""
    from rto_mcp.readers.packing import zip_members

    folders: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, content in zip_members(file, checked_size(file), _is_wanted):
        try:
            value = loads(content or b"{}")
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"a sample in the archive is damaged: {error}") from error
        if part := _PART.fullmatch(name):
            folders[part[1]][part[2]] = value
        else:
            yield mapping(value)
    yield from map(_from_chunks, folders.values())


def _is_wanted(name: str) -> bool:
    return name.startswith("samples/") and bool(_PART.fullmatch(name) or not _IN_FOLDER.match(name))


def _from_chunks(parts: dict[str, Any]) -> Object:
    def joined(kind: str) -> list[Any]:
        names = sorted((name for name in parts if name.startswith(f"{kind}/")), key=lambda name: (len(name), name))
        return [item for name in names for item in sequence(parts[name])]

    shell, pool = mapping(parts.get("sample")), joined("messages")
    ranges = (slice(integer(dig(pair, 0)), integer(dig(pair, 1))) for pair in sequence(shell.get("message_refs")))
    messages = list(islice((message for each in ranges for message in pool[each]), 2 * len(pool) + 1000))
    attachments = {str(index): text for index, text in enumerate(joined("attachments"))}
    return {**shell, "messages": messages, "events": joined("events"), "attachments": attachments}


def _read_sample(sample: Object, source: Source, model: str = "") -> Trace:
    out = Builder("inspect", source.name)
    out.trace.session_id, out.trace.model = string(sample.get("uuid")), model
    out.trace.started_at = moment(sample.get("started_at") or dig(sample, "events", 0, "timestamp"))
    add_grade(out.trace, {"task_id": sample.get("id"), "epoch": sample.get("epoch"), "reward": _reward(sample)})
    generations = [event for event in objects(sample.get("events")) if event.get("event") == "model"]
    by_message = {string(dig(event, "output", "choices", 0, "message", "id")): event for event in generations}
    messages = sequence(sample.get("messages"))
    check_nesting(messages)
    for index, message in enumerate(_resolved(messages, mapping(sample.get("attachments")))):
        id = string(dig(message, "id"))
        event = by_message.get(id, {}) if id else {}
        out.at(index, moment(event.get("timestamp")), id or None)
        add_tools(out.trace, event.get("tools"))
        _add_message(out, mapping(message), mapping(event.get("output")))
    close_finish(out)
    total = NO_TOKENS
    for usage in mapping(sample.get("model_usage")).values():
        total = add_tokens(total, tokens_of(usage))
    out.total_usage(total)
    if limit := string(dig(sample, "limit", "type")):
        out.marker("cut_off", f"The run reached a limit ({limit}).")
    out.end(string(dig(sample, "error", "message")) or (f"{limit} limit" if limit else None))
    return out.finish()


def _reward(sample: Object) -> Any:
    """The score, where there is only one scorer. Letters stand for correct, partial, incorrect and no answer."""
    scores = [dig(score, "value") for score in mapping(sample.get("scores")).values()]
    return {"C": 1, "P": 0.5, "I": 0, "N": 0}.get(string(scores[0]), scores[0]) if len(scores) == 1 else None


def _add_message(out: Builder, message: Object, output: Object) -> None:
    if error := mapping(message.get("error")):
        text = string(error.get("message")) or text_of(message.get("content"))
        fault = _FAULTS.get(string(error.get("type")))
        unknown = fault == "invalid_input" and text.startswith("Tool ") and text.endswith(" not found")
        out.result(
            string(message.get("tool_call_id")), Outcome(text, False, fault="unknown_tool" if unknown else fault)
        )
    else:
        stop = dig(output, "choices", 0, "stop_reason")
        add_message(out, {**message, "usage": output.get("usage"), "stop_reason": stop})


def _resolved(value: Any, attachments: Object) -> Any:
    """Long texts are stored once, and referred to as `attachment://HASH`."""
    if isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in value.items()}
    if isinstance(value, list):
        return [_resolved(item, attachments) for item in value]
    if isinstance(value, str) and value.startswith("attachment://"):
        return string(attachments.get(value.removeprefix("attachment://"))) or value
    return value
