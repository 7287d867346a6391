"""The messages of an OpenCode session as steps.

In version 1 a message is `{info, parts}` and has a `role`. In version 2 it is flat, and has a `type` and `content`.
"""

from collections.abc import Callable, Iterable

from rto_mcp.core.trace import Fault, Trace, Via
from rto_mcp.readers.base import Source
from rto_mcp.readers.builder import Builder, Outcome, Tokens
from rto_mcp.readers.content import add_prose, add_stop, text_of
from rto_mcp.readers.harness import add_harness_text, add_user_text
from rto_mcp.readers.outcomes import WINDOW, exited, fault_in
from rto_mcp.readers.values import Object, dig, first, integer, mapping, moment, objects, sequence, string

Subagents = Callable[[str], Trace | None]
"""Gives the run with a session id."""

_QUIET_MESSAGES = ("agent-switched", "model-switched", "location-switched")
_QUIET_PARTS = ("snapshot", "patch", "agent", "retry", "compaction")
_USERS_COMMAND = "The following tool was executed by the user"
_ATTACHED = "Called the Read tool with the following input: "
_FEEDBACK = " with the following feedback: "
_BRIEF = "You are a subagent spawned by another session.\n"
_REPORTS = ("<task ", "<subagent ", "<shell ")
_FAULTS: dict[str, Fault] = {"permission.rejected": "denied", "aborted": "interrupted"}


def read_session(info: Object, messages: Iterable[Object], source: Source, subagents: Subagents) -> Trace:
    session = _Session(info, source, subagents)
    out, undone = session.out, None
    for index, message in enumerate(messages):
        fields = mapping(message.get("info")) or message
        created = dig(fields, "time", "created")
        out.at(index, moment(created), string(created) or None)  # a fork has new ids, but keeps the times
        if fields.get("id", "") == dig(info, "revert", "messageID"):
            undone = out.position()
        session.add(fields, objects(first(message, "parts", "content")))
        out.at(index + 1, moment(dig(fields, "time", "completed")))
    if undone:
        out.rewind(undone)
    return out.finish()


