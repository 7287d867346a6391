"""CPU time of reading each set of a corpus, beside that of only decoding its JSON with the standard library.

usage: scripts/isolated python benchmarks/reading.py CORPUS
"""

import json
import sys
import time
from pathlib import Path

from rto_mcp.readers import read_file

PASSES = 3


def decode(path: Path) -> None:
    data = path.read_bytes()
    for part in data.splitlines() if path.suffix == ".jsonl" else [data]:
        json.loads(part)


def seconds(work, path: Path) -> float:
    """The best of a few passes, since other work on the machine can only add time."""
    times = []
    for _ in range(PASSES):
        start = time.process_time()
        work(path)
        times.append(time.process_time() - start)
    return min(times)


def main(corpus: Path) -> None:
    print(f"{'set':24} {'files':>5} {'MB':>5} {'read s':>7} {'MB/s':>5} {'json s':>7}")
    for folder in sorted(path for path in corpus.iterdir() if path.is_dir()):
        files = sorted(folder.rglob("*.json*"))
        size = sum(path.stat().st_size for path in files) / 1e6
        read, plain = (sum(seconds(work, path) for path in files) for work in (read_file, decode))
        print(f"{folder.name:24} {len(files):5} {size:5.0f} {read:7.2f} {size / read:5.0f} {plain:7.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
