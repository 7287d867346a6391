"""Sessions of pi and of Oh My Pi, and the events that `pi --mode json` prints."""

import re

from rto_mcp.core.trace import Trace
from rto_mcp.readers.base import NextRun, Source
from rto_mcp.readers.builder import Builder, Outcome, Position, Tokens
from rto_mcp.readers.chat import add_system
from rto_mcp.readers.content import add_prose, add_stop, add_tools, text_of
from rto_mcp.readers.harness import add_harness_text, add_user_text
from rto_mcp.readers.linewise import read_subagent
from rto_mcp.readers.outcomes import WINDOW, exited, fault_in
from rto_mcp.readers.values import Object, dig, first, integer, loads, mapping, moment, objects, sequence, string

MAX_ENTRIES = 50_000  # that a branch can start from

_QUIET = frozenset({
    "model_change", "thinking_level_change", "service_tier_change", "mode_change", "custom", "label", "session_info",
    "title", "title_change", "ttsr_injection", "credential_pin", "context_edit", "active_tools_change",
    "message_start", "message_update",
})  # fmt: skip
_QUIET_EVENTS = ("agent_", "turn_", "tool_execution_", "auto_", "compaction_", "queue_")
_BROKEN = ("aborted", "error")
_ENDING = re.compile(
    r"^\[?Command (?:exited with code (?P<status>-?\d{1,10})|(?P<timeout>timed out)[^\n]*|aborted|cancelled)\]?$", re.M
)
_FILE = re.compile(r'<file name="([^"\n]*)">(.*?)</file>\n?', re.DOTALL)


def recognises(record: Object) -> bool:
    return record.get("type") == "session" and record.keys() >= {"id", "timestamp", "cwd"}


class Parser:
    def __init__(self, source: Source) -> None:
        self.out = Builder("pi", source.name)
        self.out.coverage.stock_tools = ("bash", "write")  # `edit` has many shapes in Oh My Pi
        self.out.is_subagent = bool(source.parents)
        self._source, self._tree = source, _Tree(self.out)
        self._cancelled: set[str] = set()

    def feed(self, line: bytes, number: int) -> None:
        entry, out = mapping(loads(line)), self.out
        kind, id = string(entry.get("type")), string(entry.get("id"))
        if kind == "session" and out.steps and id != out.trace.session_id:
            raise NextRun
        out.at(number, moment(entry.get("timestamp") or dig(entry, "message", "timestamp")), id or None)
        if id and "parentId" in entry:
            self._tree.add(id, string(entry["parentId"]))
        match kind:
            case "message" | "message_end":
                self._message(mapping(entry.get("message")))
            case "session":
                out.trace.session_id, out.trace.cwd = id, string(entry.get("cwd"))
            case "session_init":
                out.is_subagent, out.trace.system_prompt = True, text_of(entry.get("systemPrompt"))
                add_tools(out.trace, entry.get("tools"))
            case "custom_message":
                self._custom(entry)
            case "compaction" | "reset_boundary" | "branch_summary":
                out.spend(_tokens(entry))
                out.marker("notice" if kind == "branch_summary" else "compaction", string(entry.get("summary")))
            case "usage" | "model_usage":
                out.spend(_tokens(entry))
            case _ if kind not in _QUIET and not kind.startswith(_QUIET_EVENTS):
                out.skip("record", "of an unknown type", kind)

    def pause(self) -> None:
        pass

    def _message(self, message: Object) -> None:
        out = self.out
        match role := string(message.get("role")):
            case "assistant":
                _add_reply(out, message)
                blocks = objects(message.get("content")) if message.get("stopReason") in _BROKEN else []
                self._cancelled = {string(block.get("id")) for block in blocks}
            case "toolResult":
                self._result(message)
            case "user" if not message.get("synthetic") and (out.is_subagent or message.get("attribution") != "agent"):
                _add_prompt(out, text_of(message.get("content")))
            case "user" | "developer" | "custom" | "hookMessage":
                self._custom(message)
            case "system":
                sections = map(string, mapping(message.get("sections")).values())
                if text := "\n\n".join(filter(None, [text_of(message.get("content") or None), *sections])):
                    add_system(out, text)
                add_tools(out.trace, message.get("toolsAdded"))
            case "bashExecution" | "pythonExecution":
                out.marker("notice", f"$ {string(first(message, 'command', 'code'))}\n{string(message.get('output'))}")
            case "fileMention":
                for file in objects(message.get("files")):
                    out.marker("attachment", f"{string(file.get('path'))}\n{string(file.get('content'))}")
            case "compactionSummary" | "branchSummary":
                out.marker("compaction" if role == "compactionSummary" else "notice", string(message.get("summary")))
            case _:
                out.skip("message", "with an unknown role", role)

    def _custom(self, message: Object) -> None:
        """What an extension or the harness sent to the model."""
        out, kind, text = self.out, string(message.get("customType")), text_of(message.get("content"))
        details = mapping(message.get("details"))
        if kind == "skill-prompt" and message.get("attribution") == "user":
            out.user(f"/skill:{string(details.get('name'))} {string(details.get('args'))}".strip())
        if kind == "async-result":
            out.marker("task_result", text)
        else:
            add_harness_text(out, text, string(details.get("from")) or kind if kind.startswith("irc") else "")

    def _result(self, message: Object) -> None:
        out, tool, details = self.out, string(message.get("toolName")), mapping(message.get("details"))
        outcome = _outcome(tool, text_of(message.get("content") or None), message.get("isError") is True, details)
        if (id := string(message.get("toolCallId"))) in self._cancelled:  # Oh My Pi gives these a result
            return
        step = out.result(id, outcome)
        out.spend(_tokens(message))
        if step and tool == "task":
            step.subagent = self._subagents(details, f"{self._source.name}:{out.origin}")
        elif tool == "ask":
            answers = objects(details.get("results")) or [details]
            chosen = [
                word for one in answers for word in (*sequence(one.get("selectedOptions")), one.get("customInput"))
            ]
            out.user("\n".join(filter(None, map(string, chosen))), "answer")
        if nested := mapping(message.get("nestedCalls")):
            _add_nested(out, nested)

    def _subagents(self, details: Object, call: str) -> Trace | None:
        """Oh My Pi keeps them in a folder named as the session. Several from one call become the calls of one run."""
        ids = (string(one.get("id")) for key in ("results", "progress") for one in objects(details.get(key)))
        traces = [trace for id in dict.fromkeys(ids) if (trace := self._subagent(id, call))]
        if len(traces) < 2:
            return traces[0] if traces else None
        team = Builder("pi", self._source.name)
        for trace in traces:
            key = team.call("", "task", {"prompt": trace.task})
            team.open_calls[key].subagent = trace
            team.result(key, Outcome(trace.final_response or "", trace.success is not False))
        return team.finish()

    def _subagent(self, id: str, call: str) -> Trace | None:
        path = self._source.path
        source = path and self._source.companion(path.with_suffix("") / f"{id}.jsonl")
        return read_subagent(source, self.out) if source and source.belongs_to(call) else None


