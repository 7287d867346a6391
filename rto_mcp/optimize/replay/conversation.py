"""A moment as the model is sent it: the prompt, the run up to there, and the tools."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, groupby
from pathlib import Path
from typing import Any

from rto_mcp.core.prompts import render
from rto_mcp.core.redaction import redact, redact_value
from rto_mcp.core.trace import Step, Trace
from rto_mcp.llm.base import Block, Message, Reply, Tool, ToolResult
from rto_mcp.optimize.replay.moments import OWN, Moment

DEEPEST_SCHEMA = 6
_UNHEARD = ("api_error", "cut_off", "refusal")
_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}


@dataclass(frozen=True)
class Placing:
    """Where the prompt goes: in place of the system prompt, or `beside` it, as a CLAUDE.md or a skill does."""

    original: str
    beside: bool = False

    def system(self, prompt: str, trace: Trace) -> str:
        return f"{redact(trace.system_prompt)}\n\n{prompt}".strip() if self.beside else prompt

    def replaces(self, text: str) -> bool:
        """Whether this is the run's own copy of the prompt, perhaps an earlier version. It must not stay."""
        lines = {line.strip() for line in self.original.splitlines() if len(line.strip()) > 3}
        return self.beside and 2 * len(lines & {line.strip() for line in text.splitlines()}) >= max(len(lines), 1)


def messages(moment: Moment, placing: Placing) -> list[Message]:
    """With secrets masked, and without thinking, which a provider takes back only from itself."""
    history: list[Message] = []
    ids = (f"call{number:05}" for number in count())
    for turn, group in groupby(_heard(moment, placing), lambda step: step.turn if _is_own(step, moment) else None):
        steps = list(group)
        if turn is None:
            history.append(redact("\n\n".join(map(_words, steps))))
            continue
        earlier = history.pop() if history and isinstance(history[-1], Reply) else None
        history += _reply(steps, earlier.blocks if isinstance(earlier, Reply) else [], ids)
    return history if history and isinstance(history[0], str) else [redact(moment.run.trace.task) or "Begin.", *history]


def as_text(history: Sequence[Message]) -> str:
    """For a provider that refuses replies which it did not write, for want of their reasoning."""
    return render(Path(__file__).with_name("history.md"), messages=[*map(_told, history)])


def tools_of(traces: Iterable[Trace]) -> list[Tool]:
    """As the runs define them. Where none does, a tool takes the arguments with which it was ever called."""
    defined: dict[str, Tool] = {}
    calls: dict[str, list[Any]] = defaultdict(list)
    for trace in traces:
        defined |= {each.name: Tool(**redact_value(each.model_dump())) for each in trace.tool_definitions}
        for call in trace.tool_calls:
            calls[call.name] += [call.input] * (call.fault is None)
    seen = {name: Tool(name=name, input_schema=_schema(given)) for name, given in calls.items() if given}
    return [offered(tool) for _, tool in sorted((seen | defined).items())]


def offered(tool: Tool) -> Tool:
    return Tool(name=wire_name(tool.name), description=tool.description, input_schema=_OBJECT | tool.input_schema)


def wire_name(name: str) -> str:
    """In the characters and the length that every provider takes."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[-64:] or "tool"


_OBJECT = {"type": "object", "properties": {}}


def _schema(values: Sequence[Any], depth: int = 0) -> dict[str, Any]:
    kinds = {_TYPES.get(type(value)) for value in values} - {None}
    if len(kinds) != 1 or depth > DEEPEST_SCHEMA:
        return {}
    schema: dict[str, Any] = {"type": kinds.pop()}
    values = [value for value in values if value is not None]
    if schema["type"] == "array":
        schema["items"] = _schema([item for value in values for item in value], depth + 1)
    elif schema["type"] == "object":
        names = dict.fromkeys(name for value in values for name in value)
        schema["properties"] = {redact(name): _schema([each.get(name) for each in values], depth + 1) for name in names}
    return schema


def _heard(moment: Moment, placing: Placing) -> Iterator[Step]:
    """After a compaction, only the summary and the standing instructions are left of what came before."""
    run, steps = moment.run, moment.run.trace.steps[: moment.start]
    if not any(step.marker == "instructions" for step in steps):
        steps = [*(Step(kind="marker", marker="instructions", text=text) for text in run.instructions), *steps]
    cut = max((place for place, step in enumerate(steps) if step.marker == "compaction" and step.text), default=0)
    for place, step in enumerate(steps):
        is_copy = step.marker in ("instructions", "notice") and placing.replaces(step.text)
        is_told = step.call or (step.text.strip() and step.kind != "thinking" and step.marker not in _UNHEARD)
        if is_told and not is_copy and (place >= cut or step.marker == "instructions"):
            yield step


def _is_own(step: Step, moment: Moment) -> bool:
    return step.kind in OWN and step.agent == moment.step.agent


def _words(step: Step) -> str:
    """What the user, the harness or another agent said or did."""
    text = f"{step.call.name}({_json(step.call.input)}) gave: {step.call.output}" if step.call else step.text
    return f"{step.agent}: {text}" if step.agent else text


def _reply(steps: Sequence[Step], opening: list[Block], ids: Iterator[str]) -> list[Message]:
    blocks, results = [*opening], []
    for step in steps:
        if call := step.call:
            name, arguments = wire_name(call.name), redact_value(call.input)
            blocks.append(block := Block(kind="tool_use", id=next(ids), name=name, input=arguments))
            output = redact(call.output) or "(no output)"
            results.append(ToolResult(id=block.id, content=output, is_error=call.success is False))
        else:
            blocks.append(Block(kind="text", text=redact(step.text)))
    return [Reply(blocks=blocks), results] if results else [Reply(blocks=blocks)]


def _told(message: Message) -> str:
    if isinstance(message, Reply):
        calls = [call.model_dump(include={"name", "input"}) for call in message.calls]
        return _json({"you": message.text, "tool_calls": calls})
    return _json({"user": message} if isinstance(message, str) else {"results": [each.content for each in message]})


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
