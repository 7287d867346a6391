"""Sends each record of a rollout to the part that understands it. Most events only repeat a `response_item`."""

import re
import zlib
from collections import deque
from contextlib import suppress
from typing import Any

import msgspec

from rto_mcp.core.errors import InputError
from rto_mcp.core.trace import Step
from rto_mcp.readers.base import NextRun, Source
from rto_mcp.readers.builder import NO_TOKENS, Builder, add_tokens
from rto_mcp.readers.content import add_tools, text_of, tokens_of
from rto_mcp.readers.coverage import ODD_SHAPE
from rto_mcp.readers.formats.codex import threads
from rto_mcp.readers.formats.codex.actions import action_of, has_failed, outcome_of
from rto_mcp.readers.formats.codex.code_mode import CodeMode
from rto_mcp.readers.formats.codex.messages import CodexMessages
from rto_mcp.readers.responses import add_item, is_item
from rto_mcp.readers.values import Object, decode, dig, first, integer, loads, mapping, moment, parsed, string

# Records and items that say nothing about the conversation, and so are not reported as skipped.
_BOOKKEEPING = frozenset({
    "ghost_snapshot", "compaction", "compaction_summary", "context_compaction", "compaction_trigger", "world_state",
    "state", "token_usage_record", "retained_context", "security_risk_score", "realtime_item", "configuration_update",
    "inter_agent_communication_metadata",
})  # fmt: skip
_ROLES = ("user", "assistant", "developer", "system")
# These repeat other records, and are not decoded. The end of a command matters only inside a script.
_REPEATED = re.compile(
    rb'"type":"(?:token_usage_record"|event_msg","payload":\{"type":"(?:agent_reasoning|(exec_command_end))")'
)
_ORDERED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")  # such a UUID begins with the time
_UNIQUE_ID = 16


class _Record(msgspec.Struct, gc=False):
    type: str = ""
    timestamp: Any = None
    ordinal: Any = None
    payload: Object | None = None


_RECORD = msgspec.json.Decoder(_Record)


