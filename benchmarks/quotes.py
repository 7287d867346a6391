"""Do the quotes that a reader copies from an outline hold, and does a review outlast the growth of its session?

    python -m benchmarks.quotes FOLDER [--list]

No model is called. Quotes are random runs of words from the outlines of the sessions under FOLDER. Each session is also
cut at a random line and reviewed there; then the rest of it is written, and the review is looked up again.
"""

import argparse
import os
import random
import re
import tempfile
from collections import Counter
from pathlib import Path

from rto_mcp import InputError, analyze, load_trace, submit_review
from rto_mcp.review.outline import Outline
from rto_mcp.review.quotes import find_in

QUOTES = 40
RECORD = re.compile(r"(?:## )?\[([\d.]+)\][^:]*: (.+)|[|>+-] (.+)")
TITLE = re.compile(r"(?:## )?\[([^\]]+)\]")


def quotes(trace, rng):
    """The label of a step, and 3 to 12 words of a line that shows what it holds."""
    lines, label = [], ""
    for line in Outline(trace, analyze(trace)).text().splitlines():
        label = title[1] if (title := TITLE.match(line)) else label
        if (shown := RECORD.fullmatch(line)) and re.fullmatch(r"[\d.]+", label):
            words = (shown[2] or shown[3]).split()
            lines += [(label, words)] * (len(words) >= 3)
    for label, words in rng.sample(lines, min(QUOTES, len(lines))):
        start = rng.randrange(len(words) - 2)
        if len(re.findall(r"\w", quote := " ".join(words[start : start + rng.randint(3, 12)]))) >= 10:
            yield label, quote


def holds(trace, label, quote):
    return bool(find_in(trace.steps[int(label.partition(".")[0])], quote, label)[0])


def after_growth(path, folder, rng):
    """What became of the review of the session's first part."""
    lines, copy = path.read_bytes().splitlines(keepends=True), folder / path.name
    copy.write_bytes(b"".join(lines[: rng.randint(len(lines) // 4, len(lines))]))
    try:
        part = load_trace(str(copy))
    except InputError:
        return None
    if not (cited := [(label, quote) for label, quote in quotes(part, rng) if holds(part, label, quote)][:3]):
        return None
    evidence = [{"step": label, "quote": quote} for label, quote in cited]
    [kept] = submit_review(part, {"findings": [{"evidence": evidence, "type": "tool_misuse", "description": "A"}]}).kept
    copy.write_bytes(b"".join(lines))
    result = analyze(load_trace(str(copy)))
    if any((each.id, each.evidence) == (kept.id, kept.evidence) for each in result.patterns):
        return "kept"
    return "lost, with a warning" if any("no longer in the run" in each for each in result.warnings) else "lost"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--list", action="store_true", help="print each quote that fails and each review that is lost")
    options, rng = parser.parse_args(), random.Random(0)
    held, moved, reviews = Counter(), Counter(), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["RTO_HOME"] = f"{scratch}/home"
        for path in sorted(path for path in options.folder.rglob("*.jsonl") if "subagents" not in path.parts):
            try:
                trace = load_trace(str(path))
            except InputError:
                continue
            for label, quote in quotes(trace, rng):
                held[found := holds(trace, label, quote)] += 1
                words = quote.split()
                moved[holds(trace, label, " ".join([words[0], "never", *words[1:]]))] += 1
                if options.list and not found:
                    print("quote", path.name, label, repr(quote))
            reviews[fate := after_growth(path, Path(scratch), rng)] += 1
            if options.list and fate not in (None, "kept"):
                print(fate, path)
    del reviews[None]
    print(f"Copied quotes that hold: {held[True]:,} of {held.total():,}. With a word put in: {moved[True]:,}.")
    print(f"Reviews after the session grew, of {reviews.total()}: {dict(reviews)}")


if __name__ == "__main__":
    main()
