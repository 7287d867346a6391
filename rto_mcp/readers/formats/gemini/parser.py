"""The log as a line format. It mirrors the model's context, so it is read for what happened, and not replayed.

What a compression removes stays in the trace, and so does output that was later masked. Only a rewind undoes steps.
"""

from typing import Any

from rto_mcp.readers.base import NextRun, Source
from rto_mcp.readers.builder import Builder, Position
from rto_mcp.readers.formats.gemini.messages import GeminiMessages, parts_of, prose_of
from rto_mcp.readers.values import Object, dig, loads, mapping, moment, objects, string

MAX_MESSAGES = 20_000  # that can be rewound to
MAX_UNSETTLED = 5_000

_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"


def is_header(record: Any) -> bool:
    if not isinstance(record, dict) or "sessionId" not in record:
        return False
    return "projectHash" in record or any(one.get("type") == "gemini" for one in objects(record.get("messages")))


def recognises(record: Object) -> bool:
    """A header with messages is a whole document."""
    return "projectHash" in record and "sessionId" in record and "messages" not in record


class Parser:
    def __init__(self, source: Source) -> None:
        self.out = Builder("gemini-cli", source.name)
        self.out.coverage.stock_tools = ("run_shell_command", "replace", "write_file")
        self._messages = GeminiMessages(self.out, source)
        self._starts: dict[str, Position] = {}
        """Where each message begins, by its id."""
        self._unsettled: list[tuple[int, Object]] = []
        """Messages that may be copies, which a removal of their originals would show."""

    def feed(self, line: bytes, number: int) -> None:
        self.apply(mapping(loads(line)), number)

    def pause(self) -> None:
        self._settle()

    def apply(self, record: Object, number: int) -> None:
        if "type" in record:
            self._put(record, number)
        elif "$set" in record or is_header(record):
            self._set(mapping(record.get("$set", record)), number if "$set" in record else None)
        elif "$patch" in record:
            patch = mapping(record["$patch"])
            self._settle(are_copies="removeIds" in patch)
            self.out.origin = number
            for update in (patch, *objects(patch.get("updates"))):
                self._messages.update(update)
        elif "$rewindTo" in record:
            self._settle()
            self._rewind(string(record["$rewindTo"]), number)
        else:
            self.out.skip("record", "of an unknown type")

    def _set(self, fields: Object, number: int | None) -> None:
        trace, id = self.out.trace, string(fields.get("sessionId"))
        if number is None and trace.session_id and id != trace.session_id:
            raise NextRun
        self._settle()
        trace.session_id = id or trace.session_id
        trace.cwd = trace.cwd or string(dig(fields, "directories", 0))
        self.out.is_subagent |= fields.get("kind") == "subagent"
        is_rewrite = bool(self.out.turns)
        for index, message in enumerate(objects(fields.get("messages"))):
            self._put(message, index if number is None else number)
        self._settle(are_copies=is_rewrite)

    def _put(self, message: Object, origin: int) -> None:
        if string(message.get("id")) in self._starts:
            self.out.origin = origin
            self._messages.update(message)
        elif (message.get("type") == "user" or _is_from_history(message)) and len(self._unsettled) < MAX_UNSETTLED:
            self._unsettled.append((origin, message))
        else:
            self._settle()
            self._begin(origin, message)
            self._messages.add(message)

    def _settle(self, are_copies: bool = False) -> None:
        """A compression writes its summary, an acknowledgement and the turns that it keeps, all under new ids."""
        unsettled, self._unsettled = self._unsettled, []
        texts = [prose_of(parts_of(message)) for _, message in unsettled]
        summaries = [at for at, text in enumerate(texts) if _is_summary(text, texts[at + 1 : at + 2])]
        is_copy = are_copies and not summaries and any(_is_from_history(message) for _, message in unsettled)
        for at, (origin, message) in enumerate(unsettled):
            self._begin(origin, message)
            if at in summaries and not is_copy:
                self.out.marker("compaction", texts[at])
                is_copy = are_copies and bool(self.out.turns)
            elif not is_copy and texts[at] != _ACKNOWLEDGEMENT:
                self._messages.add(message)

    def _begin(self, origin: int, message: Object) -> None:
        id = string(message.get("id"))
        self.out.at(origin, moment(message.get("timestamp")), id or None)
        if id:
            self._starts[id] = self.out.position()
            if len(self._starts) > MAX_MESSAGES:
                del self._starts[next(iter(self._starts))]

    def _rewind(self, id: str, number: int) -> None:
        if id not in self._starts:
            self.out.skip("rewind", "to a message that is not in the file")
            return
        self.out.origin = number
        self.out.rewind(self._starts[id])
        self._messages.forget()
        while self._starts.popitem()[0] != id:
            pass


def _is_from_history(message: Object) -> bool:
    """A reply that is recorded as it arrives has a string for content, and one copied from the context has parts."""
    is_bare = message.keys().isdisjoint(("tokens", "toolCalls"))
    return is_bare and message.get("type") == "gemini" and isinstance(message.get("content"), list)


def _is_summary(text: str, following: list[str]) -> bool:
    is_snapshot = text.lstrip().startswith(("<state_snapshot>", "<scratchpad>")) and "</state_snapshot>" in text
    return is_snapshot or following == [_ACKNOWLEDGEMENT]
