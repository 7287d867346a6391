"""`rto compare` and `rto optimize` on a real model, with plain gepa beside them at equal calls.

    RTO_PROVIDER=openai RTO_BASE_URL=URL RTO_MODEL=NAME python benchmarks/optimize_local.py RESULTS_FOLDER

The task is to route one-line tickets to three queues whose meaning the weak prompt leaves out. The tickets are
model-written and model-labelled. A stage that has a file in the folder is not run again.
"""

import argparse
import json
from pathlib import Path
from types import SimpleNamespace

import gepa
from gepa.adapters.default_adapter.default_adapter import EvaluationResult

from rto_mcp import llm
from rto_mcp.api.optimize.files import summary
from rto_mcp.api.optimize.loop import OptimizationLoop
from rto_mcp.core.settings import load_settings
from rto_mcp.core.sync import run_sync
from rto_mcp.llm.base import Request
from rto_mcp.optimize.config import LoopConfig

WEAK = "Route the customer's ticket to queue K1, M4 or T9. Reply with the queue code only."
GOOD = f"{WEAK} K1 handles billing and payments. M4 handles software bugs. T9 handles delivery and shipping."
TICKETS = {
    "K1": [
        *("I was charged twice this month.", "Please refund my last payment.", "My invoice shows the wrong total."),
        *("Why did my subscription fee go up?", "I need a receipt for March.", "My card was billed after I cancelled."),
        *("There is an extra fee on my bill.", "Can I pay by bank transfer?", "The discount was not deducted."),
    ],
    "M4": [
        *("The app crashes when I open it.", "The save button does nothing.", "I get error 500 on the settings page."),
        *("The screen freezes after the update.", "Search returns a blank page.", "Dark mode hides all the text."),
        *("The export produces an empty file.", "The app logs me out every minute.", "Images fail to load in chat."),
    ],
    "T9": [
        *("My parcel has not arrived.", "The courier left it at the wrong house.", "Where is my package?"),
        *("The box came crushed.", "Can you deliver on Saturday?", "My shipment is stuck in customs."),
        *("The driver never rang the bell.", "Please change my delivery address.", "My order is a week late."),
    ],
}
MORE_TICKETS = {
    "K1": "You took my money twice. I want a refund. The invoice is missing the tax. My payment was declined. "
    "The price on my bill is wrong. Update my credit card. I was overcharged. Send me last month's invoice. "
    "Stop billing me. My discount was not applied to the payment.",
    "M4": "The program crashes on start. Login shows an error. The app freezes. A button is broken in the app. "
    "The software deletes my drafts. The page never loads. Sync fails with an error code. The update broke printing. "
    "The app shows a black screen. I found a bug in the editor.",
    "T9": "My package is lost. The delivery is late. The tracking number shows nothing. Ship it to my office. "
    "The parcel arrived wet. When will it be delivered. The courier never came. I got someone else's parcel. "
    "Do you ship abroad. My shipment was sent back.",
}
"""A second, larger suite for the weak prompt against the good one: a sentence is a ticket."""
SEARCHED = 3
"""Of each queue's tickets. The other six are held out."""
ANSWER_TOKENS, REWRITE_TOKENS = 6, 800


class Brief:
    """The model with thinking off and short replies, so that a CPU can serve it. An answer is its first few tokens."""

    def __init__(self, model):
        self.name, self.model, self.calls, self.temperature = model.name, model, 0, None

    async def complete(self, request, on_delta=None):
        self.calls += 1
        changes = {
            "thinking": False,
            "max_tokens": min(request.max_tokens, REWRITE_TOKENS),
            "temperature": self.temperature,
        }
        reply = await self.model.complete(request.model_copy(update=changes))
        return reply.model_copy(update={"stop": "end"}) if request.max_tokens == ANSWER_TOKENS else reply


def routing_task(ticket, code):
    others = [other for other in TICKETS if other != code]
    return {
        "task": f'Ticket: "{ticket}"\nQueue code (code only):',
        "expect": {"contains": code, "not_contains": others},
    }


def suite():
    return [
        routing_task(ticket, code) | {"split": "search" if number < SEARCHED else "holdout"}
        for code, tickets in TICKETS.items()
        for number, ticket in enumerate(tickets)
    ]


def plain_gepa(model, calls):
    """Its default adapter and reflection prompt, on the same search tasks, until it has made as many calls."""

    def ask(text, system="", max_tokens=REWRITE_TOKENS):
        return run_sync(model.complete, Request(messages=[text], system=system, max_tokens=max_tokens)).text

    def evaluate(task, reply):
        right = [code for code in TICKETS if code in reply] == [task["answer"]]
        return EvaluationResult(float(right), "Correct." if right else f"The reply should contain {task['answer']}.")

    searched = [task for task in suite() if task["split"] == "search"]
    start = model.calls
    result = gepa.optimize(
        seed_candidate={"prompt": WEAK},
        trainset=[{"input": task["task"], "answer": task["expect"]["contains"]} for task in searched],
        task_lm=lambda messages: ask(messages[-1]["content"], messages[0]["content"], ANSWER_TOKENS),
        evaluator=evaluate,
        reflection_lm=ask,
        stop_callbacks=lambda state: model.calls - start >= calls,
        logger=SimpleNamespace(log=lambda message: None),
    )
    scores = result.val_aggregate_scores
    return {"prompt": result.best_candidate["prompt"], "calls": model.calls - start, "search_scores": scores}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    model = Brief(llm.connect(load_settings()))
    config = LoopConfig(max_iterations=3, max_tokens=ANSWER_TOKENS, concurrency=6, artifacts_dir=folder / "artifacts")
    loop = OptimizationLoop(config, model=model)
    held_out = [task for task in suite() if task["split"] == "holdout"]

    def stage(name, work):
        if not (path := folder / f"{name}.json").exists():
            path.write_text(json.dumps(work()), encoding="utf-8")
        result = json.loads(path.read_text(encoding="utf-8"))
        shown = ("verdict", "difference", "interval", "before", "after", "stop_reason", "calls", "search_scores")
        print(name, {key: result[key] for key in shown if key in result}, result.get("cost", ""), flush=True)
        return result

    def compare(first, second, tasks=held_out):
        return lambda: loop.compare(first, second, tasks).model_dump(mode="json")

    stage("weak-against-good", compare(WEAK, GOOD))
    stage("good-against-itself", compare(GOOD, GOOD))
    ours = stage("optimize", lambda: summary(loop.run(suite(), WEAK)))
    theirs = stage("gepa", lambda: plain_gepa(model, ours["cost"]["calls"]))
    if theirs["prompt"] == WEAK:
        print("gepa kept the weak prompt.")
    else:
        stage("weak-against-gepa", compare(WEAK, theirs["prompt"]))
    model.temperature = 0
    stage("weak-against-good-greedy", compare(WEAK, GOOD))
    more = [routing_task(ticket, code) for code, text in MORE_TICKETS.items() for ticket in text.split(". ")]
    stage("weak-against-good-greedy-30", compare(WEAK, GOOD, more))


if __name__ == "__main__":
    main()
