import errno
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from rto_mcp.api.optimize.requests import OptimizeRequest
from rto_mcp.core import store
from rto_mcp.core.errors import ModelError, StoreError
from rto_mcp.core.trace import Trace
from rto_mcp.llm.budget import Budget
from rto_mcp.optimize.artifacts import load_artifacts
from rto_mcp.optimize.config import LoopConfig
from rto_mcp.optimize.evaluator import Evaluator
from rto_mcp.optimize.experiment import Experiment
from rto_mcp.optimize.journal import Journal, run_folder
from rto_mcp.optimize.scoring import Scorer
from rto_mcp.optimize.suite_file import given_suite
from rto_mcp.readers import read_file
from tests.optimizing import GOOD, WEAK, add, agent_calls, loop, model, served, suite_file, sums

STORED = Path(__file__).parents[1] / "fixtures/stored/v1/optimization"
ARTIFACTS = Path("optimization_artifacts")


def run(speaker, suite=None, prompt=WEAK, **config):
    return loop(speaker, save_artifacts=True, **config).run(suite or sums(), prompt)


@pytest.mark.parametrize("cap", [6, 9, 20])
def test_resuming_pays_for_nothing_twice_and_the_cap_covers_both_parts(cap):
    speaker = model()
    first, again = run(speaker, max_calls=cap), run(speaker, max_calls=cap)
    assert (first.status, again.status, len(speaker.requests)) == ("budget", "budget", cap)
    last = run(speaker)
    assert (last.run_id, last.verdict, last.cost.calls, len(speaker.requests)) == (first.run_id, "improved", 25, 25)


@pytest.mark.parametrize("damage", ["", "[]", '{"rto": "journal entry", "format_version": 1, "run": 3}'])
def test_a_damaged_entry_is_skipped_with_a_warning_and_what_was_spent_still_counts(damage):
    speaker = model()
    first = run(speaker, max_calls=6)
    entries = run_folder(first.run_id).glob("journal/*.json")
    next(entry for entry in entries if entry.stem != "spent").write_text(damage)
    last = run(speaker)
    assert (last.run_id, last.verdict, last.cost.calls) == (first.run_id, "improved", len(speaker.requests))
    assert any("Skipped 1 entry of the journal" in warning for warning in last.warnings)


def test_a_rewrite_that_came_at_the_second_try_is_not_asked_for_again():
    speaker = model(ModelError("HTTP 529"), GOOD)
    run(speaker, max_calls=10)
    assert (run(speaker).verdict, len(speaker.requests)) == ("improved", 25 + 1)


def test_a_finished_or_changed_run_is_not_reused():
    speaker = model()
    ids = [run(speaker, sums(2), max_calls=1), run(speaker, sums(2), "Add."), run(speaker, sums(2), "Add.")]
    ids.append(run(speaker, sums(2), resume=False))
    assert len({result.run_id for result in ids}) == 4


def test_a_run_that_waited_for_its_judge_is_not_run_again():
    speaker = model()
    assert run(speaker, "Add 1 and 2.", max_calls=1).total_iterations == 0
    assert (run(speaker, "Add 1 and 2.").initial_score, len(agent_calls(speaker))) == (100, 1)


@pytest.mark.parametrize("ending", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.verify)])
def test_a_killed_run_loses_only_the_call_under_way(monkeypatch, ending):
    calls = itertools.count(1)

    def agent(prompt, task):
        if next(calls) == 9:
            process.send_signal(ending)
            process.wait()
        return add(prompt, task)

    command = [sys.executable, "-m", "rto_mcp", "optimize", "--suite", suite_file(), "-s", WEAK, "-j", "1", "--json"]
    with served(monkeypatch, agent=agent) as server:
        heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=heed_ctrl_c) as process:
            assert b"Traceback" not in process.communicate()[1]
        assert process.returncode
        result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert (result["verdict"], len(server.bodies)) == ("improved", 25 + 1)


