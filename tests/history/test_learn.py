"""Grouping, counting, ranking, and what is already written down."""

from datetime import date
from pathlib import Path

import pytest

from rto_mcp.api.scan import scan
from rto_mcp.api.sources import load_steps
from rto_mcp.history.projects import project_of
from rto_mcp.history.summary import Split
from tests.build import edit, run, user
from tests.history.sessions import WRONG_RUNNER, write_many, write_session

RIGHT_RUNNER = (user("Fix the parser."), run("pnpm test", "12 passed"), run("pnpm test", "12 passed"))
NO_TREE = run("tree", "tree: command not found", 127)


def test_one_session_is_no_lesson_however_often_it_errs():
    write_session("runs/a.jsonl", *WRONG_RUNNER * 4)
    assert scan(["runs"]).lessons == []


def test_a_lesson_counts_its_opportunities_and_its_cost_and_leads_to_its_evidence():
    write_many("runs", 3, *WRONG_RUNNER, model="claude-sonnet-4-5")
    write_many("runs", 1, *RIGHT_RUNNER)
    (lesson,) = scan(["runs"]).lessons
    assert (lesson.sessions, lesson.rate.incidents, lesson.rate.opportunities, lesson.rate.sessions) == (3, 3, 5, 4)
    assert (lesson.wasted_steps, lesson.wasted_tokens) == (3, 3000)
    assert lesson.wasted_dollars == pytest.approx(3 * (900 * 3 + 100 * 15) / 1e6)
    for evidence in lesson.evidence:
        (step,) = load_steps(evidence.source, range(evidence.step, evidence.step + 1))
        assert (evidence.action, evidence.then) == (step.call.input["command"], "pnpm test")
        assert evidence.quote in step.call.result
    assert len(lesson.evidence) == 3


def test_an_unknown_price_is_not_zero():
    write_many("runs", 2, *WRONG_RUNNER)
    summary = scan(["runs"])
    assert (summary.dollars, summary.lessons[0].wasted_dollars) == (None, None)


def test_lessons_are_ranked_by_what_they_cost_the_user_or_else_as_asked():
    write_many("runs", 4, *WRONG_RUNNER)
    looks = [step for n in "abcd" for step in (run(f"tree -L 2 {n}", NO_TREE.call.output, 127), edit(f"{n}.py"))]
    write_many("runs", 2, user("Look."), *looks)
    write_many("runs", 1, user("Go."), edit("a.py"), user("No! Never add emojis to commit messages."))
    assert [lesson.sessions for lesson in scan(["runs"]).lessons] == [1, 2, 4]
    assert [lesson.sessions for lesson in scan(["runs"], order="sessions").lessons] == [4, 2, 1]
    assert [lesson.wasted_steps for lesson in scan(["runs"], order="steps").lessons] == [8, 4, 0]


@pytest.mark.parametrize(
    "cwd",
    [
        "/Users/a/worktrees/shop/feat/cart",
        "/home/a/.warp/worktrees/shop/fix",
        "/home/a/.codex/worktrees/3f2a/shop",
        "/Users/a/conductor/workspaces/shop/oslo/ui",
        "/Users/a/shop/.claude/worktrees/fix",
    ],
)
def test_a_worktree_belongs_to_its_project_wherever_it_is_kept(cwd):
    assert project_of(cwd) == "shop"


def test_projects_are_kept_apart_but_checkouts_and_worktrees_of_one_are_not():
    for cwd in ("/Users/a/shop", "/home/b/code/shop/.worktrees/2", "C:\\src\\shop"):
        write_many("runs", 1, *WRONG_RUNNER, cwd=cwd)
    write_many("runs", 2, *WRONG_RUNNER, cwd="/srv/blog")
    assert [(lesson.project, lesson.sessions) for lesson in scan(["runs"]).lessons] == [("shop", 3), ("blog", 2)]


def test_local_repositories_are_told_apart_by_their_roots(tmp_path):
    for name in ("one/api/.git", "one/api/src", "two/api/.git", "elsewhere"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "elsewhere/.git").write_text(f"gitdir: {tmp_path}/two/api/.git/worktrees/elsewhere\n")
    for name in ("one/api", "one/api/src", "two/api", "elsewhere"):
        write_many("runs", 1, *WRONG_RUNNER, cwd=str(tmp_path / name))
    assert {lesson.project for lesson in scan(["runs"]).lessons} == {f"{tmp_path}/one/api", f"{tmp_path}/two/api"}


def test_runs_that_each_have_a_folder_of_their_own_are_pooled():
    for number in range(3):
        write_many("runs", 1, *WRONG_RUNNER, cwd=f"/sandbox/task-{number}")
    assert [(lesson.project, lesson.sessions) for lesson in scan(["runs"]).lessons] == [("", 3)]


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("- Run the tests with `pnpm test`.", "ignored"),
        ("We install with pnpm, and\n  never with npm.", "ignored"),
        ("Run `npm test` before you finish.", "new"),
        ("The slow suite is `pnpm test:e2e`.", "new"),
    ],
)
def test_what_the_instructions_already_say_is_shown_as_ignored(line, status):
    write_many("runs", 2, *WRONG_RUNNER, cwd=str(Path.cwd()))
    assert scan(["runs"]).lessons[0].status == "new"
    Path("CLAUDE.md").write_text(f"# Shop\n\n{line}\n")
    (lesson,) = [lesson for lesson in scan(["runs"]).lessons if lesson.kind == "command"]
    assert (lesson.status, "pnpm" in lesson.written) == (status, status == "ignored")


def test_an_instruction_to_use_the_failing_wrapper_does_not_count_as_the_advice():
    wrapped = run("wrap bun test", "error: unrecognized subcommand 'bun'", 2)
    write_many("runs", 2, user("Go."), wrapped, run("bun test", "3 pass"))
    assert scan(["runs"], instructions=["Run the tests as `wrap bun test`."]).lessons[0].status == "new"


def test_advice_that_was_pasted_into_the_instructions_is_not_proposed_again():
    write_many("runs", 2, *WRONG_RUNNER, NO_TREE, edit("a.py"), user("No, use the logger instead of print."))
    Path("AGENTS.md").write_text("".join(f"- {lesson.advice}\n" for lesson in scan(["runs"]).lessons))
    assert [lesson.status for lesson in scan(["runs"]).lessons] == ["ignored"] * 3


def test_a_broken_line_of_the_instructions_is_shown_as_ignored():
    Path("CLAUDE.md").write_text("Never edit files in vendor/.\n")
    write_many("runs", 2, user("Fix it."), edit(f"{Path.cwd()}/vendor/lib.py"), cwd=str(Path.cwd()))
    (lesson,) = scan(["runs"]).lessons
    assert (lesson.kind, lesson.status, lesson.written) == ("instruction", "ignored", "Never edit files in vendor/.")


@pytest.mark.parametrize(("later", "verdict"), [(12, "less often"), (2, "cannot tell yet"), (0, "cannot tell yet")])
def test_did_it_help(later, verdict):
    write_many("runs", 10, *WRONG_RUNNER, day="2026-03-02")
    write_many("runs", later, *RIGHT_RUNNER, day="2026-03-09")
    summary = scan(["runs"], split=Split(day=date(2026, 3, 9)))
    (lesson,) = summary.lessons
    assert (lesson.change.verdict, lesson.change.before.share) == (verdict, 1)
    assert (lesson.change.after.incidents, lesson.change.after.opportunities) == (0, 2 * later)
    assert [period.incidents for period in lesson.trend] == ([10, 0] if later else [10])
    assert "observational" in summary.notes[-1] and "rto compare" in summary.notes[-1]
