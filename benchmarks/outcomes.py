"""How well the score tells failed runs from passed ones, and how often `critical_step` is the labelled step.

python benchmarks/outcomes.py CORPUS [--sets A,B] [--limit N] [--judge]

Each set is a folder beside `<set>.labels.jsonl`. `--judge` adds the model that RTO_* or the configuration names.
"""

import argparse
import json
import math
import random
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from rto_mcp.api.analyze import analyze_loaded
from rto_mcp.api.analyze.judge import diagnose
from rto_mcp.core.errors import ModelError
from rto_mcp.core.settings import load_settings
from rto_mcp.core.sync import run_sync
from rto_mcp.readers import read_file


class Case(NamedTuple):
    passed: bool | None
    label: int | None
    score: float
    calls: int
    named: int | None
    """Like `label`, `first_error` and `last`, the index of a message in the source file."""
    first_error: int | None
    last: int | None


def case_of(corpus, label, settings):
    trace = read_file(corpus / label["file"])[0]
    result = run_sync(diagnose, settings, trace) if settings else analyze_loaded(trace)
    if settings and (not result.review or result.review.unread):
        raise ModelError(result.warnings[-1])
    last = next((step.origin for step in reversed(trace.steps) if step.kind in ("text", "tool")), None)
    first_error = next((step.origin for step in trace.steps if step.call and step.call.success is False), last)
    named = None if result.critical_step is None else trace.steps[result.critical_step].origin
    return Case(label["passed"], label["step"], result.overall_score, result.stats.tool_calls, named, first_error, last)


def cases_of(corpus, name, limit, settings):
    """Reruns repeat a few hard tasks, and are left out. So is a run on which the judge fails."""
    lines = (corpus / f"{name}.labels.jsonl").read_text(encoding="utf-8").splitlines()
    labels = [label for label in map(json.loads, lines) if label["passed"] is not None and not label.get("rerun")]
    for label in random.Random(0).sample(labels, min(limit, len(labels))):
        try:
            yield case_of(corpus, label, settings)
        except ModelError as error:
            print(f"left out: {label['file']}: {error}")


def auroc(cases, risk):
    failed, passed = ([risk(case) for case in cases if case.passed is outcome] for outcome in (False, True))
    return sum((a > b) + (a == b) / 2 for a in failed for b in passed) / (len(failed) * len(passed))


def outcome_row(name, cases):
    passed = sum(case.passed for case in cases)
    failed = len(cases) - passed
    by_chance = 1.96 * math.sqrt((len(cases) + 1) / (12 * passed * failed))
    figures = (auroc(cases, lambda case: -case.score), auroc(cases, lambda case: case.calls), by_chance)
    return [name, passed, failed, *(f"{figure:.2f}" for figure in figures)]


def step_row(name, cases):
    commonest = Counter(case.label for case in cases).most_common(1)[0][0]

    def hits(guess):
        misses = [abs(guess(case) - case.label) for case in cases if guess(case) is not None]
        return f"{misses.count(0)} ({sum(miss <= 2 for miss in misses)})"

    guesses = (lambda case: case.named, lambda case: case.first_error, lambda case: case.last, lambda case: commonest)
    return [name, len(cases), sum(case.named is not None for case in cases), *map(hits, guesses)]


def show(title, header, rows):
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--sets", default="", help="by default, all")
    parser.add_argument("--limit", type=int, default=10**9, help="a seeded sample of this many runs from each set")
    parser.add_argument("--judge", action="store_true", help="sends every run to the model")
    options = parser.parse_args()
    every = sorted(path.name.partition(".")[0] for path in options.corpus.glob("*.labels.jsonl"))
    settings = load_settings() if options.judge else None
    outcomes, steps = [], []
    for name in options.sets.split(",") if options.sets else every:
        cases = list(cases_of(options.corpus, name, options.limit, settings))
        if len({case.passed for case in cases}) == 2:
            outcomes.append(outcome_row(name, cases))
        if labelled := [case for case in cases if case.label is not None]:
            steps.append(step_row(name, labelled))
    show("AUROC for failure", ["set", "passed", "failed", "score", "length", "chance: 0.50 ±"], outcomes)
    header = ["set", "runs", "step named", "critical_step", "first failed call", "last step", "commonest index"]
    show("Runs in which the step is the labelled one (or within two messages)", header, steps)


if __name__ == "__main__":
    main()
