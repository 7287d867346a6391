"""How long outlines are, and how much of each labelled problem's evidence they keep.

    python -m benchmarks.outline FOLDER [--list]

FOLDER holds `problems.jsonl` and the sessions that it names. A problem's key words are those of its description that
occur in the steps that it cites and in few others. They are kept if the outline shows them at those steps.
"""

import argparse
import re
from collections import Counter
from pathlib import Path
from statistics import median

from benchmarks.reviews import lines_of, rows_of, share
from rto_mcp import load_trace
from rto_mcp.api.outline import outline_source
from rto_mcp.core.access import Access
from rto_mcp.server import reviewing
from rto_mcp.server.pages import Cursor

COMMON = 0.15
"""A word in a greater share of the steps is no key word."""


def words(text):
    return set(re.findall(r"[^\W_]{4,}|\d{2,}", text.lower()))


def pages(source):
    found = [reviewing.text(Cursor(source=source, view="outline"), Access())]
    while cursor := found[-1].rpartition("\n")[2].partition("cursor: ")[2]:
        found.append(reviewing.text(Cursor.decode(cursor), Access()))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--list", action="store_true", help="print each serious problem that loses key words")
    options = parser.parse_args()
    tally, lengths, sizes, shares = Counter(), Counter(), [], []
    for row in rows_of(options.folder / "problems.jsonl"):
        path = options.folder / row["file"]
        steps, blocks, sent = load_trace(str(path)).steps, outline_source(str(path)).blocks(), pages(str(path))
        lengths[len(sent)] += 1
        sizes.append(sum(len(page.encode()) for page in sent))
        shares.append(sizes[-1] / path.stat().st_size)
        shown = {step: block.text for block in blocks for step in range(block.step, block.last_step + 1)}
        held = [words("\n".join(step.texts())) for step in steps]
        spread = Counter(word for each in held for word in each)
        for step in steps:
            if step.kind == "user" or (
                step.kind == "text" and "".join(s.kind for s in steps[step.index + 1 :][:1]) in "user"
            ):
                tally["messages"] += 1
                tally["whole"] += "more characters: steps=" not in shown.get(step.index, "")
        for problem in (problem for problem in row["problems"] if problem["serious"]):
            cited = [step.index for step in steps if lines_of(step) & {problem["line"], *problem["also"]}]
            keys = {
                word for n in cited for word in held[n] & words(problem["what"]) if spread[word] <= COMMON * len(steps)
            }
            lost = keys - words("\n".join(shown.get(n, "") for n in cited))
            tally.update(problems=1, keys=len(keys), kept=len(keys - lost), most=len(lost) <= len(keys) / 4)
            tally.update(cited=len(cited), visible=sum(n in shown and "] looked at: " not in shown[n] for n in cited))
            if options.list and len(lost) > len(keys) / 4:
                print(path.name[-14:], cited, f"lost {len(lost)} of {len(keys)}:", *sorted(lost), "|", problem["what"])
    print("Sessions by pages:", ", ".join(f"{number}: {runs}" for number, runs in sorted(lengths.items())))
    print(f"Median size: {median(sizes) / 1000:.0f} KB, {median(shares):.1%} of the file")
    print("Requests and closing messages shown whole:", share(tally["whole"], tally["messages"]))
    print("Cited steps that have lines of their own:", share(tally["visible"], tally["cited"]))
    print("Key words kept:", share(tally["kept"], tally["keys"]))
    print("Serious problems that keep three quarters of theirs:", share(tally["most"], tally["problems"]))


if __name__ == "__main__":
    main()
