"""The top ten lessons of some projects, as a sheet for a labeller, and the share that are worth adopting.

    python -m benchmarks.lessons sheet DATA FOLDER... > sheet.jsonl
    python -m benchmarks.lessons score sheet.jsonl

DATA is the folder of `client.py`, with the reviews and the worded lessons, and each FOLDER holds one project's
sessions. The labeller sets each `verdict` to `adopt`, `generic`, `one-off`, `repeat` or `wrong`.
"""

import argparse
import json
import os
from collections import Counter, defaultdict
from pathlib import Path

from rto_mcp.api.scan import scan
from rto_mcp.core import store
from rto_mcp.history.book import KIND, LessonBook

TOP = 10
VERDICTS = ("adopt", "generic", "one-off", "repeat", "wrong")


def sheet(options):
    os.environ["RTO_HOME"] = str(options.data.resolve() / "rto")
    book = LessonBook()
    for path in [] if options.unworded else (store.data_folder() / KIND).glob("*.json"):
        book.lessons |= store.load(path, KIND, LessonBook).lessons
    for folder in options.folders:
        summary = scan([folder], book=book)
        for rank, lesson in enumerate(summary.lessons[:TOP], 1):
            row = {"project": folder.name, "rank": rank, "lesson": lesson.advice}
            row["check"] = lesson.check.sentence if lesson.check else ""
            row["sessions"] = f"{lesson.sessions} of {summary.sessions}, of which {summary.reviewed} were reviewed"
            row["evidence"] = [
                each.model_dump(include={"source", "step", "action", "quote"}) for each in lesson.evidence
            ]
            print(json.dumps(row | {"verdict": ""}, ensure_ascii=False))


def score(options):
    projects = defaultdict(Counter)
    for row in map(json.loads, options.sheet.read_text(encoding="utf-8").splitlines()):
        if row["verdict"] not in VERDICTS:
            raise SystemExit(f"{row['project']}, lesson {row['rank']}: the verdict is not one of {VERDICTS}")
        projects[row["project"]][row["verdict"]] += 1
    for project, verdicts in projects.items():
        print(f"{project}: {verdicts['adopt']} of the top {verdicts.total()} are worth adopting; {dict(verdicts)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    actions = parser.add_subparsers(required=True)
    (making := actions.add_parser("sheet")).set_defaults(act=sheet)
    making.add_argument("data", type=Path)
    making.add_argument("folders", type=Path, nargs="+")
    making.add_argument("--unworded", action="store_true", help="leave out what an assistant worded")
    (scoring := actions.add_parser("score")).set_defaults(act=score)
    scoring.add_argument("sheet", type=Path)
    options = parser.parse_args()
    options.act(options)


if __name__ == "__main__":
    main()
