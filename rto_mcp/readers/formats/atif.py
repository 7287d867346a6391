"""The Agent Trajectory Interchange Format of Harbor and Terminal-Bench."""

import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from rto_mcp.core.text import shorten
from rto_mcp.core.trace import Trace
from rto_mcp.readers import streams
from rto_mcp.readers.base import Source
from rto_mcp.readers.builder import Builder, Outcome
from rto_mcp.readers.chat import add_result, add_system, close_finish
from rto_mcp.readers.content import add_grade, add_prose, add_tools, text_of, tokens_of
from rto_mcp.readers.coverage import ODD_SHAPE
from rto_mcp.readers.harness import add_user_text
from rto_mcp.readers.values import Object, dig, first, loads, mapping, moment, objects, parsed, sequence, string

MAX_REFERENCES = 200  # for a whole file, since they could otherwise multiply without end

_ERROR_FLAGS = ("tool_result_is_error", "is_error")
_REPORTED_FAILURE = "[error] tool reported failure"
_FUNCTION = re.compile(r"<function=([\w.-]{1,100})>")
_PARAMETER = re.compile(r"<parameter=([\w.-]{1,100})>")

Call = tuple[str, str, Any]


def recognises(data: Any) -> bool:
    return string(dig(data, "schema_version")).startswith("ATIF") and isinstance(data.get("steps"), list)


def read(data: Any, source: Source) -> Iterator[Trace]:
    yield _Trajectory(data, source, iter(range(MAX_REFERENCES))).read()


class _Trajectory:
    def __init__(self, data: Object, source: Source, allowance: Iterator[int]) -> None:
        self._data, self._source, self._allowance = data, source, allowance
        self._out = Builder("atif", source.name)

    def read(self) -> Trace:
        out, data = self._out, self._data
        out.trace.session_id = string(data.get("session_id"))
        out.trace.model = string(dig(data, "agent", "model_name"))
        add_tools(out.trace, dig(data, "agent", "tool_definitions"))
        origins, records = count(), []
        for part in self._parts():
            self._data, is_continued = part, bool(out.steps)
            for step in map(mapping, sequence(part.get("steps"))):
                out.at(next(origins), moment(step.get("timestamp")))
                if not (is_continued and step.get("is_copied_context")):
                    self._step(step, text_of(step.get("message")), objects(dig(step, "observation", "results")))
            totals = mapping(part.get("final_metrics"))
            out.total_usage(tokens_of({key.removeprefix("total_"): value for key, value in totals.items()}))
            records += [part.get("extra"), totals.get("extra")]
        add_grade(out.trace, *records)
        return out.finish()

    def _parts(self) -> Iterator[Object]:
        """A run goes on in another file when its context has been summarised."""
        data: Object | None = self._data
        names: set[str] = set()
        while data:
            yield data
            if not (name := string(data.get("continued_trajectory_ref"))):
                return
            companion = self._beside(name) if name not in names and next(self._allowance, None) is not None else None
            data = _load(companion) if companion else None
            names.add(name)
        self._out.gap(f"the run goes on in {shorten(name, 60)}, which was not found beside it")

    def _beside(self, name: str) -> Source | None:
        return self._source.companion(self._source.path.parent / name) if self._source.path else None

    def _step(self, step: Object, text: str, results: list[Object]) -> None:
        out = self._out
        if "message" not in step:
            out.skip("step", ODD_SHAPE)
        match source := string(step.get("source")):
            case "agent":
                self._agent(step, text, results)
            case "user":
                add_user_text(out, [text])
            case "system" if "context summarization" in text or dig(step, "extra", "context_management"):
                out.marker("compaction", text)
            case "system" if not out.steps:
                add_system(out, text)
            case "system":
                out.marker("notice", text)
            case _:
                out.skip("step", "with an unknown source", source)

    def _agent(self, step: Object, text: str, results: list[Object]) -> None:
        out = self._out
        out.reply(string(step.get("model_name")))
        out.usage(tokens_of(step.get("metrics")))
        if reasoning := string(step.get("reasoning_content")):
            out.thinking(reasoning)
        calls: list[Call] = [
            (string(call.get("tool_call_id")), string(call.get("function_name")), call.get("arguments"))
            for call in objects(step.get("tool_calls"))
        ]
        if not calls:
            text, calls = _calls_in_text(text)
            out.coverage.look_for_calls(step)
        add_prose(out, text)
        for id, name, arguments in calls:
            keys = string(dig(arguments, "keystrokes"))
            if name == "bash_command" and mapping(arguments).keys().isdisjoint(("keystrokes", "command")):
                out.coverage.opaque_calls += 1
            out.call(id, name, {**arguments, "command": keys.strip()} if keys else arguments)
        if len(results) == 1 and not results[0].get("source_call_id"):
            # One screen shows the outcome of all the keystrokes, and goes with the last of them.
            for _ in calls[1:]:
                out.result("", Outcome(""))
        for result in results:
            self._result(result)
        close_finish(out)

    def _result(self, result: Object) -> None:
        id = string(result.get("source_call_id"))
        step = self._out.open_calls.get(self._out.waiting(id))
        if step is None and not id:
            self._out.marker("notice", text_of(result.get("content")))
            return
        text, flag = text_of(result.get("content")), first(mapping(result.get("extra")), *_ERROR_FLAGS)
        failed = text.endswith(_REPORTED_FAILURE) or (flag if isinstance(flag, bool) else None)
        add_result(self._out, id, text.removesuffix(_REPORTED_FAILURE).rstrip() if failed else text, failed)
        if step and (reference := mapping(dig(result, "subagent_trajectory_ref", 0))):
            step.subagent = self._subagent(reference)

    def _subagent(self, reference: Object) -> Trace | None:
        id, source = reference.get("trajectory_id"), self._source
        embedded = (one for one in objects(self._data.get("subagent_trajectories")) if one.get("trajectory_id") == id)
        data = next(embedded, None) if id else None
        if data is None and (companion := self._beside(string(reference.get("trajectory_path")))):
            data, source = _load(companion), companion
        if not data or next(self._allowance, None) is None:
            self._out.skip("subagent", "that cannot be read", string(first(reference, "trajectory_path", "session_id")))
            return None
        return _Trajectory(data, source, self._allowance).read()


def _load(source: Source) -> Object | None:
    try:
        with streams.opened(source.path or Path()) as file:
            data = loads(streams.whole(streams.chunks(streams.as_utf8(file))))
    except ValueError:
        return None
    return data if recognises(data) else None


def _calls_in_text(text: str) -> tuple[str, list[Call]]:
    """A model without tool calling writes its calls into the reply: as JSON for Terminus, as tags for OpenHands."""
    reply = mapping(parsed(text))
    if isinstance(reply.get("commands"), list):
        prose = "\n".join(string(reply.get(key)) for key in ("analysis", "plan"))
        return prose, [("", "bash_command", command) for command in objects(reply["commands"])]
    prose, *functions = _FUNCTION.split(text)
    calls: list[Call] = []
    for name, body in zip(functions[::2], functions[1::2], strict=True):
        fields = _PARAMETER.split(body)[1:]
        values = (value.partition("</parameter>")[0].strip("\n") for value in fields[1::2])
        calls.append(("", name, dict(zip(fields[::2], values, strict=True))))
    return prose, calls
