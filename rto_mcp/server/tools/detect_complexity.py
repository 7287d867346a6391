from typing import TYPE_CHECKING, Annotated

from mcp.types import CallToolResult, ToolAnnotations
from pydantic import Field

from rto_mcp.server.replies import reply

if TYPE_CHECKING:
    from rto_mcp.server.app import Server


def register(server: "Server") -> None:
    @server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))
    def detect_complexity(message: Annotated[str, Field(description="The request.")]) -> CallToolResult:
        """Rate a request as none, cot, tot or mcts. Call it when unsure if `think` is worth it: the last two are."""
        from rto_mcp.reasoning import complexity

        return reply(complexity.detect_complexity(message))
