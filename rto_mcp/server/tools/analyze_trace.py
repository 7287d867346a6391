from typing import TYPE_CHECKING, Annotated, Any, Literal

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult
from pydantic import Field, WithJsonSchema

from rto_mcp.server.replies import plain, reply

if TYPE_CHECKING:
    from rto_mcp.server.app import Server

SOURCE = "A file, a folder, a session or trace id, `latest` or `latest:10`. Default: the calling session."
TEXT = {"type": "string"}
QUOTES = {"type": "array", "items": {"type": "object", "properties": {"step": TEXT, "quote": TEXT}}}
FINDING = {
    "evidence": QUOTES,
    **dict.fromkeys(("type", "severity", "description", "suggestion"), TEXT),
    "confidence": {"type": "number"},
}

# The schemas give the form to write. The review's own model checks it, and names the field that is wrong.
Findings = Annotated[Any, WithJsonSchema({"type": "array", "items": {"type": "object", "properties": FINDING}})]
Ids = Annotated[Any, WithJsonSchema({"type": "array", "items": TEXT})]
StepNumber = Annotated[Any, WithJsonSchema({"type": "integer"})]


def register(server: "Server") -> None:
    @server.tool()
    async def analyze_trace(
        ctx: Context[Any, Any],
        source: Annotated[str, Field(description=SOURCE)] = "",
        view: Literal["", "outline"] = "",
        steps: Annotated[str, Field(description="Such as 3,7,20-25, user or system.")] = "",
        find: Annotated[str, Field(description="Words to search the run for.")] = "",
        outcomes: Annotated[str, Field(description="A file that says which runs passed.")] = "",
        cursor: Annotated[str, Field(description="For the rest of a reply.")] = "",
        findings: Findings = None,
        dismiss: Annotated[Ids, Field(description="Ids of wrong findings.")] = None,
        critical_step: StepNumber = None,
        sound: Annotated[bool, Field(description="You read it and found nothing.")] = False,
        review: Annotated[Literal["", "replace", "remove"], Field(description="The stored one.")] = "",
        judge: Annotated[bool, Field(description="Have the configured model review it. Only if asked.")] = False,
    ) -> CallToolResult:
        """Find what went wrong in an agent's run. Alone it gives what rules prove, which is little: read
        view=outline, then send your `findings`, which are checked and stored. A folder gives what recurs and which
        runs to review. Needs no key.
        """
        from rto_mcp.server.diagnosis import answer
        from rto_mcp.server.pages import Cursor

        given = {"findings": findings, "dismiss": dismiss, "critical_step": critical_step, "sound": sound or None}
        verdict = {name: value for name, value in given.items() if value is not None}
        asked = Cursor(source=source.strip(), view=view, steps=steps.strip(), find=find, outcomes=outcomes.strip())
        result = await answer(server, ctx, Cursor.decode(cursor) if cursor else asked, judge, verdict, review)
        return plain(result) if isinstance(result, str) else reply(result)
