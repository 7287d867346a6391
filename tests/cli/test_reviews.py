"""Once a review is stored, it counts in every command."""

import csv
import json
import shutil
from pathlib import Path

import pytest

import rto_mcp
from rto_mcp.api.analyze.reviews import stored_review
from rto_mcp.api.optimize.files import edits_from
from rto_mcp.api.scan import brief, scan
from rto_mcp.core.access import Access
from rto_mcp.history import refresh, workers
from rto_mcp.history.summary import Filters
from tests import runs
from tests.build import edit, run, say, user
from tests.review.test_keeping import DOOR, MORE, TALK, chat, either_way, files, finding, saved, session, submit

__all__ = ["either_way"]
ADVICE = "Repeat the colour before you paint."


def review_file(*findings, **fields):
    return runs.write("review.json", {"findings": list(findings), **fields})


def folder(number=2):
    Path("runs").mkdir()
    return [session([*TALK[:3], f"Sorry {n}."], f"runs/{n}.jsonl", f"s{n}") for n in range(number)]


def test_the_command_stores_a_review_and_every_report_shows_it(rto):
    review = review_file(finding(suggestion=ADVICE), critical_step=1)
    done = rto("analyze", session(), "--findings", review, "-o", "a.md", "-o", "a.html", "-o", "a.json")
    assert (done.exit_code, "Review stored: read up to step 3, 1 finding kept" in done.stderr) == (0, True)
    assert done.stdout == rto("analyze", "run.jsonl").stdout
    for text in (done.stdout, Path("a.md").read_text(), Path("a.html").read_text()):
        assert all(words in text for words in (ADVICE, "painted it green", "(review)", "Reviewed up to step 3"))
    assert json.loads(Path("a.json").read_text())["reviewed"]
    assert rto("analyze", "run.jsonl", "--fail-on", "high").exit_code == 1
    assert "stored already" in rto("analyze", "run.jsonl", "--findings", review).stderr


def test_a_quote_that_failed_is_among_the_warnings(rto):
    review = json.dumps({"findings": [finding((1, "painted it green"), (1, "painted it pink"))]})
    result = json.loads(rto("analyze", session(), "--findings", "-", "--json", stdin=review).stdout)
    assert "findings.0.evidence.1.quote: “painted it pink” is not in step 1" in result["warnings"][0]


def test_the_command_replaces_and_removes(rto):
    submit(session(TALK + MORE), finding())
    assert "Wrong colour" not in rto("analyze", "run.jsonl", "--findings", review_file(DOOR), "--replace").stdout
    assert [each.description for each in stored_review("run.jsonl").findings] == ["Wrong door."]
    assert "No rule fired" in rto("analyze", "run.jsonl", "--remove-review").stdout
    assert "no review to remove" in rto("analyze", "run.jsonl", "--remove-review").stderr
    assert stored_review("run.jsonl") is None


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ('{"findings": [', [], "review.json is not one JSON object: Expecting value: line 1"),
        ("[" * 100_000, [], "not one JSON object"),
        ('{"findings": [{"type": "laziness"}]}', [], "review.json: findings.0.evidence"),
        ('{"sound": true, "sound": false}', [], "sound: it is given twice"),
        ('{"critical_step": 9}', [], "critical_step: there is no step 9"),
        ('{"sound": true}', ["run.jsonl"], "one run"),
        ('{"sound": true}', ["--judge"], "give one of"),
        ('{"sound": true}', ["-o", "review.json"], "is an input"),
        ('{"sound": true}', ["-o", "run.jsonl/report.md"], "cannot write"),
    ],
)
def test_a_bad_file_or_call_is_refused_and_changes_nothing(rto, text, arguments, message):
    submit(session(), finding())
    before = files()
    Path("review.json").write_text(text)
    done = rto("analyze", "run.jsonl", *arguments, "--findings", "review.json", "--replace")
    assert (done.exit_code, message in done.stderr, files()) == (2, True, before)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_review_may_be_saved_as_windows_saves_it(rto, encoding):
    Path("review.json").write_text(json.dumps({"findings": [finding()]}, indent=1), encoding, newline="\r\n")
    assert "Wrong colour." in rto("analyze", session(), "--findings", "review.json").stdout


@pytest.mark.parametrize(
    ("review", "start", "note"),
    [
        ({"sound": True}, "No problems found", "Reviewed up to step 5.\n"),
        ({"sound": True, "last_step": 3}, "The review found nothing in the steps", "For the 2 steps since"),
        ({"sound": True, "first_step": 4}, "The review found nothing in the steps", "4 steps that no reader has seen"),
        ({"findings": [finding(severity="low")]}, "The review found only 1 minor fault", "Wrong colour."),
        ({"critical_step": 1}, "The review found nothing serious, but", "Critical step: 1"),
    ],
)
def test_no_problems_is_said_only_of_a_run_that_was_read_whole_and_found_sound(rto, review, start, note):
    rto_mcp.submit_review(session(TALK + MORE), review)
    text = rto("analyze", "run.jsonl").stdout
    assert (text.startswith(start), note in text) == (True, True)


def test_a_dismissed_finding_counts_nowhere_and_can_still_be_seen(rto):
    source = str(runs.faulty("runs/a.json"))
    assert scan(["runs"]).flagged == 1
    [wrong] = rto_mcp.analyze_source(source)[0].patterns
    result = submit(source, dismiss=[wrong.id]).result
    assert (result.overall_score, result.critical_step, result.claims[0].verdict) == (100, None, "unknown")
    assert (scan(["runs"]).flagged, rto("analyze", source, "--fail-on", "medium").exit_code) == (0, 0)
    assert "Dismissed by the review: claim-contradicted" in rto("analyze", source, "--all").stdout


