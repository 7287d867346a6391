"""Results of tau2-bench: each simulation is a run. The simulated user can have tools of its own."""

from collections.abc import Iterator
from typing import Any

from rto_mcp.core.trace import Trace
from rto_mcp.readers.base import Source
from rto_mcp.readers.builder import Builder
from rto_mcp.readers.chat import add_message
from rto_mcp.readers.content import add_grade, add_tools, text_of
from rto_mcp.readers.formats.messages import is_tau_ending
from rto_mcp.readers.values import Object, dig, mapping, moment, objects, sequence, string


def recognises(data: Any) -> bool:
    simulation = mapping(dig(data, "simulations", 0) or data)
    return isinstance(simulation.get("messages"), list) and (simulation is not data or "termination_reason" in data)


def read(data: Any, source: Source) -> Iterator[Trace]:
    for simulation in objects(data.get("simulations")) or [data]:
        out = Builder("tau2", source.name)
        trace = out.trace
        trace.session_id = string(simulation.get("id"))
        trace.model = string(dig(data, "info", "agent_info", "llm"))
        trace.system_prompt = string(simulation.get("policy") or dig(data, "info", "environment_info", "policy"))
        tools = dig(data, "info", "environment_info", "tool_defs")
        add_tools(trace, [{**mapping(tool), "name": name} for name, tool in mapping(tools).items()] or tools)
        add_grade(trace, simulation, simulation.get("reward_info"))
        _add_messages(out, sequence(simulation.get("messages")))
        _add_ending(out, string(simulation.get("termination_reason")))
        yield out.finish()


def _add_messages(out: Builder, messages: list[Any]) -> None:
    users_calls: dict[str, str] = {}
    for index, entry in enumerate(messages):
        out.at(index, moment(dig(entry, "timestamp")))
        for message in objects(dig(entry, "tool_messages")) or [mapping(entry)]:
            role, id = message.get("role"), string(message.get("id"))
            if role == "user":
                calls = objects(message.get("tool_calls"))
                users_calls = {string(call.get("id")): string(call.get("name")) for call in calls}
            elif role == "assistant":
                users_calls = {}
            if role == "tool" and (message.get("requestor") == "user" or id in users_calls):
                out.marker("notice", f"The user ran {users_calls.get(id, 'a tool')}: {text_of(message.get('content'))}")
            elif is_tau_ending(message):
                out.marker("notice", message["content"])
            else:
                add_message(out, _with_raw_reply(message))


def _with_raw_reply(message: Object) -> Object:
    """The provider's own reply, which is kept beside the message, has the reasoning and the reason to stop."""
    raw = mapping(dig(message, "raw_data", "choices", 0) or message.get("raw_data"))
    reasoning = {key: value for key, value in mapping(raw.get("message")).items() if key.startswith("reasoning")}
    return {**message, **reasoning, "finish_reason": raw.get("finish_reason")} if raw else message


def _add_ending(out: Builder, reason: str) -> None:
    if reason in ("max_steps", "too_many_errors", "timeout"):
        out.marker("cut_off", f"The run reached a limit ({reason}).")
    if reason:
        out.end(None if reason.endswith("_stop") else reason)
