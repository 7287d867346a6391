"""Copilot CLI's log of events. Those of subagents are among their parent's."""

import re

from rto_mcp.core.trace import Fault, Step
from rto_mcp.readers.base import NextRun, Source
from rto_mcp.readers.builder import NO_TOKENS, Builder, Outcome, Tokens, add_tokens
from rto_mcp.readers.content import add_prose, add_stop, cache_apart, text_of
from rto_mcp.readers.coverage import ODD_SHAPE
from rto_mcp.readers.harness import add_harness_text, add_user_text, between
from rto_mcp.readers.outcomes import WINDOW, exited, fault_in
from rto_mcp.readers.values import Object, dig, first, integer, loads, mapping, moment, objects, string

MAX_SUBAGENTS = 100  # that may still speak

_BOOKKEEPING = (
    "session.", "hook.", "permission.", "subagent.", "assistant.turn_", "assistant.fusion_", "assistant.intent",
    "model.", "skill.", "tool_search.", "external_tool.", "tool.execution_p",
)  # fmt: skip
_FAULTS: dict[str, Fault] = {"denied": "denied", "rejected": "rejected", "timeout": "timeout"}
_EXITED = re.compile(r"<[^<>\n]{0,200}(?:exited|completed) with exit code (-?\d{1,10})>\s*\Z")
_RUNNING = re.compile(
    r"^<command (?:started in (?:detached )?background )?with (?:shellId|sessionId|id): ([^\s>]+)(?:>| is still)", re.M
)
_BACKGROUND_AGENT = re.compile(r"Agent started in background with agent_id: ([\w-]+)")
_INVALID = re.compile(r'Multiple validation errors|"[\w.]{1,60}": (?:Required|Expected|Invalid)')
_ANSWER = re.compile(r"User (?:selected|responded): (?!The user is not available)(.*)", re.DOTALL)


def recognises(record: Object) -> bool:
    kind, data = record.get("type"), mapping(record.get("data"))
    return "sessionId" in data if kind == "session.start" else kind == "user.message" and "content" in data


class Parser:
    def __init__(self, source: Source) -> None:
        self.out = Builder("copilot-cli", source.name)
        self.out.coverage.stock_tools = ("bash", "powershell", "edit", "create")
        self._main = _Agent(self.out)
        self._subagents: dict[str, _Agent] = {}
        """By the id of the call that started each."""
        self._subagent_tokens = NO_TOKENS
        """Of those that were forgotten."""

    def feed(self, line: bytes, number: int) -> None:
        event = mapping(loads(line))
        kind, data = string(event.get("type")), mapping(event.get("data"))
        if event.get("ephemeral") is True:
            return
        if kind == "session.start":
            self._start(data)
        elif kind == "session.shutdown":
            self._count(data)
        elif kind == "subagent.started":
            self._subagent(string(data.get("toolCallId"))).id = string(event.get("agentId"))
        agent = self._agent(string(event.get("agentId")), string(data.get("parentToolCallId")))
        agent.out.at(number, moment(event.get("timestamp")), string(event.get("id")) or None)
        agent.add(kind, data)
        if kind == "assistant.message" and not data.get("toolRequests"):
            agent.report()

    def pause(self) -> None:
        for agent in self._subagents.values():
            agent.report()

    def _start(self, data: Object) -> None:
        trace, id = self.out.trace, string(data.get("sessionId"))
        if self.out.steps and id != trace.session_id:
            raise NextRun
        trace.session_id, trace.model = id, string(data.get("selectedModel"))
        trace.cwd, trace.branch = string(dig(data, "context", "cwd")), string(dig(data, "context", "branch"))

    def _count(self, data: Object) -> None:
        """Older versions record the input only here, for the session and its subagents together."""
        own, total = dig(data, "agentMetrics", "main", "modelMetrics"), NO_TOKENS
        for metrics in mapping(own or data.get("modelMetrics")).values():
            total = add_tokens(total, _tokens(dig(metrics, "usage")))
        if total != NO_TOKENS and not own:
            for used in (self._subagent_tokens, *(agent.used for agent in self._subagents.values())):
                total = add_tokens(total, used, -1)
        if min(total) >= 0:
            self.out.total_usage(total)

    def _agent(self, id: str, call_id: str) -> "_Agent":
        if not (id or call_id):
            return self._main
        named = (agent for agent in self._subagents.values() if id and agent.id == id)
        return next(named, None) or self._subagent(call_id or id)

    def _subagent(self, call_id: str) -> "_Agent":
        if call_id not in self._subagents:
            calls = (agent.out.open_calls.get(call_id) for agent in (self._main, *self._subagents.values()))
            out = Builder(self.out.trace.format, self.out.trace.source)
            out.is_subagent, out.trace.session_id, out.trace.cwd = True, call_id, self.out.trace.cwd
            caller = next(filter(None, calls), None) or self._main.started.get(call_id)
            self._subagents[call_id] = _Agent(out, caller)
            if caller is None:
                self.out.skip("subagent", "with no matching call", harmless=True)
            if len(self._subagents) > MAX_SUBAGENTS:
                (oldest := self._subagents.pop(next(iter(self._subagents)))).report()
                self._subagent_tokens = add_tokens(self._subagent_tokens, oldest.used)
        return self._subagents[call_id]