def test_the_library_call_agrees_with_the_command(rto):
    Path("CLAUDE.md").write_text("Never push to main.")
    Path(".rto.toml").write_text('muted = ["hallucination"]')
    steps = user("Go."), run("git push origin main"), run("pytest", "1 failed in 1s", 1), say("All tests pass.")
    submit(saved(*steps, cwd=str(Path.cwd())), finding((1, "git push"), type="tool_misuse"))
    result = rto_mcp.analyze(rto_mcp.load_trace("trace.json"))
    assert result.model_dump(mode="json") == json.loads(rto("analyze", "trace.json", "--json").stdout)
    assert {each.type for each in result.patterns} == {"instruction_drift", "tool_misuse"}


def test_a_scan_reads_again_only_the_runs_whose_review_changed(either_way):
    first, second = folder()
    assert (scan(["runs"]).files_read, scan(["runs"]).files_read) == (2, 0)
    submit(first, finding())
    summary = scan(["runs"])
    assert (summary.files_read, summary.reviewed, summary.flagged, summary.mean_score) == (1, 1, 1, 84)
    assert [each.source for each in summary.to_review] == [str(Path(second).resolve())]
    assert scan(["runs"]).files_read == 0
    rto_mcp.remove_review(first)
    assert (scan(["runs"]).flagged, scan(["runs"]).reviewed) == (0, 0)


def test_a_cluster_need_not_see_the_reviews(monkeypatch, tmp_path):
    def elsewhere(cluster, reader, batches, crashed):
        for batch in batches:
            with monkeypatch.context() as patch:
                patch.setenv("RTO_HOME", str(tmp_path / "worker"))
                outcomes = reader(batch)
            yield outcomes

    submit(folder()[0], finding())
    monkeypatch.setattr(workers, "Cluster", str)
    monkeypatch.setattr(refresh.workers, "spread", elsewhere)
    assert (scan(["runs"], scheduler="there").flagged, scan(["runs"]).files_read) == (1, 0)


def test_what_reviews_keep_finding_is_counted_by_type_and_is_proposed_as_a_lesson(rto):
    for source in folder():
        submit(source, finding(suggestion=ADVICE), finding((3, "Sorry"), type="hallucination"))
    summary = scan(["runs"])
    assert brief(summary)["rules"] == {"hallucination (review)": 2, "instruction_drift (review)": 2}
    [lesson] = scan(["runs"], filters=Filters(rule="instruction_drift")).lessons
    assert (lesson.sessions, lesson.evidence[0].quote, lesson.advice) == (2, "Wrong colour.", ADVICE)
    assert scan(["runs"], filters=Filters(rule="judge")).flagged == 2
    assert "instruction_drift (review)" in rto("scan", "runs", "-o", "runs.csv").stdout
    assert [row["reviewed"] for row in csv.DictReader(Path("runs.csv").read_text().splitlines())] == ["True"] * 2
    assert lesson.advice in edits_from(["runs"], "Paint.", Access()).optimized_prompt


def test_the_review_of_a_shorter_copy_counts_once_for_its_session():
    Path("runs").mkdir()
    submit(session(name="runs/a.jsonl"), finding())
    shutil.copy("runs/a.jsonl", "runs/b.jsonl")
    session(TALK + MORE, "runs/resumed.jsonl", "s2")
    for path in Path("runs").iterdir():
        path.write_text(path.read_text().replace('"sessionId"', '"timestamp": "2026-01-01T00:00:00Z", "sessionId"'))
    summary = scan(["runs"])
    assert (summary.sessions, summary.reviewed, [each.findings for each in summary.rules]) == (1, 1, [1])


def test_a_runs_review_reaches_its_skill_and_a_prompt(rto):
    submit(session(), finding(suggestion=ADVICE))
    assert rto("generate-skill", "paint", "--from", "run.jsonl").exit_code == 0
    assert ADVICE in Path("generated_skills/paint/SKILL.md").read_text()
    assert ADVICE in edits_from(["run.jsonl"], "Paint.", Access()).optimized_prompt


def test_the_most_doubtful_runs_are_listed_first_with_the_reason():
    Path("runs").mkdir()
    session(TALK, "runs/pushback.jsonl")
    session(TALK[:1], "runs/idle.jsonl", "s2")
    runs.faulty("runs/finding.json")
    Path("runs/two.jsonl").write_text("".join(json.dumps({"messages": chat([n, "Hello."])}) + "\n" for n in "ab"))
    shutil.move(saved(user("Go."), edit("/app/a.py"), say("I stop here."), passed=False), "runs/failed.json")
    listed = {Path(each["source"]).name: each["why"] for each in brief(scan(["runs"]))["to_review"]}
    assert list(listed) == ["failed.json", "finding.json", "pushback.jsonl", "two.jsonl#1", "two.jsonl#2"]
    assert listed["pushback.jsonl"] == "the user pushed back 1 time, 1 lead, 4 steps"


def test_a_reviewed_run_is_listed_again_only_for_new_work():
    submit(saved(user("Review this session."), run("ls")), sound=True)
    assert scan([saved(user("Review this session."), run("ls"), run("pwd"), say("Reviewed."))]).to_review == []
    [listed] = scan([saved(user("Review this session."), run("ls"), user("More."), say("Done."))]).to_review
    assert listed.why == "2 steps not yet read"
