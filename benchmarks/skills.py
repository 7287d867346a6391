"""Can a model pick among skills by their descriptions alone?

    python -m benchmarks.skills ask key.json --set SKILL RUNS [--set SKILL RUNS]... --other RUNS... > ask.txt
    python -m benchmarks.skills score key.json answers.json

The requests are real opening messages, with the name of the working folder, which an assistant also sees. Ten are from
runs of the skills' own sets that no line cites, and ten from the other sets. The skills are shown under letters.
"""

import argparse
import json
import random
from itertools import chain, islice, zip_longest
from pathlib import Path

import yaml

from rto_mcp import load_traces
from rto_mcp.core.text import shorten
from rto_mcp.readers import find

EACH_HALF = 10


def requests(folder, chance, cited=()):
    files, seen = sorted(find.trace_files([folder])), set()
    for trace in (trace for file in chance.sample(files, len(files)) for trace in load_traces(str(file))[:1]):
        text = shorten(trace.task, 400)
        if len(text.split()) > 5 and trace.session_id not in cited and text[:60] not in seen:
            seen.add(text[:60])
            yield f"[working folder: {'/'.join(Path(trace.cwd).parts[-3:]) or 'none'}] {text}"


def in_turn(sets):
    return islice(filter(None, chain.from_iterable(zip_longest(*sets))), EACH_HALF)


def ask(options):
    chance, own = random.Random(options.seed), []
    print("Skills:")
    for letter, (skill, runs) in zip("ABCDEFGH", options.set, strict=False):
        front = yaml.safe_load((skill / "SKILL.md").read_text(encoding="utf-8").split("---")[1])
        cited = {each["trace_id"] for each in json.loads((skill / "references/patterns_found.json").read_bytes())}
        own.append(zip(requests(runs, chance, cited), letter * EACH_HALF, strict=False))
        print(f"{letter}: {front['description']}")
    others = [((text, "none") for text in requests(runs, chance)) for runs in options.other]
    cases = [*in_turn(own), *in_turn(others)]
    chance.shuffle(cases)
    print('\nFor each request, which skill would you load? Answer with one JSON list, such as ["B", "none", …].\n')
    print("\n".join(f"{number}. {text}" for number, (text, _) in enumerate(cases, 1)))
    options.key.write_text(json.dumps([right for _, right in cases]))


def score(options):
    key, answers = (json.loads(path.read_bytes()) for path in (options.key, options.answers))
    wrong = [(number, *pair) for number, pair in enumerate(zip(key, answers, strict=True), 1) if pair[0] != pair[1]]
    print(f"{len(key) - len(wrong)} of {len(key)} right")
    for number, right, given in wrong:
        print(f"  {number}: {given}, not {right}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    actions = parser.add_subparsers(required=True)
    (asking := actions.add_parser("ask")).set_defaults(act=ask)
    asking.add_argument("key", type=Path)
    asking.add_argument("--set", type=Path, nargs=2, action="append", required=True, metavar=("SKILL", "RUNS"))
    asking.add_argument("--other", type=Path, nargs="+", required=True)
    asking.add_argument("--seed", type=int, default=0)
    (scoring := actions.add_parser("score")).set_defaults(act=score)
    scoring.add_argument("key", type=Path)
    scoring.add_argument("answers", type=Path)
    options = parser.parse_args()
    options.act(options)


if __name__ == "__main__":
    main()
