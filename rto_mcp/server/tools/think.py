from typing import TYPE_CHECKING, Annotated, Any, Literal

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult, ToolAnnotations
from pydantic import Field, WithJsonSchema

from rto_mcp.core.errors import InputError
from rto_mcp.server.replies import reply

if TYPE_CHECKING:
    from rto_mcp.server.app import Server

TEXT = {"type": "string"}
CANDIDATE = {
    "parent": {"type": "integer"},
    "step": TEXT,
    "answer": TEXT,
    "rating": {"type": "number", "description": "0 to 1."},
    "check": {
        "type": "string",
        "enum": ["failed", "valid", "passed"],
        "description": "Only if you ran one. valid: it works. passed: also, no answer could be better.",
    },
    "check_output": TEXT,
    "objection": TEXT,
}

# The schemas give the form to write. More is accepted, and is checked where it is read.
Texts = Annotated[Any, WithJsonSchema({"type": "array", "items": TEXT})]
Candidates = Annotated[Any, WithJsonSchema({"type": "array", "items": {"type": "object", "properties": CANDIDATE}})]
Mode = Literal["", "shallow", "medium", "deep", "exhaustive"]
Driver = Literal["", "caller", "model"]


def register(server: "Server") -> None:
    @server.tool(annotations=ToolAnnotations(destructive_hint=False))
    async def think(
        ctx: Context[Any, Any],
        problem: Annotated[str, Field(description="Starts a search.")] = "",
        mode: Annotated[Mode, Field(description="Default: the mode set, else by difficulty.")] = "",
        context: Annotated[str, Field(description="Background facts.")] = "",
        constraints: Annotated[Texts, Field(description="What an answer must meet.")] = None,
        examples: Annotated[Texts, Field(description="Each as input -> output.")] = None,
        auto_escalate: Annotated[bool, Field(description="Go deeper on low confidence.")] = False,
        search_id: Annotated[str, Field(description="Goes on with a search.")] = "",
        candidates: Annotated[Candidates, Field(description="What the last reply asked for.")] = None,
        stop: Annotated[bool, Field(description="End with the best so far.")] = False,
        cursor: Annotated[str, Field(description="With search_id, reads a shortened reply.")] = "",
        driver: Annotated[Driver, Field(description="Who proposes. `model` only if asked.")] = "",
        line: Annotated[str, Field(description="The user's /think line, verbatim.")] = "",
        scope: Annotated[str, Field(description="As in set_thinking_mode.")] = "",
    ) -> CallToolResult:
        """Search for the answer to a hard problem that has several approaches or interacting constraints. Send
        `problem`, then the `candidates` that each reply asks for, until `status` is done. Needs no key.
        """
        from rto_mcp.api.think import apply_command, parse_line, scope_of
        from rto_mcp.api.think.searches import new_search
        from rto_mcp.server import thinking

        if search_id and cursor:
            return reply(thinking.read_whole(search_id, cursor))
        if search_id:
            return reply(await thinking.go_on(server, ctx, search_id, candidates, stop))
        if not (problem or line):
            raise InputError("send `problem` to start a search, or the `search_id` of one to go on with it")
        whose = scope_of(server.options.access, scope)
        issued = {"scope": whose.id} if server.options.access.remote else {}
        if line:
            parsed = parse_line(line)
            report = apply_command(parsed, whose)
            if not (problem := parsed.problem or problem):
                return reply(report.model_dump(mode="json") | issued)
        given = {"description": problem, "context": context, "constraints": constraints, "examples": examples}
        stored = new_search(given, whose, mode or None, auto_escalate)
        return reply(await thinking.start(server, ctx, stored, driver, candidates or None) | issued)

    @server.prompt(name="think", description="Solve a hard problem by search, or set the thinking mode.")
    def think_prompt(
        arguments: Annotated[str, Field(description="PROBLEM, MODE, MODE PROBLEM, off or status.")] = "",
        rest: Annotated[str, Field(description="Any further words.")] = "",
    ) -> str:
        from rto_mcp.server.thinking import prompt_text

        return prompt_text(server.options.access, arguments, rest)
