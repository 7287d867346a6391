"""Time and memory of `rto analyze` as one session grows to 500 MB.

usage: scripts/isolated python benchmarks/size.py SESSIONS

The session is made by joining the real files under SESSIONS, Claude Code's or Codex's, with new ids on each pass.
"""

import itertools
import re
import sys
import tempfile
from pathlib import Path

from measure import measure

MEGABYTES = (50, 125, 250, 500)
SESSION = re.compile(rb'("sessionId": ?"|"session_meta", ?"payload": ?\{(?:"session_id":"[^"]*",)?"id": ?")[^"]*')
IDS = re.compile(rb'("(?:uuid|parentUuid|logicalParentUuid|parentToolUseID|id|tool_use_id|call_id)": ?")')


def grow(path: Path, parts, megabytes: int) -> None:
    with path.open("ab") as file:
        while file.tell() < megabytes * 1e6:
            number, part = next(parts)
            lines = IDS.sub(rb"\g<1>%d-" % number, part.read_bytes().rstrip())
            file.write(SESSION.sub(rb"\g<1>one", lines) + b"\n")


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
