"""How well `detect_complexity` agrees with the model-labelled prompts of routing.jsonl, beside length alone.

python benchmarks/routing.py [--part tuning] [--sessions CORPUS/claude-code-sessions]
python benchmarks/routing.py --fit        the points of each signal, from the tuning part only
"""

import argparse
import json
import math
import time
from bisect import bisect
from pathlib import Path

from rto_mcp.reasoning.complexity import LEVELS, SIGNALS, detect_complexity
from rto_mcp.reasoning.complexity.request import request_of
from rto_mcp.reasoning.complexity.signals import measure
from rto_mcp.reasoning.routing import guidance

ORDER = list(LEVELS)
LOWERING = ("lookup", "mechanical", "code", "reply", "product")
# "Think hard" is taken at its word, though few prompts say it, and an open request is hard with no other sign.
FLOORS = {"effort": 2.0, "open": 2.5, "steps": 0.2}


def prompts(part):
    lines = Path(__file__).with_suffix(".jsonl").read_text(encoding="utf-8").splitlines()
    return [(row["text"], ORDER.index(row["level"])) for row in map(json.loads, lines) if row["part"] == part]


def share(hits):
    return f"{sum(hits)} of {len(hits)} ({sum(hits) / len(hits):.0%})"


def report(name, rate, rows):
    pairs = [(rate(text), level) for text, level in rows]
    print(
        f"{name}: exact {share([got == level for got, level in pairs])}, "
        f"within one {share([abs(got - level) <= 1 for got, level in pairs])}, "
        f"hard rated hard {share([got >= 2 for got, level in pairs if level >= 2])}, "
        f"easy rated hard {share([got >= 2 for got, level in pairs if level < 2])}"
    )


def by_length():
    lengths = sorted(len(text) for text, _ in prompts("tuning"))
    quartiles = [lengths[len(lengths) * quarter // 4] for quarter in (1, 2, 3)]
    return lambda text: bisect(quartiles, len(text))


def fit(rows, epochs=300, rate=0.5, ridge=0.004):
    """Ordinal regression onto the fixed thresholds. A signal keeps its sign, and large points are penalised."""
    edges = [-math.inf, *list(LEVELS.values())[1:], math.inf]
    data = [({**measure(request_of(text)), "base": 1}, level) for text, level in rows]
    points = dict.fromkeys(["base", *SIGNALS], 0.0)
    for _ in range(epochs):
        slopes = {kind: ridge * (value - (-1 if kind in LOWERING else 1)) for kind, value in points.items()}
        for strengths, level in data:
            score = sum(value * strengths.get(kind, 0) for kind, value in points.items())
            miss = sum(math.tanh((score - edge) / 2) for edge in edges[level : level + 2]) / 2
            for kind in points:
                slopes[kind] += miss * strengths.get(kind, 0) / len(data)
        for kind, slope in slopes.items():
            moved = points[kind] - rate * slope
            points[kind] = min(moved, 0) if kind in LOWERING else max(moved, FLOORS.get(kind, 0.5))
    return {kind: round(value, 1) for kind, value in points.items()}


def real_prompts(folder):
    from rto_mcp.readers import read_file
    from rto_mcp.readers.find import trace_files

    traces = (trace for path in trace_files([folder]) for trace in read_file(path))
    return [step.text for trace in traces for step in trace.steps if step.kind == "user"]


def milliseconds(texts):
    start = time.process_time()
    for text in texts:
        detect_complexity(text)
    return (time.process_time() - start) * 1000 / len(texts)


def main(arguments):
    if arguments.fit:
        return print(fit(prompts("tuning")))
    report("rto", lambda text: ORDER.index(detect_complexity(text).level), prompts(arguments.part))
    report("length alone", by_length(), prompts(arguments.part))
    log = "Why does this crash?\n" + "2026-03-01 10:00:01 INFO worker 7 must retry the migration\n" * 18_000
    prose = "We compared the designs, and then we planned the move. " * 19_000
    print(f"CPU ms: a prompt {milliseconds([text for text, _ in prompts(arguments.part)]):.2f}", end=", ")
    print(f"1 MB of log {milliseconds([log] * 50):.2f}, 1 MB of prose {milliseconds([prose] * 50):.2f}")
    if arguments.sessions:
        real = real_prompts(arguments.sessions)
        guided = [bool(guidance(text, None, auto_detect=True)) for text in real]
        print(f"real prompts that get guidance: {share(guided)}, {milliseconds(real):.2f} ms each")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--part", choices=["tuning", "held-out"], default="held-out")
    parser.add_argument("--sessions", type=Path, help="a folder of real sessions")
    parser.add_argument("--fit", action="store_true")
    main(parser.parse_args())
