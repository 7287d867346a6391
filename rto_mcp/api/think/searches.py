"""Searches that are kept on disk, so that they go on after a restart."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rto_mcp import llm
from rto_mcp.core import store
from rto_mcp.core.errors import InputError
from rto_mcp.core.model import Data
from rto_mcp.core.redaction import redacted
from rto_mcp.core.settings import NO_MODEL, Settings
from rto_mcp.core.spending import Caps
from rto_mcp.core.sync import run_sync
from rto_mcp.core.text import count
from rto_mcp.llm.base import Model
from rto_mcp.reasoning import caller_driver
from rto_mcp.reasoning.candidates import read_candidates
from rto_mcp.reasoning.model_driver import ModelDriver
from rto_mcp.reasoning.modes import Mode
from rto_mcp.reasoning.problem import Problem
from rto_mcp.reasoning.result import ReasoningResult
from rto_mcp.reasoning.routing import choose_mode
from rto_mcp.reasoning.search import Search
from rto_mcp.reasoning.state import Scope
from rto_mcp.reasoning.verifier import Verifier

KIND = "search"
WITHOUT_A_MODEL = "GROK_API_KEY works too. Inside an assistant, /think and the think tool need no model."
KEPT_SECONDS = 30 * 24 * 3600


class StoredSearch(Data):
    id: str
    scope: str
    """Whose usage this search counts towards."""
    started: float
    search: Search


def new_search(problem: object, scope: Scope, mode: Mode | None = None, auto_escalate: bool = False) -> StoredSearch:
    """In the given mode, else the scope's, else the one that the problem calls for. A driver then takes it on."""
    usable = Problem.of(problem)
    search = Search(
        problem=usable, modes=[mode or scope.read().mode or choose_mode(usable)], auto_escalate=auto_escalate
    )
    return StoredSearch(id=f"search-{secrets.token_hex(8)}", scope=scope.id, started=time.time(), search=search)


def begin_with_caller(stored: StoredSearch, candidates: object = None) -> StoredSearch:
    """Candidates that come with the problem are its first round."""
    caller_driver.begin(stored.search)
    _forget_old()
    return _advance(stored, candidates, stop=False)


def continue_search(search_id: str, candidates: object = None, stop: bool = False) -> StoredSearch:
    """With no candidates and no stop, this only says where the search stands."""
    load_search(search_id)
    with store.locked(_path(search_id)):
        stored = load_search(search_id)
        if candidates is not None and stored.search.stop:
            stored.search.warn("This search had ended, so these candidates were not recorded. Start a new one")
        if stored.search.stop or (candidates is None and not stop):
            return stored
        return _advance(stored, candidates, stop)


async def solve_with_model(
    stored: StoredSearch,
    model: Model,
    verifier: Verifier | None = None,
    caps: Caps | None = None,
    on_round: Callable[[Search], None] = lambda search: None,
) -> None:
    """The search is saved after each round and however it ends, so its best so far is never lost."""

    def after_round() -> None:
        _save(stored)
        on_round(stored.search)

    stored.search.driver = "model"
    _forget_old()
    _save(stored)
    try:
        await ModelDriver(stored.search, model, verifier, caps).run(after_round)
    finally:
        _save(stored)


def solve_and_wait(
    stored: StoredSearch, settings: Settings, verifier: Verifier | None, caps: Caps, on_progress: Callable[[str], None]
) -> ReasoningResult:
    """For a person at a terminal, whose Ctrl-C ends the search with its best so far."""

    def report(search: Search) -> None:
        on_progress(f"{search.mode}, round {search.rounds}: {count(search.calls, 'call')}, {search.tokens:,} tokens")

    model = connect(settings)
    with suppress(KeyboardInterrupt):
        run_sync(solve_with_model, stored, model, verifier, caps, report)
    return ReasoningResult.of(stored.search)


def connect(settings: Settings) -> Model:
    if not (settings.has_model or settings.problem):
        raise InputError(f"{NO_MODEL}\n{WITHOUT_A_MODEL}")
    return llm.connect(settings)


def load_search(search_id: str) -> StoredSearch:
    if not (path := _path(search_id)).exists():
        raise InputError(f"there is no search {search_id!r}; call think with `problem` and no search_id to start one")
    return store.load(path, KIND, StoredSearch)


def _advance(stored: StoredSearch, candidates: object, stop: bool) -> StoredSearch:
    search = stored.search
    if candidates is not None:
        caller_driver.advance(search, [redacted(candidate) for candidate in read_candidates(candidates)], stop)
    elif stop:
        search.end("stopped")
    if search.driver == "caller":
        search.seconds = time.time() - stored.started
    _save(stored)
    return stored


def _save(stored: StoredSearch) -> None:
    store.save(_path(stored.id), KIND, redacted(stored))
    if stored.search.stop:
        Scope(stored.scope).record(ReasoningResult.of(stored.search))


def _path(search_id: str) -> Path:
    return store.stored_path("searches", search_id)


def _forget_old() -> None:
    """Searches, and the states of remote clients, which nothing else would ever remove."""
    folder = store.data_folder()
    for path in [*folder.glob("searches/search-*.json"), *folder.glob("thinking/client-*.json")]:
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - KEPT_SECONDS:
                path.unlink()
