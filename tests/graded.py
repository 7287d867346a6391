"""Runs of a shop's agent, with outcomes."""

import json
from pathlib import Path

from tests import runs


def refunding(amount, task="1", closing="Goodbye."):
    """One lookup and one refund. An amount over 99 is refused."""
    calls = [("get_order", {"id": task}, "paid: 9"), ("refund_order", {"id": task, "amount": amount}, "done")]
    messages = [{"role": "user", "content": f"Refund order {task}."}]
    for number, (name, arguments, result) in enumerate(calls):
        call = {"id": f"c{number}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        answer = "Error: too much" if arguments.get("amount", 0) > 99 else result
        messages += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"c{number}", "content": answer},
        ]
    return [*messages, {"role": "assistant", "content": closing}]


def own(task, trial, passed, amount=90):
    """A run that records its own outcome. One that passes refunds 9."""
    return {"task_id": task, "trial": trial, "reward": float(passed), "traj": refunding(9 if passed else amount, task)}


def write_own(folder, outcomes, amount=90):
    """`outcomes` has a text for each task, such as `PF` for a passed trial and a failed one."""
    for task, trials in enumerate(outcomes):
        for trial, mark in enumerate(trials):
            runs.write(f"{folder}/{task}.{trial}.json", own(str(task), trial, mark == "P", amount))


def write_rows(name, *rows):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def pair():
    """A failed run and a passed one that record no outcome, and the file that gives it."""
    runs.write("runs/bad.json", refunding(90))
    runs.write("runs/more/good.json", refunding(9))
    return write_rows(
        "runs/outcomes.jsonl",
        {"file": "bad.json", "task_id": "refund", "passed": False},
        {"file": "more/good.json", "task_id": "refund", "reward": 1},
    )