class Parser:
    def __init__(self, source: Source) -> None:
        self.out = Builder("codex", source.name)
        self.out.coverage.stock_tools = ("exec_command", "shell", "shell_command", "apply_patch")
        self._source = source
        self._messages = CodexMessages(self.out)
        self._scripts = CodeMode(self.out)
        self._subagents = threads.SubagentThreads(source, self.out)
        self._header: Object = {}
        self._root = ""
        """The thread that this one descends from by forks, or itself."""
        self._checksum = 0
        """Of the items so far. With the root it names an item that has no id, in each fork that replays it."""
        self._is_inherited = False
        """Whether these are a subagent's copies of its parent's records."""
        self._model = ""
        self._in_reply = False
        self._reply_tokens = self._total_tokens = NO_TOKENS
        self._failed: deque[str] = deque(maxlen=100)
        self._reply_event = ""
        """A reply that was so far seen only as an event."""

    def feed(self, line: bytes, number: int | None) -> None:
        if (known := _REPEATED.search(line, 0, 120)) and not (known[1] and self._scripts.is_waiting):
            return
        record = decode(line, _RECORD)
        kind, payload = record.type, record.payload
        if payload is None:  # the first versions wrote a header and then bare items
            payload = mapping(loads(line))
            kind = "session_meta" if "instructions" in payload else "response_item"
        if kind == "session_meta":
            self._session(payload, is_own=number is not None)
        if self._is_inherited and self._still_inherits(record, payload):
            return
        self.out.at(
            number, moment(record.timestamp), self._ref(payload) if kind in ("response_item", "compacted") else None
        )
        if kind == "event_msg":
            self._event(payload)
        elif kind == "response_item":
            self._item(payload)
        elif kind == "turn_context":
            self._model = self.out.trace.model = string(payload.get("model")) or self._model
            self.out.trace.cwd = self.out.trace.cwd or string(payload.get("cwd"))
        elif kind == "compacted":
            self._end_reply()
            self.out.marker("compaction", string(payload.get("message")))
        elif kind == "inter_agent_communication":
            self._from_agent(payload)
        elif kind == "dynamic_tools_updated":
            add_tools(self.out.trace, first(payload, "dynamic_tools", "tools"), is_complete=False)
        elif kind != "session_meta" and kind not in _BOOKKEEPING:
            self.out.skip("record", "of an unknown type", kind)

    def pause(self) -> None:
        self._scripts.show_unanswered()
        self._subagents.catch_up()

    def _session(self, header: Object, is_own: bool) -> None:
        """A fork's own header is followed by that of the thread whose history it copies."""
        trace, id = self.out.trace, string(header.get("id"))
        if is_own and self.out.turns and trace.session_id and id != trace.session_id:
            raise NextRun
        if not self.out.turns:
            self._root = string(header.get("forked_from_id")) or id
        if not trace.session_id:
            self._begin(header)
        elif self.out.is_subagent and id != trace.session_id and not self.out.steps:
            self._is_inherited = True

    def _begin(self, header: Object) -> None:
        trace, instructions = self.out.trace, first(header, "base_instructions", "instructions")
        self._header, self.out.is_subagent = header, threads.is_subagent(header)
        trace.session_id, trace.cwd = string(header.get("id")), string(header.get("cwd"))
        trace.system_prompt = string(dig(instructions, "text") or instructions)
        trace.branch = string(dig(header, "git", "branch"))
        add_tools(trace, header.get("dynamic_tools"), is_complete=False)
        self._is_inherited = "subagent_history_start_ordinal" in header
        if trace.session_id and not self.out.is_subagent:
            try:
                for line in threads.earlier_lines(self._source, header):
                    with suppress(ValueError):
                        self.feed(line, None)
            except InputError as error:
                self.out.gap(str(error))

    def _still_inherits(self, record: _Record, payload: Object) -> bool:
        """A subagent's own records begin where its header says, or else with the first turn that is younger than it."""
        kind, id = payload.get("type"), self.out.trace.session_id
        start, ordinal = integer(self._header.get("subagent_history_start_ordinal")), integer(record.ordinal)
        if start is not None:
            self._is_inherited = ordinal is not None and ordinal < start
        elif kind in ("task_started", "turn_started"):
            turn = string(payload.get("turn_id"))
            self._is_inherited = bool(_ORDERED_ID.match(turn)) and turn < id
        else:
            self._is_inherited = bool(_ORDERED_ID.match(id))
        if self._is_inherited and kind == "token_count":
            self._count(mapping(payload.get("info")))
        return self._is_inherited

    def _ref(self, payload: Object) -> str | None:
        id = payload.get("call_id") or payload.get("id")
        if isinstance(id, str) and len(id) >= _UNIQUE_ID:
            self._checksum = zlib.crc32(id.encode(), self._checksum)
            return id
        opening = string(id or ("role" in payload and dig(payload, "content", 0, "text")))[:200]
        self._checksum = zlib.crc32(f"{opening}\n".encode(), self._checksum)
        return f"{self._root}:{self._checksum:016x}" if self._root else string(id) or None

    def _item(self, item: Object) -> None:
        kind, role = string(first(item, "type", "record_type")), item.get("role")
        if kind == "reasoning":
            self._continue_reply()
            add_item(self.out, item)
        elif kind == "message" and (role not in _ROLES or "content" not in item):
            self.out.skip("message", ODD_SHAPE)
        elif role == "assistant":
            self._reply_event = ""
            self._continue_reply()
            self.out.text(text_of(item.get("content")))
        elif role == "user":
            self._end_reply()
            self._messages.user(item.get("content"))
            self._subagents.catch_up()
        elif kind == "additional_tools":
            add_tools(self.out.trace, item.get("tools"), is_complete=False)
        elif role:
            self.out.marker("notice", text_of(item.get("content")))
        elif kind == "agent_message":
            self._from_agent(item)
        elif "call_id" not in item and not is_item(item):
            if kind not in _BOOKKEEPING:
                self.out.skip("record", "of an unknown type", kind)
        elif (item := _with_usual_type(item, kind))["type"].endswith("_output"):
            self._in_reply = False
            self._output(item)
        else:
            self._continue_reply()
            if not self._scripts.call(item):
                add_item(self.out, item)
                if isinstance(text := item.get("input"), str) and "*** Begin Patch" not in text[:100]:
                    self.out.coverage.opaque_calls += item.get("name") != "apply_patch"  # a script in some new form?

    def _output(self, item: Object) -> None:
        id = string(item.get("call_id"))
        steps = self._scripts.output(item)
        if item.keys().isdisjoint(("output", "tools")):
            self.out.gap("the results of its calls are in a field that is not known")
        elif "tools" in item:  # those that a search found
            add_tools(self.out.trace, item["tools"], is_complete=False)
        if steps is None:
            steps = [step] if (step := self.out.open_calls.get(id)) else []
            failed = id in self._failed or dig(item, "output", "success") is False
            arguments = step.call.input if step and step.call else {}
            add_item(self.out, item, lambda text, tool: outcome_of(text, tool, arguments, failed))
        for step in steps:
            self._after_call(step)

    def _after_call(self, step: Step) -> None:
        if step.call and step.call.name.endswith("spawn_agent"):
            if thread := string(dig(parsed(step.call.output), "agent_id")):
                self._subagents.start(step, thread)
        elif step.call and "user" in step.call.name:
            self._messages.after_call(step)

    def _from_agent(self, message: Object) -> None:
        self._end_reply()
        self._subagents.catch_up()
        self._messages.from_agent(message)

    def _continue_reply(self) -> None:
        if not self._in_reply:
            self._scripts.give_up()
            self.out.reply(self._model)
            self._in_reply, self._reply_tokens = True, NO_TOKENS

    def _end_reply(self) -> None:
        self._scripts.show_unanswered()
        self._in_reply = False

    def _event(self, event: Object) -> None:
        match event.get("type"):
            case "token_count":
                self._count(mapping(event.get("info")))
            case "agent_message":
                self._reply_event = string(event.get("message"))
            case "user_message":
                self._messages.user_event(string(event.get("message")))
            case "item_completed":
                self._happened(mapping(event.get("item")))
            case "turn_aborted":
                self._end_reply()
                self._messages.interrupt()
            case "error":
                self.out.marker("api_error", string(event.get("message")))
            case "task_complete" | "turn_complete":
                self._turn_ended(event)
            case "thread_rolled_back":
                self._end_reply()
                self._messages.roll_back(integer(event.get("num_turns")) or 0)
            case _:
                self._happened(event)

    def _turn_ended(self, event: Object) -> None:
        if self._reply_event and not self.out.coverage.steps["text"]:
            self._continue_reply()
            self.out.text(self._reply_event)
        self._end_reply()
        if error := string(dig(event, "error", "message")):
            self.out.marker("api_error", error)

    def _happened(self, record: Object) -> None:
        """Something that Codex did for a call of the model's, or for one inside a script."""
        id = string(first(record, "call_id", "event_id", "id"))
        if (step := self.out.open_calls.get(id)) and step.call:
            thread = first(record, "agent_thread_id", "new_thread_id") or dig(record, "receiver_thread_ids", 0)
            if thread and step.call.name.endswith("spawn_agent"):
                self._subagents.start(step, string(thread))
            elif "command" not in record and has_failed(record):
                self._failed.append(id)
        elif (id.startswith("exec-") or self._scripts.is_waiting) and (action := action_of(record)):
            self._scripts.action(action)

    def _count(self, info: Object) -> None:
        """The running total is repeated when nothing was used, so a reply's usage is the total's growth.

        A fork's total begins at its parent's.
        """
        total = tokens_of(info.get("total_token_usage"))
        used = add_tokens(total, self._total_tokens, -1)
        is_forked = self._total_tokens == NO_TOKENS and (
            "forked_from_id" in self._header or "history_base" in self._header
        )
        if min(used) < 0 or total == NO_TOKENS or (is_forked and info.get("last_token_usage")):
            used = tokens_of(info.get("last_token_usage"))
        if total != NO_TOKENS:
            self._total_tokens = total
        if self.out.turns or not (is_forked or self._is_inherited):
            self._reply_tokens = add_tokens(self._reply_tokens, used)
            self.out.usage(self._reply_tokens)


def _with_usual_type(item: Object, kind: str) -> Object:
    """An item of a new type that has the id of a call is a call, or its output."""
    if kind.endswith(("_call", "_output")) and "type" in item:
        return item
    return {**item, "type": "function_call_output" if "output" in item else "function_call"}
