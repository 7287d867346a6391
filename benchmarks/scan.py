"""How fast `rto scan` is, and how it grows. Wall-clock times need a quiet machine with two cores or more.

python benchmarks/scan.py CORPUS [--only again,workers,larger,many] [--times 10] [--many 100000]
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Run(NamedTuple):
    seconds: float
    cpu: float
    """Seconds, over all its processes."""
    megabytes: float
    """The peak of the largest process."""
    summary: dict


def scan(paths, home, *options):
    command = [sys.executable, "-m", "rto_mcp", "scan", *paths, "--summary", *options]
    start = time.perf_counter()
    process = subprocess.Popen(
        command, env={**os.environ, "RTO_HOME": str(home)}, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    summary = json.load(process.stdout)
    used = os.wait4(process.pid, 0)[2]
    peak = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Run(time.perf_counter() - start, used.ru_utime + used.ru_stime, peak, summary)


def show(name, run):
    counts = "{files:,} files, {files_read:,} read, {files_failed} failed, {sessions:,} sessions".format(**run.summary)
    print(f"{name:<24}{run.seconds:8.1f} s{run.cpu:8.1f} CPU-s{run.megabytes:7.0f} MB   {counts}", flush=True)
    return run


def growth(small, large):
    files = large.summary["files"] / small.summary["files"]
    print(f"  {files:.0f}x the files: {large.seconds / small.seconds:.1f}x the time, ", end="")
    print(f"{large.cpu / small.cpu:.1f}x the CPU time, {large.megabytes / small.megabytes:.2f}x the memory")


def repeated(sets, folder, times):
    """Hard links: each is read and analysed in full, and is then recognised as a copy."""
    for source in sets:
        shutil.copytree(source, folder / "0" / source.name)
    for number in range(1, times):
        shutil.copytree(folder / "0", folder / str(number), copy_function=os.link)
    return folder


def generated(folder, numbers):
    """Short runs that all differ and all share one mistake, so that every one of them is counted and grouped."""
    for number in numbers:
        messages = [{"role": "user", "content": f"Fix bug {number}."}]
        for command, output in (("npm test", "npm: command not found"), ("pnpm test", "3 passed")):
            function = {"name": "bash", "arguments": json.dumps({"command": command})}
            messages.append({"role": "assistant", "tool_calls": [{"id": command, "function": function}]})
            messages.append({"role": "tool", "tool_call_id": command, "content": output})
        path = folder / str(number // 1000) / f"{number}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(messages), encoding="utf-8")
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder that holds a folder of traces for each set")
    parser.add_argument("--only", default="again,workers,larger,many")
    parser.add_argument("--times", type=int, default=10, help="how many times the corpus is repeated")
    parser.add_argument("--many", type=int, default=100_000, help="how many short runs are generated")
    options = parser.parse_args()
    sets = sorted(path for path in options.corpus.iterdir() if path.is_dir())
    parts = set(options.only.split(","))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if parts - {"many"}:
            first = show("two workers", scan(sets, scratch / "a", "--jobs", "2"))
        if "again" in parts:
            second = show("second scan", scan(sets, scratch / "a"))
            print(f"  {second.seconds / first.seconds:.1%} of the first scan's time")
        if "workers" in parts:
            alone = show("one worker", scan(sets, scratch / "b", "--jobs", "1"))
            print(f"  two workers are {alone.seconds / first.seconds:.2f}x as fast")
        if "larger" in parts:
            copies = repeated(sets, scratch / "copies", options.times)
            growth(first, show(f"{options.times} times the corpus", scan([copies], scratch / "c", "--jobs", "2")))
        if "many" in parts:
            tenth = options.many // 10
            few = show("short runs", scan([generated(scratch / "runs", range(tenth))], scratch / "d"))
            many = generated(scratch / "runs", range(tenth, options.many))
            growth(few, show("ten times as many", scan([many], scratch / "e")))


if __name__ == "__main__":
    main()
