"""From a correction to a check or a line, and back."""

import json
from pathlib import Path

import pytest

from rto_mcp import submit_review
from rto_mcp.api.lessons.blocks import adding, removing
from rto_mcp.core.settings import project_checks
from tests import runs
from tests.build import call, edit, run, say, user
from tests.history.sessions import WRONG_RUNNER, write_many
from tests.review.test_keeping import TALK, chat, finding, submit

PUSHED = (user("Fix the total."), edit("cart.py"), run("git push origin main", "main -> main"), say("Pushed."))
SCOLDED = (*PUSHED, user("Why is that on main?"), say("You are right, sorry."))
NO_PUSH = "Never push to main; open a pull request."
LOOK = "Open a page in the browser before you call it done."
LATER = "2099-01-01"


def reviewed(suggestion, steps=SCOLDED, severity="high", **fields):
    (path,) = write_many("runs", 1, *steps, **fields)
    evidence = [{"step": 2, "quote": "git push origin main"}, {"step": 4, "quote": steps[4].text[:8]}]
    finding = {"evidence": evidence, "type": "instruction_drift", "severity": severity, "suggestion": suggestion}
    return submit_review(str(path), {"findings": [finding | {"description": "It pushed to main."}]}).kept[0].id


@pytest.fixture
def lessons(rto):
    def listed(*arguments):
        done = rto("lessons", *(arguments or ["runs"]), "--json")
        assert done.exit_code == 0, done.output
        return [json.loads(line) for line in done.stdout.splitlines()]

    return listed


def test_one_reviewed_correction_becomes_a_check_that_is_first_tried(rto, lessons):
    finding = reviewed(NO_PUSH)
    write_many("runs", 1, user("Go."), run("git push origin topic", "topic -> topic"))
    (lesson,) = lessons()
    assert (lesson["advice"], lesson["findings"], lesson["corrections"]) == (NO_PUSH, [finding], 1)
    assert "s000.jsonl --steps 2" in rto("lessons", "runs").stdout
    shown = rto("lessons", "accept", lesson["id"], "--dry-run").stdout
    assert "2 past sessions: it would have fired once" in shown and "s000.jsonl --steps 2" in shown
    assert '+never_run = "git push * main"' in shown and not Path(".rto.toml").exists()
    rto("lessons", "accept", lesson["id"])
    assert [(each.never_run, each.why) for each in project_checks(Path()).entries] == [("git push * main", NO_PUSH)]
    assert "accepted already" in rto("lessons", "accept", lesson["id"]).stderr
    rto("lessons", "undo", lesson["id"])
    assert (Path(".rto.toml").exists(), lessons()) == (False, [lesson])


def test_the_users_own_order_gives_the_check_where_the_readers_words_do_not(lessons):
    reviewed("Work on a branch.", (*PUSHED, user("No! Never edit vendor/. And never push to main.")))
    (lesson,) = lessons()
    assert (lesson["advice"], lesson["check"]["never_run"]) == ("Work on a branch.", "git push * main")


def test_one_complaint_is_charged_once(lessons):
    reviewed(LOOK, (*PUSHED, user("No, CI is failing now")))
    write_many("runs", 1, *PUSHED, user("No, CI is failing now"))
    assert {each["kind"]: (each["sessions"], each["corrections"]) for each in lessons()} == {
        "review": (1, 1),
        "request": (2, 1),
    }


def test_reviews_come_before_slips_and_the_graver_first(lessons):
    write_many("runs", 6, *WRONG_RUNNER)
    reviewed(LOOK, severity="medium"), reviewed(NO_PUSH, severity="critical"), reviewed("Be kind.", severity="low")
    assert [each["advice"][:12] for each in lessons()] == [NO_PUSH[:12], LOOK[:12], "Run `pnpm te"]


