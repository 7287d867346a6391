from typing import TYPE_CHECKING, Annotated, Any

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult, ToolAnnotations
from pydantic import Field

from rto_mcp.server.replies import reply

if TYPE_CHECKING:
    from rto_mcp.server.app import Server

SOURCE = (
    "A trace file, a folder of them, a session or trace id, or `latest` (this project's newest session). "
    "Default: the calling session."
)


def register(server: "Server") -> None:
    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def analyze_trace(
        ctx: Context[Any, Any],
        source: Annotated[str, Field(description=SOURCE)] = "",
        judge: Annotated[bool, Field(description="Also send the run to the configured model. Only if asked.")] = False,
        steps: Annotated[str, Field(description="Read these steps instead, e.g. 40-45. One step comes whole.")] = "",
        cursor: Annotated[str, Field(description="From an earlier reply, for the rest of it.")] = "",
    ) -> CallToolResult:
        """Find what went wrong in an agent's run, with quoted proof: false claims of success, loops, broken
        instructions, weakened tests, tool errors. Call it when a run is stuck or doubtful, or the user asks why one
        failed; then read the flagged `steps`. A folder gives the mistakes that recur. Needs no key.
        """
        from rto_mcp.server.diagnosis import answer
        from rto_mcp.server.pages import Cursor

        asked = Cursor.decode(cursor) if cursor else Cursor(source=source.strip(), steps=steps.strip())
        return reply(await answer(server, ctx, asked, judge))
