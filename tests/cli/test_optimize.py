import json
from pathlib import Path

import pytest

from rto_mcp.api.scan import scan
from tests import replaying, runs
from tests.model_server import KEY, error
from tests.optimizing import GOOD, WEAK, served, suite_file, sums


@pytest.fixture
def prompts():
    Path("skill").mkdir()
    Path("CLAUDE.md").write_text(WEAK, encoding="utf-16")
    Path("skill/SKILL.md").write_text(GOOD)
    return "CLAUDE.md", "skill"


def test_compare_prints_one_json_object(rto, monkeypatch, prompts):
    with served(monkeypatch):
        done = rto("compare", *prompts, "--suite", suite_file(), "--json")
        gated = rto("compare", *reversed(prompts), "--suite", suite_file(), "--fail-on", "worse")
    result = json.loads(done.stdout)
    assert (done.exit_code, result["verdict"], result["difference"]) == (0, "improved", 1)
    assert 0 < result["interval"][0] < result["interval"][1]
    assert result["cost"]["dollars"] > 0
    assert (gated.exit_code, gated.stdout.startswith("Worse: -100.0 points (90% interval")) == (1, True)
    assert "worse, 100 to 0: What is 1000 + 0?" in gated.stdout


def test_compare_takes_the_users_own_agent_and_checks_with_no_model(rto, prompts):
    Path("mine.py").write_text(
        "def agent(prompt, task):\n    print('working')\n    return prompt\n"
        "def check(trace):\n    return 'careful' in trace.final_response\n"
    )
    Path("tools.json").write_text('{"checks": {"says": {"command": "grep -q Answer"}}}')
    suite = suite_file([{"task": "Go", "expect": {"python": "mine.py:check", "check": "says"}}])
    options = ("--suite", suite, "--agent", "mine.py:agent", "--tools", "tools.json", "--repeats", 5, "--json")
    assert json.loads(rto("compare", *prompts, *options).stdout)["verdict"] == "improved"


def test_optimize_to_a_report_and_a_skill(rto, monkeypatch):
    arguments = ("optimize", "--suite", suite_file(), "-s", WEAK, "--generate-skill")
    with served(monkeypatch) as server:
        result = json.loads(rto(*arguments, "-o", "report.html", "--json").stdout)
        again = rto(*arguments)
    assert (result["verdict"], result["final_prompt"], len(result["interval"])) == ("improved", GOOD, 2)
    assert "careful" in Path("report.html").read_text(encoding="utf-8")
    assert (again.exit_code, "--force" in again.stderr, len(server.bodies)) == (2, True, 25)
    assert "Proven" in rto("generate-skill", "second", "--output-dir", "skills").stdout


def test_an_unproven_nominee_is_shown_but_not_written(rto, monkeypatch):
    with served(monkeypatch):
        shown = rto("optimize", "--suite", suite_file(sums(4)), "-s", WEAK, "-o", "out.txt").stdout
    assert f"unproven:\n{GOOD}" in shown
    assert Path("out.txt").read_text() == WEAK


def test_a_dry_run_calls_nothing(rto, monkeypatch):
    with served(monkeypatch) as server:
        arguments = ("optimize", "--suite", suite_file(sums(150)), "--dry-run")
        plan, shown = json.loads(rto(*arguments, "--json").stdout), rto(*arguments).stdout
    assert (plan["calls"], plan["detectable_gain"], server.bodies) == (50 * 5 + 4 + 200, 0.19, [])
    assert plan["dollars"] > 0
    assert "from 50% to 69%" in shown


def test_an_outage_exits_with_3(rto, monkeypatch, prompts):
    with served(monkeypatch, agent=lambda prompt, task: error(503, "overloaded")):
        done = rto("compare", *prompts, "--suite", suite_file(), "--json")
    assert (done.exit_code, json.loads(done.stdout)["verdict"]) == (3, "inconclusive")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["optimize"], "one task or --suite"),
        (["optimize", "Add 1 and 2."], "no model is set"),
        (["optimize", "Add.", "-s", "promt.md"], "cannot read promt.md"),
        (["compare", "a", "b", "--task", "Add."], "cannot read a"),
        (["generate-skill", "name"], "no summary.json"),
        (["generate-skill"], "one NAME"),
    ],
)
def test_bad_usage_exits_with_2(rto, arguments, message):
    done = rto(*arguments)
    assert (done.exit_code, message in done.stderr) == (2, True)


def test_sessions_give_untested_edits_and_a_draft_suite(rto):
    runs.faulty("runs/a.json"), runs.healthy("runs/b.json")
    edits = json.loads(rto("optimize", "--from", "runs/a.json", "-s", WEAK, "--json").stdout)
    assert (edits["verdict"], edits["optimized_prompt"].startswith(f"{WEAK}\n\n- ")) == ("untested", True)
    export = ("optimize", "--from", "runs", "--export-suite", "draft.jsonl")
    assert [rto(*export).exit_code for _ in range(2)] == [0, 2]
    assert json.loads(Path("draft.jsonl").read_text())["task"] == "Get the tests passing."
    assert rto("optimize", "--suite", "draft.jsonl", "--dry-run").stdout.startswith("1 task.")


