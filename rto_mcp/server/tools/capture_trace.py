from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult, ToolAnnotations
from pydantic import Field

from rto_mcp.core.errors import InputError
from rto_mcp.server.jobs import Job
from rto_mcp.server.replies import reply

if TYPE_CHECKING:
    from rto_mcp.core.trace import Trace
    from rto_mcp.server.app import Server

MESSAGES = "A run to import, as Anthropic or OpenAI chat messages."


def register(server: "Server") -> None:
    options = server.options

    @server.tool(annotations=ToolAnnotations(destructive_hint=True))  # it runs the operator's tools and agents
    async def capture_trace(
        ctx: Context[Any, Any],
        task: Annotated[str, Field(description="A task to run with the configured model.")] = "",
        system_prompt: Annotated[str, Field(description="The system prompt for the task.")] = "",
        toolset: Annotated[str, Field(description="The name of a toolset that the server was started with.")] = "",
        max_turns: Annotated[int, Field(ge=1, le=200, description="For the task.")] = 10,
        source: Annotated[str, Field(description="A trace file or session id to import.")] = "",
        messages: Annotated[list[dict[str, Any]] | dict[str, Any] | None, Field(description=MESSAGES)] = None,
        run_id: Annotated[str, Field(description="From an earlier reply, to wait for that task.")] = "",
        cancel: Annotated[bool, Field(description="Stop the task with this run_id.")] = False,
    ) -> CallToolResult:
        """Record an agent's run and return a trace_id for analyze_trace. Call it to see how a model handles a `task`
        under a prompt (needs a model), or to import a finished run from `messages` or `source` (needs no key).
        """
        from rto_mcp.api.stored import import_messages, import_source

        async def capture(job: Job) -> "Trace":
            from rto_mcp.api.capture import capture_task

            keep = partial(setattr, job, "result")  # a run that is cancelled is stored too, as far as it got
            given = (task, system_prompt, options.tools_file, toolset, max_turns)
            return await capture_task(options.settings, *given, on_stored=keep)

        if cancel and not run_id:
            raise InputError("`cancel` needs the `run_id` of an earlier reply")
        if messages is not None and not (source or run_id):
            return reply(_summary(await server.jobs.in_thread(import_messages, messages, task, system_prompt)))
        if sum(map(bool, (task.strip(), source, run_id, messages))) != 1 or source == "-":
            raise InputError("give one of `task` (to run it), `source` or `messages` (to import a run), or `run_id`")
        if source:
            return reply(_summary(await server.jobs.in_thread(import_source, source, options.access)))
        job = server.jobs.find("capture", run_id) if run_id else server.jobs.start_new("capture", capture)
        trace = await server.jobs.wait(job, ctx, cancel=cancel)
        return reply((_summary(trace) if trace else {}) | job.reply("capture_trace", "cancel", run_id=job.id))


def _summary(trace: "Trace") -> dict[str, Any]:
    from rto_mcp.core.redaction import redact
    from rto_mcp.server.pages import PAGE_BYTES, fitted

    summary = {
        "trace_id": trace.session_id,
        "uri": f"trace://{trace.session_id}",
        "steps": len(trace.steps),
        "tool_calls": len(trace.tool_calls),
        "thinking_blocks": len(trace.thinking_blocks),
        "final_response": redact(trace.final_response or ""),
        **trace.model_dump(include={"format", "model", "success", "error", "total_tokens", "warnings"}),
        "next": "Call analyze_trace with this trace_id as `source`.",
    }
    return fitted(summary, PAGE_BYTES)
