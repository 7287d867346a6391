import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from multiprocessing.process import BaseProcess
from pathlib import Path

import pytest

from rto_mcp.api.scan import scan
from rto_mcp.core.errors import InputError, RtoError
from rto_mcp.history import refresh, workers
from rto_mcp.history.index import index_path
from rto_mcp.history.refresh import FileToRead, ScanWork, fingerprint
from tests.history.sessions import WRONG_RUNNER, write_many

FRAGILE = "import os\ndef double(numbers):\n    return [os._exit(9) if n == 3 else 2 * n for n in numbers]\n"


def test_a_crashing_worker_loses_only_the_item_that_crashes_it(tmp_path, monkeypatch):
    (tmp_path / "fragile.py").write_text(FRAGILE)
    monkeypatch.syspath_prepend(tmp_path)
    from fragile import double

    results = workers.spread(workers.Processes(2), double, ([n, n + 1] for n in range(0, 20, 2)), lambda n: -n)
    assert sorted(n for batch in results for n in batch) == [-3, 0, 2, 4, *range(8, 40, 2)]


def test_a_worker_that_dies_while_work_is_handed_out_never_holds_up_the_rest():
    """Threads are switched at every chance, to bring the crash and the handing out together."""
    Path("fragile.py").write_text(FRAGILE)
    script = """if True:
        import sys, fragile
        from rto_mcp.history.workers import Processes, spread
        sys.setswitchinterval(1e-6)
        for _ in range(200):
            print(sum(map(sum, spread(Processes(2), fragile.double, ([n] for n in range(20)), lambda n: -n))))
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=300)
    assert (done.stdout.split(), done.stderr) == (["371"] * 200, "")


def test_being_killed_with_workers_running_prints_no_warning():
    script = "import os; from rto_mcp.history.workers import Processes; pool = Processes(1).start(); os._exit(9)"
    killed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (killed.returncode, killed.stderr) == (9, "")


def test_where_no_process_can_start_the_scan_is_done_without(monkeypatch):
    def forbidden(process):
        raise PermissionError("no processes here")

    monkeypatch.setattr(BaseProcess, "start", forbidden)
    write_many("runs", 2, *WRONG_RUNNER)
    assert scan(["runs"], jobs=2).lessons[0].sessions == 2


def test_a_fault_in_a_rule_costs_one_file_and_is_not_remembered():
    Path("a").touch()
    (outcome,) = ScanWork(lambda path: 1 / 0, str, fingerprint())([FileToRead("a", "stamp")])
    assert (outcome.stamp, "ZeroDivisionError" in outcome.error) == ("", True)


def test_a_worker_with_other_rules_is_refused():
    with pytest.raises(InputError, match="another version"):
        ScanWork(list, str, "other")([])


def test_a_worker_that_does_not_see_the_file_says_so():
    assert "same paths" in ScanWork(list, str, fingerprint())([FileToRead("elsewhere.jsonl", "stamp")])[0].error


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    write_many("runs", 1, *WRONG_RUNNER)
    with pytest.raises(InputError, match=r"rto-mcp\[cluster\]"):
        scan(["runs"], scheduler="tcp://127.0.0.1:1")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def cluster():
    """A scheduler and two workers on loopback, started as docs/history.md says. Gives the address and all three."""
    import distributed

    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", str(port)], *[["worker", address, "--nthreads", "1", "--no-nanny"]] * 2]
    with ExitStack() as stack:
        processes = []
        for command in commands:
            process = subprocess.Popen([sys.executable, "-m", "dask", *command, *local], stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            processes.append(process)
        with distributed.Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, processes


@pytest.mark.verify
def test_a_cluster_gives_the_local_result_also_when_a_worker_is_killed_midway(corpus, cluster):
    address, (_, victim, _) = cluster
    paths = [corpus / "claude-code-sessions/cclog", corpus / "formats", corpus / "tau-airline"]

    def afresh(**options):
        rows = []
        summary = scan(paths, each=rows.append, **options)
        index_path().unlink()
        return summary, rows

    killed_at = []

    def kill_once(done, total):
        if not killed_at:
            killed_at.append(done / total)
            os.kill(victim.pid, signal.SIGKILL)

    local = afresh()
    assert local[0].lessons and not local[0].failures
    done = subprocess.run(["rto", "scan", *paths, "--scheduler", address, "--json"], capture_output=True, check=True)
    assert [*map(json.loads, done.stdout.splitlines())] == [row.model_dump(mode="json") for row in local[1]]
    index_path().unlink()

    assert afresh(scheduler=address, progress=kill_once) == local
    assert killed_at[0] < 0.5 and victim.wait(10) == -signal.SIGKILL


@pytest.mark.verify
def test_a_lost_scheduler_ends_the_scan_and_what_was_finished_is_kept(cluster, monkeypatch):
    address, (scheduler, *_) = cluster
    write_many("runs", 40, *WRONG_RUNNER)
    monkeypatch.setattr(refresh, "BATCH_FILES", 1)
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 5)
    with pytest.raises(RtoError, match="scan again"):
        scan(["runs"], scheduler=address, progress=lambda done, total: scheduler.kill())
    assert 0 < scan(["runs"]).files_read < 40
