"""Codex CLI's rollout files. The conversation is in `response_item` records; most events only repeat it."""

import re
from collections import deque
from typing import Any

import msgspec

from rto_mcp.readers.base import NextRun, Source
from rto_mcp.readers.builder import NO_TOKENS, Builder, Outcome, Position, add_tokens
from rto_mcp.readers.content import text_of, tokens_of
from rto_mcp.readers.harness import add_user_text, parts
from rto_mcp.readers.outcomes import WINDOW, infer
from rto_mcp.readers.responses import add_item, is_item
from rto_mcp.readers.values import Object, decode, dig, first, integer, loads, mapping, moment, sequence, string

_KINDS = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_BOOKKEEPING = ("ghost_snapshot", "compaction", "compaction_summary", "context_compaction", "world_state", "state")
_FAILURE = re.compile(r"(?:apply_patch verification|tool call|\w+) failed\b|execution error")
_IMAGE_TAG = re.compile(r"</?image\b[^<>]{0,500}>")


class _Record(msgspec.Struct, gc=False):
    type: str = ""
    timestamp: Any = None
    payload: Object | None = None


_RECORD = msgspec.json.Decoder(_Record)


def recognises(record: Object) -> bool:
    is_early_header = record.keys() >= {"id", "timestamp", "instructions"} and len(record) <= 4
    return is_early_header or (record.get("type") in _KINDS and isinstance(record.get("payload"), dict))


class Parser:
    def __init__(self, source: Source) -> None:
        self.out = Builder("codex", source.name)
        self._in_reply = False
        self._reply_tokens = self._total_tokens = NO_TOKENS
        self._failed: deque[str] = deque(maxlen=100)
        self._prompts: deque[Position] = deque(maxlen=5000)
        self._interrupted = False
        self._prompt_event = self._reply_event = ""
        """Messages that were so far seen only as events."""
        self._has_text = False

    def feed(self, line: bytes, number: int) -> None:
        record = decode(line, _RECORD)
        kind, payload = record.type, record.payload
        if payload is None:  # the first versions wrote a header and then bare items
            payload = mapping(loads(line))
            kind = "session_meta" if "instructions" in payload else "response_item"
        if kind == "session_meta":
            self._session(payload)
        self.out.at(number, moment(record.timestamp), string(first(payload, "call_id", "id")) or None)
        if kind == "response_item":
            self._item(payload)
        elif kind == "event_msg":
            self._event(payload)
        elif kind == "turn_context":
            self.out.trace.model = string(payload.get("model")) or self.out.trace.model
            self.out.trace.cwd = self.out.trace.cwd or string(payload.get("cwd"))
        elif kind == "compacted":
            self.out.marker("compaction", string(payload.get("message")))
            self._in_reply = False
        elif kind != "session_meta" and kind not in _BOOKKEEPING:
            self.out.skip("record", "of an unknown type", kind)

    def pause(self) -> None:
        pass

    def _session(self, meta: Object) -> None:
        """A fork has its own header and then that of the session it was made from."""
        trace, id = self.out.trace, string(meta.get("id"))
        if self.out.turns and trace.session_id and id != trace.session_id:
            raise NextRun
        if not trace.session_id:
            trace.session_id, trace.cwd = id, string(meta.get("cwd"))
            instructions = first(meta, "base_instructions", "instructions")
            trace.system_prompt = string(dig(instructions, "text") or instructions)

    def _item(self, item: Object) -> None:
        kind, role = string(first(item, "type", "record_type")), item.get("role")
        if role == "assistant":
            self._has_text = True
            self._continue_reply()
            self.out.text(text_of(item.get("content")))
        elif role == "user":
            self._user([text_of(block) for block in sequence(item.get("content")) or [item.get("content")]])
        elif role:
            self.out.marker("notice", text_of(item.get("content")))
        elif is_item(item):
            if kind.endswith("_output"):
                self._in_reply = False
            else:
                self._continue_reply()
            failed = string(item.get("call_id")) in self._failed or dig(item, "output", "success") is False
            add_item(self.out, item, lambda text, tool: _outcome(text, tool, failed))
        elif kind not in _BOOKKEEPING:
            self.out.skip("record", "of an unknown type", kind)

    def _continue_reply(self) -> None:
        if not self._in_reply:
            self.out.reply()
            self._in_reply, self._reply_tokens, self._interrupted = True, NO_TOKENS, False

    def _user(self, texts: list[str]) -> None:
        texts = [text for text in texts if not _IMAGE_TAG.fullmatch(text)]
        markers = [part.marker for text in texts for part in parts(text)]
        self._in_reply = False
        if self._prompt_event and self._prompt_event in texts:
            self._prompt_event = ""
            return
        if markers == ["interrupt"]:
            self._interrupt()
            return
        if None in markers:
            self._prompts.append(self.out.position())
            self._interrupted = False
        add_user_text(self.out, texts)

    def _interrupt(self) -> None:
        """An interrupt is recorded both as a message and as an event."""
        if not self._interrupted:
            self.out.marker("interrupt", "The user interrupted the turn.")
        self._interrupted, self._in_reply = True, False

    def _event(self, event: Object) -> None:
        match event.get("type"):
            case "token_count":
                self._count(mapping(event.get("info")))
            case "turn_aborted":
                self._interrupt()
            case "error":
                self.out.marker("api_error", string(event.get("message")))
            case "user_message" if not self.out.trace.task:
                self._user([text := string(event.get("message"))])
                self._prompt_event = text
            case "agent_message":
                self._reply_event = string(event.get("message"))
            case "task_complete" | "turn_complete":
                if self._reply_event and not self._has_text:
                    self._continue_reply()
                    self.out.text(self._reply_event)
                self._in_reply = False
            case "mcp_tool_call_end" | "patch_apply_end":
                result = event.get("result")
                if event.get("success") is False or dig(result, "Err") or dig(result, "Ok", "isError"):
                    self._failed.append(string(event.get("call_id")))
            case "thread_rolled_back":
                turns = min(integer(event.get("num_turns")) or 0, len(self._prompts))
                if undone := [self._prompts.pop() for _ in range(turns)]:
                    self.out.rewind(undone[-1])
                    self._in_reply = False

    def _count(self, info: Object) -> None:
        """The running total is repeated when nothing was used, so a reply's usage is the total's growth."""
        total = tokens_of(info.get("total_token_usage"))
        used = add_tokens(total, self._total_tokens, -1)
        if min(used) < 0 or total == NO_TOKENS:
            used = tokens_of(info.get("last_token_usage"))
        if total != NO_TOKENS:
            self._total_tokens = total
        self._reply_tokens = add_tokens(self._reply_tokens, used)
        self.out.usage(self._reply_tokens)


def _outcome(text: str, tool: str, failed: bool) -> Outcome:
    return infer(text, tool, failed or bool(_FAILURE.match(text, 0, WINDOW)) or None)
