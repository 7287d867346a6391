"""How much of the users' labelled pushback `corrections` holds, and how much of what it holds is labelled so.

    python -m benchmarks.pushback FOLDER [--list]

FOLDER holds `problems.jsonl` and the sessions that it names. A stop matches a label on the stop itself, or on the
words that the user typed next.
"""

import argparse
import json
from pathlib import Path

from rto_mcp import analyze, read_file


def lines_of(trace, correction):
    step = trace.steps[correction.step]
    words = next((later for later in trace.steps[step.index :] if later.kind == "user"), None)
    return {step.origin, step.call and step.call.result_origin, words and correction.text and words.origin}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--list", action="store_true", help="print each miss and each wrong one")
    options = parser.parse_args()
    labelled = found = held = right = 0
    for row in map(json.loads, (options.folder / "problems.jsonl").read_text().splitlines()):
        trace = read_file(options.folder / row["file"])[0]
        labels = set(row["pushback"])
        corrections = [(each, lines_of(trace, each) & labels) for each in analyze(trace).corrections]
        matched = {line for _, lines in corrections for line in lines}
        labelled, found = labelled + len(labels), found + len(matched)
        held, right = held + len(corrections), right + sum(bool(lines) for _, lines in corrections)
        if options.list:
            for step in trace.steps:
                if step.kind == "user" and step.origin in labels - matched:
                    print("missed", repr(step.text[:150]))
            for correction, lines in corrections:
                if not lines:
                    print("wrong ", correction.kind, repr(correction.text[:150]))
    print(f"Found {found} of {labelled} labelled messages ({found / labelled:.0%}).")
    print(f"Of {held} corrections, {right} are labelled ({right / held:.0%}).")


if __name__ == "__main__":
    main()
