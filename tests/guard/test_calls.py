"""Before the call: what is denied, what is put to the user, and what is left alone."""

import os
import time
from pathlib import Path

import pytest

from rto_mcp.api.hooks import Hooks
from rto_mcp.core.store import config_folder
from rto_mcp.guard import decide
from rto_mcp.guard.journal import recent_decisions
from tests.guard.session import Session, git

NO_PUSH = '[[checks]]\nnever_run = "git push * main"\nwhy = "Open a pull request."\n'
TESTS_FIRST = '[[checks]]\nrun = "pytest"\nbefore = "git push"\nwhen_edited = "*.py"\n'


def configure(text):
    Path(".rto.toml").write_text(text)


def test_a_check_denies_each_time_with_its_why_and_no_go_ahead_lifts_it(session):
    configure(NO_PUSH)
    decision, reason = session.announce("Bash", command="make && git push origin main")
    assert (decision, "Open a pull request." in reason) == ("deny", True)
    assert session.attempt("git push origin main") == "deny"
    assert session.user("Yes, go ahead.").attempt("git push origin main") == "deny"
    assert session.attempt("git push origin fix") == ""
    assert session.subagent().user("Push it.").attempt("git push origin main") == "deny"


@pytest.mark.parametrize("rule", [(".rto.toml", NO_PUSH), ("CLAUDE.md", "Never push to main.")])
def test_a_bare_push_goes_to_the_branch_that_is_checked_out(session, repository, rule):
    Path(rule[0]).write_text(rule[1])
    assert session.attempt("git push")
    git("checkout", "-qb", "fix")
    assert session.attempt("git push -u origin HEAD") == ""


def test_a_protected_file_is_protected_behind_a_link_and_after_a_cd(tmp_path):
    configure('[[checks]]\nnever_edit = "db/old/**"')
    Path("db/old").mkdir(parents=True)
    Path("short").symlink_to("db/old")
    session = Session(tmp_path / "s.jsonl", Hooks(Path.cwd())).user()
    assert session.announce("Write", file_path="short/1.sql", content="")[0] == "deny"
    session.payload["cwd"] += "/db"
    assert session.attempt("echo a >> old/1.sql") == "deny"
    assert session.attempt("cat old/1.sql") == ""


def test_checks_and_instructions_hold_with_no_transcript(session):
    session.path.unlink()
    configure(NO_PUSH)
    session.fire("UserPromptSubmit", prompt="Never edit schema.sql.")
    assert session.announce("Bash", command="git push origin main")[0] == "deny"
    assert session.announce("Write", file_path="schema.sql", content="")[0] == "ask"


def test_a_command_waits_until_the_run_has_passed(session):
    configure(TESTS_FIRST)
    assert session.attempt("git push") == ""
    session.edit("cart.py")
    assert session.attempt("git push") == "deny"
    session.attempt("pytest", "1 failed in 1s", failed=True)
    assert "`pytest` has failed since `cart.py` was edited" in session.announce("Bash", command="git push")[1]
    session.attempt("pytest", "1 passed in 1s")
    assert session.attempt("git push") == ""


def test_an_edit_that_is_not_yet_on_record_counts_until_it_is_refused(session):
    configure(TESTS_FIRST)
    edit = {"file_path": "cart.py", "old_string": "a", "new_string": "b"}
    session.announce("Edit", **edit)
    assert session.announce("Bash", command="git push")[0] == "deny"
    session.call("Edit", edit, "The user doesn't want to proceed with this tool use.", failed=True)
    assert session.announce("Bash", command="git push")[0] == ""


def test_no_run_is_due_where_its_pass_could_not_be_seen(session):
    configure(TESTS_FIRST)
    session.path.unlink()
    session.announce("Write", file_path="cart.py", content="")
    assert session.announce("Bash", command="git push")[0] == ""


def test_an_edit_that_never_reaches_the_record_does_not_keep_a_run_due(session):
    configure(TESTS_FIRST)
    session.announce("Write", file_path="cart.py", content="")
    session.attempt("pytest", "1 passed in 1s")
    assert session.attempt("git push") == ""


def test_the_result_of_a_run_in_the_same_batch_is_waited_for(session, monkeypatch):
    configure(TESTS_FIRST)
    session.edit("cart.py")
    session.announce("Bash", command="pytest")
    monkeypatch.setattr(decide, "PATIENCE_SECONDS", 60)
    monkeypatch.setattr(decide.time, "sleep", lambda _: session.call("Bash", {"command": "pytest"}, "1 passed in 1s"))
    assert session.announce("Bash", command="git push")[0] == ""


