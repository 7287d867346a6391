"""What `optimize_prompt` does: start a run as a job, and say how it stands."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mcp.server.mcpserver import Context

from rto_mcp.api.optimize.agent import Subject
from rto_mcp.api.optimize.requests import OptimizeRequest, result_so_far
from rto_mcp.core.errors import InputError, ModelError
from rto_mcp.core.redaction import redact
from rto_mcp.optimize.experiment import Observer
from rto_mcp.optimize.journal import is_held
from rto_mcp.optimize.results import LoopResult
from rto_mcp.report.optimization import outcome_lines
from rto_mcp.server.jobs import Job
from rto_mcp.server.pages import fitted, part
from rto_mcp.server.rewriting import SHORT_PROMPT, SUMMARY_BYTES, Rewriting, diffs, untested

if TYPE_CHECKING:
    from rto_mcp.server.app import Server

_RESUME = "Call optimize_prompt with this run_id and resume=true to go on; nothing is paid for twice."
_NEXT = {
    "running": "Another process is running it. Call optimize_prompt with this run_id later.",
    "done": "Use final_prompt. generate_skill with this run_id writes a skill.",
    "budget": f"{_RESUME} Raise max_calls if that was the cap.",
}


@dataclass
class _Reporter(Observer):
    job: Job

    def progress(self, done: int, total: int, stage: str) -> None:
        self.job.report(done, total, stage)


async def begin(
    server: "Server", request: OptimizeRequest, replay: bool, dry_run: bool, cursor: str, limit: int
) -> dict[str, Any]:
    """A brief or a vetted candidate where nothing can be run. Otherwise, what `start` gives.

    A key that merely sits in the environment sends no recorded session anywhere, unless `replay` asks for that.
    """
    options, in_thread = server.options, server.jobs.in_thread
    settings, has_suite = options.settings, bool(request.task or request.suite)
    if replay and (has_suite or not request.source):
        raise InputError("`replay` needs a `source`, and takes no `task` or `suite`")
    may_replay = not has_suite and (replay or (settings.has_model and settings.explicit))
    subject = Subject(settings) if may_replay else None
    rewriting = Rewriting(request.prompt, request.source, request.outcomes, options.access, subject)
    runs = (has_suite and settings.has_model) or replay
    if not request.candidate:
        is_brief = request.source and not runs
        return await (in_thread(rewriting.brief, cursor, limit) if is_brief else start(server, request, dry_run))
    vetted = await in_thread(rewriting.vetted, request.candidate)
    if not (runs or await in_thread(lambda: bool(rewriting.cases))):
        return untested(vetted, cursor)
    request.prompt = rewriting.original if has_suite else request.prompt
    request.candidate, request.holdout = vetted.optimized_prompt, len(await in_thread(lambda: rewriting.held_out))
    return diffs(vetted) | await start(server, request, dry_run)


async def start(server: "Server", request: OptimizeRequest, dry_run: bool, run_id: str = "") -> dict[str, Any]:
    """The plan, and unless it is a dry run, the id of the job."""
    options = server.options
    study = await server.jobs.in_thread(request.study, options.settings, options.tools_file, options.access, run_id)
    if dry_run:
        return (await server.jobs.in_thread(study.plan)).model_dump()
    study.require_model()
    request.save(study.run_id)
    server.jobs.start(study.run_id, lambda job: study.optimize(_Reporter(job)))
    return {"run_id": study.run_id}


async def resume(server: "Server", run_id: str, max_calls: int | None) -> None:
    request, result = OptimizeRequest.load(run_id), await server.jobs.in_thread(result_so_far, run_id)
    job = server.jobs.get(run_id)
    if not (job and job.status == "running") and not (result and result.status == "done"):
        request.max_calls = max_calls or request.max_calls
        await start(server, request, dry_run=False, run_id=run_id)


async def standing(
    server: "Server", ctx: Context[Any, Any], run_id: str, wait: float, cancel: bool, cursor: str
) -> dict[str, Any]:
    OptimizeRequest.load(run_id)
    job = server.jobs.get(run_id)
    if job:
        await server.jobs.wait(job, ctx, wait, cancel)
    waiting = job.reply("optimize_prompt", "cancel", run_id=run_id) if job else {}
    status = waiting["status"] if job else "running" if is_held(run_id) else "interrupted"
    if cancel and not job and status == "running":
        raise InputError(f"{run_id} is running in another process, which alone can cancel it")
    result = await server.jobs.in_thread(result_so_far, run_id)
    ended = result.status if result and result.status != "running" and status in ("done", "interrupted") else ""
    if result and ended == "outage":
        raise ModelError(f"{run_id} stopped. {result.warnings[-1]}. {_RESUME}")
    data: dict[str, Any] = {"run_id": run_id, "status": ended or status, "next": _NEXT.get(ended or status, _RESUME)}
    data |= waiting if status == "running" else {}
    if job and not ended:
        data["progress"] = {"runs": job.done, "at_most": job.total, "stage": job.message}
    return data | (_described(result, bool(ended), cursor) if result else {})


def _described(result: LoopResult, ended: bool, cursor: str) -> dict[str, Any]:
    data: dict[str, Any] = {"scores": [each.score for each in result.iterations], "warnings": result.warnings[-4:]}
    data["cost"] = result.cost.model_dump(exclude={"usage"})
    if ended:
        data |= result.model_dump(include={"verdict", "difference", "interval", "stop_reason", "judged"})
        data["summary"] = list(outcome_lines(result))
    data = fitted(data, SUMMARY_BYTES)
    if result.verdict == "improved":
        return data | part("final_prompt", redact(result.final_prompt), cursor)
    if ended:
        short = len(result.final_prompt.encode()) <= SHORT_PROMPT
        data |= {"final_prompt": result.final_prompt} if short else {"next": "Keep your prompt as it is."}
    return data | (part("unproven_nominee", redact(result.nominee), cursor) if result.nominee else {})
