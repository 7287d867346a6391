from typing import TYPE_CHECKING, Annotated, Literal

from mcp.types import CallToolResult, ToolAnnotations
from pydantic import Field

from rto_mcp.server.replies import reply

if TYPE_CHECKING:
    from rto_mcp.server.app import Server

Choice = Literal["shallow", "medium", "deep", "exhaustive", "off", "status"]


def register(server: "Server") -> None:
    @server.tool(annotations=ToolAnnotations(destructive_hint=False, idempotent_hint=True))
    def set_thinking_mode(
        mode: Annotated[Choice, Field(description="`off` clears it; `status` changes nothing.")] = "status",
        auto_detect: Annotated[bool | None, Field(description="Whether hard prompts get guidance.")] = None,
        scope: Annotated[str, Field(description="Over HTTP, the id that an earlier call returned.")] = "",
    ) -> CallToolResult:
        """Set or show this project's lasting thinking mode. Call it when the user asks for that."""
        from rto_mcp.api.think import apply_command, scope_of
        from rto_mcp.reasoning.command import parse_command

        whose = scope_of(server.options.access, scope)
        report = apply_command(parse_command(mode), whose, auto_detect)
        return reply(report.model_dump(mode="json") | ({"scope": whose.id} if server.options.access.remote else {}))
