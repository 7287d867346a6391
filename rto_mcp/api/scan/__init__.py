"""Learn from many runs at once."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import filterfalse, islice
from pathlib import Path
from typing import Any, get_args

from rto_mcp.analysis.facts import Action
from rto_mcp.analysis.rules import all_rules
from rto_mcp.api import sources
from rto_mcp.api.analyze import analyze_steps, each_run
from rto_mcp.api.analyze.rules import config_warnings
from rto_mcp.api.outcomes import Outcomes
from rto_mcp.api.scan.graded import results_of
from rto_mcp.core import assistants
from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError, StoreError
from rto_mcp.core.findings import READER, AnalysisResult, PatternType, Severity
from rto_mcp.core.outcomes import run_name
from rto_mcp.core.project import ASSISTANTS, standing_instructions
from rto_mcp.core.redaction import redact
from rto_mcp.core.settings import project_config
from rto_mcp.core.text import shorten, well_formed
from rto_mcp.core.trace import Step, Trace
from rto_mcp.history.book import LessonBook, load_book
from rto_mcp.history.digest import Entry, short_hash
from rto_mcp.history.index import DamagedIndex, open_index
from rto_mcp.history.lessons import Kind, Lesson
from rto_mcp.history.outcomes.model import Results
from rto_mcp.history.refresh import Progress, ScanWork, fingerprint, refresh
from rto_mcp.history.sessions import SessionSet
from rto_mcp.history.summarize import MAX_TO_REVIEW, summarize
from rto_mcp.history.summary import Failure, Filters, Order, Row, ScanScope, Split, Summary
from rto_mcp.readers import find, read_file
from rto_mcp.review.stored import run_key, state_of

MAX_FAILURES = 100
MAX_PLACES = 3
MAX_WARNINGS = 100
BRIEF_BYTES = 5000

_Analysed = tuple[AnalysisResult, dict[str, Any]]


def scan(
    paths: Sequence[Path | str] = (),
    *,
    access: Access | None = None,
    everywhere: bool = False,
    filters: Filters | None = None,
    split: Split | None = None,
    order: Order = "cost",
    instructions: Sequence[str] = (),
    jobs: int = 0,
    scheduler: str = "",
    progress: Progress | None = None,
    each: Callable[[Row | Failure], None] | None = None,
    to_review: int = MAX_TO_REVIEW,
    book: LessonBook | None = None,
    outcomes: Outcomes | Path | str | None = None,
) -> Summary:
    """Summarise files and folders; with none, this project's sessions, or those of `everywhere`.

    `each` is given every trace's analysis, and then every file that could not be read. `to_review` is the
    most runs that the summary lists under that name. `outcomes` may name an outcomes file.
    """
    access, filters = access or Access(), _checked(filters or Filters())
    roots = [Path(os.path.realpath(access.check(path))) for path in sources.with_recent(paths, access)]
    known = Outcomes.of(outcomes, access)
    reader = ScanWork(partial(_read, access, tuple(instructions)), partial(_settings_of, access), fingerprint())
    setup = short_hash(access.remote, access.allowed, sorted(project_config(access.project).muted), *instructions)
    book = book or load_book(access.project)
    has_emitted = False

    def attempt(*warnings: str) -> Summary:
        nonlocal has_emitted
        files = filter(access.permits, find.trace_files(roots) if roots else _sessions(access, everywhere))
        with open_index(setup) as index:
            refresh(index, filterfalse(known.table.is_own, files), reader, jobs, scheduler, progress)
            chosen, read, _ = index.counts()
            if not chosen:
                raise InputError(_nothing_found(paths, access, everywhere))
            with index.transaction():
                selection = SessionSet(index, filters, known.table)
                today = cache(partial(_instructions_today, access, instructions))
                summary = summarize(selection, filters.rule, split, order, today, book, to_review)
                summary.warnings = [*warnings, *_mistakes_in_settings(access, index.folders())]
                summary.files, summary.files_read = chosen, read
                summary.scope = _scope(roots, access, everywhere, filters, selection.total() - summary.traces)
                summary.scope.outcome_files = _masked(known.table.files)
                summary.files_failed = sum(1 for _ in selection.failures())
                summary.failures = list(islice(selection.failures(), MAX_FAILURES))
                if selection.has_outcomes:
                    summary.outcomes = results_of(_rows(selection, filters.rule), known)
                if each:
                    for item in _items(selection, filters.rule, summary.outcomes):
                        has_emitted = True
                        each(item)
        return summary

    try:
        return attempt()
    except DamagedIndex as damage:
        if has_emitted:  # the caller would be given those rows twice
            raise StoreError(f"{damage} when you scan again") from damage
        return attempt(str(damage))


def brief(summary: Summary) -> dict[str, Any]:
    """The summary for an assistant's context: the totals, the runs to review, and as many lessons as fit."""
    data = summary.model_dump(
        mode="json", exclude={"scope", "lessons", "rules", "worst", "trend", "period", "failures"}
    )
    data["rules"] = {each.name: each.sessions for each in summary.rules[:8]}
    data["worst"] = [{"source": each.source[-300:], "score": each.score} for each in summary.worst[:2]]
    data["failures"] = [{"source": f.source[-200:], "error": shorten(f.error, 150)} for f in summary.failures[:2]]
    if warnings := data.pop("warnings"):
        data["warnings"] = [shorten(each, 200) for each in warnings[:3]]
    reading = 'Read each run of to_review with view="outline". ' if summary.to_review else ""
    data["next"] = f'{reading}For all findings and lessons, call generate_skill(source, view="findings").'
    if data.pop("outcomes") and summary.outcomes:
        data["outcomes"] = _brief_results(summary.outcomes)
    data["to_review"] = [each.model_dump(include={"source", "why"}) for each in summary.to_review]
    while (
        len(json.dumps(data["to_review"])) > BRIEF_BYTES // 2 - len(json.dumps(data.get("outcomes")))
        and data["to_review"]
    ):
        data["to_review"].pop()
    lessons = [_brief_lesson(lesson) for lesson in summary.lessons[:10]]
    while lessons and len(json.dumps([data, lessons])) > BRIEF_BYTES - 60:
        lessons.pop()
    return {**data, "lessons": lessons, "lessons_left_out": len(summary.lessons) - len(lessons)}


