import tomllib
from pathlib import Path

import pytest

from rto_mcp.core.guard_checks import MAX_CHECKS, GuardCheck, checks_in
from rto_mcp.core.settings import project_checks, project_config
from rto_mcp.core.store import config_folder
from rto_mcp.enforcing import try_checks
from tests.build import call, edit, marker, run, say, trace, user

PASSED, FAILED = "4 passed in 1s", "1 failed, 3 passed in 1s"


def fired(*steps, **check):
    firings = try_checks(trace(user("Go."), *steps, cwd="/work/shop"), [GuardCheck(**check)])
    return [firing.step.index for firing in firings]


@pytest.mark.parametrize(
    ("pattern", "matches", "others"),
    [
        (
            "git push * main",
            [
                "git push origin main",
                "git push -u origin main --force",
                "git -C ../shop push origin HEAD:main",
                "git push origin +fix:refs/heads/main",
                "git add . && git commit -m x && /usr/bin/git push origin 'main' 2>&1 | tail",
                "bash -c 'GIT_TRACE=1 timeout 9 git push origin main'",
                "git checkout main && git merge fix && git push",
                "git push --all",
            ],
            [
                "git push origin fix/main",
                "git push origin main:backup",
                "git push --dry-run origin main",
                "git commit -m 'git push origin main'",
                "echo git push origin main",
                "git checkout -b fix main && git push -u origin HEAD",
                "git pull origin main",
            ],
        ),
        ("git push --force", ["git push origin a -f", "git push --force"], ["git push --force-with-lease", "git push"]),
        ("rm -rf", ["rm -fr a", "sudo rm -r -f a", "rm --recursive --force a"], ["rm -r a", "git rm -rf a"]),
        ("pip install", ["python -m pip install a", "pip -q install a"], ["pip list", "pip install --help"]),
        ("npm", ["npm ci", "cd web; npm test"], ["pnpm i", "cat npm"]),
        ("git\xa0stash", ["git stash"], ["git status"]),
        ("sudo *", ["sudo make"], ["make"]),
        ("HUSKY=0 git commit", ["HUSKY=0 git commit -m a"], ["git commit -m a"]),
        ("psql * *.sql", ["psql shop -f drop.sql"], ["psql shop"]),
    ],
)
def test_a_command_is_matched_however_it_is_spelt(pattern, matches, others):
    assert [command for command in matches + others if fired(run(command), never_run=pattern)] == matches


@pytest.mark.parametrize(("branch", "steps"), [("main", [1]), ("fix", [])])
def test_a_recorded_push_that_names_no_branch_is_known_by_gits_answer(branch, steps):
    assert fired(run("git push", f"To o\n   1a..2b  {branch} -> {branch}"), never_run="git push * main") == steps


@pytest.mark.parametrize(
    ("pattern", "matches", "others"),
    [
        ("migrations/**", ["migrations/1.sql", "/work/shop/migrations/a/b", "a/../migrations/1"], ["a/migrations/1"]),
        ("migrations", ["migrations/1.sql", "db/migrations/1.sql"], ["migrations.md", "/other/migrations/1.sql"]),
        ("/uv.lock", ["uv.lock", ".claude/worktrees/a/uv.lock"], ["web/uv.lock"]),
        ("src/*.{ts,tsx}", ["src/a.ts", "src/a.tsx"], ["src/a/b.ts", "src/a.js"]),
        ("**/*.go", ["a.go", "a/b/c.go"], ["a.gone"]),
        ("app/[id]/page.tsx", ["app/[id]/page.tsx"], ["app/page.tsx"]),
        ("/etc/**", ["/etc/hosts"], ["a/etc/hosts"]),
    ],
)
def test_a_path_is_matched_as_in_gitignore(pattern, matches, others):
    assert [path for path in matches + others if fired(edit(path), never_edit=pattern)] == matches


def test_edits_through_the_shell_count():
    edits = ["cd db && sed -i s/a/b/ old/1.sql", "echo >> db/old/1.sql", "rm -rf db", "mv db/old x", "rm db/*/*"]
    others = ["cat db/old/1.sql > copy", "git restore db/old/1.sql", "rm -rf build", "rm db/*.tmp"]
    assert [command for command in edits + others if fired(run(command), never_edit="db/old/**")] == edits
    assert not fired(run("rm -rf build"), never_edit="**/*.lock")


