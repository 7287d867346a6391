import shutil
from pathlib import Path

import pytest

from rto_mcp.api.analyze import parallel
from rto_mcp.api.analyze.batch import Batch, UnreadSource
from rto_mcp.core.settings import Settings
from rto_mcp.history import workers

CASES = sorted((Path(__file__).parents[1] / "fixtures" / "cases").glob("*.jsonl"))[:12]


def told(names, **options):
    found = Batch(Settings, ["Never edit tests."], **options).run(names)
    return [str(each.error) if isinstance(each, UnreadSource) else each.result for each in found]


def test_workers_give_the_same_results_in_the_same_order(tmp_path, monkeypatch):
    for name in ("FORK_BYTES", "SPAWN_BYTES", "BATCH_BYTES"):
        monkeypatch.setattr(parallel, name, 1)
    monkeypatch.setattr(workers, "cores", lambda: 2)
    (tmp_path / "empty").mkdir()
    (tmp_path / "runs").mkdir()
    for case in CASES:
        shutil.copy(case, tmp_path / "runs")
    names = [str(tmp_path / name) for name in ("missing.jsonl", "runs", "empty")] + [str(CASES[0])]
    expected = told(names)
    monkeypatch.setattr(Batch, "_file", lambda *_: pytest.fail("it was read in this process"))
    assert told(names, on_every_core=True) == expected
    assert len(expected) == len(CASES) + 3


def test_a_few_small_files_start_no_workers(monkeypatch):
    monkeypatch.setattr(workers, "Processes", lambda _: pytest.fail("a pool was started"))
    assert len(told(map(str, CASES), on_every_core=True)) == len(CASES)