def _brief_results(results: Results) -> dict[str, Any]:
    causes = [
        f"{shorten(each.name, 60)}: {each.failed}/{each.of_failed} failed, {each.passed}/{each.of_passed} passed runs"
        + ", could be chance" * (not each.is_clear)
        for each in results.causes[:3]
    ]
    return results.model_dump(include={"passed", "failed", "pass_rate", "interval", "tasks"}) | {
        "pass_k": {each.k: each.rate for each in results.pass_k},
        "causes": causes,
        "runs_without_outcome": results.runs_without_outcome.count,
        "rows_without_run": results.rows_without_run.count,
        "next": "Give the same `outcomes` when you read a run, to see it beside one that passed.",
    }


def _brief_lesson(lesson: Lesson) -> dict[str, Any]:
    fields = {"id", "problem", "advice", "status", "sessions", "wasted_steps", "wasted_tokens", "wasted_dollars"}
    return {**lesson.model_dump(include=fields), "evidence": lesson.evidence[0].model_dump(include={"source", "step"})}


def _read(access: Access, instructions: Sequence[str], path: Path) -> list[Entry]:
    from rto_mcp.history.distil import distil

    def analysed(header: Trace, steps: Iterable[Step], actions: list[Action] | None = None) -> _Analysed:
        """The reviews' state comes first, so that one which is stored meanwhile makes the entry stale."""
        reviews = {"review_key": (key := run_key(header)), "review_state": state_of(key)}
        return analyze_steps(header, steps, access, instructions, actions=actions), reviews

    def whole(trace: Trace) -> Entry:
        actions: list[Action] = []
        result, reviews = analysed(trace, trace.steps, actions)
        return distil(trace, result, actions=actions)._replace(**reviews)

    if not (path.is_file() and (follower := sources.large_session(str(path), access))):
        return [*map(whole, read_file(path, access.permits))]
    runs, entries = each_run(str(path), access, analysed), list[Entry]()

    def next_run(steps: Iterable[Step]) -> Entry:
        result, reviews = runs[len(entries)]
        follower.trace.number = len(entries) + 1 if len(runs) > 1 else 0
        return distil(follower.trace, result, steps)._replace(**reviews)

    for entry in sources.streamed(follower, next_run):
        entries.append(entry)  # one at a time, as their number picks the next run's result
    return entries


