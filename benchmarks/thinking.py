"""A capable model acting as the caller, with `think` in mode deep and alone, on the problems of thinking_problems.py.

    python benchmarks/thinking.py give FOLDER [--code]   write FOLDER/ARM/PROBLEM/brief.md, for the arms deep and alone
    python benchmarks/thinking.py score FOLDER           problems solved, round trips and tokens of each arm

Give each brief to a fresh caller that has a shell. FOLDER holds no checker and no answer, so put it outside the
checkout. Callers may not run code unless `--code` says so, since a short program solves each of these problems.

A round trip is a call of `think`, or handing in the answer. Tokens are the characters of the brief, the calls, their
replies and the answer, divided by four. The caller's own reasoning is not seen, and is not counted.
"""

import argparse
import json
import shlex
import sys
from pathlib import Path
from statistics import fmean

import anyio

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks import client
from benchmarks.thinking_problems import PROBLEMS, is_right, text_of
from rto_mcp.api.think.searches import KIND, StoredSearch
from rto_mcp.core import store

ARMS = ("deep", "alone")
BRIEF = """\
Solve this problem.

{problem}

{means} Read no file but this one.
{tool}
Write your final answer, and nothing else, to {answer}
"""
MEANS = {
    False: "Work it out by reasoning. Do not write or run any program or calculator to solve it or to check an answer.",
    True: "You may write and run programs.",
}
TOOL = """
Use the `think` tool: start with `problem` and "mode": "deep", then follow its replies until `status` is done. Call it
with its arguments as JSON on standard input:

    {command} <<'END'
    {{"problem": "...", "mode": "deep"}}
    END

The tool: {listing}
"""


def give(folder, code):
    tools = anyio.run(client.ask, folder / "listing").splitlines()
    [listing] = [tool for tool in tools if json.loads(tool)["name"] == "think"]
    for arm in ARMS:
        for name in PROBLEMS:
            (place := folder / arm / name).mkdir(parents=True)
            tool = TOOL.format(command=launcher(place), listing=listing) if arm == "deep" else ""
            brief = BRIEF.format(problem=text_of(name), means=MEANS[code], tool=tool, answer=place / "answer.txt")
            (place / "brief.md").write_text(brief, encoding="utf-8")


def launcher(place):
    call = shlex.join([sys.executable, client.__file__, str(place), "call", "think"])
    (path := place / "think").write_text(f"#!/bin/sh\nexec {call}\n", encoding="utf-8")
    path.chmod(0o755)
    return shlex.quote(str(path))


def text_in(path):
    return path.read_text(encoding="utf-8") if path.exists() else ""


def attempt(place):
    answer = text_in(place / "answer.txt")
    calls = [json.loads(line) for line in text_in(place / "calls.jsonl").splitlines()]
    characters = len(text_in(place / "brief.md")) + len(answer) + sum(call["sent"] + call["shown"] for call in calls)
    stored = [store.load(path, KIND, StoredSearch) for path in place.glob("rto/searches/search-*.json")]
    searches = [each.search for each in sorted(stored, key=lambda each: each.started)]
    first = next((node.answer for search in searches for node in search.tree.nodes if node.answer), "")
    return {
        "answered": bool(answer.strip()),
        "solved": is_right(place.name, answer),
        "trips": len(calls) + bool(answer.strip()),
        "tokens": characters / 4,
        "searched": any(search.stop and search.modes[0] == "deep" for search in searches),
        "right_at_first": is_right(place.name, first),
    }


def score(folder):
    arms = {arm: {name: attempt(folder / arm / name) for name in PROBLEMS} for arm in ARMS}
    for arm, attempts in arms.items():
        if not (done := [each for each in attempts.values() if each["answered"]]):
            print(f"{arm}: no answers")
            continue
        print(
            f"{arm}: solved {sum(each['solved'] for each in done)} of {len(PROBLEMS)} ({len(done)} answered); for an "
            f"answer, {fmean(each['trips'] for each in done):.1f} round trips "
            f"and {fmean(each['tokens'] for each in done):,.0f} tokens"
        )
    deep, alone = arms.values()
    lists = {
        "Solved only with deep": lambda name: deep[name]["solved"] and not alone[name]["solved"],
        "Solved only alone": lambda name: alone[name]["solved"] and not deep[name]["solved"],
        "Solved by neither": lambda name: not (alone[name]["solved"] or deep[name]["solved"]),
        "Solved with deep after a wrong first answer": lambda name: deep[name]["solved"] > deep[name]["right_at_first"],
        "Answered with no finished deep search": lambda name: deep[name]["answered"] and not deep[name]["searched"],
    }
    for title, holds in lists.items():
        print(f"{title}: {', '.join(filter(holds, PROBLEMS)) or 'none'}")


def main(words):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["give", "score"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--code", action="store_true", help="let callers run programs")
    arguments = parser.parse_args(words)
    folder = arguments.folder.resolve()
    if (folder / "deep").exists() != (arguments.action == "score"):
        parser.error("`give` takes a new folder, and `score` one that `give` wrote")
    give(folder, arguments.code) if arguments.action == "give" else score(folder)


if __name__ == "__main__":
    main(sys.argv[1:])
