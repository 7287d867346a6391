"""Assembles a trace: numbers the steps, pairs calls with results and keeps the totals. Every reader uses it."""

from collections import deque
from collections.abc import Iterator
from copy import copy
from datetime import datetime
from typing import Any, NamedTuple

from rto_mcp.core.trace import Fault, Marker, Step, StepKind, ToolCall, Trace, Usage, Via
from rto_mcp.readers.coverage import UNMATCHED, Coverage
from rto_mcp.readers.values import Object, check_nesting, parsed

MAX_OPEN_CALLS = 1000
MAX_HELD_STEPS = 1000

Tokens = tuple[int, int, int, int]
"""Input, output, cache read and cache write."""

Place = tuple[int | None, datetime | None, str | None]
"""The arguments of `Builder.at`."""

NO_TOKENS: Tokens = (0, 0, 0, 0)

# Copying these and filling them in is quicker than validating each new one.
_BLANK_STEP = Step.model_construct(set(Step.model_fields), kind="marker")
_BLANK_CALL = ToolCall.model_construct(set(ToolCall.model_fields), id="", name="", input={})


class Outcome(NamedTuple):
    """How a call ended."""

    text: str
    success: bool = True
    exit_code: int | None = None
    fault: Fault | None = None
    background: str | None = None


class Position(NamedTuple):
    """A place that a session can be rewound to."""

    steps: int
    turns: int
    origin: int
    final_response: str | None