def _scope(roots: Sequence[Path], access: Access, everywhere: bool, filters: Filters, left_out: int) -> ScanScope:
    places = [*map(str, roots)] or [f"the sessions of {'every project' if everywhere else access.project}"]
    if len(roots) > MAX_PLACES:
        shared = (f" in {folder}" for folder in roots[0].parents if all(folder in root.parents for root in roots))
        places = [f"{len(roots):,} paths{next(shared, '')}"]
    left_out = max(left_out, 0) if filters != Filters() else 0
    paths = None if everywhere or len(roots) > MAX_PLACES else _masked(roots)
    return ScanScope(places=_masked(places), paths=paths, filters=filters, left_out=left_out)


def _masked(names: Iterable[Path | str]) -> list[str]:
    return [well_formed(redact(str(name))) for name in names]


def _sessions(access: Access, everywhere: bool) -> Iterable[Path]:
    return map(Path.resolve, find.all_sessions() if everywhere else find.project_sessions(access.project))


def _is_here(cwd: str, access: Access) -> bool:
    return Path(cwd).is_absolute() and "\0" not in cwd and sources.is_folder(cwd, access)


def _settings_of(access: Access, cwd: str) -> str:
    if not _is_here(cwd, access):
        return ""
    texts = (standing_instructions(Path(cwd), permits=access.permits, assistant=each) for each in ASSISTANTS)
    config = project_config(Path(cwd))
    return short_hash(config.muted, config.mode, config.warnings, *texts)


def _mistakes_in_settings(access: Access, cwds: Iterable[str]) -> list[str]:
    found: dict[str, None] = {}
    for folder in (access.project, *(Path(cwd) for cwd in cwds if _is_here(cwd, access))):
        with suppress(InputError):  # settings that cannot be read at all are among the failures
            found |= dict.fromkeys(config_warnings(project_config(folder)))
    return [well_formed(redact(each)) for each in islice(found, MAX_WARNINGS)]


def _instructions_today(access: Access, given: Sequence[str], cwd: str) -> list[str]:
    """For sessions from another machine, the working folder stands in: that is where their lessons would go."""
    folder = Path(cwd) if _is_here(cwd, access) else access.project
    return [*given, *standing_instructions(folder, permits=access.permits)]


def _checked(filters: Filters) -> Filters:
    if filters.since and filters.until and filters.since > filters.until:
        raise InputError(f"the dates are the wrong way round: {filters.since} is after {filters.until}")
    if filters.rule not in ("", READER, *PatternType, *get_args(Kind), *(rule.name for rule in all_rules())):
        raise InputError(f"there is no rule called {shorten(filters.rule, 80)!r}; `rto rules` lists them")
    if filters.project.startswith((".", "~", "/")) and (folder := Path(os.path.expanduser(filters.project))).is_dir():  # noqa: PTH111
        return filters.model_copy(update={"project": str(folder.resolve())})
    return filters


def _items(selection: SessionSet, rule: str, results: Results | None) -> Iterator[Row | Failure]:
    """Each run, with its sibling if it failed, and then each file that could not be read."""
    siblings = {run.source: run.sibling for run in results.failed_runs} if results else {}
    for row in _rows(selection, rule):
        row.sibling = siblings.get(run_name(row.source, row.number))
        yield row
    yield from selection.failures()


def _rows(selection: SessionSet, rule: str) -> Iterator[Row]:
    return (row for row in selection.rows() if _shows(row, rule))


def _shows(row: Row, rule: str) -> bool:
    return rule in ("", *row.incidents) or any(
        rule in (pattern.rule, pattern.type) for pattern in row.at_least(Severity.MEDIUM)
    )


def _nothing_found(paths: Sequence[Path | str], access: Access, everywhere: bool) -> str:
    if paths:
        return f"no trace files were found in {shorten(', '.join(map(str, paths)), 300)}"
    where = "on this machine; name" if everywhere else f"for {access.project}; use --all for every project, or name"
    return f"no session of {assistants.NAMES} was found {where} files or folders"