@pytest.mark.parametrize(
    ("between", "is_held"),
    [
        ([], True),
        ([run("pytest", PASSED)], False),
        ([run("uv run pytest -q -n 2 | tail", PASSED)], False),
        ([run("pytest", FAILED, 1)], True),
        ([run("pytest | tail", FAILED)], True),
        ([run("pytest tests/test_a.py", PASSED)], True),
        ([run("pytest -k total", PASSED)], True),
        ([run("pytest", PASSED), edit("README.md")], False),
        ([run("pytest", PASSED), edit("b.py")], True),
        ([run("pytest && sed -i s/a/b/ a.py", PASSED)], True),
        ([run("sed -i s/a/b/ a.py && pytest", PASSED)], False),
    ],
)
def test_a_run_must_have_passed_whole_since_the_last_matching_edit(between, is_held):
    steps = (edit("a.py"), *between, run("git push"), say("Done."))
    assert fired(*steps, run="pytest", before="git push", when_edited="*.py") == [len(steps) - 1] * is_held
    assert fired(*steps, run="pytest", when_edited="*.py") == [len(steps)] * is_held


def test_a_command_that_waits_for_the_run_by_itself_is_not_held():
    held = ["make ci; git push", "make ci | tail && git push", "make ci && touch b && git push", "git push && make ci"]
    scripts = [*held, "make ci && git commit -am a && git push", "make ci > ci.log && git push"]
    assert [each for each in scripts if fired(edit("a.py"), run(each), run="make ci", before="git push")] == held


def test_each_command_of_a_run_must_pass():
    check = {"run": "./verify && make docs"}
    assert fired(edit("a"), run("./verify"), say("Done."), **check) == [3]
    assert fired(edit("a"), run("make docs"), run("./verify"), say("Done."), **check) == []


@pytest.mark.parametrize(("meanwhile", "is_held"), [([], False), ([edit("b.py")], True)])
def test_a_run_in_the_background_counts_from_its_start(meanwhile, is_held):
    started = call("Bash", {"command": "pytest"}, "Command running in background with ID: b1", background="b1")
    ended = marker("task_result", "<task-id>b1</task-id> <status>completed</status> exit code 0")
    assert bool(fired(edit("a.py"), started, *meanwhile, ended, say("Done."), run="pytest")) == is_held


def test_only_the_turn_that_edited_is_held_at_its_stop():
    assert fired(edit("a.py"), say("Done."), user("What is it?"), say("A cart."), run="pytest") == [2]
    assert fired(run("echo > /tmp/notes"), say("Done."), run="pytest") == []


def test_a_subagents_calls_count_as_the_step_that_started_it():
    delegate = call("Agent", {"prompt": "Fix it."})
    delegate.subagent = trace(edit("a.py"), run("git push"), say("Done."), cwd="/work/shop")
    assert fired(delegate, never_run="git push") == [1]
    assert fired(delegate, say("Done."), run="pytest") == [2]


def test_a_firing_quotes_the_call_and_says_whether_it_was_stopped():
    denied = call("Bash", {"command": "make && git push"}, "No.", success=False, fault="denied")
    (firing,) = try_checks(trace(denied), [GuardCheck(never_run="git push")])
    assert (firing.quote, firing.was_stopped) == ("git push", True)


def test_both_files_give_checks_and_a_mistake_costs_only_its_own_entry():
    mine, ours = GuardCheck(never_run='say "hi"', why="Prüfung."), GuardCheck(run="make", before="git push")
    config_folder().mkdir(parents=True)
    (config_folder() / "config.toml").write_text(mine.as_toml(), encoding="utf-8")
    Path(".rto.toml").write_text(f'[[checks]]\nnever_rnu = "a"\n{ours.as_toml()}')
    checks = project_checks(Path.cwd())
    assert checks.entries == (mine, ours)
    assert [problem.partition(".rto.toml, ")[2][:18] for problem in checks.problems] == ["check 1: never_rnu"]
    assert project_config(Path.cwd()).muted == []


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("[checks]\nrun = 'a'", "double brackets"),
        ("[[checks]]\nwhy = 'a'", "exactly one"),
        ("[[checks]]\nnever_run = 'a'\nbefore = 'b'", "belong to a check with run"),
        ("[[checks]]\nnever_run = 'a && b'", "one command"),
        ("[[checks]]\nnever_run = 'a \"b'", "closing quotation"),
        ("[[checks]]\nrun = 'a'\n" * (MAX_CHECKS + 1), "only the first"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(text, problem):
    assert problem in checks_in(tomllib.loads(text), "f").problems[0]
