"""The events of the OpenHands SDK, each of which names its class as `kind`."""

from collections.abc import Iterator
from typing import Any

from rto_mcp.core.trace import Trace
from rto_mcp.readers.base import Source
from rto_mcp.readers.builder import Builder, Outcome
from rto_mcp.readers.chat import add_message, add_reply, close_finish
from rto_mcp.readers.content import add_grade, add_tools, text_of
from rto_mcp.readers.formats.openhands import command_outcome
from rto_mcp.readers.outcomes import infer
from rto_mcp.readers.values import Object, dig, first, integer, mapping, moment, objects, sequence, string

_KINDS = ("ActionEvent", "MessageEvent", "ObservationEvent", "SystemPromptEvent", "ConversationStateUpdateEvent")


def recognises(data: Any) -> bool:
    return any(event.get("kind") in _KINDS and "source" in event for event in objects(_events(data)))


def read(data: Any, source: Source) -> Iterator[Trace]:
    out = Builder("openhands-sdk", source.name)
    add_grade(out.trace, data, dig(data, "report"), dig(data, "test_result", "report"))
    response = None
    for index, event in enumerate(map(mapping, _events(data))):
        out.at(index, moment(event.get("timestamp")), string(event.get("id")) or None)
        if event.get("kind") == "ActionEvent":
            if response is None or event.get("llm_response_id") != response:
                out.reply()
            response = event.get("llm_response_id")
            _add_action(out, event)
        elif event:
            _add_event(out, event)
    yield out.finish()


def _events(data: Any) -> list[Any]:
    return sequence(first(data, "events", "history", "items") if isinstance(data, dict) else data)


def _add_action(out: Builder, event: Object) -> None:
    add_reply(out, {**event, "content": text_of(event.get("thought"))})
    arguments = dig(event, "tool_call", "arguments") or dig(event, "tool_call", "function", "arguments")
    out.call(string(event.get("tool_call_id")), string(event.get("tool_name")), arguments or event.get("action"))


def _add_event(out: Builder, event: Object) -> None:
    id, tool = string(event.get("tool_call_id")), string(event.get("tool_name"))
    match kind := string(event.get("kind")):
        case "SystemPromptEvent":
            out.trace.system_prompt = text_of(event.get("system_prompt"))
            add_tools(out.trace, event.get("tools"))
        case "MessageEvent" if event.get("source") == "environment":
            out.marker("notice", text_of(dig(event, "llm_message", "content")))
        case "MessageEvent":
            add_message(out, event.get("llm_message"))
        case "ObservationEvent":
            if not close_finish(out):
                out.result(id, _outcome(mapping(event.get("observation")), tool))
        case "AgentErrorEvent":
            out.result(id, infer(text_of(event.get("error")), tool, failed=True))
        case "UserRejectObservation":
            by_hook = event.get("rejection_source") == "hook"
            reason = string(event.get("rejection_reason"))
            out.result(id, Outcome(reason, False, fault="denied" if by_hook else "rejected"))
        case "Condensation":
            out.marker("compaction", string(event.get("summary")))
        case "PauseEvent" | "InterruptEvent":
            out.marker("interrupt")
        case "ConversationErrorEvent":
            limited = "MaxIterations" in string(event.get("code"))
            out.marker("cut_off" if limited else "api_error", string(event.get("detail")))
        case "ConversationStateUpdateEvent":
            _add_totals(out, mapping(dig(event, "value", "usage_to_metrics")))
        case _:
            out.skip("event", "of an unknown type", kind)


def _outcome(observation: Object, tool: str) -> Outcome:
    text = text_of(first(observation, "content", "output"))
    if observation.get("is_error") or observation.get("error"):
        return infer(text, tool, failed=True)
    if observation.get("timeout") is True:
        return Outcome(text, False, fault="timeout")
    return command_outcome(text, integer(observation.get("exit_code")))


def _add_totals(out: Builder, metrics: Object) -> None:
    used = [mapping(dig(model, "accumulated_token_usage")) for model in metrics.values()]
    given, output, read, written = (
        sum(integer(usage.get(f"{kind}_tokens")) or 0 for usage in used)
        for kind in ("prompt", "completion", "cache_read", "cache_write")
    )
    out.total_usage((max(given - read, 0), output, read, written))
    out.trace.model = out.trace.model or string(dig(used, 0, "model"))
