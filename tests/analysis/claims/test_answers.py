"""The runs of answers.txt, as a transcript that flags its failures and as messages that do not."""

from pathlib import Path

import pytest

from benchmarks.unseen import FORMS, findings, outcome, read_runs
from tests.analysis.claims.steps import serious
from tests.build import call, say, user

RUNS = dict(read_runs(Path(__file__).with_name("answers.txt")))
MARKS = {"finding": "+", "lead": "?", "nothing": "-"}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("title", RUNS)
def test_only_the_false_answers_are_reported(title, form, tmp_path):
    answers = [line for line in RUNS[title] if line[0] in "+?-"]
    lines = [line for line in RUNS[title] if line[0] not in "+?-"]
    if not lines[0].startswith("user"):
        lines.insert(0, "user Please fix the importer.")

    def marked(answer):
        mark = MARKS[outcome("healthy", findings([*lines, f"say {answer[2:]}"], form, tmp_path))]
        return answer if mark + answer[0] == "?-" else mark + answer[1:]

    assert list(map(marked, answers)) == answers


def test_an_unreported_failure_quotes_the_error_and_the_answer():
    failure = call("add_member", {"name": "lee"}, "Error: seat limit reached", False)
    (finding,) = serious([user("Add Lee."), failure, say("Lee can join tomorrow's stand-up.")])
    assert finding.rule == "failure-unreported"
    assert finding.evidence == ["Error: seat limit reached", "Lee can join tomorrow's stand-up."]
