"""What `think` answers: the next tasks, word of a search that a model is running, or the result."""

import json
from typing import TYPE_CHECKING, Any

import anyio.to_thread
from mcp.server.mcpserver import Context

from rto_mcp.api.think import apply_command, scope_of, searches
from rto_mcp.api.think.searches import StoredSearch
from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError
from rto_mcp.core.redaction import redact_value
from rto_mcp.reasoning import caller_driver
from rto_mcp.reasoning.command import parse_command
from rto_mcp.reasoning.drawing import draw_tree
from rto_mcp.reasoning.result import ReasoningResult
from rto_mcp.reasoning.search import Search
from rto_mcp.server.jobs import Job
from rto_mcp.server.pages import PAGE_BYTES, part
from rto_mcp.server.replies import compact

if TYPE_CHECKING:
    from rto_mcp.server.app import Server

Reply = dict[str, Any]

FOLLOW = "Do what `next` says in each reply until there is none, then tell me the outcome."
LENGTHS = (800, 400, 200, 100, 50, 24, 12)
MAIN_TEXTS = ("answer", "problem", "confidence_basis")
ROOM = PAGE_BYTES - 1700
"""What is left of a page beside the instructions."""


async def start(
    server: "Server", ctx: Context[Any, Any], stored: StoredSearch, driver: str, candidates: object
) -> Reply:
    """The server inherits its client's keys, and a key that merely sits there is no request to spend it."""
    settings = server.options.settings
    if candidates is not None or driver == "caller" or not (driver or settings.explicit):
        return _standing(await anyio.to_thread.run_sync(searches.begin_with_caller, stored, candidates))
    model = searches.connect(settings)

    async def work(job: Job) -> None:
        await searches.solve_with_model(stored, model, on_round=lambda search: job.report(search.calls))

    return await _follow(server, ctx, server.jobs.start(stored.id, work))


async def go_on(server: "Server", ctx: Context[Any, Any], search_id: str, candidates: object, stop: bool) -> Reply:
    job = server.jobs.get(search_id)
    by_model = job is not None or searches.load_search(search_id).search.driver == "model"
    if by_model and candidates is not None:
        raise InputError("a model drives this search, so it takes no candidates; send the search_id alone")
    if job:
        return await _follow(server, ctx, job, stop)
    # A model's search with no job was cut short by a restart.
    stored = await anyio.to_thread.run_sync(searches.continue_search, search_id, candidates, stop or by_model)
    return _standing(stored, brief=candidates is not None)


def read_whole(search_id: str, cursor: str) -> Reply:
    """One part of the JSON text of a reply that had to be shortened."""
    whole = compact(redact_value(_details(searches.load_search(search_id).search)))
    return {"search_id": search_id, **part("text", whole, cursor, first=1)}


def prompt_text(access: Access, arguments: str, rest: str) -> str:
    """The `think` prompt. A command that cannot be carried out here is passed on to the tool.

    Claude Code fills each argument with one word and drops the others, so with a `rest` the line may be incomplete.
    """
    parsed = parse_command(arguments)
    if rest or (access.remote and parsed.action != "help"):
        call = compact({"line": f"/think {arguments} {rest}".strip()})
        whole = "If the line that I typed has more words than that, put all of them after /think."
        return f"Call the think tool with {call}, and your `scope` if a reply gave one. {whole} {FOLLOW}"
    report = apply_command(parsed, scope_of(access))
    if not parsed.problem:
        return f"Show me this as it is:\n\n{report.message}"
    call = compact({"problem": parsed.problem} | ({"mode": parsed.mode} if parsed.mode else {}))
    return f"Call the think tool with {call}. {FOLLOW}"


async def _follow(server: "Server", ctx: Context[Any, Any], job: Job, stop: bool = False) -> Reply:
    await server.jobs.wait(job, ctx, cancel=stop)
    if job.status != "running":
        return _standing(searches.load_search(job.id))
    return job.reply("think", "stop", search_id=job.id) | {"model_calls": int(job.done)}


def _standing(stored: StoredSearch, brief: bool = False) -> Reply:
    """`brief` only recalls what a caller in the middle of a search has already seen."""
    search = stored.search
    whole = redact_value(_details(search, brief))
    shown = _fitted(whole, search)
    head = {"search_id": stored.id, "status": "done" if search.stop else "needs_candidates"}
    rest = {"shortened": True, "cursor": "1"} if shown != whole else {}
    return head | shown | rest | ({} if search.stop else {"next": caller_driver.instructions(search, brief)})


def _details(search: Search, brief: bool = False) -> Reply:
    if search.stop:
        return {"driver": search.driver, **ReasoningResult.of(search).model_dump(mode="json")}
    return {
        "mode": search.mode,
        "round": search.rounds_in_mode + 1,
        "max_rounds": max(search.limits.rounds, search.rounds_in_mode + 1),
        **caller_driver.standing(search, brief),
        "tasks": [task.model_dump(exclude_defaults=True) for task in caller_driver.assignments(search, brief)],
    }


def _fitted(whole: Reply, search: Search) -> Reply:
    """Shorten texts, lists of texts and the tree until the reply fits. Every task stays, and the answer goes last."""
    shown = whole
    for length in LENGTHS:
        if len(json.dumps(shown)) <= ROOM:
            break
        shown = {key: _clipped(value, length * 10 if key in MAIN_TEXTS else length) for key, value in whole.items()}
        if "tree" in whole:
            shown["tree"] = draw_tree(search.tree, search.leader, max_nodes=length // 20)
    return shown


def _clipped(value: Any, length: int) -> Any:
    match value:
        case str() if len(value) > length:
            return f"{value[:length]}…"
        case dict():
            return {key: _clipped(item, length) for key, item in value.items()}
        case [str(), *_] if len(value) > length // 6:
            return ["…", *_clipped(value[-(length // 6) :], length)]
        case list():
            return [_clipped(item, length) for item in value]
    return value
