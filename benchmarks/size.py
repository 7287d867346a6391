"""Time and memory of `rto analyze` as one session grows to 500 MB.

usage: scripts/isolated python benchmarks/size.py SESSIONS

The session is made by joining the real transcripts under SESSIONS end to end, with new ids on each pass.
"""

import itertools
import re
import sys
import tempfile
from pathlib import Path

from measure import measure

MEGABYTES = (50, 125, 250, 500)
SESSION = re.compile(rb'"sessionId": ?"[^"]*"')
IDS = re.compile(rb'("(?:uuid|parentUuid|logicalParentUuid|parentToolUseID|id|tool_use_id)": ?")')


def grow(path: Path, parts, megabytes: int) -> None:
    with path.open("ab") as file:
        while file.tell() < megabytes * 1e6:
            number, part = next(parts)
            lines = SESSION.sub(b'"sessionId":"one"', part.read_bytes().rstrip())
            file.write(IDS.sub(rb"\g<1>%d-" % number, lines) + b"\n")


def main(sessions: Path) -> None:
    parts = enumerate(itertools.cycle(file for file in sorted(sessions.rglob("*.jsonl")) if "agent-" not in file.name))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "session.jsonl")
        for megabytes in MEGABYTES:
            grow(path, parts, megabytes)
            size, cost = path.stat().st_size / 1e6, measure(["rto", "analyze", "--json", path])
            print(f"{size:4.0f} MB {cost.cpu:5.2f} CPU-s {size / cost.cpu:4.0f} MB/CPU-s", end=" ")
            print(f"{cost.megabytes:4.0f} MB of memory, exit {cost.status}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
