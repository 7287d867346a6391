"""A model that says what it is told to, for your tests and ours.

model = ScriptedModel([call("get_weather", city="Oslo"), "It is raining."])
model = ScriptedModel(lambda request: "yes" if "rain" in request.system else "no")
"""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any

import anyio.lowlevel

from rto_mcp.core.errors import ModelError
from rto_mcp.core.trace import Usage
from rto_mcp.llm.base import Block, OnDelta, Reply, Request
from rto_mcp.llm.blocks import announce

Scripted = str | Block | Sequence[str | Block] | Reply | Exception
"""Text, one or more blocks, a whole reply, or an error to raise."""


def call(name: str, /, **arguments: Any) -> Block:
    return Block(kind="tool_use", name=name, input=arguments)


def thinking(text: str) -> Block:
    return Block(kind="thinking", text=text)


class ScriptedModel:
    """Gives its replies in order, or asks a function for each. `requests` keeps all that it was sent."""

    def __init__(
        self,
        replies: Iterable[Scripted] | Callable[[Request], Scripted | Awaitable[Scripted]],
        name: str = "scripted",
        usage: Usage | None = None,
    ) -> None:
        self.name = name
        self.requests: list[Request] = []
        self._script = replies if callable(replies) else iter(replies)
        self._usage = usage or Usage()

    async def complete(self, request: Request, on_delta: OnDelta | None = None) -> Reply:
        self.requests.append(request.model_copy(deep=True))
        number = len(self.requests)
        given = self._script(request) if callable(self._script) else next(self._script, None)
        scripted = await given if inspect.isawaitable(given) else given
        await anyio.lowlevel.checkpoint()
        if scripted is None:
            raise ModelError(f"the script has no reply number {number}")
        if isinstance(scripted, Exception):
            raise scripted
        return announce(scripted if isinstance(scripted, Reply) else self._reply(scripted, number), on_delta)

    def _reply(self, parts: str | Block | Sequence[str | Block], number: int) -> Reply:
        listed = [parts] if isinstance(parts, str | Block) else parts
        blocks = [Block(kind="text", text=part) if isinstance(part, str) else part.model_copy() for part in listed]
        reply = Reply(blocks=blocks, usage=self._usage, model=self.name)
        for position, block in enumerate(reply.calls):
            block.id, reply.stop = block.id or f"call-{number}-{position}", "tool_use"
        return reply
