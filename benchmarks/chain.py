"""The whole chain through the real commands: failed runs, reviews, a rewrite, a replay, a verdict and a skill.

    python -m benchmarks.chain DATA OUTCOMES [--tasks 12] [--searched 3]

Of each task it takes one run that failed and one that passed. The model is played by seven readers, each with a
context of its own, who answer through `readers.py`: reviewer, rewriter, judge, and the agent four times. old1 and old2
get the old prompt, and new1 and new2 the new. No agent gets two moments of a task, as one would give the other away.
"""

import argparse
import json
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.client import environment
from benchmarks.readers import Endpoint
from rto_mcp.api.sources import load_trace

READERS = ("reviewer", "rewriter", "judge", "old1", "old2", "new1", "new2")


def copy_runs(data, outcomes, tasks):
    """The first tasks that have both. Gives their policy, and the task of each opening message."""
    by_task = {}
    for row in map(json.loads, outcomes.read_text(encoding="utf-8").splitlines()):
        by_task.setdefault(row["task_id"], {}).setdefault(row["passed"], row)
    rows, openings = [], {}
    for row in (row for both in [both for both in by_task.values() if len(both) == 2][:tasks] for row in both.values()):
        copy = data / "runs" / ("passed" if row["passed"] else "failed") / Path(row["file"]).name
        copy.parent.mkdir(parents=True, exist_ok=True)
        trace = load_trace(str(shutil.copy(outcomes.parent / row["file"], copy)))
        openings[trace.task.strip()] = row["task_id"]
        rows.append({"file": str(copy.relative_to(data)), "task_id": row["task_id"], "passed": row["passed"]})
    (data / "outcomes.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return trace.system_prompt.strip(), openings


def dealer(policy, openings):
    dealt = Counter()

    def reader_of(body):
        said = {message["role"]: message["content"] for message in reversed(body["messages"])}
        if "response_format" in body:
            marks = {"<current_prompt>": "rewriter", "<new_move>": "judge"}
            return next((reader for mark, reader in marks.items() if mark in said["user"]), "reviewer")
        side = "old" if said["system"] == policy else "new"
        dealt[key := (side, openings[said["user"].strip()])] += 1
        return f"{side}{2 - dealt[key] % 2}"

    return reader_of


def run_chain(data, outcomes, tasks, searched):
    with Endpoint(data, dealer(*copy_runs(data, outcomes, tasks))) as endpoint:
        model = {"PROVIDER": "openai", "BASE_URL": endpoint.url, "MODEL": "reader", "API_KEY": "none"}
        model |= {"TIMEOUT": "3600", "CONTEXT_TOKENS": "128000"}
        variables = environment(data) | {f"RTO_{name}": value for name, value in model.items()}

        def rto(*arguments):
            print("$ rto", *arguments, flush=True)
            command = [sys.executable, "-P", "-m", "rto_mcp", *map(str, arguments)]
            for _ in range(3):  # after an outage, the same command goes on
                done = subprocess.run(command, cwd=data, env=variables, stdout=subprocess.PIPE, text=True)
                if done.returncode != 3:
                    break
            print(done.stdout, flush=True)
            return done.stdout

        review = partial(rto, "analyze", "--judge", "--outcomes", "outcomes.jsonl")
        with ThreadPoolExecutor(tasks) as pool:  # so that the reviewer gets them in batches
            list(pool.map(review, sorted(data.glob("runs/failed/*"))))
        replay = ("optimize", "--replay", "--from", "runs", "--outcomes", "outcomes.jsonl", "--faults", 1, "-j", 64)
        replay += ("--max-turns", 3, "--holdout", json.loads(rto(*replay, "--dry-run", "--json"))["tasks"] - searched)
        rto(*replay, "--max-iterations", 2, "--min-score", 101, "-o", "result.json")
        rewrite = data / "optimization_artifacts/iteration_1/optimized_prompt.txt"
        if (result := json.loads((data / "result.json").read_text()))["nominee"] is None and result["iterations"][1:]:
            print("The rewrite did not beat the original in the search. It is put to the proof all the same.")
            rto(*replay, "--candidate", shutil.copy(rewrite, data / "rewrite.txt"), "-o", "result.json")
        rto("generate-skill", "from-the-optimization", "--force")
        rto("generate-skill", "from-the-reviews", "--from", "runs/failed", "--force")
    answers = Counter(path.parent.name for path in data.glob("queue/*/*.answer"))
    print(f"{answers.total()} calls:", ", ".join(f"{reader} {answers[reader]}" for reader in READERS))
    return json.loads((data / "result.json").read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a new folder for all that is written")
    parser.add_argument("outcomes", type=Path)
    parser.add_argument("--tasks", type=int, default=12)
    parser.add_argument("--searched", type=int, default=3, help="the tasks that the rewriter sees")
    arguments = parser.parse_args()
    run_chain(arguments.data.resolve(), arguments.outcomes, arguments.tasks, arguments.searched)


if __name__ == "__main__":
    main()
