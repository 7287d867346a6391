"""The messages of one agent, the main one or a subagent, as steps."""

from collections.abc import Callable
from typing import Any

from rto_mcp.core.trace import Step
from rto_mcp.readers.builder import NO_TOKENS, UNMATCHED, Builder, Outcome
from rto_mcp.readers.content import add_stop, text_of
from rto_mcp.readers.formats.claude_code import results
from rto_mcp.readers.formats.claude_code.companions import Companions
from rto_mcp.readers.formats.claude_code.records import Message, Record
from rto_mcp.readers.harness import add_user_text, parts, without_reminders
from rto_mcp.readers.values import Object, dig, string

MAX_EARLY_RESULTS = 50

_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")


class Conversation:
    def __init__(self, out: Builder, companions: Companions, on_agent: Callable[[Step, str], None]) -> None:
        """`on_agent` is told the call and the agent's id whenever a call that started a subagent returns."""
        self.out = out
        self._companions = companions
        self._on_agent = on_agent
        self._reply_id: str | None = None
        self._tokens = NO_TOKENS
        self._compaction: Step | None = None
        self._early: dict[str, tuple[Record, Object, int | None]] = {}

    def add(self, record: Record, message: Message) -> None:
        if record.type == "assistant":
            self._assistant(record, message)
        else:
            self._user(record, message)

    def compact(self) -> None:
        """A compaction, whose summary is in a later record."""
        self._compaction = self.out.marker("compaction")
        self.out.hold(self._compaction)

    def _assistant(self, record: Record, message: Message) -> None:
        out = self.out
        if message.model == "<synthetic>" or record.is_api_error_message:
            text = text_of(message.content)
            failed = record.is_api_error_message or record.error or text.startswith("API Error")
            out.marker("api_error" if failed else "notice", text)
            return
        # One reply is written as several records, each with the usage so far.
        if message.id is None or message.id != self._reply_id:
            self._reply_id, self._tokens, self._compaction = message.id, NO_TOKENS, None
            out.reply(message.model or "")
        if usage := message.usage:
            tokens = (
                usage.input_tokens or 0,
                usage.output_tokens or 0,
                usage.cache_read_input_tokens or 0,
                usage.cache_creation_input_tokens or 0,
            )
            if tokens[1] >= self._tokens[1]:
                self._tokens = tokens
                out.usage(tokens)
        for block in blocks(message):
            self._reply_block(block)
        if message.stop_reason:
            add_stop(out, message.stop_reason)

    def _reply_block(self, block: Object) -> None:
        kind = string(block.get("type"))
        if kind in _CALLS:
            id = string(block.get("id"))
            self.out.call(id, string(block.get("name")), block.get("input"))
            if id in self._early:
                self._early_result(*self._early.pop(id))
        elif kind == "text":
            if (text := string(block.get("text"))) != "(no content)":
                self.out.text(text)
        elif kind in ("thinking", "redacted_thinking"):
            self.out.thinking(string(block.get("thinking")), string(block.get("signature")) or None)
        elif kind.endswith("_tool_result"):
            failed = bool(block.get("is_error") or dig(block, "content", "error_code"))
            self.out.result(string(block.get("tool_use_id")), Outcome(text_of(block.get("content")), not failed))
        else:
            self.out.skip("content block", "of an unknown type", kind)

    def _user(self, record: Record, message: Message) -> None:
        texts = []
        for block in blocks(message):
            if block.get("type") == "tool_result":
                self._result(record, block)
            else:
                texts.append(text_of(block))
        if not texts:
            return
        self._reply_id = None
        text = "\n".join(texts)
        if record.is_compact_summary or (self._compaction and text.startswith("This session is being continued")):
            (self._compaction or self.out.marker("compaction")).text = text
            self._compaction = None
        elif is_from_harness(record):
            for marker, part in parts(text):
                self.out.marker(marker or "notice", part)
        else:
            add_user_text(self.out, texts)

    def _result(self, record: Record, block: Object) -> None:
        id = string(block.get("tool_use_id"))
        waiting = self.out.open_calls.get(self.out.waiting(id))
        if waiting is None:
            self._early[id] = (record, block, self.out.origin)
            if len(self._early) > MAX_EARLY_RESULTS:
                del self._early[next(iter(self._early))]
        tool, arguments = (waiting.call.name, waiting.call.input) if waiting and waiting.call else ("", {})
        text, reminders = without_reminders(text_of(block.get("content")))
        outcome = results.outcome(record, tool, arguments, text, bool(block.get("is_error")))
        if "<persisted-output>" in text[:50]:
            outcome = outcome._replace(text=self._companions.full_output(text))
        step = self.out.result(id, outcome)
        if step and (tool in results.AGENTS or tool == "Skill"):
            self._on_agent(step, results.agent_id(record, text))
        if outcome.fault == "rejected":
            self.out.user(results.typed_words(text))
        if step and ("hook" in reminders or "[rto]" in reminders):
            self.out.marker("notice", reminders)

    def _early_result(self, record: Record, block: Object, origin: int | None) -> None:
        """A quick tool's result can be written before its call."""
        here, self.out.origin = self.out.origin, origin
        self._result(record, block)
        self.out.origin = here
        self.out.skip(*UNMATCHED, times=-1)


def blocks(message: Message) -> list[dict[str, Any]]:
    content = [message.content] if isinstance(message.content, str) else message.content or []
    return [{"type": "text", "text": block} if isinstance(block, str) else block for block in content]


def is_from_harness(record: Record) -> bool:
    """Whether a user record is marked as not typed by the user."""
    return bool(record.is_meta or record.is_synthetic) or dig(record.origin, "kind") not in (None, "human", "user")
