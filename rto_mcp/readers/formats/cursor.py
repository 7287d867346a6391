"""Cursor's agent transcripts. They hold no results, models or tokens, and a time only for the user's messages."""

import re
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from rto_mcp.core.trace import Marker, Step, Trace
from rto_mcp.readers.base import Source
from rto_mcp.readers.builder import Builder
from rto_mcp.readers.content import add_prose, text_of
from rto_mcp.readers.harness import add_user_text, between
from rto_mcp.readers.linewise import read_subagent
from rto_mcp.readers.values import Object, dig, loads, mapping, objects, string

MAX_SUBAGENTS = 1000
NO_RESULTS = "Cursor does not record the results of tool calls"

_WITHHELD = "[REDACTED]"
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_TIME = re.compile(r"\w+, (\w{3})\w* (\d\d?), (\d{4}), (\d\d?):(\d\d)\s([AP])M \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\Z")
_SECTION = re.compile(r"\s*<([\w-]{1,40})(?: [^<>]{0,500})?>")
_MARKERS: dict[str, Marker] = {
    **dict.fromkeys(("attached_files", "image_files", "code_selection", "uploaded_documents"), "attachment"),
    **dict.fromkeys(("cursor_commands", "external_links", "terminal_selection"), "attachment"),
    **dict.fromkeys(("rules", "user_rules", "cursor_rules_context"), "instructions"),
    "system_notification": "task_result",
}
# Cursor wakes the agent with these, in the user's name, when a background task ends.
_WAKE_UPS = ("Briefly inform the user about the task result", "Perform any necessary follow-up actions")


def recognises(record: Object) -> bool:
    is_message = record.keys() == {"role", "message"} and record["role"] in ("user", "assistant")
    return is_message and "role" not in mapping(record["message"]) and bool(objects(dig(record, "message", "content")))


class Parser:
    def __init__(self, source: Source) -> None:
        self.out = Builder("cursor", source.name)
        self.out.is_subagent = bool(source.parents)
        if source.path and (id := _UUID.search(source.path.stem)):
            self.out.trace.session_id = id[0]
        self._source = source
        self._tasks: list[Step] = []
        """The calls whose subagent has not been found."""
        self._read: set[Path] = set()
        self._unclaimed: list[Trace] = []

    def feed(self, line: bytes, number: int) -> None:
        record, out = mapping(loads(line)), self.out
        blocks = objects(dig(record, "message", "content"))
        out.at(number)
        match kind := string(record.get("role") or record.get("type")):
            case "user":
                self._user("\n".join(map(text_of, blocks)), number)
            case "assistant":
                self._reply(blocks)
            case "turn_ended":
                self._end(string(record.get("status")), text_of(record.get("error")))
            case _ if kind != "metadata":
                out.skip("record", "of an unknown type", kind)

    def pause(self) -> None:
        self._join()
        self.out.skip("subagent", "with no matching call", times=len(self._unclaimed), harmless=True)
        self._unclaimed = []

    def _join(self) -> None:
        """Nothing links a subagent's file to its call, but it begins with the call's prompt."""
        if (path := self._source.path) is None:
            return
        folder = path.parent if path.parent.name == path.stem else path.with_suffix("")
        for file in sorted(set(islice(folder.glob("subagents/*.jsonl"), MAX_SUBAGENTS)) - self._read):
            self._read.add(file)
            if (source := self._source.companion(file)) and (trace := read_subagent(source, self.out)):
                self._unclaimed.append(trace)
        for step in self._tasks:
            prompt = string(dig(step.call and step.call.input, "prompt")).strip()
            step.subagent = next((trace for trace in self._unclaimed if prompt and prompt in trace.task), None)
            self._unclaimed = [trace for trace in self._unclaimed if trace is not step.subagent]
        self._tasks = [step for step in self._tasks if step.subagent is None]

    def _user(self, text: str, number: int) -> None:
        """The user's words are in `<user_query>`, among sections that Cursor adds."""
        out = self.out
        out.at(number, _time(between(text, "timestamp")))
        before, is_tagged, rest = text.partition("<user_query>")
        words, is_closed, after = rest.rpartition("</user_query>")
        words = (words if is_closed else rest).strip()
        other = _add_sections(out, before + after, is_tagged=bool(is_tagged))
        if is_tagged and other:
            out.marker("attachment", other)
        if words.startswith(_WAKE_UPS):
            out.marker("notice", words)
        else:
            add_user_text(out, [words if is_tagged else other])

    def _reply(self, blocks: list[Object]) -> None:
        out = self.out
        out.reply()
        out.gap(NO_RESULTS)
        for block in blocks:
            match kind := string(block.get("type")):
                case "text":
                    text = string(block.get("text")).rstrip()
                    if text.endswith(_WITHHELD):
                        out.thinking("")
                    add_prose(out, text.removesuffix(_WITHHELD).rstrip())
                case "thinking":
                    out.thinking(string(block.get("thinking") or block.get("text")))
                case "tool_use":
                    self._call(string(block.get("name")), block.get("input"))
                case _ if kind != "image":
                    out.skip("block", "of an unknown type", kind)

    def _call(self, name: str, arguments: object) -> None:
        if name == "CallMcpTool" and (tool := string(dig(arguments, "toolName"))):
            name, arguments = f"mcp__{string(dig(arguments, 'server'))}__{tool}", dig(arguments, "arguments") or {}
        step = self.out.open_calls.pop(self.out.call("", name, arguments))  # no result will come
        if name in ("Task", "Subagent"):
            self._tasks = [*self._tasks[-MAX_SUBAGENTS:], step]

    def _end(self, status: str, error: str) -> None:
        self._join()
        if status == "success":
            self.out.end()
        else:
            is_stopped = status == "aborted" or error.startswith("User aborted")
            self.out.marker("interrupt" if is_stopped else "api_error", error or status)


def _add_sections(out: Builder, text: str, is_tagged: bool) -> str:
    """A marker for each leading section, and the text that is left. With no `<user_query>`, only known tags count."""
    start = 0
    while (tag := _SECTION.match(text, start)) and (end := text.find(f"</{tag[1]}>", tag.end())) >= 0:
        if tag[1] != "timestamp":
            if not is_tagged and "_" not in tag[1] and tag[1] not in _MARKERS:
                break
            marker, content = _MARKERS.get(tag[1], "notice"), text[tag.end() : end].strip()
            out.marker(marker, f"{tag[1]}\n{content}" if marker == "attachment" else content)
        start = end + len(tag[1]) + 3
    return text[start:].strip()


def _time(text: str) -> datetime | None:
    """Such as `Monday, Aug 24, 2026, 3:01 PM (UTC+5:30)`, which is in English whatever the locale."""
    if not (match := _TIME.match(text)):
        return None
    month, day, year, hour, minute, half, sign, hours, minutes = match.groups("0")
    offset = timedelta(hours=int(hours), minutes=int(minutes)) * (-1 if sign == "-" else 1)
    try:
        clock = int(hour) % 12 + 12 * (half == "P"), int(minute)
        return datetime(int(year), _MONTHS.index(month) + 1, int(day), *clock, tzinfo=UTC) - offset
    except (ValueError, OverflowError):
        return None
