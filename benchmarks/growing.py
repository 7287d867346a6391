"""Whether a file that grows gives the findings and leads of the whole one.

    python -m benchmarks.growing FOLDER... [--parts N]

Each session in a line format is written out in N parts, and followed after each. The result is set against a fresh
analysis of the whole.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from rto_mcp.analysis import Analyzer, analyze
from rto_mcp.readers import read_file
from rto_mcp.readers.find import trace_files
from rto_mcp.readers.follow import Follower, Restart


def followed(follower, analyzer, final):
    while True:
        try:
            for step in follower.poll(final):
                analyzer = analyzer or Analyzer(follower.trace)
                analyzer.feed(step)
            return analyzer
        except Restart:
            analyzer = None


def differs(source, copy, parts):
    lines = source.read_bytes().splitlines(keepends=True)
    follower, analyzer = Follower(copy), None
    with copy.open("wb", buffering=0) as file:
        for part in range(parts):
            file.write(b"".join(lines[len(lines) * part // parts : len(lines) * (part + 1) // parts]))
            analyzer = followed(follower, analyzer, final=part == parts - 1)
    return (analyzer.result().patterns if analyzer else []) != analyze(read_file(copy)[-1]).patterns


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--parts", type=int, default=50)
    options = parser.parse_args()
    counts = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for source in filter(Follower.supports, sorted(trace_files(options.folders))):
            counts[is_different := differs(source, Path(scratch) / source.name, options.parts)] += 1
            if is_different:
                print(source)
    print(f"{counts[True]} of {counts.total()} sessions differ")


if __name__ == "__main__":
    main()
