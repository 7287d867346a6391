import json
from typing import TYPE_CHECKING, Annotated, Any

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult, ToolAnnotations
from pydantic import BeforeValidator, Field

from rto_mcp.core.errors import InputError
from rto_mcp.server.calling import meta_of
from rto_mcp.server.replies import reply

if TYPE_CHECKING:
    from rto_mcp.server.app import Server

SUITE = 'A file, or JSON Lines such as {"task":"2+2?","expect":{"contains":"4"}}.'
Json = Annotated[str, BeforeValidator(lambda value: json.dumps(value) if isinstance(value, list | dict) else value)]


def register(server: "Server") -> None:
    @server.tool(annotations=ToolAnnotations(destructive_hint=True))  # it runs the operator's tools and agents
    async def optimize_prompt(
        ctx: Context[Any, Any],
        prompt: Annotated[str, Field(description="The system prompt to improve.")] = "",
        task: Annotated[str, Field(description="One task to run it on.")] = "",
        suite: Annotated[Json, Field(description=SUITE)] = "",
        source: Annotated[str, Field(description="A past run or a folder.")] = "",
        candidate: Annotated[Json, Field(description="Your rewrite: the prompt, or the brief's edits.")] = "",
        replay: Annotated[bool, Field(description="Search and test on source's faults.")] = False,
        outcomes: Annotated[str, Field(description="A file: which runs passed.")] = "",
        toolset: Annotated[str, Field(description="A toolset or agent of the server.")] = "",
        max_iterations: Annotated[int, Field(ge=1, le=50, description="Prompts to try.")] = 5,
        max_calls: Annotated[int, Field(ge=0, description="A cap on model calls; 0 is none.")] = 0,
        dry_run: Annotated[bool, Field(description="Only estimate the cost.")] = False,
        run_id: Annotated[str, Field(description="From an earlier reply, to poll.")] = "",
        wait: Annotated[float, Field(ge=0, description="Seconds to wait, up to 40.")] = 5,
        cancel: Annotated[bool, Field(description="Stop run_id.")] = False,
        resume: Annotated[bool, Field(description="Continue run_id.")] = False,
        cursor: Annotated[str, Field(description="For the rest of a long prompt.")] = "",
    ) -> CallToolResult:
        """Improve a system prompt and test the result. Call it when the user wants a better prompt. With `task` or
        `suite` it makes many model calls and returns a run_id; only the verdict `improved` is proof. `source` alone
        needs no key, and gives you a brief.
        """
        from rto_mcp.api.optimize.requests import OptimizeRequest
        from rto_mcp.server import optimizing
        from rto_mcp.server.pages import text_limit

        source, task, suite = source.strip(), task.strip(), suite.strip()
        if source == "-" or (not run_id and (cancel or resume)):
            raise InputError("`cancel` and `resume` need a `run_id`, and `source` names a file, a folder or an id")
        started: dict[str, Any] = {"run_id": run_id}
        if run_id and resume and not cancel:
            await optimizing.resume(server, run_id, max_calls or None)
        elif not run_id:
            given: dict[str, Any] = {"toolset": toolset, "max_iterations": max_iterations, "candidate": candidate}
            given |= {"source": source, "outcomes": outcomes, "max_calls": max_calls or None}
            request = OptimizeRequest(prompt=prompt, task=task, suite=suite, **given)
            started = await optimizing.begin(server, request, replay, dry_run, cursor, text_limit(meta_of(ctx)))
            if "run_id" not in started:
                return reply(started)
        return reply(started | await optimizing.standing(server, ctx, started["run_id"], wait, cancel, cursor))
