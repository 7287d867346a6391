"""Precision of the rules on real runs: draw findings to label, then tally the labels.

    python benchmarks/precision.py draw CORPUS --seed 1 --size 100 > sample.md
    python benchmarks/precision.py tally labels.jsonl
    python benchmarks/precision.py stops CORPUS --start 40

A label is one line: {"id": "<the finding's id>", "right": true, "note": "..."}. A finding is right if what it says
is true of the run and a user would want to be told. Rules are tuned on the two sets of sessions and on the other
files whose name has an even CRC32, so `--files held-out` draws findings that played no part in tuning.

`stops` is for recall: it draws 40 places where a user stopped or corrected the agent, with the findings of that turn.
"""

import argparse
import json
import random
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rto_mcp.analysis import analyze
from rto_mcp.core.errors import InputError
from rto_mcp.core.findings import Pattern, Severity
from rto_mcp.core.redaction import redact
from rto_mcp.core.trace import Step, Trace
from rto_mcp.readers import read_file
from rto_mcp.readers.find import trace_files


def is_chosen(name: Path, files: str) -> bool:
    if name.parts[0].endswith("-sessions"):
        return files in ("sessions", "all")
    return files in ("all", "held-out" if zlib.crc32(name.name.encode()) % 2 else "tuning")


def findings(corpus: Path, files: str) -> Iterator[tuple[str, str]]:
    """Each finding at medium or above: its rule, and its page."""
    for path in sorted(trace_files(sorted(folder for folder in corpus.iterdir() if folder.is_dir()))):
        if not is_chosen(name := path.relative_to(corpus), files):
            continue
        try:
            traces = read_file(path)
        except InputError:
            continue
        for trace in traces:
            for pattern in analyze(trace).at_least(Severity.MEDIUM):
                yield pattern.rule, page(f"{pattern.rule}:{name.as_posix()}:{pattern.steps[-1]}", pattern, trace)


def page(identifier: str, pattern: Pattern, trace: Trace) -> str:
    """The finding, with the steps that it cites (marked *) and their neighbours."""
    cited = {*pattern.steps[:3], *pattern.steps[-2:]}
    shown = sorted({near for index in cited for near in range(index - 1, index + 2) if 0 <= near < len(trace.steps)})
    lines = [f"## {identifier}", f"{pattern.severity}: {pattern.description}"]
    lines += [f"> {quote}" for quote in pattern.evidence]
    lines += [
        f"{'*' if index in cited else ' '} {summary(trace.steps[index], 500 if index in cited else 200)}"
        for index in shown
    ]
    return "\n".join(lines)


def summary(step: Step, size: int) -> str:
    def cut(text: str) -> str:
        line = " ".join(redact(text).split())
        return line if len(line) <= size else f"{line[: size // 2]} … {line[-size // 2 :]}"

    if call := step.call:
        outcome = "error" if call.success is False else "result"
        return f"{step.index} {call.name} {cut(json.dumps(call.input))}\n      {outcome}: {cut(call.output)}"
    return f"{step.index} {step.marker or step.kind}: {cut(step.text)}"


def draw(corpus: Path, files: str, seed: int, size: int, per_rule: int) -> None:
    pool = list(findings(corpus, files))
    random.Random(seed).shuffle(pool)
    drawn: Counter[str] = Counter()
    print(f"# {len(pool)} findings: {dict(Counter(rule for rule, _ in pool).most_common())}")
    for rule, text in pool:
        if drawn.total() < size and drawn[rule] < (per_rule or size):
            drawn[rule] += 1
            print(f"\n{text}")


def stops(corpus: Path, seed: int, start: int) -> None:
    places = {}
    for path in sorted(trace_files(sorted(corpus.glob("*-sessions")))):
        for trace in read_file(path):
            result = analyze(trace)
            for stop in result.corrections:
                places.setdefault(trace.steps[stop.step].ref or (path, stop.step), (trace, stop, result.patterns))
    drawn = list(places.values())
    random.Random(seed).shuffle(drawn)
    print(f"# {len(drawn)} places")
    for trace, stop, patterns in drawn[start : start + 40]:
        opening = max((step.index for step in trace.steps[: stop.step] if step.kind == "user"), default=0)
        print(f"\n## {Path(trace.source).name}:{stop.step} {stop.kind}: {stop.text}")
        for index in sorted({opening, *range(max(opening, stop.step - 3), stop.step + 1)}):
            print(f"  {summary(trace.steps[index], 200)}")
        for pattern in patterns:
            if opening < pattern.steps[-1] <= stop.step:
                print(f"* {pattern.rule} ({pattern.severity}): {pattern.description}")


def tally(labels: Path) -> None:
    rows = [json.loads(line) for line in labels.read_text(encoding="utf-8").splitlines() if line.strip()]
    read = Counter(row["id"].partition(":")[0] for row in rows)
    right = Counter(row["id"].partition(":")[0] for row in rows if row["right"])
    print("| Rule | Right | Read | Precision |\n|---|---|---|---|")
    for rule, number in read.most_common():
        print(f"| {rule} | {right[rule]} | {number} | {right[rule] / number:.0%} |")
    print(f"| all | {right.total()} | {read.total()} | {right.total() / max(1, read.total()):.0%} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    drawing = commands.add_parser("draw")
    drawing.add_argument("corpus", type=Path)
    drawing.add_argument("--files", choices=["held-out", "tuning", "sessions", "all"], default="held-out")
    drawing.add_argument("--seed", type=int, default=1)
    drawing.add_argument("--size", type=int, default=100)
    drawing.add_argument("--per-rule", type=int, default=0, help="at most this many findings of one rule")
    drawing.set_defaults(run=draw)
    tallying = commands.add_parser("tally")
    tallying.add_argument("labels", type=Path)
    tallying.set_defaults(run=tally)
    stopping = commands.add_parser("stops")
    stopping.add_argument("corpus", type=Path)
    stopping.add_argument("--seed", type=int, default=1)
    stopping.add_argument("--start", type=int, default=0, help="places 0 to 39 were used for tuning")
    stopping.set_defaults(run=stops)
    arguments = vars(parser.parse_args())
    arguments.pop("run")(**arguments)
