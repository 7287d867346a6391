"""Whether the place where two runs part tells a failed run from a passed one, and whether like sets compare alike.

python benchmarks/siblings.py CORPUS [SET ...]

Two passed runs of a task should not part, and a failed and a passed one should. The baseline is all calls in order.
"""

import random
import sys
from collections import Counter, defaultdict
from itertools import combinations, product
from pathlib import Path
from statistics import fmean

from rto_mcp.api.outcomes import Outcomes
from rto_mcp.core.statistics import paired_test
from rto_mcp.review.siblings import beside

SPLITS = 1000


def by_task(corpus, name):
    outcomes, tasks = Outcomes([corpus / f"{name}.labels.jsonl"]), defaultdict(list)
    for row in outcomes.table.rows:
        tasks[row.grade.task_id].append(outcomes.run(row.path, row.number))
    return [runs for runs in tasks.values() if len(runs) > 1]


def calls(trace):
    return [(call.name, call.input) for call in trace.tool_calls]


def partings(pairs):
    by_changes = sum(not beside(one, [other])[1].same_changes for one, other in pairs)
    in_order = sum(calls(one) != calls(other) for one, other in pairs)
    return f"{len(pairs)} pairs, changes part in {by_changes}, calls in order in {in_order}"


def verdicts(tasks):
    """Each task's runs are dealt at random to two sides, so any verdict is false."""
    chance, found = random.Random(0), Counter()
    for _ in range(SPLITS):
        dealt = (chance.sample([run.passed for run in runs], len(runs) // 2 * 2) for runs in tasks)
        found[paired_test([fmean(marks[::2]) - fmean(marks[1::2]) for marks in dealt]).verdict] += 1
    return dict(found)


if __name__ == "__main__":
    for name in sys.argv[2:] or ["tau-airline", "tau2", "swe-mini-deepseek"]:
        tasks = by_task(Path(sys.argv[1]), name)
        sides = [([run for run in runs if not run.passed], [run for run in runs if run.passed]) for runs in tasks]
        print(f"{name}: {sum(bool(failed and passed) for failed, passed in sides)} tasks have both")
        print("  failed and passed:", partings([pair for failed, passed in sides for pair in product(failed, passed)]))
        print("  passed and passed:", partings([pair for _, passed in sides for pair in combinations(passed, 2)]))
        print("  random splits:", verdicts(tasks))
