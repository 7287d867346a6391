"""A run as an ordered list of steps, the same whatever format it came from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any, Literal, TypeVar

from pydantic import Field

from rto_mcp.core.model import Data, Record

T = TypeVar("T")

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


class ToolCall(Record):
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


class ThinkingBlock(Record):
    """A thinking step, with what came before and after it."""

    content: str
    turn_index: int
    timestamp: datetime | None = None
    token_count: int = 0
    signature: str | None = None
    preceding_tool_call: str | None = None
    preceding_tool_result: str | None = None
    following_action: str | None = None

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


class Trace(Record):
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

    @property
    def tool_calls(self) -> list[ToolCall]:
        return _View((step.call for step in self.steps if step.call), lambda call: self.add(_tool_step(call)))

    @property
    def thinking_blocks(self) -> list[ThinkingBlock]:
        blocks: list[ThinkingBlock] = []
        previous: ToolCall | None = None
        for step in self.steps:
            if step.kind == "thinking":
                block = ThinkingBlock(content=step.text, turn_index=step.turn, timestamp=step.time)
                block.signature = step.signature
                if previous:
                    block.preceding_tool_call, block.preceding_tool_result = previous.name, previous.output
                blocks.append(block)
            elif blocks and blocks[-1].turn_index == step.turn:
                if step.call and blocks[-1].following_action in (None, "text"):
                    blocks[-1].following_action = f"tool_use:{step.call.name}"
                elif step.kind == "text" and blocks[-1].following_action is None:
                    blocks[-1].following_action = "text"
            previous = step.call or previous
        return _View(blocks, lambda block: self.add(_thinking_step(block)))

    def get_thinking_at_turn(self, turn: int) -> ThinkingBlock | None:
        return next((block for block in self.thinking_blocks if block.turn_index == turn), None)

    def get_tool_calls_at_turn(self, turn: int) -> list[ToolCall]:
        return [call for call in self.tool_calls if call.turn_index == turn]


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


class _View(list[T]):
    """Part of a trace as a list. What is appended to it becomes a step."""

    def __init__(self, items: Iterable[T], add: Callable[[T], object]) -> None:
        super().__init__(items)
        self._add = add

    def append(self, item: T) -> None:
        self._add(item)
        super().append(item)

    def extend(self, items: Iterable[T]) -> None:
        for item in items:
            self.append(item)


def _tool_step(call: ToolCall) -> Step:
    return Step(kind="tool", turn=call.turn_index, call=call)


def _thinking_step(block: ThinkingBlock) -> Step:
    return Step(
        kind="thinking", turn=block.turn_index, time=block.timestamp, text=block.content, signature=block.signature
    )
