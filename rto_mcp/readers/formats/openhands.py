"""The event lists of OpenHands before its SDK: actions, and observations that name the action as their `cause`."""

from collections.abc import Iterator
from typing import Any

from rto_mcp.core.trace import Trace
from rto_mcp.readers.base import Source
from rto_mcp.readers.builder import Builder, Outcome
from rto_mcp.readers.chat import close_finish
from rto_mcp.readers.content import add_grade, add_prose, add_tools, text_of, tokens_of
from rto_mcp.readers.outcomes import infer
from rto_mcp.readers.values import Object, dig, integer, mapping, moment, objects, sequence, string

_SILENT = ("null", "change_agent_state", "recall", "condensation_request", "initialize")
_UNASKED = ("thought", "hidden", "blocking", "confirmation_state", "security_risk")


def recognises(data: Any) -> bool:
    return any("source" in event and "action" in event and "args" in event for event in objects(_events(data)))


def read(data: Any, source: Source) -> Iterator[Trace]:
    run = _Run(source)
    add_grade(run.out.trace, data, dig(data, "report"), dig(data, "test_result", "report"))
    for index, event in enumerate(map(mapping, _events(data))):
        run.out.at(index, moment(event.get("timestamp")))
        if "action" in event:
            run.act(event)
        elif "observation" in event:
            run.observe(event)
        elif event:
            run.out.skip("event", "of an unknown type")
    yield run.out.finish()


def _events(data: Any) -> list[Any]:
    """A bare list, or one in the output of an evaluation."""
    return sequence(dig(data, "history") or dig(data, "trajectory") or dig(data, "events") or data)


class _Run:
    def __init__(self, source: Source) -> None:
        self.out = Builder("openhands", source.name)
        self._calls: dict[str, str] = {}
        self._response = ""

    def act(self, event: Object) -> None:
        out, action, args = self.out, string(event["action"]), mapping(event.get("args"))
        if action == "system":
            out.trace.system_prompt = text_of(args.get("content"))
            add_tools(out.trace, args.get("tools"))
        elif action == "condensation":
            out.marker("compaction", string(args.get("summary")))
        elif action in _SILENT:
            pass
        elif event.get("source") != "agent":
            if action == "message":
                out.user(text_of(args.get("content")))
            elif "content" in args:
                out.skip("event", "of an unknown type", action)
        elif action == "message":
            self._begin_reply(event)
            add_prose(out, text_of(args.get("content")))
        else:
            self._call(event, action, args)

    def observe(self, event: Object) -> None:
        out, kind, extras = self.out, string(event["observation"]), mapping(event.get("extras"))
        id = self._calls.pop(string(event.get("cause")), "") or string(dig(event, "tool_call_metadata", "tool_call_id"))
        text = text_of(event.get("content"))
        if kind == "recall":
            out.trace.cwd = out.trace.cwd or string(extras.get("working_dir"))
            if instructions := string(extras.get("repo_instructions")):
                out.marker("instructions", instructions)
        elif kind == "agent_state_changed":
            if extras.get("agent_state") == "error":
                reason = string(extras.get("reason")) or "The agent stopped with an error."
                out.marker("cut_off" if "maximum" in reason else "api_error", reason)
        elif id:
            out.result(id, _outcome(kind, text, extras))
        elif kind == "error":
            out.marker("notice", text)

    def _begin_reply(self, event: Object) -> None:
        response = mapping(dig(event, "tool_call_metadata", "model_response"))
        id = string(response.get("id"))
        if not id or id != self._response:
            self._response = id
            self.out.reply(string(response.get("model")))
            self.out.usage(tokens_of(response.get("usage")))
            if reasoning := string(dig(response, "choices", 0, "message", "reasoning_content")):
                self.out.thinking(reasoning)

    def _call(self, event: Object, action: str, args: Object) -> None:
        """The call as the model made it, where that is recorded, and otherwise as OpenHands understood it."""
        metadata = mapping(event.get("tool_call_metadata"))
        id = string(metadata.get("tool_call_id"))
        made = objects(dig(metadata, "model_response", "choices", 0, "message", "tool_calls"))
        arguments = next((dig(call, "function", "arguments") for call in made if call.get("id") == id), None)
        if arguments is None:
            arguments = {key: value for key, value in args.items() if key not in _UNASKED}
        self._begin_reply(event)
        if action == "think":
            self.out.thinking(string(args.get("thought")))
        else:
            add_prose(self.out, string(args.get("thought")))
        name = string(metadata.get("function_name")) or action
        self._calls[string(event.get("id"))] = self.out.call(id, name, arguments)
        close_finish(self.out)


def _outcome(kind: str, text: str, extras: Object) -> Outcome:
    if kind == "user_rejected":
        return Outcome(text, False, fault="rejected")
    if kind != "run":
        return infer(text, kind, kind == "error" or extras.get("error") is True or None)
    exit_code = integer(dig(extras, "metadata", "exit_code") if "metadata" in extras else extras.get("exit_code"))
    return command_outcome(text, exit_code)


def command_outcome(text: str, exit_code: int | None) -> Outcome:
    """A status of -1 means that the command still runs in the agent's one terminal."""
    return Outcome(text, background="terminal") if exit_code == -1 else Outcome(text, not exit_code, exit_code)