class _Session:
    def __init__(self, info: Object, source: Source, subagents: Subagents) -> None:
        self.out = Builder("opencode", source.name)
        self.out.coverage.stock_tools = ("bash", "shell", "edit", "write", "apply_patch")
        self.out.is_subagent = bool(info.get("parentID"))
        self.out.trace.session_id = string(info.get("id"))
        self.out.trace.cwd = string(info.get("directory") or dig(info, "location", "directory"))
        self._subagents = subagents
        self._is_users_command = False

    def add(self, message: Object, parts: list[Object]) -> None:
        out, text = self.out, string(message.get("text"))
        match kind := string(first(message, "role", "type")):
            case "user":
                files = [{**file, "type": "file"} for file in objects(message.get("files"))]
                self._user(message, [{"type": "text", "text": text.removeprefix(_BRIEF)}, *files, *parts])
            case "assistant":
                self._assistant(message, parts)
            case "synthetic" | "skill":
                self._injected(text)
            case "system":
                out.marker("instructions", text)
            case "shell":
                out.marker("notice", f"$ {string(message.get('command'))}\n{string(dig(message, 'output', 'output'))}")
            case "compaction":
                out.spend(_tokens(message))
                if message.get("status") == "completed":
                    out.marker("compaction", string(message.get("summary")))
            case "idle":
                if message.get("outcome") == "failed":
                    out.end(string(dig(message, "error", "message")) or "failed")
            case _ if kind not in _QUIET_MESSAGES:
                out.skip("message", "of an unknown type", kind)

    def _user(self, message: Object, parts: list[Object]) -> None:
        out = self.out
        out.trace.system_prompt = out.trace.system_prompt or string(message.get("system"))
        self._is_users_command = any(part.get("text") == _USERS_COMMAND for part in parts)
        typed = [part for part in parts if part.get("type") in ("text", "subtask") and not _is_injected(part)]
        add_user_text(out, [string(first(part, "text", "prompt")) for part in typed])
        attached = ""
        for part in parts:
            kind, text = string(part.get("type")), string(part.get("text"))
            if text.startswith(_ATTACHED):
                attached = text.removeprefix(_ATTACHED)
            elif _is_injected(part) and attached:
                out.marker("attachment", f"{attached}\n{text}")
                attached = ""
            elif _is_injected(part):
                self._injected(text)
            elif kind == "file":
                out.marker("attachment", string(first(part, "filename", "name", "mime")))
            elif kind not in ("text", "subtask", *_QUIET_PARTS):
                out.skip("part", "of an unknown type", kind)

    def _injected(self, text: str) -> None:
        if text.startswith(_REPORTS):
            self.out.marker("task_result", text)
        elif text != _USERS_COMMAND:
            add_harness_text(self.out, text)

    def _assistant(self, message: Object, parts: list[Object]) -> None:
        out, error = self.out, mapping(message.get("error"))
        if self._is_users_command:
            self._is_users_command = False
            for state in objects([part.get("state") for part in parts]):
                out.marker("notice", f"$ {string(dig(state, 'input', 'command'))}\n{string(state.get('output'))}")
        elif message.get("summary") is True:
            out.spend(_tokens(message))
            if summary := "\n".join(string(part.get("text")) for part in parts if part.get("type") == "text"):
                out.marker("compaction", summary)
        elif (error or not message.get("finish")) and all(part.get("type") == "step-start" for part in parts):
            out.spend(_tokens(message))  # it failed, or has only begun
        else:
            self._reply(message, parts)
        if error:
            _add_error(out, error)
        else:
            add_stop(out, string(message.get("finish")).replace("-", "_"))

    def _reply(self, message: Object, parts: list[Object]) -> None:
        """Early versions keep all the replies to one prompt in one message."""
        out, model = self.out, string(message.get("modelID") or dig(message, "model", "id"))
        out.reply(model)
        out.usage(_tokens(message))
        is_finished = False
        said: list[tuple[str, Via]] = []
        for part in parts:
            match kind := string(part.get("type")):
                case "text":
                    add_prose(out, string(part.get("text")))
                case "reasoning":
                    out.thinking(string(part.get("text")).replace("[REDACTED]", ""))
                case "tool":
                    said.append(self._call(part))
                case "step-finish":
                    out.usage(_tokens(part))
                    is_finished = True
                case "step-start":
                    if is_finished:
                        out.reply(model)
                    is_finished = False
                case _ if kind not in (*_QUIET_PARTS, "file"):
                    out.skip("part", "of an unknown type", kind)
        for words, via in said:
            out.user(words, via)

    def _call(self, part: Object) -> tuple[str, Via]:
        """Add a call with its result, and give any words of the user's that the result holds."""
        out, state = self.out, mapping(part.get("state"))
        name, details = string(first(part, "tool", "name")), mapping(state.get("metadata"))
        arguments, outcome = state.get("input"), _outcome(state, details)
        if name == "invalid" and outcome:  # OpenCode puts this tool in the place of a call that it cannot make
            is_unknown = "unavailable tool" in outcome.text
            name, arguments = string(dig(arguments, "tool")), {}
            outcome = Outcome(outcome.text, False, fault="unknown_tool" if is_unknown else "invalid_input")
        key = out.call(string(first(part, "callID", "id")), name, arguments)
        if child := string(first(details, "sessionId", "sessionID")):
            out.open_calls[key].subagent = self._subagents(child)
        if outcome:
            out.result(key, outcome)
        if outcome and outcome.fault == "rejected":
            return outcome.text.partition(_FEEDBACK)[2], "rejection"
        return "\n".join(", ".join(map(string, sequence(one))) for one in sequence(details.get("answers"))), "answer"


def _is_injected(part: Object) -> bool:
    return bool(part.get("synthetic") or part.get("ignored"))


def _outcome(state: Object, details: Object) -> Outcome | None:
    text = text_of(first(state, "output", "content"))
    if state.get("status") == "error":
        error = state.get("error")
        reason = text_of(dig(error, "message") or error)
        by_type = _FAULTS.get(string(dig(error, "type")))
        return Outcome(f"{reason}\n{text}".strip(), False, fault=fault_in(reason) or by_type)
    if state.get("status") != "completed":
        return None
    if details.get("status") == "running" or details.get("background") is True:
        return Outcome(text, background=string(first(details, "shellID", "sessionID", "sessionId")) or None)
    exit_code, ending = integer(details.get("exit")), text[-WINDOW:].partition("_metadata>")[2]
    if details.get("timeout") is True or "after exceeding timeout" in ending:
        return Outcome(text, False, fault="timeout")
    if "User aborted the command" in ending:
        return Outcome(text, False, fault="interrupted")
    return Outcome(text, False) if details.get("error") is True else exited(text, exit_code)


def _add_error(out: Builder, error: Object) -> None:
    kind = string(first(error, "name", "type"))
    text = string(dig(error, "data", "message") or error.get("message")) or kind
    if kind in ("MessageAbortedError", "aborted"):
        out.marker("interrupt", text)
    else:
        out.marker("cut_off" if kind == "MessageOutputLengthError" else "api_error", text)


def _tokens(record: Object) -> Tokens:
    """Reasoning is counted apart from the output, but in early versions as part of it too."""
    used = mapping(record.get("tokens"))
    given, output, reasoning = (integer(used.get(key)) or 0 for key in ("input", "output", "reasoning"))
    read, written = (integer(dig(used, "cache", key)) or 0 for key in ("read", "write"))
    is_version_2 = record.get("type") in ("assistant", "compaction")
    is_apart = is_version_2 or (integer(used.get("total")) or 0) >= given + output + reasoning + read + written
    return given, output + reasoning * is_apart, read, written