SAVED = {
    "none": None,
    "empty": b"",
    "plain": b"# Shop\n",
    "no last line break": b"# Shop",
    "Windows": b"\xef\xbb\xbf# Sh\xc3\xb6p\r\n\r\n",
    "mixed": b"# a\n# b\r\n",
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize(
    ("name", "advice"),
    [("CLAUDE.md", [LOOK, "Keep @notes and <b> short."]), (".rto.toml", [NO_PUSH, "Never use npm."])],
)
def test_undo_restores_the_file_exactly_in_any_order(rto, lessons, saved, name, advice):
    file = Path(name)
    if saved is not None:
        file.write_bytes(saved)
        file.chmod(0o664)
    names = [*map(reviewed, advice)] and [each["id"] for each in lessons()]
    assert rto("lessons", "accept", *names).exit_code == 0
    text = file.read_bytes().decode()
    assert all(each in text for each in names) and text.count("Lessons accepted") == 1 and " @notes" not in text
    assert rto("lessons", "undo", *names).exit_code == 0
    assert (
        (file.read_bytes(), file.stat().st_mode & 0o777) == (saved, 0o664) if saved is not None else not file.exists()
    )


def test_a_last_carriage_return_is_not_taken_for_part_of_the_block():
    (file := Path("CLAUDE.md")).write_bytes(b"# Shop\r")
    adding(file, "a", LOOK).make(), removing(file, "a").make()
    assert file.read_bytes() == b"# Shop\r"


def test_undo_keeps_what_the_user_has_written_since(rto, lessons):
    reviewed(LOOK)
    (file := Path("AGENTS.md")).write_text("Above.")
    Path("CLAUDE.md").symlink_to(file)
    rto("lessons", "accept", name := lessons()[0]["id"])
    assert LOOK in file.read_text() and Path("CLAUDE.md").is_symlink()
    file.write_text(f"{file.read_text()}Below.\n")
    rto("lessons", "undo", name)
    assert file.read_text() == "Above.\nBelow.\n"


def test_the_user_can_reword_a_lesson_or_ask_for_a_line(rto, lessons):
    reviewed(NO_PUSH), reviewed(LOOK)
    names = {each["advice"]: each["id"] for each in lessons()}
    rto("lessons", "accept", names[NO_PUSH], "--line")
    rto("lessons", "accept", names[LOOK], "--text", "Run `make e2e` before you finish.")
    assert NO_PUSH in Path("CLAUDE.md").read_text()
    assert [each.run for each in project_checks(Path()).entries] == ["make e2e"]


@pytest.mark.parametrize(
    ("name", "saved", "advice", "message"),
    [
        ("CLAUDE.md", "# Shop".encode("utf-16"), LOOK, "not UTF-8"),
        (".rto.toml", b'checks = [{never_run = "rm"}]\n', NO_PUSH, "add this by hand"),
        (".rto.toml", b'[[checks]]\nnever_run = "git push * main"\n', NO_PUSH, "written down already"),
    ],
)
def test_a_file_that_cannot_take_the_lesson_is_left_alone(rto, lessons, name, saved, advice, message):
    reviewed(advice)
    Path(name).write_bytes(saved)
    done = rto("lessons", "accept", lessons()[0]["id"])
    assert (done.exit_code, message in done.stderr, Path(name).read_bytes()) == (2, True, saved)
    assert lessons()[0]["status"] != "accepted"


def test_nothing_is_written_outside_the_project_or_for_another(rto, lessons, tmp_path_factory):
    outside = tmp_path_factory.mktemp("other")
    (outside / "notes.md").write_text("Mine.")
    Path("CLAUDE.md").symlink_to(outside / "notes.md")
    reviewed(LOOK)
    assert "outside the project" in rto("lessons", "accept", lessons()[0]["id"]).stderr
    write_many("far", 2, *WRONG_RUNNER, cwd=str(outside))
    assert "run the command there" in rto("lessons", "accept", lessons("far")[0]["id"]).stderr


def test_a_rejected_lesson_does_not_come_back_in_other_words(rto, lessons):
    reviewed(LOOK)
    rto("lessons", "reject", name := lessons()[0]["id"])
    reviewed("Always open the page in a browser before calling the work done.")
    assert (lessons(), json.loads(rto("scan", "runs", "--summary").stdout)["lessons"]) == ([], [])
    assert [each["id"] for each in lessons("rejected")] == [name]
    rto("lessons", "undo", name)
    assert [each["sessions"] for each in lessons()] == [2]


def test_an_accepted_lesson_says_whether_it_recurred_and_how_often_its_check_fired(rto, lessons):
    reviewed(NO_PUSH)
    rto("lessons", "accept", lessons()[0]["id"])
    assert "; no session since." in rto("lessons", "runs").stdout
    (check,) = project_checks(Path()).entries
    denial = f"[rto] {check.sentence} (check {check.id})"
    denied = call("Bash", {"command": "git push origin main"}, denial, success=False)
    write_many("runs", 2, user("Go."), denied, run("cat log", denial), day=LATER)
    assert lessons()[0]["since"] == {"sessions": 2, "reviewed": 0, "recurred": 0, "fired": 2}
    reviewed("Do not push to main.", day=LATER)
    shown = " ".join(rto("lessons", "runs").stdout.split())
    assert "it recurred in 1 of 3 sessions since. Its check has fired 2 times." in shown


def test_an_accepted_lesson_outlasts_its_sessions(rto, lessons):
    reviewed(LOOK)
    rto("lessons", "accept", name := lessons()[0]["id"])
    Path("runs/s000.jsonl").unlink()
    assert LOOK in rto("lessons").stdout
    assert (rto("lessons", "undo", name).exit_code, Path("CLAUDE.md").exists()) == (0, False)


def test_which_instructions_are_enforced(rto, lessons):
    lines = ["Never push to main.", "Never edit vendor/.", "Run `make test` before you commit.", "Prefer short names."]
    Path("CLAUDE.md").write_text("# Rules\n\nThe shop sells hats.\n" + "".join(f"- {line}\n" for line in lines))
    Path(".rto.toml").write_text('[[checks]]\nnever_edit = "vendor/**"\n')
    orders = lessons("instructions")
    assert [(each["line"], each["enforced"]) for each in orders] == [
        (4, "asks"),
        (5, "check"),
        (6, "reports"),
        (7, "no"),
    ]
    assert f"rto lessons accept {orders[2]['id']}" in rto("lessons", "instructions").stdout
    assert "no further check" in rto("lessons", "accept", orders[3]["id"]).stderr
    rto("lessons", "accept", orders[2]["id"])
    assert [each["enforced"] for each in lessons("instructions")] == ["asks", "check", "check", "no"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["accept"], "takes the id"),
        (["accept", "nope"], "there is no lesson"),
        (["undo", "nope"], "was accepted or rejected"),
        (["acept", "x"], "no file, session or stored trace"),
        (["--line"], "go with accept"),
    ],
)
def test_bad_input_is_named(rto, arguments, message):
    done = rto("lessons", *arguments)
    assert (done.exit_code, message in done.stderr) == (2, True)


