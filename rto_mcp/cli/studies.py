"""What `rto optimize` and `rto compare` share."""

import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from rto_mcp.cli.options import FILE, F, json_option, model_options, settings, text_of
from rto_mcp.cli.output import print_json, print_lines, tell

if TYPE_CHECKING:
    from rto_mcp.api.optimize import Study
    from rto_mcp.api.optimize.recorded import Sessions
    from rto_mcp.optimize.experiment import Observer
    from rto_mcp.optimize.replay.conversation import Placing
    from rto_mcp.optimize.results import Status

T = TypeVar("T")


def number(*flags: str, default: float | None = None, kind: type = int, help: str) -> Callable[[F], F]:
    """The library checks the range."""
    return click.option(*flags, type=kind, metavar="N", default=default, show_default=True, help=help)


_OPTIONS = (
    click.option("--suite", type=FILE, help="The tasks and their checks: JSON Lines, a JSON list, or CSV."),
    click.option("--tools", "tools_file", type=FILE, help="A JSON file of tools, agents and named checks."),
    click.option("--toolset", metavar="NAME", default="", help="One toolset, server or agent of that file."),
    click.option("--agent", metavar="COMMAND", default="", help="Your own agent: a command, or FILE.py:FUNCTION."),
    number("--repeats", help="Runs of each prompt on each task of the proof: by default 1, or 10 for one task."),
    number("--max-turns", default=10, help="Turns for each run."),
    number("--max-tokens", default=16_000, help="Tokens for each reply of the agent, thinking included."),
    number("-j", "--concurrency", default=4, help="Runs at once."),
    number("--max-calls", help="A cap on model calls."),
    number("--max-total-tokens", help="A cap on tokens."),
    number("--max-dollars", kind=float, help="A cap on the cost at list prices."),
    number("--max-seconds", kind=float, help="A cap on time."),
    click.option("--resume/--fresh", default=True, help="Continue an unfinished run (the default), or start anew."),
    click.option("--dry-run", is_flag=True, help="Say what it would cost and could detect, and call nothing."),
    json_option,
    model_options,
)


def study_options(command: F) -> F:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def make_study(
    prompt: str,
    rival: str | None,
    task: str,
    suite: Path | None,
    tools_file: Path | None,
    toolset: str,
    agent: str,
    **config: Any,
) -> "Study":
    from rto_mcp.api.optimize import Study
    from rto_mcp.api.optimize.agent import Subject
    from rto_mcp.core.access import Access
    from rto_mcp.optimize.config import LoopConfig
    from rto_mcp.optimize.suite_file import given_suite, read_suite

    if bool(task) == bool(suite):
        raise click.UsageError("give either one task or --suite FILE")
    subject = Subject.named(settings(), tools_file, toolset, agent)
    notes: list[str] = []
    tasks = (
        read_suite(suite, Access(), subject.tools.checks, warn=notes.append) if suite else given_suite([text_of(task)])
    )
    return Study(prompt, tasks, subject, LoopConfig(**config), rival, notes=notes)


def make_replay(
    sessions: "Sessions",
    placing: "Placing",
    rival: str | None,
    faults: int,
    task: str,
    suite: Path | None,
    tools_file: Path | None,
    toolset: str,
    agent: str,
    **config: Any,
) -> "Study":
    from rto_mcp.api.optimize.agent import Subject
    from rto_mcp.api.optimize.replay import Replay
    from rto_mcp.optimize.config import LoopConfig

    subject = Subject.named(settings(), tools_file, toolset, agent)
    return Replay.of(sessions, placing, subject, LoopConfig(**config), rival, faults)


def print_plan(study: "Study", as_json: bool) -> None:
    from rto_mcp.report.optimization import plan_lines

    if as_json:
        print_json(study.plan())
    else:
        print_lines(plan_lines(study.plan()))


def watched(work: "Callable[[Observer], Awaitable[T]]") -> T:
    """Run under a progress bar."""
    from rto_mcp.core.sync import run_sync

    try:
        with _progress_bar() as observer:
            return run_sync(work, observer)
    except KeyboardInterrupt:
        tell("Interrupted. The same command goes on from here.")
        raise


def finish(status: "Status") -> None:
    if status == "budget":
        tell("A cap was reached. The same command with a higher cap goes on from here.")
    elif status == "outage":
        tell("rto: the model or the agent kept failing. The same command goes on from here.")
        click.get_current_context().exit(3)


@contextmanager
def _progress_bar() -> "Iterator[Observer]":
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from rto_mcp.optimize.experiment import Observer
    from rto_mcp.optimize.results import LoopIteration
    from rto_mcp.report.optimization import iteration_line

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)
    line = bar.add_task("starting", total=None)

    class Terminal(Observer):
        def progress(self, done: int, total: int, stage: str) -> None:
            bar.update(line, completed=done, total=total, description=stage)

        def warning(self, message: str) -> None:
            console.out(f"Warning: {message}", highlight=False)

        def iteration(self, iteration: LoopIteration) -> None:
            console.out(iteration_line(iteration), highlight=False)

    with bar, redirect_stdout(sys.stderr):  # what the user's own agent prints is not a result
        yield Terminal()
