from typing import TYPE_CHECKING, Annotated, Any

import anyio.to_thread
from mcp.server.mcpserver import Context
from mcp.types import CallToolResult
from pydantic import Field

from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError
from rto_mcp.server.replies import reply

if TYPE_CHECKING:
    from rto_mcp.server.app import Server


def register(server: "Server") -> None:
    @server.tool()
    async def generate_skill(
        ctx: Context[Any, Any],
        name: Annotated[str, Field(description="Lower-case letters, digits and hyphens.")] = "",
        run_id: Annotated[str, Field(description="From optimize_prompt, or from an earlier reply.")] = "",
        source: Annotated[str, Field(description="A folder of past sessions, or one session.")] = "",
        output_dir: Annotated[str, Field(description="Such as .claude/skills.")] = "generated_skills",
        lines: Annotated[bool, Field(description="Write nothing: propose lines for CLAUDE.md.")] = False,
        force: Annotated[bool, Field(description="Replace a skill of this name.")] = False,
    ) -> CallToolResult:
        """Write a SKILL.md from an optimisation or from the mistakes of past sessions. Call it when the user wants
        to keep a lesson. Needs no key.
        """
        if bool(run_id) == bool(source) or source == "-":
            raise InputError("give `name` with either `run_id` (of an optimisation) or `source` (past sessions)")
        asked = (server.options.access, name, run_id, source, output_dir, lines, force)
        if run_id.startswith("skill-"):
            job = server.jobs.find("skill", run_id)
        else:
            job = server.jobs.start_new("skill", lambda _: anyio.to_thread.run_sync(_generate, *asked))
        return reply(await server.jobs.wait(job, ctx) or job.reply("generate_skill", run_id=job.id))


def _generate(
    access: Access, name: str, run_id: str, source: str, output_dir: str, lines: bool, force: bool
) -> dict[str, Any]:
    from rto_mcp.api import skills
    from rto_mcp.server.pages import PAGE_BYTES, fitted
    from rto_mcp.skills.folder import skill_folder, write_skill

    if not lines:
        skill_folder(name, access.check(output_dir), force)
    skill = skills.skill_from_run(run_id) if run_id else skills.skill_from_sessions([source], access)
    proposed = skills.proposed_lines(skills.worth_writing(skill) if source else skill)
    data: dict[str, Any] = {"proven": skill.proven, "benefit": skill.benefit}
    if lines:
        data |= {"lines": proposed, "next": "Show these to the user. Add to CLAUDE.md only those that they accept."}
    else:
        path = write_skill(skill, name, access.check(output_dir), force=force)
        data |= {"path": str(path), "practices": [each["line"] for each in proposed]}
    return fitted(data, PAGE_BYTES)