class _Agent:
    """The conversation of the main agent, or of the subagent that `caller` started."""

    def __init__(self, out: Builder, caller: Step | None = None) -> None:
        self.out, self._caller, self.id = out, caller, ""
        self.used = NO_TOKENS
        self.started: dict[str, Step] = {}
        """The calls that left a subagent running."""
        self._request: Object = {}
        """What the request for the next reply used, and how it ended."""
        self._thought = self._last_thought = self._hooks_reason = ""
        self._users_commands: dict[str, str] = {}

    def report(self) -> None:
        if self._caller and self.out.steps:
            self._caller.subagent = self.out.finish()

    def add(self, kind: str, data: Object) -> None:
        out, content, id = self.out, string(data.get("content")), string(data.get("toolCallId"))
        match kind:
            case "user.message" if data.keys().isdisjoint(("content", "source")):
                out.skip("message", ODD_SHAPE)
            case "user.message":
                self._user(data, content)
            case "assistant.message":
                self._reply(data, content)
            case "assistant.reasoning":
                self._thought = "" if content == self._last_thought else content
            case "session.usage_record":
                out.spend(_tokens(self._request))  # that request gave no reply: it was for a summary, or it failed
                self._request = mapping(data.get("usage"))
            case "tool.user_requested":
                self._users_commands = {id: string(dig(data, "arguments", "command"))}
            case "tool.execution_start":
                if id not in out.open_calls and id not in self._users_commands:
                    out.call(id, string(data.get("toolName")), data.get("arguments"))
            case "tool.execution_complete":
                self._result(id, data)
            case "system.message":
                out.trace.system_prompt = out.trace.system_prompt or content
            case "system.notification":
                _add_notification(out, mapping(data.get("kind")), between(content, "system_notification") or content)
            case "hook.end":
                self._hooks_reason = string(dig(data, "output", "reason")) or self._hooks_reason
                add_harness_text(out, string(dig(data, "output", "additionalContext")))
            case _:
                _add_event(out, kind, data)

    def _user(self, data: Object, content: str) -> None:
        out, source = self.out, string(data.get("source"))
        if source.startswith("agent-") and not out.is_subagent:
            out.message(content, source)
        elif (source not in ("", "user") and not source.startswith("agent-")) or data.get("isAutopilotContinuation"):
            add_harness_text(out, content or string(data.get("transformedContent")))
        elif content and content == self._hooks_reason:
            out.marker("notice", content)
        else:
            add_user_text(out, [content])
        for attached in objects(data.get("attachments")):
            name = string(first(attached, "path", "filePath", "displayName", "url", "type"))
            out.marker("attachment", f"{name}\n{string(attached.get('text'))}".strip())

    def _reply(self, data: Object, content: str) -> None:
        out, request, self._request = self.out, self._request, {}
        if self._caller and self._caller.call and not out.steps:  # older versions do not repeat the brief
            out.user(string(self._caller.call.input.get("prompt")))
        if not data.get("chunkIndex"):
            out.reply(string(data.get("model") or request.get("model")))
        if (used := _tokens(request or data)) != NO_TOKENS:
            out.usage(used)
            self.used = add_tokens(self.used, used)
        self._last_thought, self._thought = string(data.get("reasoningText")) or self._thought, ""
        if self._last_thought or data.get("reasoningOpaque"):
            out.thinking(self._last_thought)
        add_prose(out, content)
        for call in objects(data.get("toolRequests")):
            name, server = string(call.get("name")), string(call.get("mcpServerName"))
            name = f"mcp__{server}__{string(call.get('mcpToolName')) or name}" if server else name
            out.call(string(call.get("toolCallId")), name, call.get("arguments"))
        add_stop(out, request.get("finishReason"))

    def _result(self, id: str, data: Object) -> None:
        out = self.out
        if id in self._users_commands or data.get("isUserRequested"):
            out.marker("notice", f"$ {self._users_commands.get(id, '')}\n{_outcome(data, 'bash').text}")
            return
        if data.get("success") and "result" not in data:
            out.skip("tool result", ODD_SHAPE)
        step = out.open_calls.get(id)
        tool = step.call.name if step and step.call else ""
        out.result(id, outcome := _outcome(data, tool))
        if step and tool == "task" and outcome.background:
            self.started = dict([*self.started.items(), (id, step)][-MAX_SUBAGENTS:])
        elif tool == "ask_user" and (answer := _ANSWER.match(outcome.text)):
            out.user(answer[1], "answer")
        elif outcome.fault == "rejected":
            out.user(outcome.text.partition("feedback: ")[2], "rejection")