class _Tree:
    """An entry whose parent already has a child starts a branch. If that takes back a prompt, the user rewound."""

    def __init__(self, out: Builder) -> None:
        self._out = out
        self._leaf = ""
        self._after: dict[str, tuple[Position, int]] = {}
        """For each entry that stands, in order: where its first child begins, and how many prompts came before."""
        self._rewound: set[str] = set()

    def add(self, id: str, parent: str) -> None:
        out, prompts = self._out, self._out.coverage.steps["user"]
        if parent in self._rewound:
            out.gap("the session went back to a branch that it had left, whose steps were not kept")
        elif parent in self._after and self._after[parent][1] < prompts:
            out.rewind(self._after[parent][0])
            self._rewound.add(self._leaf)
            while (later := self._after.popitem()[0]) != parent:
                self._rewound.add(later)
        self._after.setdefault(parent, (out.position(), prompts))
        if len(self._after) > MAX_ENTRIES:
            self._after = dict(list(self._after.items())[MAX_ENTRIES // 2 :])
        self._leaf = id


def _add_prompt(out: Builder, text: str) -> None:
    """The files that were named on the command line come before the words."""
    start = 0
    while file := _FILE.match(text, start):
        out.marker("attachment", f"{file[1]}\n{file[2].strip()}")
        start = file.end()
    add_user_text(out, [text[start:]])


def _add_reply(out: Builder, message: Object) -> None:
    """The calls of a reply that was stopped or failed are never run."""
    reason, blocks = message.get("stopReason"), objects(message.get("content"))
    is_broken = reason in _BROKEN
    if is_broken and not any(first(block, "text", "thinking", "name") for block in blocks):
        out.spend(_tokens(message))
    else:
        out.reply(string(message.get("model")))
        out.usage(_tokens(message))
        for block in blocks:
            _add_block(out, block, is_broken)
    if is_broken:
        out.marker("interrupt" if reason == "aborted" else "api_error", string(message.get("errorMessage")))
    add_stop(out, reason)


def _add_block(out: Builder, block: Object, is_broken: bool) -> None:
    match kind := string(block.get("type")):
        case "text":
            add_prose(out, string(block.get("text")))
        case "thinking" | "redactedThinking":
            out.thinking("" if block.get("redacted") else string(block.get("thinking")))
        case "toolCall":
            key = out.call(string(block.get("id")), string(block.get("name")), block.get("arguments"))
            if is_broken and (call := out.open_calls.pop(key).call):
                call.success, call.fault = False, "cancelled"
        case _ if kind != "image":
            out.skip("block", "of an unknown type", kind)


def _add_nested(out: Builder, nested: Object) -> None:
    """The calls that a script made. Of their output, only errors are recorded."""
    out.gap("pi does not record the output of the calls that a script makes")
    for call in objects(nested.get("calls")):
        name, status = string(call.get("name")), call.get("status")
        key = out.call(string(call.get("id")), name, call.get("arguments"))
        if status in ("ok", "error"):
            out.result(key, _outcome(name, string(call.get("error")), status == "error", {}))


def _outcome(tool: str, text: str, is_error: bool, details: Object) -> Outcome:
    if dig(details, "async", "state") == "running":
        return Outcome(text, background=string(dig(details, "async", "jobId")) or None)
    if tool not in ("bash", "powershell"):
        return Outcome(text, not is_error, fault=fault_in(text) if is_error else None)
    if details.get("timedOut"):
        return Outcome(text, False, fault="timeout")
    if not is_error:
        return exited(text, integer(details.get("exitCode")) or 0)
    if not (endings := list(_ENDING.finditer(text, max(len(text) - WINDOW, 0)))):
        return Outcome(text, False, integer(details.get("exitCode")), fault_in(text))
    if status := endings[-1]["status"]:
        return Outcome(text, False, int(status))
    return Outcome(text, False, fault="timeout" if endings[-1]["timeout"] else "interrupted")


def _tokens(record: Object) -> Tokens:
    usage = mapping(record.get("usage"))
    given, output, read, written = (
        integer(usage.get(key)) or 0 for key in ("input", "output", "cacheRead", "cacheWrite")
    )
    return given, output, read, written
