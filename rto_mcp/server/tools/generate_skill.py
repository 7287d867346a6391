from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

import anyio.to_thread
from mcp.server.mcpserver import Context
from mcp.types import CallToolResult
from pydantic import Field, WithJsonSchema

from rto_mcp.core.errors import InputError
from rto_mcp.server.replies import plain, reply

if TYPE_CHECKING:
    from rto_mcp.server.app import Server

TEXT = {"type": "string"}
CHECK = {
    "type": "object",
    "properties": dict.fromkeys(("never_run", "never_edit", "run", "before", "when_edited"), TEXT),
}
LESSON = {"text": TEXT, "findings": {"type": "array", "items": TEXT}, "check": CHECK}

Lessons = Annotated[Any, WithJsonSchema({"type": "array", "items": {"type": "object", "properties": LESSON}})]


def register(server: "Server") -> None:
    @server.tool()
    async def generate_skill(
        ctx: Context[Any, Any],
        name: Annotated[str, Field(description="Lower-case letters, digits and hyphens.")] = "",
        run_id: Annotated[str, Field(description="From optimize_prompt, or from an earlier reply.")] = "",
        source: Annotated[str, Field(description="A folder of sessions, or one. Default: the project's.")] = "",
        output_dir: Annotated[str, Field(description="Such as .claude/skills.")] = "generated_skills",
        lines: Annotated[bool, Field(description="Write nothing: list the lessons.")] = False,
        force: Annotated[bool, Field(description="Replace a skill of this name.")] = False,
        lessons: Annotated[Lessons, Field(description="Your own lines, each with its findings' ids.")] = None,
        description: Annotated[str, Field(description="When the skill applies.")] = "",
        view: Literal["", "findings", "instructions"] = "",
        page: int = 1,
    ) -> CallToolResult:
        """Keep what past sessions or an optimisation teach. Read view=findings, then send `lessons` for the user to
        accept; with `name`, a SKILL.md is written. view=instructions says which project rules are enforced.
        Needs no key.
        """
        from rto_mcp.server.calling import meta_of
        from rto_mcp.server.pages import text_limit
        from rto_mcp.server.teaching import Asked, answer

        if (run_id and source) or source == "-" or not (run_id or source or lines or lessons or view):
            raise InputError("give `name` with either `run_id` (of an optimisation) or `source` (past sessions)")
        asked = Asked(name, run_id, source, output_dir, lines, force, lessons, description, view, page or 1)
        work = partial(answer, asked, server.options.access, text_limit(meta_of(ctx)))
        if run_id.startswith("skill-"):
            job = server.jobs.find("skill", run_id)
        else:
            job = server.jobs.start_new("skill", lambda _: anyio.to_thread.run_sync(work))
        result = await server.jobs.wait(job, ctx) or job.reply("generate_skill", run_id=job.id)
        return plain(result) if isinstance(result, str) else reply(result)
