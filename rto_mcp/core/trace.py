"""A run as an ordered list of steps, the same whatever format it came from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field

from rto_mcp.core.model import Data, Positional
from rto_mcp.core.views import View, replace_steps

StepKind = Literal["user", "thinking", "text", "tool", "marker"]

Marker = Literal[
    "compaction",  # the context was replaced by a summary, which is the step's text
    "interrupt",  # the user stopped the agent
    "api_error",
    "cut_off",  # the reply hit a token limit, or the run hit a limit on turns or cost
    "refusal",
    "notice",  # words of the harness, not of the user: hook feedback, a skill's body, a format reminder
    "task_result",  # a background task or subagent reported back
    "instructions",  # standing instructions that the harness loaded, such as CLAUDE.md
    "message",  # words of someone who is not the user: a teammate, a CI event. `Step.agent` says who
    "attachment",  # a file, a plan or a selection that came with the user's words. Its name is the first line
]

Via = Literal["answer", "rejection", "brief"]

Fault = Literal[
    "rejected",  # the user refused the call
    "denied",  # a permission rule, a hook or a sandbox refused it
    "interrupted",
    "cancelled",  # it never ran, because a parallel call failed or the reply was malformed
    "unknown_tool",
    "invalid_input",
    "timeout",
]


class Usage(Data):
    """Tokens as the provider reported them. Cached tokens are not part of `input_tokens`."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens + self.cache_read_tokens + self.cache_write_tokens

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cache_read_tokens=self.cache_read_tokens + other.cache_read_tokens,
            cache_write_tokens=self.cache_write_tokens + other.cache_write_tokens,
        )


class ToolCall(Positional):
    """A call with its result. `result` and `success` are None while no result has arrived."""

    id: str
    name: str
    input: dict[str, Any]
    turn_index: int = 0
    result: str | None = None
    success: bool | None = None
    error: str | None = None
    exit_code: int | None = None
    fault: Fault | None = None
    """Why the tool did not run to its end, where the format says so."""
    background: str | None = None
    """The id of the task that this call left running."""
    result_origin: int | None = None

    @property
    def output(self) -> str:
        return self.result or self.error or ""


class ToolDefinition(Data):
    """A tool as it was offered to the model."""

    name: str
    description: str = ""
    input_schema: dict[str, Any] = Field(default_factory=dict)


_STEP_FIELDS = {"content": "text", "turn_index": "turn", "timestamp": "time", "signature": "signature"}


class ThinkingBlock(Positional):
    """A thinking step, with what came before and after it. To set a field is to change that step."""

    content: str
    turn_index: int
    timestamp: datetime | None = None
    token_count: int = 0
    signature: str | None = None
    preceding_tool_call: str | None = None
    preceding_tool_result: str | None = None
    following_action: str | None = None
    _step: Step | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if self._step and name in ThinkingBlock.model_fields:
            _write(self._step, name, value)

    def __copy__(self) -> Self:
        """A copy belongs to no step."""
        copy = super().__copy__()
        copy._step = None
        return copy

    def __eq__(self, other: object) -> bool:
        """The other fields come from neighbouring steps, and change as a trace grows."""
        return isinstance(other, ThinkingBlock) and (self.content, self.turn_index) == (other.content, other.turn_index)


class Step(Data):
    """One thing that happened. A thinking step with no text means that the provider withheld it."""

    kind: StepKind
    index: int = 0
    turn: int = 0
    """The model reply that this step belongs to or, for a user message or a marker, comes before."""
    origin: int | None = None
    """The 0-based line or message in the source file."""
    time: datetime | None = None
    agent: str = ""
    """Who acted, where a run has several agents. Empty for the main one."""
    text: str = ""
    call: ToolCall | None = None
    marker: Marker | None = None
    ref: str | None = None
    """The source's own id for this step. Copies of a session share it."""
    signature: str | None = None
    usage: Usage | None = None
    """What the whole model reply used, on its first step only."""
    model: str = ""
    """The model that wrote the reply, on its first step only, where the source says."""
    subagent: Trace | None = None
    to: str = ""
    """Whom it addresses, where a run has several agents."""
    via: Via | None = None
    """On a `user` step that is no new request of the user's. An `answer` to the question tool and words typed into a
    `rejection` follow their call, and the turn goes on. A `brief` comes from the agent that started this one."""
    typed_after: int | None = None
    """On a `user` step that waited in a queue while the agent went on: the last step before it was typed."""
    block_fields: dict[str, Any] | None = Field(default=None, exclude_if=lambda fields: not fields)
    """On a `thinking` step, the other fields of its `ThinkingBlock` that a program set, such as `token_count`."""

    def texts(self) -> Iterator[str]:
        """Everything that can be quoted from this step, its subagent's steps included."""
        if self.text:
            yield self.text
        if self.call:
            yield self.call.name
            yield from strings(self.call.input)
            yield from filter(None, (self.call.result, self.call.error))
        if self.subagent:
            for step in self.subagent.steps:
                yield from step.texts()


