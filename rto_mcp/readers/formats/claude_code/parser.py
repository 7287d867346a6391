"""Sends each record of a transcript to the part that understands it."""

from rto_mcp.readers.base import NextRun, Source
from rto_mcp.readers.builder import Builder
from rto_mcp.readers.content import add_tools, text_of, tokens_of
from rto_mcp.readers.formats.claude_code.attachments import add_attachment
from rto_mcp.readers.formats.claude_code.companions import Companions
from rto_mcp.readers.formats.claude_code.conversation import Conversation, add_relayed, is_from_harness, is_relayed
from rto_mcp.readers.formats.claude_code.history import History
from rto_mcp.readers.formats.claude_code.records import RECORD, Message, Progress, RawRecord
from rto_mcp.readers.formats.claude_code.subagents import Subagents
from rto_mcp.readers.formats.claude_code.typeahead import Typeahead
from rto_mcp.readers.harness import add_user_text
from rto_mcp.readers.values import Object, decode, loads, mapping, moment, sequence, string

# Records that say nothing about the conversation, and so are not reported as skipped.
_BOOKKEEPING = frozenset({
    "summary", "file-history-snapshot", "file-history-delta", "ai-title", "custom-title", "tag", "agent-name",
    "agent-color", "agent-setting", "pr-link", "mode", "permission-mode", "worktree-state", "attribution-snapshot",
    "content-replacement", "cost-state", "atis-latch", "api-request", "api-request-blob", "api-request-route",
    "call-started", "tools-used", "stream_event", "rate_limit_event", "tool_progress", "tool_use_summary",
    "auth_status", "control_request", "control_response", "keep_alive", "bridge-session", "frame-link", "relocated",
    "api-request-resumed", "artifact-autoreact-ledger", "continued-in", "data-flow-records", "derived-from",
    "ended-by-model", "fork-request", "history-suppression", "host-row", "memory-mode", "session-owner",
    "prompt_suggestion",
})  # fmt: skip
# In some versions these are half of all lines, so they are not decoded.
_PROGRESS = b'"type":"progress","data":{"type":"'
_IDLE = (b"hook_", b"bash_", b"mcp_")