class Builder:
    def __init__(self, format: str, source: str = "") -> None:
        self.trace = Trace(format=format, source=source)
        self.coverage = Coverage()
        self.agent = ""
        self.to = ""
        self.is_subagent = False
        """Whether what comes in the user's name is a brief from another agent."""
        self.steps = 0
        self.turns = 0
        self.abandoned: list[range] = []
        """The origins of the steps that were rewound."""
        self.open_calls: dict[str, Step] = {}
        self._held: deque[Step] = deque()
        self.origin: int | None = None
        self._time: datetime | None = None
        self._latest: datetime | None = None
        self._ref: str | None = None
        self._steps_here = 0
        self._reply: Step | None = None
        self._reply_tokens = NO_TOKENS
        self._earlier_tokens = NO_TOKENS
        self._answered = False
        self._settled_turn = 0
        self._last: Step | None = None
        self._unfinished: Step | None = None
        self._final_response: str | None = None
        self._ending: tuple[int, str | None] | None = None
        self._model = ""
        self._is_idle = False
        self._dropped_calls = 0

    def at(self, origin: int | None, time: datetime | None = None, ref: str | None = None) -> None:
        """Say where the next steps come from."""
        self.origin, self._time, self._ref, self._steps_here = origin, time, ref, 0
        if time:
            if self._latest is None:
                self.trace.started_at = self.trace.started_at or time
            self._latest = time

    def place(self) -> Place:
        return self.origin, self._time, self._ref

    def user(self, text: str, via: Via | None = None, typed_after: int | None = None) -> None:
        if text.strip():
            via = via or ("brief" if self.is_subagent else None)
            vars(self._add("user", self.turns, text)).update(via=via, typed_after=typed_after)
            self._answered = True
            if not self.trace.task or (self.turns == 0 and self.trace.task.startswith("/")):
                self.trace.task = text

    def message(self, text: str, sender: str) -> None:
        """Words of someone who is neither the user nor the harness, such as a teammate."""
        vars(self.marker("message", text))["agent"] = sender
        if not self.trace.task and not self.turns:  # the run has no user, or none so far
            self.trace.task, self.coverage.has_prompts = text, False

    def marker(self, marker: Marker, text: str = "") -> Step:
        if marker == "interrupt":
            self._settled_turn = self.turns
        return self._add("marker", self.turns, text, marker)

    def hold(self, step: Step) -> None:
        """Keep a step back until the next one comes, because a later record completes it."""
        self._unfinished = step

    def reply(self, model: str = "") -> None:
        """Begin a reply of the model. The thinking, text, calls and usage that follow are part of it."""
        self.coverage.idle_replies += self._is_idle
        self._is_idle = True
        if self._answered:
            self._settled_turn, self._answered = self.turns, False
        self.turns += 1
        self._earlier_tokens = add_tokens(self._earlier_tokens, self._reply_tokens)
        self._reply, self._reply_tokens, self._model = None, NO_TOKENS, model
        self.coverage.replies += 1
        if model and model != self.trace.model:
            self.trace.model = model

    def usage(self, tokens: Tokens) -> None:
        """What the current reply used. A later figure replaces an earlier one."""
        if tokens != self._reply_tokens:
            self._reply_tokens = tokens
            if self._reply:
                vars(self._reply)["usage"] = _usage(tokens)

    def spend(self, tokens: Tokens) -> None:
        """What a request used that gave no reply, such as one for a summary."""
        self._earlier_tokens = add_tokens(self._earlier_tokens, tokens)

    def total_usage(self, tokens: Tokens) -> None:
        """What the whole run has used so far, where the source says so and that is more than its replies add up to."""
        if sum(tokens) > sum(self._earlier_tokens) + sum(self._reply_tokens):
            self._earlier_tokens = add_tokens(tokens, self._reply_tokens, -1)

    def thinking(self, text: str, signature: str | None = None) -> None:
        self._act("thinking", text, signature=signature)

    def text(self, text: str, instead_of: Step | None = None) -> Step | None:
        if not text.strip():
            return None
        self._final_response = text
        if instead_of:
            instead_of.text = text
        return instead_of or self._act("text", text)

    def call(self, id: str, name: str, arguments: Any) -> str:
        """Add a call, and give the key under which it waits for its result. With no name or arguments it is opaque."""
        if arguments is None or not name:
            self.coverage.opaque_calls += 1
            self.coverage.ran(name, {})
        id = id or f"call-{self.steps}"
        call = copy(_BLANK_CALL)
        vars(call).update(id=id, name=name, input=_as_input(arguments), turn_index=(self.turns or 1) - 1)
        step = self._act("tool", "", call)
        twin = self.open_calls.get(id)
        key = f"{id}#{step.index}" if twin and twin.turn == step.turn else id
        self.open_calls[key] = step
        if len(self.open_calls) > MAX_OPEN_CALLS:
            del self.open_calls[next(iter(self.open_calls))]
            self._dropped_calls += 1
        return key

    def waiting(self, id: str = "", name: str = "") -> str:
        """The key of the call that a result belongs to: by id or, with no id, the first fit in the latest reply."""
        if id in self.open_calls:
            return id
        for key, step in self.open_calls.items():
            if step.call and step.turn == self.turns - 1:
                unnamed = not id or step.call.id == f"call-{step.index}"
                if step.call.id == id or (unnamed and name in ("", step.call.name)):
                    return key
        return ""

    def result(self, id: str, outcome: Outcome, name: str = "") -> Step | None:
        step = self.open_calls.pop(id, None) or self.open_calls.pop(self.waiting(id, name), None)
        self._answered = True
        if step is None or (call := step.call) is None:
            self.skip(*UNMATCHED)
            return None
        fields = vars(call)
        fields["result"], fields["success"], fields["exit_code"], fields["fault"], fields["background"] = outcome
        fields["result_origin"] = self.origin
        if call.input and not outcome.fault:
            self.coverage.ran(call.name, call.input)
        self.coverage.results += 1
        self.coverage.filled_results += bool(outcome.text)
        return step

    def end(self, error: str | None = None) -> None:
        """The source says that the run ended here, properly or with an error."""
        self._ending = (self.steps, error)

    def skip(self, noun: str, reason: str, example: str = "", times: int = 1, harmless: bool = False) -> None:
        """Count something that is left out, for `warnings`. Much of it makes a gap, unless it is `harmless`."""
        self.coverage.skip(noun, reason, example, times, harmless)

    def gap(self, reason: str) -> None:
        """Say that the source leaves out much of the run, so that nothing is concluded from what is absent."""
        self.coverage.stated[reason] = None

    def position(self) -> Position:
        return Position(self.steps, self.turns, self.origin or 0, self._final_response)

    def rewind(self, to: Position) -> None:
        """Drop the steps since a position. Their tokens were spent, and stay in the totals."""
        if to.steps < self.steps:
            self.skip("step", "that the user rewound", times=self.steps - to.steps, harmless=True)
            self.abandoned.append(range(to.origin, self.origin or 0))
            while self._held and self._held[-1].index >= to.steps:
                self._held.pop()
            self.open_calls = {id: step for id, step in self.open_calls.items() if step.index < to.steps}
            self.steps, self.turns, self._final_response = to.steps, to.turns, to.final_response
            self._settled_turn, self._last, self._ending = to.turns, None, None
            if to.turns == 0:
                self.trace.task = ""

    def release(self, latest_reply: bool = False, open_calls: bool = False) -> Iterator[Step]:
        """Hand over, and forget, the steps that are complete. The latest reply may still get its usage."""
        while self._held:
            step = self._held[0]
            if len(self._held) <= MAX_HELD_STEPS:
                waits = step.call is not None and step.call.success is None and step.turn >= self._settled_turn
                waits = waits or (step is self._unfinished and not step.text and len(self._held) == 1)
                if (waits and not open_calls) or (step is self._reply and not latest_reply):
                    return
            yield self._held.popleft()

    def header(self) -> Trace:
        """The trace without its steps, brought up to date."""
        trace = self.trace
        trace.usage = _usage(add_tokens(self._earlier_tokens, self._reply_tokens))
        trace.total_tokens, trace.total_turns = trace.usage.total, self.turns
        trace.final_response, trace.completed_at = self._final_response, self._latest or trace.completed_at
        trace.success, trace.error = self._verdict()
        overdue = sum(step.turn < self.turns - 1 for step in self.open_calls.values())
        trace.warnings, trace.gaps = self.coverage.warnings(), self.coverage.gaps(overdue + self._dropped_calls)
        return trace

    def finish(self) -> Trace:
        self.trace.steps = list(self._held)
        return self.header()

    def _verdict(self) -> tuple[bool | None, str | None]:
        last = self._last
        if self._ending and (last is None or last.index < self._ending[0]):
            return self._ending[1] is None, self._ending[1]
        if last and last.marker in ("api_error", "cut_off", "refusal"):
            return False, last.text or last.marker
        return (True if last and last.kind == "text" else None), None

    def _act(self, kind: StepKind, text: str = "", call: ToolCall | None = None, signature: str | None = None) -> Step:
        self.turns = self.turns or 1
        step = self._add(kind, self.turns - 1, text, None, call, signature)
        if self._reply is None:
            self._reply = step
            vars(step)["model"] = self._model
            self.coverage.filled_replies += 1
            if self._reply_tokens != NO_TOKENS:
                vars(step)["usage"] = _usage(self._reply_tokens)
        return step

    def _add(
        self,
        kind: StepKind,
        turn: int,
        text: str,
        marker: Marker | None = None,
        call: ToolCall | None = None,
        signature: str | None = None,
    ) -> Step:
        ref = f"{self._ref}:{self._steps_here}" if self._ref and self._steps_here else self._ref
        step = copy(_BLANK_STEP)
        fields = vars(step)
        fields["kind"], fields["index"], fields["turn"], fields["text"] = kind, self.steps, turn, text
        fields["origin"], fields["time"], fields["ref"], fields["agent"] = self.origin, self._time, ref, self.agent
        fields["call"], fields["marker"], fields["signature"], fields["to"] = call, marker, signature, self.to
        self._held.append(step)
        self.steps += 1
        self._steps_here += 1
        self.coverage.steps[kind] += 1
        if kind != "thinking" or self.agent:  # among several agents, a thought can be a whole turn
            self._is_idle = False
        if marker not in ("notice", "instructions", "attachment"):
            self._last = step
        return step


def add_tokens(a: Tokens, b: Tokens, sign: int = 1) -> Tokens:
    return a[0] + sign * b[0], a[1] + sign * b[1], a[2] + sign * b[2], a[3] + sign * b[3]


def _usage(tokens: Tokens) -> Usage:
    sent, written, read, cached = tokens
    return Usage(input_tokens=sent, output_tokens=written, cache_read_tokens=read, cache_write_tokens=cached)


def _as_input(arguments: Any) -> Object:
    """Arguments as an object. Free text, or JSON that the model left broken, is kept under `input`."""
    value = arguments if type(arguments) is dict else parsed(arguments)
    if not isinstance(value, dict):
        value = {} if value in (None, "") else {"input": value}
    check_nesting(value)
    return value
