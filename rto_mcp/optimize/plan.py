"""What a run will cost and what it can show, worked out before any call."""

from collections.abc import Iterator
from statistics import fmean

from rto_mcp.core.pricing import Price
from rto_mcp.core.statistics import FEWEST_PAIRS, detectable_gain
from rto_mcp.core.text import count
from rto_mcp.core.trace import Usage
from rto_mcp.llm.budget import estimate_tokens
from rto_mcp.optimize.config import LoopConfig
from rto_mcp.optimize.gate import pairs_needed
from rto_mcp.optimize.results import Plan
from rto_mcp.optimize.search import ATTEMPTS
from rto_mcp.optimize.suite import Case, Task, TaskSplit, grouped, is_one_task, is_replay, noun_for

_REPLY_TOKENS = 300
_JUDGEMENT = Usage(input_tokens=2000, output_tokens=500)
_REWRITE = Usage(input_tokens=2000, output_tokens=1000)


def make_plan(prompt: str, tasks: list[Task], parts: TaskSplit, config: LoopConfig, price: Price | None) -> Plan:
    """A comparison is a split with no tasks to search."""
    pairs, search_runs, proof_runs = _size(tasks, parts, config)
    runs, rewrites, judged = search_runs + proof_runs, _rewrites(parts, config), _judged(tasks, parts, config)
    asked = estimate_tokens(prompt) + round(fmean(map(_tokens, tasks)))
    each_run = Usage(input_tokens=asked, output_tokens=_REPLY_TOKENS)
    usage = (
        _times(runs, each_run)
        + _times(judged, each_run if is_replay(tasks) else _JUDGEMENT)
        + _times(rewrites, _REWRITE)
    )
    return Plan(
        tasks=len(grouped(tasks)),
        search_tasks=len(grouped(parts.search)),
        proof_tasks=len(grouped(parts.proof)),
        pairs=pairs,
        runs=runs,
        calls=runs + judged + rewrites,
        most_calls=runs * config.max_turns + 2 * judged + ATTEMPTS * rewrites,
        tokens=usage.total,
        dollars=price.rates.dollars(usage) if price else None,
        detectable_gain=detectable_gain(pairs),
        warnings=list(forewarnings(tasks, parts, config)),
        faults=sum(isinstance(task, Case) and not task.went_right for task in tasks),
        right=sum(isinstance(task, Case) and task.went_right for task in tasks),
    )


def forewarnings(tasks: list[Task], parts: TaskSplit, config: LoopConfig) -> Iterator[str]:
    pairs, search_runs, proof_runs = _size(tasks, parts, config)
    distinct = len(grouped(tasks))
    if distinct < len(tasks) and not is_replay(tasks):
        yield f"The suite's {len(tasks)} entries are {count(distinct, 'distinct task')}; repeats are not more tasks."
    if distinct > 1 and (unchecked := sum(not task.expect.given for task in tasks)):
        yield f"With no `expect`, {count(unchecked, 'task')} will be scored on how the run went, not on its answer."
    if pairs < FEWEST_PAIRS:
        unit = "repeat" if is_one_task(tasks) else noun_for(tasks)
        yield f"The proof has {count(pairs, unit)}, too few for a verdict, which takes {FEWEST_PAIRS}; add more."
    least = proof_runs + (2 * len(parts.search) + 1 if parts.search else 0)
    if not is_replay(tasks):  # there, the judge is asked only what the record leaves open
        least += round((least - bool(parts.search)) * _judged(tasks, parts, config) / (search_runs + proof_runs))
    if config.max_calls is not None and config.max_calls < least:
        yield f"The budget of {count(config.max_calls, 'call')} is too small: a verdict takes at least {least}."


def total_runs(tasks: list[Task], parts: TaskSplit, config: LoopConfig) -> int:
    return sum(_size(tasks, parts, config)[1:])


def _size(tasks: list[Task], parts: TaskSplit, config: LoopConfig) -> tuple[int, int, int]:
    """The pairs of the test, the most runs of the search, and the runs of the proof."""
    needed = pairs_needed(parts.proof, config.repeats_for(1 if is_one_task(tasks) else 2))
    pairs = needed if is_one_task(tasks) else len(grouped(parts.proof))
    return pairs, len(parts.search) * config.max_iterations, 2 * needed


def _rewrites(parts: TaskSplit, config: LoopConfig) -> int:
    return config.max_iterations - 1 if parts.search else 0


def _judged(tasks: list[Task], parts: TaskSplit, config: LoopConfig) -> int:
    share = fmean(bool(task.expect.rubric) or not task.expect.given for task in tasks)
    return round(share * total_runs(tasks, parts, config))


def _tokens(task: Task) -> int:
    return task.tokens if isinstance(task, Case) else estimate_tokens(task.task)


def _times(number: int, usage: Usage) -> Usage:
    return Usage(input_tokens=number * usage.input_tokens, output_tokens=number * usage.output_tokens)
