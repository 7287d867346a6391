"""The page of an optimisation."""

from rto_mcp.optimize.results import STOPS, LoopResult
from rto_mcp.report.html.marking import word_difference
from rto_mcp.report.html.page import render
from rto_mcp.report.optimization import replay_lines, task_labels

_VERDICTS = {
    "improved": "The new prompt is better",
    "worse": "The rewrite is worse: keep the original",
    "inconclusive": "No improvement was proven: keep the original",
}


def optimization_page(result: LoopResult) -> str:
    rival, proof = result.nominee or result.best_prompt or result.final_prompt, result.proof
    tasks = sorted(proof.tasks if proof else [], key=lambda task: task.after - task.before)
    prompts = [each.prompt for each in result.iterations]
    return render(
        "optimization.html",
        result=result,
        verdict=_VERDICTS[result.verdict],
        stopped=STOPS[result.stop_reason] if result.stop_reason else "",
        rival=rival,
        is_measured=bool(proof and proof.status == "done" and proof.pairs and proof.before is not None),
        tasks=tasks,
        labels=task_labels((task.task for task in tasks), 160),
        replayed=[*replay_lines(proof.replayed)] if proof and proof.replayed else [],
        pieces=[*word_difference(result.initial_prompt, rival)] if rival and rival != result.initial_prompt else [],
        edits=[[*word_difference(result.initial_prompt, prompt)] for prompt in prompts],
    )