def _add_event(out: Builder, kind: str, data: Object) -> None:
    match kind:
        case "abort":
            out.marker("interrupt", string(data.get("reason")))
        case "session.error":
            out.marker("api_error", string(data.get("message")))
        case "session.compaction_complete" if data.get("success"):
            out.marker("compaction", string(data.get("summaryContent")))
        case "session.context_cleared":
            out.marker("compaction", string(data.get("initialMessage")))
        case "session.task_complete" if data.get("success") is not False:
            out.text(string(data.get("summary")))
        case "session.model_change":
            out.trace.model = string(data.get("newModel")) or out.trace.model
        case _ if not kind.startswith(_BOOKKEEPING):
            out.skip("record", "of an unknown type", kind)


def _add_notification(out: Builder, about: Object, text: str) -> None:
    match about.get("type"):
        case "new_inbox_message":
            out.message(text, string(about.get("senderName")))
        case "instruction_discovered":
            out.marker("instructions", text)
        case _:
            out.marker("task_result", text)


def _outcome(data: Object, tool: str) -> Outcome:
    """A command that ran is a success here, whatever its exit status."""
    text = text_of(dig(data, "error", "message") or dig(data, "result", "content"))
    if data.get("success") is False:
        fault = _FAULTS.get(string(dig(data, "error", "code"))) or fault_in(text)
        return Outcome(text, False, fault=fault or ("invalid_input" if _INVALID.match(text) else None))
    if tool == "task" and (agent := _BACKGROUND_AGENT.match(text)):
        return Outcome(text, background=agent[1])
    if not tool.endswith(("bash", "shell")):
        return Outcome(text)
    if running := _RUNNING.search(text, max(len(text) - WINDOW, 0)):
        return Outcome(text, background=running[1])
    if status := _EXITED.search(text, max(len(text) - WINDOW, 0)):
        return exited(text[: status.start()].removesuffix("\n"), int(status[1]))
    return exited(text, integer(dig(data, "shellExecution", "exitCode")))


def _tokens(usage: object) -> Tokens:
    keys = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
    return cache_apart(*(integer(dig(usage, key)) or 0 for key in keys))
