"""The proof: two prompts on the same fresh runs, and one exact test."""

from math import prod
from statistics import fmean

from rto_mcp.core.calls import arguments
from rto_mcp.core.errors import BudgetError, ModelError
from rto_mcp.core.redaction import masked_line, redact_part
from rto_mcp.core.statistics import paired_test
from rto_mcp.optimize.evaluator import Evaluator, Trial
from rto_mcp.optimize.results import Attempt, Comparison, Replayed, Status, TaskScores
from rto_mcp.optimize.scoring import Run
from rto_mcp.optimize.suite import Case, Task, grouped, is_replay, repeated

MOST_LOST = 0.1
"""The share of pairs that may be lost. With more, the rest may no longer be a fair sample."""
LONGEST_REPLY = 1500
MOST_CALLS = 6

Pair = tuple[Trial, Trial]


async def prove(evaluator: Evaluator, original: str, rival: str, tasks: list[Task], one_task: bool) -> Comparison:
    """The sample is fixed beforehand, so a proof that a cap or an outage cut short is never a verdict."""
    groups = grouped(tasks)
    repeats = evaluator.scorer.config.repeats_for(1 if one_task else 2)
    units = [_pairs(original, rival, group, repeats) for group in groups]
    pairs = [pair for unit in units for pair in unit]
    status: Status = "done"
    warnings = []
    try:
        # Each prompt goes first by turns, so that a drift in the service favours neither.
        await evaluator.run([trial for turn, pair in enumerate(pairs) for trial in pair[:: -1 if turn % 2 else 1]])
        if sum(not all(map(evaluator.known, pair)) for pair in pairs) > max(1, MOST_LOST * len(pairs)):
            raise ModelError(f"too many runs failed: {evaluator.last_failure}")
    except ModelError as error:
        status = "budget" if isinstance(error, BudgetError) else "outage"
        warnings.append(f"The proof was cut short: {error}")
    scores = [
        found for unit in ([[pair] for pair in pairs] if one_task else units) if (found := _mean(evaluator, unit))
    ]
    comparison = _tested(scores, one_task)
    if status != "done":
        comparison.verdict, comparison.interval, comparison.p_value = "inconclusive", (-1.0, 1.0), 1.0
    comparison.judged = any(run.judged for pair in pairs for trial in pair if (run := evaluator.known(trial)))
    if is_replay(tasks):
        comparison.scope, comparison.replayed = "moments", _replayed(evaluator, pairs)
    comparison.status, comparison.warnings = status, warnings
    return comparison


def pairs_needed(tasks: list[Task], repeats: int) -> int:
    return sum(max(repeats, len(group)) for group in repeated(tasks))


def _pairs(original: str, rival: str, group: list[Task], repeats: int) -> list[Pair]:
    draws = [(same[n % len(same)], n) for same in repeated(group) for n in range(max(repeats, len(same)))]
    return [(Trial(original, task, f"a{number}"), Trial(rival, task, f"b{number}")) for task, number in draws]


def _mean(evaluator: Evaluator, unit: list[Pair]) -> TaskScores | None:
    """For a session, the share of its faults that are avoided, times the share of its right moves that are still made.

    So an agent that does nothing scores nothing, however many faults it thereby avoids.
    """
    kinds = [_scores(evaluator, pairs) for pairs in _by_kind(unit) if pairs]
    if not all(kinds):
        return None
    means = [[*map(fmean, zip(*scores, strict=True))] for scores in kinds]
    before, after = (prod(side) / 100 ** (len(kinds) - 1) for side in zip(*means, strict=True))
    return TaskScores(task=unit[0][0].task.task, before=before, after=after, attempts=_attempts(evaluator, unit))


def _attempts(evaluator: Evaluator, unit: list[Pair]) -> tuple[Attempt, Attempt]:
    known = ((evaluator.known(first), evaluator.known(second)) for first, second in unit)
    runs = [(first, second) for first, second in known if first and second]
    first, second = min(runs, key=lambda pair: (pair[1].score - pair[0].score, pair[1].score))
    return _in_brief(first), _in_brief(second)


def _in_brief(run: Run) -> Attempt:
    reply, calls = run.trace.final_response or "", run.trace.tool_calls[-MOST_CALLS:]
    return Attempt(
        reply=redact_part(reply, 0, LONGEST_REPLY) + " …" * (len(reply) > LONGEST_REPLY),
        calls=[masked_line(f"{call.name} {arguments(call.input)}", 200) for call in calls],
        failures=[masked_line(failure, 400) for failure in run.failures],
    )


def _scores(evaluator: Evaluator, pairs: list[Pair]) -> list[tuple[float, float]]:
    """A pair counts only when both of its runs have a score."""
    runs = [(evaluator.known(first), evaluator.known(second)) for first, second in pairs]
    return [(first.against(second), second.against(first)) for first, second in runs if first and second]


def _by_kind(pairs: list[Pair]) -> tuple[list[Pair], list[Pair]]:
    """Those that replay a moment which went right come second."""
    kinds: tuple[list[Pair], list[Pair]] = [], []
    for pair in pairs:
        kinds[isinstance(task := pair[0].task, Case) and task.went_right].append(pair)
    return kinds


def _replayed(evaluator: Evaluator, pairs: list[Pair]) -> Replayed:
    faults, right = (_scores(evaluator, kind) for kind in _by_kind(pairs))
    return Replayed(
        faults=len(faults),
        repeated=(sum(not before for before, _ in faults), sum(not after for _, after in faults)),
        right=len(right),
        kept=(sum(before > 0 for before, _ in right), sum(after > 0 for _, after in right)),
    )


def _tested(scores: list[TaskScores], one_task: bool) -> Comparison:
    test = paired_test([(score.after - score.before) / 100 for score in scores])
    comparison = Comparison(**vars(test), scope="one_task" if one_task else "tasks")
    if scores:
        before, after = (round(fmean(side), 2) for side in zip(*((s.before, s.after) for s in scores), strict=True))
        comparison.before, comparison.after = before, after
        comparison.wins = sum(score.after > score.before for score in scores)
        comparison.losses = sum(score.after < score.before for score in scores)
        worst = min(scores, key=lambda score: score.after - score.before)
        comparison.tasks = [worst.model_copy(update={"before": before, "after": after})] if one_task else scores
        worse = (
            score.model_copy(update={"attempts": None}) for score in comparison.tasks if score.after < score.before
        )
        comparison.worse_tasks = sorted(worse, key=lambda score: score.after - score.before)
    return comparison