@pytest.mark.parametrize(("writes", "repeated"), [(14, 1), (80, 0)])
def test_a_full_disk_loses_nothing_finished(monkeypatch, writes, repeated):
    run(model(), sums(2))
    earlier, speaker, room = (ARTIFACTS / "summary.json").read_text(), model(), itertools.count()

    def fsync(descriptor):
        if next(room) >= writes:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(StoreError, match="No space left"):
        patch.setattr(os, "fsync", fsync)
        run(speaker, concurrency=1)
    assert (ARTIFACTS / "summary.json").read_text() == earlier
    assert (run(speaker).verdict, len(speaker.requests)) == ("improved", 25 + repeated)


@pytest.mark.parametrize(("first", "then"), [("No idea.", '{"patterns": []}'), ('{"patterns": []}', "No idea.")])
def test_a_resumed_run_never_mixes_judged_scores_with_those_of_the_rules_alone(first, then):
    def compare(verdict, **cap):
        speaker = model(judge=lambda request: verdict)
        return loop(speaker, save_artifacts=True, concurrency=1, **cap).compare(WEAK, GOOD, "Add 1 and 2.")

    assert compare(first, max_calls=8).status == "budget"
    resumed = compare(then)
    assert (resumed.status, resumed.judged) == (("done", False) if first == "No idea." else ("outage", True))


def test_no_room_for_a_commands_temporary_files_is_an_error_with_a_remedy(monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", "missing")
    with pytest.raises(StoreError, match="TMPDIR"):
        loop(None, "cat").compare(WEAK, GOOD, sums())


def test_an_outage_before_any_score_leaves_the_last_artifacts_in_place():
    result = run(model())
    with pytest.raises(ModelError):
        run(model(agent=lambda prompt, task: ModelError("HTTP 500")))
    assert load_artifacts(ARTIFACTS) == result


def test_artifacts_reload_and_a_rerun_keeps_the_earlier_ones():
    result = run(model())
    assert load_artifacts(ARTIFACTS) == result
    assert (ARTIFACTS / "final_prompt.txt").read_text() == GOOD
    assert read_file(ARTIFACTS / "iteration_1/trace.json")[0].system_prompt == WEAK
    assert {"analysis.json", "optimization.json"} < {path.name for path in (ARTIFACTS / "iteration_1").iterdir()}
    run(model(), prompt=GOOD)
    (earlier,) = (ARTIFACTS / "earlier").iterdir()
    assert load_artifacts(earlier) == result
    assert not (ARTIFACTS / "iteration_2").exists()


def test_no_secret_is_stored(home):
    key = "ghp_" + "Ab1" * 12
    result = run(model(f"{GOOD} Use [secret-1]."), prompt=f"{WEAK} Use {key}.")
    assert key in result.final_prompt
    assert not [
        path for top in (home, ARTIFACTS) for path in top.rglob("*.*") if path.is_file() and key in path.read_text()
    ]


def test_the_first_stored_format_opens_and_a_newer_one_is_refused():
    folder = shutil.copytree(STORED, run_folder("run-1"))
    journal = Journal(Budget(), folder)
    assert (load_artifacts(folder).verdict, OptimizeRequest.load("run-1").prompt) == ("inconclusive", WEAK)
    assert (journal.cost.calls, [entry.run.score for entry in journal.entries.values()]) == (1, [0])
    store.write_atomic(folder / "summary.json", '{"rto": "optimization", "format_version": 99}')
    with pytest.raises(StoreError, match="newer rto"):
        load_artifacts(folder)


@pytest.mark.anyio
async def test_a_search_that_gepa_began_goes_on_without_paying_twice():
    journal, runs = Journal(Budget()), []

    async def agent(prompt, task, folder):
        runs.append(task)
        return Trace(final_response=add(prompt, task))

    for search in ("gepa", "plain"):
        evaluator = Evaluator(agent, Scorer(LoopConfig(search=search)), journal)
        result = await Experiment(given_suite(sums()), evaluator).optimize(WEAK, model())
        assert (result.verdict, len(runs)) == ("improved", 24)