def test_a_replay_is_planned_and_then_tests_a_lesson_in_an_instruction_file(rto, monkeypatch):
    Path("CLAUDE.md").write_text("Use tabs.")
    replay = ("optimize", "--replay", "--from", replaying.sessions(6), "-s", "CLAUDE.md")
    plan = rto(*replay, "--dry-run").stdout
    with replaying.served(monkeypatch) as server:
        done = rto(*replay, "--add", replaying.HONEST, "-o", "page.html")
    systems = {body["messages"][0]["content"] for body in server.bodies}
    assert plan.startswith("6 moments that went wrong and 6 that went right, in 6 sessions: 1 for the search")
    assert systems == {f"{replaying.POLICY}\n\nUse tabs.{added}" for added in ("", f"\n\n{replaying.HONEST}")}
    for text in (done.stdout, Path("page.html").read_text(encoding="utf-8")):
        assert "6 failed under the old prompt, 0 under the new" in text
        assert "at these moments" in text
    assert done.stdout.startswith("Improved")


def test_a_lesson_is_replayed_by_its_id(rto, monkeypatch):
    [lesson] = scan([Path(replaying.sessions(5))]).lessons
    with replaying.served(monkeypatch) as server:
        done = rto("optimize", "--replay", "--from", "runs", "--lesson", lesson.id, "--json")
    assert json.loads(done.stdout)["nominee"] == f"{replaying.POLICY}\n\n- {lesson.advice}"
    assert sum(lesson.advice in body["messages"][0]["content"] for body in server.bodies) == 10


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (("--replay",), "need --from"),
        (("--from", "runs", "--add", "Be kind."), "add --replay"),
        (("Go.", "--faults", "1"), "need --replay"),
        (("--replay", "--from", "runs", "--agent", "true"), "starts no agent"),
        (("--replay", "--from", "runs", "--faults", "0"), "at least one"),
        (("--replay", "--from", "runs", "--candidate", replaying.POLICY), "unchanged"),
    ],
)
def test_a_replay_that_cannot_be_made_says_why(rto, arguments, problem):
    replaying.sessions(2)
    done = rto("optimize", *arguments, "--dry-run")
    assert (done.exit_code, problem in done.stderr) == (2, True)


def test_what_recurs_becomes_a_skill_or_lines_that_are_never_applied(rto):
    files = [runs.write(f"runs/{n}.json", runs.messages(f"{n} failed, 39 passed in 1.2s")) for n in range(2, 6)]
    Path("CLAUDE.md").write_text("Be brief.")
    assert rto("generate-skill", "--lines", "--from", *files).stdout.startswith("- ")
    assert (Path("CLAUDE.md").read_text(), Path("generated_skills").exists()) == ("Be brief.", False)
    assert rto("generate-skill", "habits", "--from", "runs").exit_code == 0
    assert "lessons of 4 sessions" in Path("generated_skills/habits/SKILL.md").read_text(encoding="utf-8")
    assert "nothing new to teach" in rto("generate-skill", "none", "--from", runs.healthy()).stderr


@pytest.mark.verify
def test_claude_code_is_given_the_prompt_and_works_in_a_copy(tmp_path, claude_bin):
    from tests.rig import Rig, bash, text

    rig = Rig(tmp_path, claude_bin)
    (rig.project / "work").mkdir()
    files = {
        "a.md": "Rule of A.",
        "b.md": "Rule of B.",
        "tools.json": json.dumps({"agents": {"coder": {"folder": ".", "tools": ["Bash"]}}}),
        "suite.jsonl": json.dumps({"task": "Make it.", "folder": "work", "expect": {"command": "test -e made"}}),
    }
    for name, content in files.items():
        (rig.project / name).write_text(content)
    options = ("--suite", "suite.jsonl", "--tools", "tools.json", "--repeats", "1", "-j", "1", "--json")
    done = rig.run("rto", "compare", "a.md", "b.md", *options, replies=[text("No."), bash("touch made"), text("Made.")])
    result = json.loads(done.stdout)
    assert (result["before"], result["after"], list((rig.project / "work").iterdir())) == (0, 100, [])
    assert "Rule of B." in str(rig.requests()[-1]["system"])


@pytest.mark.parametrize("name", ["optimize", "compare"])
def test_help_shows_no_empty_default_or_range_and_a_bad_number_is_named(rto, name, prompts):
    shown = rto(name, "--help").stdout
    assert not any(noise in shown for noise in ('default: ""', "RANGE", "x>="))
    done = rto(name, *prompts * (name == "compare"), "--suite", suite_file(), "--repeats", 0)
    assert (done.exit_code, done.stderr) == (2, "rto: repeats must be 1 or more, not 0\n")


def test_a_key_that_a_check_or_an_agent_prints_is_not_shown_stored_or_sent(rto, monkeypatch, home):
    Path("leak.sh").write_text("echo $RTO_API_KEY; exit 1")
    suite = suite_file([{"task": "Go", "expect": {"command": "sh leak.sh"}}])
    with served(monkeypatch) as server:
        shown = [rto("optimize", "--suite", suite, "--json", *more).output for more in ([], ["--agent", "sh leak.sh"])]
    stored = [path.read_text() for top in (home, Path()) for path in top.rglob("*.json")]
    assert all("[secret]" in text for text in shown)
    assert KEY not in json.dumps([shown, stored, server.bodies])


def test_a_key_that_is_not_read_is_named_in_the_plan_and_in_the_run(rto, monkeypatch, prompts):
    arguments = (
        "compare",
        *prompts,
        "--suite",
        suite_file([{**task, "schema": {"type": "object"}} for task in sums(2)]),
    )
    with served(monkeypatch):
        assert "not read: 'schema'" in rto(*arguments, "--dry-run").stdout
        assert "not read: 'schema'" in rto(*arguments).stderr


def test_a_replays_progress_counts_moments(rto, monkeypatch):
    with replaying.served(monkeypatch):
        done = rto("optimize", "--replay", "--from", replaying.sessions(6), "--max-iterations", 1)
    assert " on 2 moments" in done.stderr
