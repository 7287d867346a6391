import random
from pathlib import Path

import pytest

from rto_mcp import InputError, compare_runs, scan, submit_review
from rto_mcp.core.outcomes import Grade
from rto_mcp.history.outcomes.results import interval
from rto_mcp.history.outcomes.table import Table
from tests import runs
from tests.graded import own, pair, refunding, write_own, write_rows


def table(text, encoding="utf-8"):
    Path("outcomes.csv").write_bytes(text.encode(encoding))
    return Table([Path("outcomes.csv")])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('{"file": "a/b.json", "task_id": 7, "passed": false, "note": "x"}\n', "utf-8"),
        ('[{"File": "./a/b.json", "task_id": "7", "passed": "no"}]', "utf-8-sig"),
        ("file,task_id,passed\r\na\\b.json,7,FALSE\r\n,,\r\n", "utf-16"),
        ("Nightly run\n\nFile;Task ID;Passed;Remarks\n a/b.json ; 7 ;0;\n", "utf-8"),
        ("instance_id\tresolved\tpath\n7\tfailed\ta/b.json#1\n", "utf-8"),
    ],
)
def test_a_row_as_people_save_it(text, encoding):
    assert table(text, encoding).grade("a/b.json", 0, Grade()) == Grade(passed=False, task_id="7")


@pytest.mark.parametrize(
    ("reward", "value", "passed"),
    [("1", 1, True), ("1,0", 1, True), ("100%", 1, True), ("0,5", 0.5, False), ("-1", -1, False), ("n/a", None, None)],
)
def test_only_a_full_reward_is_a_pass(reward, value, passed):
    assert table(f"file;reward\na;{reward}").grade("a", 0, Grade()) == Grade(passed=passed, reward=value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no outcomes"),
        ("name,score\na,1", "neither JSON nor CSV with the columns"),
        ('{"file": "a"}', "line 1: a row needs `passed` or `reward`"),
        ("[3]", "outcome 1: a row needs"),
        ("file,passed\na,true\nb,maybe", "line 3: `passed` is 'maybe'"),
        ("file,passed\n,true", "line 2: the row names neither"),
        ("file,reward\na,85", "a full reward is 1"),
        ("file,reward\na,inf", "not a number"),
        ("file,trial,passed\na,1.5,true", "a whole number"),
        ('{"file": "a\\u0000", "passed": true}', "NUL"),
        ("file,passed\na,true\n./a,false", "line 2 and outcomes.csv, line 3 disagree"),
    ],
)
def test_a_bad_row_is_named(text, message):
    with pytest.raises(InputError, match=message):
        table(text).grade("a", 0, Grade())


def test_a_row_takes_the_place_of_the_runs_own_outcome_and_keeps_the_rest():
    recorded = Grade(passed=True, reward=1, task_id="t", trial=2)
    assert table("file,passed\na,false").grade("a", 0, recorded) == Grade(passed=False, task_id="t", trial=2)
    assert table("file,passed\na,").grade("a", 0, recorded) == recorded


def test_rows_find_the_runs_of_one_file_by_number_or_by_task_and_trial():
    rows = table("file,task_id,trial,passed\nall.json#1,,,true\nall.json,b,0,false\n,b,1,true")
    found = [("a", 0), ("b", 0), ("b", 1), ("c", 0)]
    grades = [rows.grade("all.json", n, Grade(task_id=task, trial=trial)) for n, (task, trial) in enumerate(found, 1)]
    assert ([grade.passed for grade in grades], rows.unclaimed()) == ([True, False, True, None], [])


def test_one_row_cannot_stand_for_several_runs():
    write_own("runs", ["PF"])
    with pytest.raises(InputError, match="line 1 fits both"):
        scan(["runs"], outcomes=write_rows("o.jsonl", {"task_id": "0", "passed": True}))


def test_the_pass_rate_and_pass_k():
    write_own("runs", ["PPP", "PPF", "FFF", "P"])
    results = scan(["runs"]).outcomes
    assert (results.passed, results.failed, results.pass_rate, results.tasks, results.mixed_tasks) == (6, 4, 0.6, 4, 1)
    assert [(each.rate, each.tasks) for each in results.pass_k] == [(0.6667, 4), (0.4444, 3), (0.3333, 3)]
    first, second, *_ = results.failed_runs
    assert (Path(first.source).name, first.sibling.differences) == ("1.2.json", ["amount: 90 here, 9 there"])
    assert second.sibling is None


def test_with_no_outcome_there_are_no_results():
    runs.healthy("runs/a.json")
    assert scan(["runs"]).outcomes is None


