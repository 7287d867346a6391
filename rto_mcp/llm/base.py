"""The one interface through which capture, the judge, the optimiser and `think` reach a model."""

from collections.abc import Callable
from typing import Any, Literal, Protocol

from pydantic import Field

from rto_mcp.core.model import Data
from rto_mcp.core.trace import Usage

StopReason = Literal["end", "tool_use", "cut_off", "refusal", "pause", "invalid"]

REPLY_TOKENS = 16_000
"""The default room for a reply. Thinking counts towards it, so a short answer can need all of this."""

OnDelta = Callable[[Literal["thinking", "text"], str], None]


class Tool(Data):
    name: str
    description: str = ""
    input_schema: dict[str, Any] = Field(default_factory=lambda: {"type": "object", "properties": {}})


class Block(Data):
    """One part of a reply. A `tool_use` block has `id`, `name` and `input`; the others have `text`."""

    kind: Literal["thinking", "text", "tool_use"]
    text: str = ""
    signature: str | None = None
    id: str = ""
    name: str = ""
    input: dict[str, Any] = Field(default_factory=dict)
    problem: str = ""
    """Why a call cannot be run, such as arguments that are not JSON."""


class Reply(Data):
    blocks: list[Block]
    stop: StopReason = "end"
    usage: Usage = Field(default_factory=Usage)
    dollars: float | None = None
    """What it cost, if the provider says so."""
    model: str = ""
    stop_detail: str = ""
    """The provider's own word for the stop, or the category of a refusal."""
    notes: list[str] = Field(default_factory=list)
    """What the user should know about how this reply was obtained."""
    raw: Any = None
    """The provider's own form of this message, which goes back unchanged on the next request."""

    @property
    def text(self) -> str:
        return "".join(block.text for block in self.blocks if block.kind == "text")

    @property
    def thinking(self) -> str:
        return "\n".join(block.text for block in self.blocks if block.kind == "thinking")

    @property
    def calls(self) -> list[Block]:
        return [block for block in self.blocks if block.kind == "tool_use"]


class ToolResult(Data):
    id: str
    content: str
    is_error: bool = False


Message = str | Reply | list[ToolResult]
"""The user's words, the model's earlier reply, or the results of that reply's calls."""


class Request(Data):
    messages: list[Message]
    system: str = ""
    tools: list[Tool] = Field(default_factory=list)
    max_tokens: int = REPLY_TOKENS
    json_schema: dict[str, Any] | None = None
    """The shape wanted of the reply. It is enforced where the provider can do that."""
    thinking: bool = True
    """False asks for as little thinking as the model allows."""
    temperature: float | None = None
    """Sent only to providers that take it."""


class Model(Protocol):
    name: str

    async def complete(self, request: Request, on_delta: OnDelta | None = None) -> Reply:
        """One reply. Raises `ModelError` when there is none."""
        ...
