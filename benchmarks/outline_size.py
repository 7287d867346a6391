"""Time and memory of an outline, beside those of `rto analyze`, as one session grows.

usage: scripts/isolated python benchmarks/outline_size.py SESSIONS [MEGABYTES ...]

The session is made as in size.py. Each figure is the least of three runs.
"""

import itertools
import sys
import tempfile
from pathlib import Path

from measure import measure
from size import grow


def main(sessions: Path, sizes: list[int]) -> None:
    parts = enumerate(itertools.cycle(file for file in sorted(sessions.rglob("*.jsonl")) if "agent-" not in file.name))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "session.jsonl")
        for megabytes in sizes:
            grow(path, parts, megabytes)
            runs = [(measure(["rto", "analyze", path]), measure(["rto", "show", "--outline", path])) for _ in range(3)]
            if any(cost.status for pair in runs for cost in pair):
                sys.exit("a command failed")
            analysis, outline = map(min, zip(*runs, strict=True))
            print(
                f"{path.stat().st_size / 1e6:4.0f} MB: analyze {analysis.cpu:.2f} CPU-s, {analysis.megabytes:.0f} MB;"
                f" outline {outline.cpu:.2f} CPU-s ({outline.cpu / analysis.cpu:.2f} times), {outline.megabytes:.0f} MB"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]), [*map(int, sys.argv[2:])] or [50, 250])