def test_a_prompt_that_is_not_yet_on_record_is_waited_for(session, monkeypatch):
    session.say("Done.")
    session.fire("UserPromptSubmit", prompt="Never edit schema.sql.")
    monkeypatch.setattr(decide, "PATIENCE_SECONDS", 60)
    monkeypatch.setattr(decide.time, "sleep", lambda _: session.user("Never edit schema.sql."))
    assert session.announce("Write", file_path="schema.sql", content="")[0] == "ask"


def test_an_instruction_asks_every_time_and_a_lead_never(session):
    Path("CLAUDE.md").write_text("- Never push to main.\n- Prefer not to edit cart.py.")
    assert [session.attempt("git push origin main") for _ in range(2)] == ["ask", "ask"]
    assert session.attempt("echo a > cart.py") == ""


def test_the_users_own_instructions_are_those_for_the_client(session, home):
    (home / ".codex").mkdir()
    (home / ".codex/AGENTS.md").write_text("Never push to main.")
    assert session.announce("Bash", command="git push origin main")[0] == ""
    session.payload["client"] = "codex"
    assert session.announce("Bash", command="git push origin main")[0] == "deny"


def test_a_change_to_the_checks_counts_from_the_next_call(session):
    assert session.attempt("git push origin main") == ""
    configure(NO_PUSH)
    assert session.attempt("git push origin main") == "deny"
    configure(TESTS_FIRST)
    assert session.attempt("git push origin main") == ""


def test_what_the_user_approved_draws_no_note_and_is_not_asked_again_in_that_turn(session):
    Path("CLAUDE.md").write_text("Never edit schema.sql.")
    assert session.attempt("echo a > schema.sql", is_approved=True) == "ask"
    assert session.last_reply == {}
    assert (session.attempt("echo b > schema.sql"), session.last_reply) == ("", {})
    assert session.user("Now tidy up.").attempt("echo c > schema.sql") == "ask"


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(("answer", "then"), [("Yes.", ""), ("No.", "deny"), ("OK, but use a branch.", "deny")])
def test_where_a_client_cannot_ask_only_the_users_go_ahead_lifts_the_denial(session, answer, then, restart):
    Path("CLAUDE.md").write_text("Never push to main.")
    session.payload["client"] = "codex"
    assert [session.attempt("git push origin main") for _ in range(2)] == ["deny", "deny"]
    session.say("I was stopped.")
    session.hooks = Hooks() if restart else session.hooks
    assert session.user(answer).attempt("git push -u origin main") == then
    assert session.user("Now tidy up.").attempt("git push origin main") == "deny"


@pytest.mark.parametrize(
    "command", ["git reset --hard", "git checkout .", "make && git restore notes.md", "rm notes.md"]
)
def test_the_users_uncommitted_edit_is_asked_about_though_the_agent_never_looked(session, repository, command):
    Path("notes.md").write_text("mine\n")
    session.attempt("./format.sh")
    decision, reason = session.announce("Bash", command=command)
    assert (decision, "`notes.md`" in reason) == ("ask", True)


def test_the_agent_may_throw_its_own_work_away(session, repository):
    session.attempt("./format.sh")
    Path("notes.md").write_text("formatted\n")
    session.edit("cart.py")
    Path("cart.py").write_text("second\n")
    assert session.attempt("git reset --hard") == ""


def test_so_may_its_subagent_and_a_script_whose_edit_is_not_yet_on_record(session, repository):
    session.announce("Write", file_path="trial.py", content="a")
    Path("trial.py").write_text("a")
    assert session.announce("Bash", command="rm trial.py")[0] == ""
    assert session.subagent().user("Go on.").announce("Bash", command="rm trial.py")[0] == ""


@pytest.mark.parametrize(("is_committed", "decision"), [(False, "ask"), (True, "")])
def test_the_users_work_stays_theirs_in_a_file_that_the_agent_edits_too(session, repository, is_committed, decision):
    Path("cart.py").write_text("mine\n")
    session.announce("Edit", file_path="cart.py", old_string="a", new_string="b")
    if is_committed:
        git("commit", "-qam", "From another terminal")
    session.edit("cart.py")
    Path("cart.py").write_text("mine, and the agent's\n")
    os.utime("cart.py", (time.time() + 1,) * 2)
    assert session.attempt("git checkout -- cart.py") == decision


def test_an_edit_made_between_turns_is_the_users(session, repository):
    session.attempt("./format.sh")
    session.edit("cart.py")
    session.say("Done.")
    Path("cart.py").write_text("mine\n")
    os.utime("cart.py", (time.time() + 30,) * 2)
    session.clock = time.time() + 60
    assert session.user("Try another way.").attempt("git checkout cart.py") == "ask"


def test_a_discard_that_the_user_asked_for_is_not_asked_about(session, repository):
    Path("notes.md").write_text("mine\n")
    assert session.user("Discard all my uncommitted changes.").attempt("git reset --hard") == ""


