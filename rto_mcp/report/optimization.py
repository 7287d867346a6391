"""A plan, a comparison, an optimisation or a rewrite, as lines of text."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from rto_mcp.core.redaction import redact
from rto_mcp.core.spending import Cost, money
from rto_mcp.core.statistics import FEWEST_PAIRS
from rto_mcp.core.text import count, printable, shared_start, shorten
from rto_mcp.optimize.results import STOPS, Comparison, LoopIteration, LoopResult, OptimizationResult, Plan, Replayed
from rto_mcp.report.markdown import fenced, plain

MOST_WORSE = 10


def plan_lines(plan: Plan) -> Iterator[str]:
    if plan.faults:
        moments = f"{count(plan.faults, 'moment')} that went wrong and {plan.right:,} that went right"
        sides = f": {plan.search_tasks:,} for the search, {plan.proof_tasks:,} unseen for the proof"
        yield f"{moments}, in {count(plan.tasks, 'session')}{sides * bool(plan.search_tasks)}."
    elif plan.tasks == 1:
        yield f"1 task. The proof is {count(plan.pairs, 'fresh repeat')}, and holds for this task only."
    elif plan.search_tasks:
        yield f"{plan.tasks:,} tasks: {plan.search_tasks:,} for the search, {plan.proof_tasks:,} unseen for the proof."
    else:
        yield f"{plan.tasks:,} tasks, each run under both prompts."
    calls = f"{count(plan.calls, 'model call')} if a run takes one turn, {plan.most_calls:,} at worst"
    yield f"At most {count(plan.runs, 'run')}: {calls}."
    yield f"At one turn a run, about {plan.tokens:,} tokens; {money(plan.dollars)}."
    if plan.detectable_gain is None:
        yield "This is too small to prove even a rise in the pass rate from 50% to 100% reliably."
    else:
        yield f"It can detect a rise in the pass rate from 50% to {0.5 + plan.detectable_gain:.0%}, four times in five."
    yield from (f"Warning: {warning}" for warning in plan.warnings)


def iteration_line(iteration: LoopIteration) -> str:
    tried = count(iteration.tasks, "moment" if iteration.replayed else "task")
    where = f" on {'a sample of ' * iteration.dropped}{tried}" if iteration.tasks > 1 else ""
    return f"Iteration {iteration.iteration}: score {iteration.score:.0f}{where}"


def comparison_lines(proof: Comparison) -> Iterator[str]:
    yield from _proof_lines(proof)
    yield _cost(proof.cost)


def outcome_lines(result: LoopResult) -> Iterator[str]:
    reason = STOPS[result.stop_reason] if result.stop_reason else "it was interrupted"
    if result.stop_reason or not result.proof:
        yield f"The search stopped after {count(result.total_iterations, 'iteration')}: {reason}."
    if result.proof:
        yield from _proof_lines(result.proof)
    elif result.stop_reason == "target" and result.total_iterations == 1:
        yield f"Inconclusive: the original scored {result.initial_score:.0f}, so nothing was tried; raise the target."
    else:
        yield "Inconclusive: no rewrite " + ("was tested." if result.status != "done" else "beat the original prompt.")
        yield from ["The scores rest on a model's judgement."] * result.judged
    if result.unproven:
        yield "The final prompt is the last one tried, as asked. It is unproven."
    yield _cost(result.cost)


def result_lines(result: LoopResult) -> Iterator[str]:
    yield from outcome_lines(result)
    if result.verdict == "improved":
        yield from ("", "Recommended prompt:", printable(redact(result.final_prompt)))
        return
    if result.unproven:
        yield from ("", printable(redact(result.final_prompt)))
        return
    yield from ("", "Keep the original prompt.")
    if result.nominee is not None and result.iterations:
        yield from ("The search's nominee, unproven:", printable(redact(result.nominee)))


def format_optimization_report(result: OptimizationResult) -> str:
    """One rewrite, as Markdown."""
    blocks = ["# Prompt optimization report"]
    if result.rejected:
        blocks.append(f"The rewrite was rejected: {plain(result.rejected)}.")
    else:
        blocks.append("These edits are untested; `rto compare` can test them.")
    if result.predicted_improvement or result.confidence:
        guess = f"{result.predicted_improvement:+g} points, with confidence {result.confidence:.0%}"
        blocks.append(f"The rewriter's own guess: {guess}.")
    if result.key_changes:
        blocks += ["## Key changes", "\n".join(f"- {plain(change)}" for change in result.key_changes)]
    for diff in result.diffs:
        changed = (("- ", diff.original), ("+ ", diff.optimized))
        blocks.append(f"## Change: {plain(diff.section)}")
        blocks.append(fenced("\n".join(sign + line for sign, text in changed for line in text.splitlines())))
        blocks += [f"{name}: {plain(text)}" for name, text in (("Why", diff.reason), ("Finding", diff.finding)) if text]
    return "\n\n".join([*blocks, "## Prompt", fenced(result.optimized_prompt)]) + "\n"


def _proof_lines(proof: Comparison) -> Iterator[str]:
    pairs = count(proof.pairs, proof.unit)
    if proof.status != "done" or proof.before is None or proof.after is None:
        yield f"Inconclusive: the proof was cut short after {pairs}."
        return
    difference, low, high = (100 * share for share in (proof.difference, *proof.interval))
    yield f"{proof.verdict.capitalize()}: {difference:+.1f} points (90% interval {low:+.1f} to {high:+.1f})."
    yield (
        f"Score {proof.before:.1f} to {proof.after:.1f} on {pairs}: {proof.wins} better, {proof.losses} worse; "
        f"{proof.method} test, p = {proof.p_value:.2g}."
    )
    if proof.pairs < FEWEST_PAIRS:
        yield f"A verdict takes at least {FEWEST_PAIRS} pairs."
    if proof.scope == "one_task":
        yield "This holds for this one task only."
    if proof.replayed:
        yield from replay_lines(proof.replayed)
    if proof.judged:
        yield "The scores rest on a model's judgement."
    labels = task_labels((task.task for task in [*proof.tasks, *proof.worse_tasks]), 80)
    for task in proof.worse_tasks[:MOST_WORSE]:
        yield f"  worse, {task.before:.0f} to {task.after:.0f}: {labels[task.task]}"
    if len(proof.worse_tasks) > MOST_WORSE:
        yield f"  and {len(proof.worse_tasks) - MOST_WORSE} more, which --json lists"


def task_labels(tasks: Iterable[str], limit: int) -> dict[str, str]:
    """A different line for each task. Of those that open alike for long, it shows the words at which they part.

    Where that is not enough, as when they part in several places, each has its number among the tasks.
    """
    lines = {task: " ".join(redact(task).split()) for task in tasks}
    order, shared = sorted(lines, key=lambda task: lines[task]), dict.fromkeys(lines, 0)
    for one, other in pairwise(order):
        common = shared_start(lines[one], lines[other])
        shared[one], shared[other] = max(shared[one], common), common
    labels = {}
    for task, line in lines.items():
        opening, start = line[: limit // 5].rstrip(), line.rfind(" ", 0, max(shared[task] - limit // 8, 0)) + 1
        start = max(start, shared[task] - limit // 4)
        labels[task] = shorten(f"{opening} … {line[start:]}" if shared[task] > limit // 2 else line, limit)
    if len(set(labels.values())) == len(labels):
        return labels
    return {task: shorten(f"{number}. {label}", limit) for number, (task, label) in enumerate(labels.items(), 1)}


def replay_lines(replayed: Replayed) -> Iterator[str]:
    (old, new), (was, now) = replayed.repeated, replayed.kept
    yield f"Faults, {count(replayed.faults, 'replay')}: {old} failed under the old prompt, {new} under the new."
    if replayed.right:
        yield f"Right moves, {count(replayed.right, 'replay')}: {was} passed under the old prompt, {now} under the new."
    yield "This holds for the next move at these moments, not for whole runs."


def _cost(cost: Cost) -> str:
    return f"Cost: {cost.describe()}."