class Parser:
    def __init__(self, source: Source) -> None:
        self.out = Builder("claude-code", source.name)
        self.out.coverage.stock_tools = ("Bash", "Edit", "MultiEdit", "Write")
        companions = Companions(source, self.out)
        self._subagents = Subagents(self.out, companions)
        self._main = Conversation(self.out, companions, self._subagents.returned)
        self._history = History(self.out)
        self._session = ""
        self._is_subagent: bool | None = None
        self._typeahead = Typeahead(self.out)
        self._is_compacted = False
        """Whether the context is being rebuilt after a compaction."""
        self._deferred_tools: list[str] = []

    def feed(self, line: bytes, number: int) -> None:
        if (at := line.find(_PROGRESS, 0, 500)) > 0 and line.startswith(_IDLE, at + len(_PROGRESS)):
            return
        record = decode(line, RECORD)
        kind = record.type
        if kind == "progress":
            self._progress(record, number)
        elif kind not in _BOOKKEEPING:
            message = record.message if kind in ("user", "assistant") else None
            message = Message(content=message) if isinstance(message, str) else message
            if self._history.is_repeat(record):
                self.out.skip("record", "written twice", harmless=True)
            elif record.started_by and message:
                self._subagents.add(record.started_by, record, message, number)
            elif (record.is_sidechain or self._is_subagent is None) and self._is_aside(record, message):
                self._subagents.add_sidechain(record, message, number)
            else:
                self._place(record, number)
                if not message:
                    self._event(record, line)
                elif kind == "assistant":
                    self._typeahead.reply_begins()
                    self._is_compacted = False
                    self._main.assistant(record, message)
                else:
                    self._user(record, message)

    def pause(self) -> None:
        self._subagents.catch_up()

    def _is_aside(self, record: RawRecord, message: Message | None) -> bool:
        """Whether this is a sidechain within a main session. In a subagent's own file every record is marked so."""
        if self._is_subagent is None and message:
            if record.is_sidechain and not record.agent_id and message.texts() == ["Warmup"]:
                self._is_subagent = False
            else:
                self._is_subagent = self.out.is_subagent = bool(record.is_sidechain)
        return bool(record.is_sidechain) and self._is_subagent is False

    def _place(self, record: RawRecord, number: int) -> None:
        trace = self.out.trace
        session = record.session_id or record.stream_session
        if session and session != self._session and (record.uuid or not self._session or record.subtype == "init"):
            is_root = record.parent_uuid is None and record.subtype != "compact_boundary"
            if self._session and self.out.turns and is_root:
                raise NextRun
            self._session = session
            trace.session_id = f"agent-{record.agent_id}" if record.agent_id and record.is_sidechain else session
        if record.cwd and not trace.cwd:
            trace.cwd = record.cwd
            trace.branch = "" if record.git_branch == "HEAD" else record.git_branch or ""
        self.out.at(number, moment(record.timestamp), record.uuid)

    def _user(self, record: RawRecord, message: Message) -> None:
        typed_after = None
        if (blocks := message.blocks()) and blocks[0].type != "tool_result" and not record.is_compact_summary:
            text = "\n".join(message.texts())
            self._notified(text)
            is_prompt = not is_from_harness(record) and not text.startswith("[Request interrupted")
            if is_prompt:
                self._history.prompt(record, is_command=text.startswith("<"))
                self._is_compacted = self._is_compacted and text.startswith("<")
                typed_after = self._typeahead.typed_after(text)
            self._typeahead.recorded(is_prompt and not text.startswith("<"))
        self._main.user(record, message, typed_after)

    def _progress(self, record: RawRecord, number: int) -> None:
        data = record.data
        if isinstance(data, Progress) and data.type in ("agent_progress", "skill_progress") and record.progress_of:
            inner = decode(bytes(data.message), RECORD)
            if isinstance(inner.message, Message):
                self._subagents.add(record.progress_of, inner, inner.message, number)

    def _event(self, record: RawRecord, line: bytes) -> None:
        match record.type, record.subtype:
            case "system", "compact_boundary":
                self._main.compact()
                self._is_compacted = True
            case "system", "init":
                self._init(mapping(loads(line)))
            case "system", "task_notification":
                self._task_ended(mapping(loads(line)))
            case "system", _ if record.prevent_continuation:
                self.out.marker("notice", text_of(record.content))
            case "system", _:
                pass
            case "attachment", _:
                self._attachment(mapping(record.attachment))
            case "queue-operation", _:
                self._deliver(self._typeahead.operation(record), {})
            case "last-prompt", _:
                self._history.cut(record.cut_uuid or "")
            case "api-request-shape", _:
                self._offered(mapping(record.shape))
            case "result", _:
                self._result(mapping(loads(line)))
            case _:
                self.out.skip("record", "of an unknown type", record.type)

    def _attachment(self, attachment: Object) -> None:
        kind = attachment.get("type")
        if kind == "queued_command":
            self._typeahead.recorded(is_prompt=False)
            self._deliver(self._typeahead.attachment(text_of(attachment.get("prompt"))), attachment)
        elif kind == "deferred_tools_delta" and not self.out.turns:
            self._deferred_tools = sequence(attachment.get("addedNames"))
        else:
            add_attachment(self.out, attachment, self._is_compacted)

    def _deliver(self, text: str, fields: Object) -> None:
        """A message from the queue, with the fields that say whose it is."""
        self._notified(text)
        if fields.get("isMeta") or is_relayed(fields.get("origin")):
            add_relayed(self.out, text, mapping(fields.get("origin")))
        elif text:
            add_user_text(self.out, [text], self._typeahead.typed_after(text))

    def _offered(self, shape: Object) -> None:
        trace = self.out.trace
        trace.system_prompt = trace.system_prompt or text_of(shape.get("system"))
        if tools := sequence(shape.get("tools")):
            add_tools(trace, [*tools, *self._deferred_tools])

    def _notified(self, text: str) -> None:
        if "-notification>" in text:
            self._subagents.catch_up(text)

    def _init(self, event: Object) -> None:
        trace = self.out.trace
        trace.format, self.out.coverage.has_prompts = "claude-stream-json", False
        trace.model = string(event.get("model"))
        add_tools(trace, event.get("tools"))

    def _task_ended(self, event: Object) -> None:
        if string(event.get("tool_use_id")) not in self.out.open_calls:
            fields = {"task-id": "task_id", "tool-use-id": "tool_use_id", "status": "status", "summary": "summary"}
            text = "\n".join(f"<{tag}>{string(event.get(key))}</{tag}>" for tag, key in fields.items())
            self._subagents.catch_up(text)
            self.out.marker("task_result", text)

    def _result(self, event: Object) -> None:
        kind = string(event.get("subtype"))
        self.out.total_usage(tokens_of(event.get("usage")))
        if kind.startswith("error_max"):
            self.out.marker("cut_off", f"The run reached a limit ({kind}).")
        failed = event.get("is_error") or kind.startswith("error")
        self.out.end((string(event.get("result")) or kind) if failed else None)