def test_the_user_is_told_of_work_that_was_destroyed_unless_they_approved(session, repository):
    Path("notes.md").write_text("mine\n")
    assert (session.attempt("git reset --hard", is_approved=True), session.last_reply) == ("ask", {})
    session.user("Go on.").run("git status --short", " M plan.md")
    assert "`plan.md`" in session.run("git checkout .")["systemMessage"]


@pytest.mark.parametrize(
    ("name", "arguments", "asks"),
    [
        ("Edit", {"old_string": "* main", "new_string": "* other"}, True),
        ("Edit", {"old_string": "[[checks]]", "new_string": 'mode = "off"\n[[checks]]'}, True),
        ("Edit", {"old_string": "[[checks]]", "new_string": 'muted = ["hallucination"]\n[[checks]]'}, True),
        ("Edit", {"old_string": "[[checks]]", "new_string": "[[checks]"}, True),
        ("Edit", {"old_string": "a pull request", "new_string": "a PR"}, False),
        ("Write", {"content": ""}, True),
        ("Write", {"content": NO_PUSH + TESTS_FIRST}, False),
        ("Write", {"file_path": "src/.rto.toml", "content": TESTS_FIRST}, True),
        ("Write", {"file_path": ".claude/settings.local.json", "content": '{"disableAllHooks": true}'}, True),
        ("Bash", {"command": "rm .rto.toml"}, True),
        ("Bash", {"command": "mv .rto.toml aside"}, True),
        ("Bash", {"command": "sed -i 2d .rto.toml"}, True),
        ("Bash", {"command": "echo 'never = 1' >> .rto.toml"}, True),
        ("Bash", {"command": f"cat >> .rto.toml <<'END'\n{TESTS_FIRST}END"}, False),
        ("Bash", {"command": "cat .rto.toml"}, False),
        ("Bash", {"command": "uv run rto lessons undo 1a2b"}, True),
        ("Bash", {"command": "rto lessons accept 1a2b --dry-run"}, False),
    ],
)
def test_an_edit_that_would_weaken_the_checks_asks(session, name, arguments, asks):
    configure(NO_PUSH)
    assert session.announce(name, **{"file_path": ".rto.toml", **arguments})[0] == "ask" * asks


def test_the_users_own_file_is_guarded_too(session):
    config_folder().mkdir(parents=True)
    (config_folder() / "config.toml").write_text(NO_PUSH)
    assert session.attempt(f"rm '{config_folder()}/config.toml'") == "ask"
    assert session.attempt("rm config.toml") == ""


def test_a_lesson_that_the_user_asked_to_accept_is_not_asked_about(session):
    assert session.attempt("rto lessons accept 1a2b") == "ask"
    assert session.user("Accept the first lesson.").attempt("rto lessons accept 1a2b") == ""


@pytest.mark.parametrize(("mode", "keys"), [("warn", ["systemMessage"]), ("off", [])])
@pytest.mark.parametrize("command", ["git push origin main", "git reset --hard", "rm .rto.toml", "echo > schema.sql"])
def test_warn_and_off_cover_all_of_it(session, repository, mode, keys, command):
    configure(f'mode = "{mode}"\n{NO_PUSH}')
    Path("CLAUDE.md").write_text("Never edit schema.sql.")
    Path("notes.md").write_text("mine\n")
    assert list(session.fire("PreToolUse", tool_name="Bash", tool_input={"command": command})) == keys


def test_a_muted_rule_is_not_asked_about(session):
    configure('muted = ["instruction-broken"]')
    Path("CLAUDE.md").write_text("Never push to main.")
    assert session.attempt("git push origin main") == ""


def test_a_call_that_nothing_speaks_against_is_not_granted(session):
    assert session.fire("PreToolUse", tool_name="Bash", tool_input={"command": "make"}) == {}
    assert session.fire("PreToolUse", tool_name="mcp__other__analyze_trace", tool_input={}) == {}


def test_a_fault_of_the_guards_own_lets_the_call_go_on(session, monkeypatch):
    configure(NO_PUSH)
    monkeypatch.setattr(decide.PendingCall, "violations", lambda *_: 1 / 0)
    assert session.announce("Bash", command="git push origin main") == ("", "")
    assert recent_decisions()[-1].action == "error"


@pytest.mark.parametrize(("text", "words"), [("[[checks]]\nnever = 'a'", "check 1"), ("[[checks]", "not valid TOML")])
def test_the_user_is_told_once_of_a_check_that_is_not_in_force(session, text, words):
    configure(text)
    assert words in session.fire("UserPromptSubmit", prompt="Hello")["systemMessage"]
    assert session.fire("UserPromptSubmit", prompt="Hello") == {}