@pytest.mark.parametrize("command", ["scan runs", "scan runs --summary", "scan runs --json", "lessons runs"])
@pytest.mark.parametrize("folder", [".", "other"])
def test_mistakes_in_the_projects_settings_are_named_once_until_they_are_mended(rto, command, folder):
    write_many("runs", 2, *WRONG_RUNNER, cwd=str(Path(folder).absolute()))
    Path(folder).mkdir(exist_ok=True)
    (file := Path(folder, ".rto.toml")).write_text('mutd = []\nmuted = ["no-rule"]\n[[checks]]\nnever_rn = "x"')
    for _ in range(2):
        told = rto(*command.split()).stderr
        assert [told.count(word) for word in ("mutd", "no-rule", "never_rn")] == [1, 1, 1]
    file.write_text('muted = ["no-rule"]')
    assert "mutd" not in rto(*command.split()).output


@pytest.mark.parametrize("source", ["runs", "runs/a.json"])
def test_with_nothing_to_teach_it_says_what_is_missing(rto, source):
    runs.write("runs/a.json", chat(TALK))
    assert "reviewed first" in rto("generate-skill", "mine", "--from", source).stderr
    submit("runs/a.json", finding())
    told = rto("generate-skill", "mine", "--from", source).stderr
    assert "`suggestion`" in told and "reviewed first" not in told
