"""The messages of one agent, the main one or a subagent, as steps."""

from collections.abc import Callable

from rto_mcp.core.trace import Step
from rto_mcp.readers.builder import NO_TOKENS, Builder, Outcome
from rto_mcp.readers.content import add_stop, text_of
from rto_mcp.readers.coverage import UNMATCHED
from rto_mcp.readers.formats.claude_code import results
from rto_mcp.readers.formats.claude_code.companions import Companions
from rto_mcp.readers.formats.claude_code.records import Message, RawBlock, RawRecord
from rto_mcp.readers.harness import add_harness_text, add_user_text, without_reminders
from rto_mcp.readers.values import Object, dig, first, mapping, string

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
        self._early: dict[str, tuple[RawRecord, RawBlock, int | None]] = {}

    def add(self, record: RawRecord, message: Message) -> None:
        if record.type == "assistant":
            self.assistant(record, message)
        else:
            self.user(record, message)

    def compact(self) -> None:
        """A compaction, whose summary is in a later record."""
        self._compaction = self.out.marker("compaction")
        self.out.hold(self._compaction)

    def assistant(self, record: RawRecord, message: Message) -> None:
        out = self.out
        if message.model == "<synthetic>" or record.is_api_error_message:
            text = "\n".join(message.texts())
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
        for block in message.blocks():
            self._reply_block(block)
        if message.stop_reason:
            add_stop(out, message.stop_reason)

    def _reply_block(self, block: RawBlock) -> None:
        kind = block.type
        if kind in _CALLS:
            key = self.out.call(block.id or "", block.name or "", block.input)
            if not block.id:  # its result could be any
                self.out.coverage.opaque_calls += 1
            if key in self._early:
                self._early_result(*self._early.pop(key))
        elif kind == "text":
            if block.text and block.text != "(no content)":
                self.out.text(block.text)
        elif kind in ("thinking", "redacted_thinking"):
            self.out.thinking(block.thinking or "", block.signature or None)
        elif kind.endswith("_tool_result"):
            failed = bool(block.is_error or dig(block.content, "error_code"))
            self.out.result(block.tool_use_id or "", Outcome(text_of(block.content), not failed))
        else:
            self.out.skip("content block", "of an unknown type", kind)

    def user(self, record: RawRecord, message: Message, typed_after: int | None = None) -> None:
        has_words = False
        for block in message.blocks():
            if block.type == "tool_result":
                self._result(record, block)
            else:
                has_words = True
        if has_words:
            self._words(record, message.texts(), typed_after)

    def _words(self, record: RawRecord, texts: list[str], typed_after: int | None) -> None:
        text = "\n".join(texts)
        if record.is_compact_summary or (self._compaction and text.startswith("This session is being continued")):
            (self._compaction or self.out.marker("compaction")).text = text
            self._compaction = None
        elif is_from_harness(record):
            add_relayed(self.out, text, mapping(record.origin))
        else:
            self._reply_id = None
            add_user_text(self.out, texts, typed_after)

    def _result(self, record: RawRecord, block: RawBlock) -> None:
        id = block.tool_use_id or ""
        waiting = self.out.open_calls.get(id) or self.out.open_calls.get(self.out.waiting(id))
        if waiting is None:
            self._early[id] = (record, block, self.out.origin)
            if len(self._early) > MAX_EARLY_RESULTS:
                del self._early[next(iter(self._early))]
        call = waiting.call if waiting else None
        tool, arguments = (call.name, call.input) if call else ("", {})
        text, reminders = without_reminders(text_of(block.content))
        outcome = results.outcome(record, tool, arguments, text, bool(block.is_error))
        if "<persisted-output>" in text[:50]:
            outcome = outcome._replace(text=self._companions.full_output(text))
        step = self.out.result(id, outcome)
        if step and (tool in results.AGENTS or tool == "Skill"):
            self._on_agent(step, results.agent_id(record, text))
        if outcome.fault == "rejected":
            self.out.user(results.typed_words(text), "rejection")
        elif tool.endswith("AskUserQuestion") and outcome.success:
            self.out.user(results.answers(record, text), "answer")
        if step and ("hook" in reminders or "[rto]" in reminders):
            self.out.marker("notice", reminders)

    def _early_result(self, record: RawRecord, block: RawBlock, origin: int | None) -> None:
        """A quick tool's result can be written before its call."""
        here, self.out.origin = self.out.origin, origin
        self._result(record, block)
        self.out.origin = here
        self.out.skip(*UNMATCHED, times=-1)


def is_from_harness(record: RawRecord) -> bool:
    """Whether a user record is marked as not typed by the user."""
    return bool(record.is_meta or record.is_synthetic or record.prompt_source == "system") or is_relayed(record.origin)


def is_relayed(origin: object) -> bool:
    return dig(origin, "kind") not in (None, "human", "user", "voice-call")


def add_relayed(out: Builder, text: str, origin: Object) -> None:
    """Words in the user's name that are the harness's, or those of whoever `origin` names."""
    kind = string(origin.get("kind"))
    if kind == "coordinator":
        out.user(text, "brief")
    else:
        is_someone = kind in ("peer", "channel", "observer")
        add_harness_text(out, text, (string(first(origin, "name", "from", "server")) or kind) if is_someone else "")
