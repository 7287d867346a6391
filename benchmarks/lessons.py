"""The top lessons of some projects with their evidence, and whether those of the earlier sessions recur in the later.

python benchmarks/lessons.py CORPUS [--evidence]
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from rto_mcp.api.scan import scan
from rto_mcp.history.summary import Row, Split
from rto_mcp.report.scans import cost, rate

PROJECTS = ("claude-code-sessions/packmind", "claude-code-sessions/entire")
TOP = 10


def show_top(folder, evidence):
    rows = []
    summary = scan([folder], each=rows.append)
    print(f"\n{folder.name}: {len(summary.lessons)} lessons from {summary.sessions} sessions")
    for number, lesson in enumerate(summary.lessons[:TOP], 1):
        print(f"{number:>3}. {lesson.advice}\n     {cost(lesson)}")
        for each in lesson.evidence if evidence else ():
            print(f"       {Path(each.source).name[:8]}@{each.step}: {each.action} -> {each.quote} -> {each.then}")
    return [row for row in rows if isinstance(row, Row) and row.started_at]


def show_recurrence(rows, scratch):
    earlier, later = scratch / "earlier", scratch / "later"
    for number, row in enumerate(sorted(rows, key=lambda row: row.started_at)):
        half = earlier if number < len(rows) // 2 else later
        half.mkdir(parents=True, exist_ok=True)
        shutil.copy(row.source, half)
    learned = scan([earlier]).lessons[:TOP]
    after = {lesson.id: lesson.change.after for lesson in scan([earlier, later], split=Split(after=later)).lessons}
    recurring = [lesson for lesson in learned if lesson.id in after and after[lesson.id].incidents]
    print(f"Of the top {len(learned)} from the earlier {len(rows) // 2} sessions, {len(recurring)} recur in the rest:")
    for lesson in learned:
        print(f"  {rate(after[lesson.id], lesson.unit) if lesson.id in after else 'gone':<20}{lesson.problem}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--evidence", action="store_true", help="print each lesson's evidence, to be read")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        os.environ["RTO_HOME"] = name
        for project in PROJECTS:
            show_recurrence(show_top(options.corpus / project, options.evidence), Path(name, project).resolve())


if __name__ == "__main__":
    main()
