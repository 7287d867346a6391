"""CPU time of reading each set of real files, in milliseconds for each MB, beside that of another installed version.

The two take turns on each file, and each gets its best of a few passes, since other work can only add time.

usage: scripts/isolated python benchmarks/reading.py OTHER_PYTHON FOLDER [FOLDER ...]
"""

import math
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

from loading import codex_mode

from rto_mcp import read_file
from rto_mcp.readers.find import trace_files

PASSES = 5
TIMER = """
import sys, time
from rto_mcp import InputError, read_file
for line in sys.stdin:
    start = time.process_time()
    try:
        read_file(line[:-1])
    except InputError:
        start = float("nan")
    print(time.process_time() - start, flush=True)
"""


def seconds(timer: subprocess.Popen, path: Path) -> float:
    print(path.absolute(), file=timer.stdin, flush=True)
    return float(timer.stdout.readline())


def kind_of(path: Path) -> str:
    format = read_file(path)[0].format
    return f"codex, {codex_mode(path.read_bytes())}" if format == "codex" else format


def main(other: str, folders: list[str]) -> None:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    pythons = {"this": sys.executable, "other": other}
    timers = {name: subprocess.Popen([python, "-I", "-c", TIMER], **pipes) for name, python in pythons.items()}
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for path in trace_files(folders):
        passes = [{name: seconds(timer, path) for name, timer in timers.items()} for _ in range(PASSES)]
        best = {name: min(times[name] for times in passes) for name in timers}
        if path.suffix != ".md" and not any(map(math.isnan, best.values())):  # both read it
            for kind in (kind_of(path), "all"):
                totals[kind].update(best, MB=path.stat().st_size / 1e6)
    for timer in timers.values():
        timer.communicate()
    print(f"{'format':28} {'MB':>5} {'this':>6} {'other':>6} {'ratio':>6}")
    for kind, total in sorted(totals.items(), key=lambda pair: -pair[1]["MB"]):
        this, that = (1000 * total[name] / total["MB"] for name in timers)
        print(f"{kind:28} {total['MB']:5.1f} {this:6.1f} {that:6.1f} {this / that:6.2f}")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