def test_rows_with_no_run_and_runs_with_no_row_are_named_and_the_index_is_reused():
    file = pair()
    runs.healthy("runs/other.json")
    scan(["runs"], outcomes=file)
    summary = scan(
        ["runs"], outcomes=write_rows(file, *({"file": f, "passed": False} for f in ("bad.json", "gone.json")))
    )
    assert (summary.files, summary.files_read, summary.files_failed, summary.outcomes.failed) == (3, 0, 0, 1)
    assert [Path(name).name for name in summary.outcomes.runs_without_outcome.names] == ["good.json", "other.json"]
    assert summary.outcomes.rows_without_run.names == [f"gone.json ({Path(file).resolve()}, line 2)"]
    assert summary.to_review[0].why.startswith("the task was not solved")


def test_trials_that_came_out_alike_are_each_counted():
    write_own("runs", ["PPPP"])
    assert scan(["runs"]).outcomes.passed == 4


def test_a_cause_is_what_the_failed_runs_show_more_often():
    write_own("runs", ["PF"] * 8, amount=900)
    causes = {cause.name: cause for cause in scan(["runs"]).outcomes.causes}
    assert "refund_order was used" not in causes
    cause = causes["refund_order failed"]
    assert (cause.name, cause.failed, cause.of_failed, cause.passed, cause.difference) == (
        "refund_order failed",
        8,
        8,
        0,
        1,
    )
    assert cause.is_clear


def test_a_reviews_findings_count_only_among_the_reviewed_runs():
    write_own("runs", ["PF"] * 4)
    finding = {"evidence": [{"step": 3, "quote": "Goodbye."}], "type": "tool_misuse", "severity": "high"}
    for task in (0, 1):
        submit_review(f"runs/{task}.1.json", {"findings": [finding | {"description": "It refunded too much."}]})
    assert scan(["runs"]).outcomes.causes == []
    submit_review("runs/2.0.json", {"sound": True})
    [cause] = scan(["runs"]).outcomes.causes
    assert (cause.name, cause.failed, cause.of_failed, cause.of_passed) == ("tool_misuse (review)", 2, 2, 1)
    assert not cause.is_clear


@pytest.mark.parametrize(("tasks", "trials", "spread"), [(30, 4, 0.3), (8, 8, 0.5), (40, 1, 1), (15, 4, 50)])
def test_the_interval_covers_the_rate_though_the_runs_of_a_task_are_alike(tasks, trials, spread):
    chance, covered = random.Random(0), 0
    for _ in range(500):
        rates = [chance.betavariate(spread, 2 * spread) for _ in range(tasks)]
        low, high = interval([(sum(chance.random() < rate for _ in range(trials)), trials) for rate in rates])
        covered += low <= 1 / 3 <= high
    assert covered >= 0.93 * 500


def test_two_sets_of_runs_are_compared_task_by_task():
    write_own("a", ["P"] * 7 + ["F", "P", "P"])
    write_own("b", ["F"] * 7 + ["P", "P"])
    found = compare_runs("a", "b")
    assert (found.verdict, found.p_value, found.pairs, found.wins, found.losses) == ("worse", 9 / 256, 9, 1, 7)
    assert ([task.task for task in found.worse_tasks], found.only_before.names) == (list("0123456"), ["9"])
    failed = found.worse_tasks[0].failed_run
    assert (failed.source, failed.sibling.source) == (
        str(Path("b/0.0.json").resolve()),
        str(Path("a/0.0.json").resolve()),
    )
    assert compare_runs("b", "a").verdict == "improved"


def test_many_trials_of_one_task_count_once_and_both_sides_have_as_many():
    write_own("a", ["FFFFFFFF", "P"])
    write_own("b", ["PPPPPPPP", "PFF"])
    found = compare_runs("a", "b")
    assert (found.verdict, found.pairs, found.losses, found.runs_left_out) == ("inconclusive", 2, 0, 2)


def test_runs_with_no_task_are_paired_by_name_and_two_files_can_be_compared():
    for side in "ab":
        runs.write(f"{side}/x/one.json", refunding(9))
        runs.write(f"{side}.json", [own("1", 0, side == "a"), own("2", 0, True)])
    file = write_rows("o.jsonl", *({"file": f"{side}/x/one.json", "passed": side == "a"} for side in "ab"))
    assert [task.task for task in compare_runs("a", "b", file).worse_tasks] == ["x/one.json"]
    [task] = compare_runs("a.json", "b.json").worse_tasks
    assert (task.task, Path(task.failed_run.sibling.source).name) == ("1", "a.json#1")


@pytest.mark.parametrize(
    ("sides", "message"),
    [(("a", "a"), "separate"), (("a", "c"), "no folder"), (("a", "plain"), "known outcome"), (("a", "b"), "no task")],
)
def test_what_cannot_be_compared_says_why(sides, message):
    write_own("a", ["P"])
    runs.write("b/x.json", own("other", 0, True))
    runs.healthy("plain/x.json")
    with pytest.raises(InputError, match=message):
        compare_runs(*sides)