class Trace(Positional):
    """One run of an agent."""

    session_id: str = ""
    task: str = ""
    system_prompt: str = ""
    steps: list[Step] = Field(default_factory=list)
    final_response: str | None = None
    model: str = ""
    total_turns: int = 0
    total_tokens: int = 0
    success: bool | None = None
    """Whether the run came to a proper end, where that is known. Not whether the task was solved."""
    error: str | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None
    source: str = ""
    format: str = "rto"
    cwd: str = ""
    tools: list[str] = Field(default_factory=list)
    """The names of the tools on offer, where the source lists them all."""
    usage: Usage = Field(default_factory=Usage)
    warnings: list[str] = Field(default_factory=list)
    gaps: list[str] = Field(default_factory=list)
    """Why much of the run could not be read. While there is one, nothing follows from what the steps lack."""
    tool_definitions: list[ToolDefinition] = Field(default_factory=list)
    passed: bool | None = None
    """Whether the task was solved, where the source or an outcomes file says so."""
    reward: float | None = None
    task_id: str = ""
    trial: int | None = None
    number: int = Field(default=0, exclude=True)
    """Its place, from 1, in a file that holds several runs."""
    branch: str = ""
    """The git branch on which the run began."""

    def __init__(
        self,
        /,
        session_id: str = "",
        task: str = "",
        system_prompt: str = "",
        thinking_blocks: Iterable[ThinkingBlock] = (),
        tool_calls: Iterable[ToolCall] = (),
        **fields: Any,
    ) -> None:
        super().__init__(session_id=session_id, task=task, system_prompt=system_prompt, **fields)
        given = [*map(_thinking_step, thinking_blocks), *map(_tool_step, tool_calls)]
        for step in sorted(given, key=lambda step: step.turn):
            self.add(step)

    def add(self, step: Step) -> Step:
        """Append a step and give it its number."""
        step.index = len(self.steps)
        self.steps.append(step)
        return step

    def lines_of(self, steps: Iterable[Step]) -> dict[int, int]:
        """The line of the file, from 1, that holds each step. Empty for a format in which `origin` is no line."""
        is_by_line = self.format.startswith(("claude-code", "codex")) and self.source.endswith(".jsonl")
        return {step.index: step.origin + 1 for step in steps if is_by_line and step.origin is not None}

    @property
    def tool_calls(self) -> list[ToolCall]:
        """A change to this list, or to a call in it, changes the steps."""
        return View(self._calls, lambda call: self.add(_tool_step(call)), self._set_calls)

    @tool_calls.setter
    def tool_calls(self, calls: Iterable[ToolCall]) -> None:
        self._set_calls(calls)

    @property
    def thinking_blocks(self) -> list[ThinkingBlock]:
        """A change to this list, or to a block in it, changes the steps."""
        return View(self._blocks, lambda block: self.add(_thinking_step(block)), self._set_blocks)

    @thinking_blocks.setter
    def thinking_blocks(self, blocks: Iterable[ThinkingBlock]) -> None:
        self._set_blocks(blocks)

    def get_thinking_at_turn(self, turn: int) -> ThinkingBlock | None:
        return next((block for block in self.thinking_blocks if block.turn_index == turn), None)

    def get_tool_calls_at_turn(self, turn: int) -> list[ToolCall]:
        return [call for call in self.tool_calls if call.turn_index == turn]

    def _calls(self) -> list[ToolCall]:
        return [step.call for step in self.steps if step.call]

    def _set_calls(self, calls: Iterable[ToolCall]) -> None:
        own = {id(step.call): step for step in self.steps}
        wanted = [own.pop(id(call)) if id(call) in own else _tool_step(call) for call in calls]
        replace_steps(self.steps, "tool", wanted)

    def _blocks(self) -> list[ThinkingBlock]:
        found: list[tuple[Step, dict[str, Any]]] = []
        previous: ToolCall | None = None
        for step in self.steps:
            if step.kind == "thinking":
                before = previous and {"preceding_tool_call": previous.name, "preceding_tool_result": previous.output}
                found.append((step, before or {}))
            elif found and found[-1][0].turn == step.turn:
                around = found[-1][1]
                if step.call and around.get("following_action", "text") == "text":
                    around["following_action"] = f"tool_use:{step.call.name}"
                elif step.kind == "text":
                    around.setdefault("following_action", "text")
            previous = step.call or previous
        return [_block(step, around) for step, around in found]

    def _set_blocks(self, blocks: Iterable[ThinkingBlock]) -> None:
        own = {id(step): step for step in self.steps}
        wanted = [own.pop(id(block._step)) if id(block._step) in own else _thinking_step(block) for block in blocks]
        replace_steps(self.steps, "thinking", wanted)


ReasoningTrace = Trace


def strings(value: object) -> Iterator[str]:
    """The strings and numbers inside a JSON value, in order."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from strings(item)
    elif value is not None:
        yield str(value)


def _tool_step(call: ToolCall) -> Step:
    return Step(kind="tool", turn=call.turn_index, call=call)


def _block(step: Step, around: dict[str, Any]) -> ThinkingBlock:
    own = {name: getattr(step, field) for name, field in _STEP_FIELDS.items()}
    block = ThinkingBlock(**around | (step.block_fields or {}) | own)
    block._step = step
    return block


def _thinking_step(block: ThinkingBlock) -> Step:
    """A step that says what `block` does. A block that belongs to no step yet then belongs to this one."""
    step = Step(kind="thinking", turn=block.turn_index)
    for name in block.model_fields_set:
        _write(step, name, getattr(block, name))
    block._step = block._step or step
    return step


def _write(step: Step, name: str, value: object) -> None:
    """Keep a field of a `ThinkingBlock` in its step."""
    if name in _STEP_FIELDS:
        setattr(step, _STEP_FIELDS[name], value)
    else:
        step.block_fields = {**(step.block_fields or {}), name: value}
