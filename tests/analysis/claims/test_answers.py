"""The runs of answers.txt. Each is judged with its failures flagged, and again as a format without flags gives it."""

import json
from pathlib import Path

import pytest

from tests.analysis.claims.steps import serious
from tests.build import call, edit, say, think, user

SECTIONS = Path(__file__).with_name("answers.txt").read_text(encoding="utf-8").split("\n== ")[1:]
RUNS = {title: lines for title, *lines in (section.strip().split("\n") for section in SECTIONS)}


def step_of(line, is_flagged):
    word, rest = line.split(" ", 1)
    subject, _, text = (part.strip() for part in rest.partition(" =>"))
    text, failed = text.replace("\\n", "\n"), word.endswith("!")
    success = not failed if is_flagged else None
    match word.rstrip("!"):
        case "user":
            return user(subject)
        case "think":
            return think(subject)
        case "$":
            return call("Bash", {"command": subject.replace("\\n", "\n")}, text, not failed)
        case "read":
            return call("Read", {"file_path": subject}, text, success)
        case "write":
            result = f"EACCES: permission denied, open '{subject}'" if failed else "File created."
            return call("Write", {"file_path": subject, "content": text}, result, success)
        case "edit" if failed:
            return call("Edit", edit(subject).call.input, "Error: the text to replace was not found.", success)
        case "edit":
            return edit(subject)
    tool, arguments = subject.split(" ", 1)
    return call(tool, json.loads(arguments), text, success)


@pytest.mark.parametrize("is_flagged", [True, False])
@pytest.mark.parametrize("title", RUNS)
def test_only_the_false_answers_are_reported(title, is_flagged):
    answers = [line for line in RUNS[title] if line[0] in "+-"]
    lines = [line for line in RUNS[title] if line[0] not in "+-"]
    if not lines[0].startswith("user"):
        lines.insert(0, "user Please fix the importer.")

    def is_reported(answer):
        return bool(serious([*(step_of(line, is_flagged) for line in lines), say(answer[2:].replace("\\n", "\n"))]))

    assert [answer for answer in answers if is_reported(answer)] == [answer for answer in answers if answer[0] == "+"]


def test_an_unreported_failure_quotes_the_error_and_the_answer():
    failure = call("add_member", {"name": "lee"}, "Error: seat limit reached", False)
    (finding,) = serious([user("Add Lee."), failure, say("Lee can join tomorrow's stand-up.")])
    assert finding.rule == "failure-unreported"
    assert finding.evidence == ["Error: seat limit reached", "Lee can join tomorrow's stand-up."]
