"""The agent of a replay. It runs no tool: a recorded call gets its recorded result, and any other gets none."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rto_mcp.core.errors import AccountError, BudgetError, ModelError
from rto_mcp.core.redaction import redact
from rto_mcp.core.trace import Step, ToolCall, Trace
from rto_mcp.llm.base import Block, Message, Model, Reply, Request, Tool, ToolResult
from rto_mcp.optimize.config import LoopConfig
from rto_mcp.optimize.replay.conversation import Placing, as_text, messages, wire_name
from rto_mcp.optimize.replay.moments import Moment

THINK = "think"
"""By convention, a tool of this name only takes a note, and has no result to record."""

AS_TEXT = "The provider refused the recorded replies as the model's own, so the runs were sent to it as text."


@dataclass
class Scene:
    """A moment, made ready to be played many times."""

    moment: Moment
    placing: Placing
    tools: list[Tool]
    history: list[Message] = field(init=False)
    names: dict[str, str] = field(init=False)
    """The recorded name of each tool, by the name under which it is offered."""

    def __post_init__(self) -> None:
        self.history = messages(self.moment, self.placing)
        self.names = {wire_name(call.name): call.name for call in self.moment.run.trace.tool_calls}


@dataclass
class Player:
    model: Model
    scenes: Mapping[str, Scene]
    config: LoopConfig
    _as_text: bool = False

    async def __call__(self, prompt: str, label: str, folder: Path | None = None) -> Trace:
        """The move alone. It goes on for as long as the model only looks or checks, and the record has the answers."""
        scene, own = self.scenes[label], list[Message]()
        move = Trace(task=label, model=self.model.name)
        for turn in range(self.config.max_turns):
            reply = await self._ask(scene, prompt, own)
            move.usage += reply.usage
            move.total_turns, move.total_tokens = turn + 1, move.usage.total
            blocks = [block for block in reply.blocks if block.kind == "tool_use" or block.text.strip()]
            steps = [move.add(_step(block, turn, scene)) for block in blocks if block.kind != "thinking"]
            if reply.stop in ("refusal", "cut_off"):
                move.success, move.error = False, "it refused" if reply.stop == "refusal" else "its reply was cut off"
            elif not reply.calls:
                move.final_response = reply.text.strip() or None
            if move.error or not reply.calls or not all(_goes_on(scene.moment, step) for step in steps):
                break
            own += [reply, [_result(step.call) for step in steps if step.call]]
        move.warnings += [AS_TEXT] * self._as_text
        return move

    async def _ask(self, scene: Scene, prompt: str, own: list[Message]) -> Reply:
        if self._as_text or len(scene.history) == 1:
            return await self._complete(scene, prompt, own, self._as_text)
        try:
            return await self._complete(scene, prompt, own, False)
        except ModelError as error:
            if isinstance(error, AccountError | BudgetError) or "HTTP 400" not in str(error):
                raise
        reply = await self._complete(scene, prompt, own, True)
        self._as_text = True
        return reply

    async def _complete(self, scene: Scene, prompt: str, own: list[Message], is_text: bool) -> Reply:
        history = [as_text(scene.history)] if is_text and len(scene.history) > 1 else scene.history
        system = scene.placing.system(prompt, scene.moment.run.trace)
        request = Request(
            messages=[*history, *own], system=system, tools=scene.tools, max_tokens=self.config.max_tokens
        )
        reply = await self.model.complete(request)
        if reply.stop == "invalid":
            raise ModelError(f"{self.model.name} gave up on its reply ({reply.stop_detail})")
        return reply


def _step(block: Block, turn: int, scene: Scene) -> Step:
    if block.kind == "text":
        return Step(kind="text", turn=turn, text=block.text.strip())
    call = ToolCall(id=block.id, name=scene.names.get(block.name, block.name), input=block.input, turn_index=turn)
    if block.problem or all(tool.name != block.name for tool in scene.tools):
        call.success, call.error = False, block.problem or f"there is no tool named {block.name}"
        call.fault = "invalid_input" if block.problem else "unknown_tool"
    elif call.name == THINK:
        call.success, call.result = True, ""
    elif recorded := scene.moment.recorded(call):
        call = recorded.model_copy(update={"id": call.id, "input": call.input, "turn_index": turn})
    return Step(kind="tool", turn=turn, call=call)


def _goes_on(moment: Moment, step: Step) -> bool:
    """An act ends the move, and so does the very call in question."""
    if not (action := moment.run.action(step)):
        return True
    if action.call.name == THINK or action.call.fault in ("invalid_input", "unknown_tool"):
        return True
    is_in_question = moment.step.call and moment.is_same(moment.step.call, action.call)
    tests = action.checks and all(check.kind in ("test", "lint", "types", "build") for check in action.checks)
    return action.status != "pending" and not is_in_question and bool(action.only_looks or (tests and not action.edits))


def _result(call: ToolCall) -> ToolResult:
    return ToolResult(id=call.id, content=redact(call.output) or "(no output)", is_error=call.success is False)
