"""Ties each subagent to the call that started it, wherever its messages were written."""

from rto_mcp.core.trace import Step
from rto_mcp.readers.builder import Builder
from rto_mcp.readers.formats.claude_code.companions import Companions
from rto_mcp.readers.formats.claude_code.conversation import Conversation
from rto_mcp.readers.formats.claude_code.records import Message, RawRecord
from rto_mcp.readers.formats.claude_code.results import AGENTS
from rto_mcp.readers.values import moment

MAX_RUNNING = 100
MAX_ENDED = 30  # some versions write the messages of a subagent long after it has returned


class Subagents:
    """A subagent has a file of its own, or its messages are among its parent's.

    Version 1.0 writes them as a sidechain, some 2.1 versions as progress records, and stream-json names their call.
    """

    def __init__(self, out: Builder, companions: Companions) -> None:
        self._out = out
        self._companions = companions
        self._inline: dict[str, Conversation] = {}
        self._running: dict[str, Step] = {}
        self._ended: dict[str, Step] = {}
        self._chain_ends: dict[str | None, str] = {}

    def add(self, call_id: str, record: RawRecord, message: Message, number: int) -> None:
        """A message of the subagent that a call started."""
        if call_id not in self._inline:
            if self._call(call_id) is None:
                self._out.skip("subagent message", "with no matching call", harmless=True)
                return
            builder = Builder(self._out.trace.format, self._out.trace.source)
            builder.is_subagent = True
            builder.trace.session_id, builder.trace.cwd = call_id, self._out.trace.cwd
            self._inline[call_id] = Conversation(builder, self._companions, self.returned)
        conversation = self._inline[call_id]
        conversation.out.at(number, moment(record.timestamp), record.uuid)
        conversation.add(record, message)
        if step := self._ended.get(call_id):
            self._attach(step, "", from_file=False)

    def add_sidechain(self, record: RawRecord, message: Message | None, number: int) -> None:
        """A sidechain names no call. Its first message repeats the call's prompt, and the rest hang off that."""
        call_id = self._chain_ends.pop(record.parent_uuid, "") or self._sidechain_call(record, message)
        if call_id:
            self._chain_ends[record.uuid] = call_id
        if message:
            self.add(call_id, record, message, number)

    def returned(self, step: Step, agent_id: str) -> None:
        if step.call is None:
            return
        self._attach(step, agent_id)
        if step.subagent and not step.call.background:
            self._forget(step.call.id)
            return
        waiting, limit = (self._running, MAX_RUNNING) if step.call.background else (self._ended, MAX_ENDED)
        waiting[step.call.id] = step
        if len(waiting) > limit:
            self._forget(next(iter(waiting)))

    def catch_up(self, notification: str | None = None) -> None:
        """Bring up to date the subagents that a notification names or, without one, all that have not ended."""
        for step in list(self._running.values()):
            if step.call and (notification is None or f">{step.call.background}<" in notification):
                self._attach(step, step.call.background or "", from_file=notification is not None)
        if notification is None:
            for step in self._out.open_calls.values():
                if step.call and step.call.name in AGENTS:
                    self._attach(step, "")

    def _attach(self, step: Step, agent_id: str, from_file: bool = True) -> None:
        if step.call is None:
            return
        trace = self._companions.subagent(step.call.id, agent_id) if from_file else None
        if trace:
            step.subagent = trace
            self._inline.pop(step.call.id, None)
        elif (inline := self._inline.get(step.call.id)) and (
            step.subagent is None or step.subagent is inline.out.trace
        ):
            step.subagent = inline.out.finish()

    def _forget(self, call_id: str) -> None:
        self._running.pop(call_id, None)
        self._ended.pop(call_id, None)
        self._inline.pop(call_id, None)
        self._chain_ends = {uuid: call for uuid, call in self._chain_ends.items() if call != call_id}

    def _call(self, call_id: str) -> Step | None:
        builders = [self._out, *(conversation.out for conversation in self._inline.values())]
        calls = (builder.open_calls.get(call_id) for builder in builders)
        return self._running.get(call_id) or self._ended.get(call_id) or next(filter(None, calls), None)

    def _sidechain_call(self, record: RawRecord, message: Message | None) -> str:
        calls = [step.call for step in self._out.open_calls.values() if step.call and step.call.name in AGENTS]
        if record.parent_uuid is None and message:
            prompt = "\n".join(message.texts())
            fresh = [call for call in calls if call.id not in self._inline]
            calls = [call for call in fresh if call.input.get("prompt") == prompt] or fresh or calls
        else:
            owners = (id for id, inline in self._inline.items() if message and _answers(message, inline.out))
            if owner := next(owners, ""):
                return owner
        return calls[0].id if calls else ""


def _answers(message: Message, out: Builder) -> bool:
    """With parallel calls a result hangs off its own call, which need not be the end of the chain."""
    return any(block.tool_use_id in out.open_calls for block in message.blocks())
