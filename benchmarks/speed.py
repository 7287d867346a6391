"""`rto analyze` beside proof-of-done and cctx, on the same Claude Code sessions, in one run.

usage: scripts/isolated python benchmarks/speed.py SESSIONS PEERS

SESSIONS is a folder of transcripts. PEERS is a folder with one environment for each peer:
    python3 -m venv PEERS/proof-of-done && PEERS/proof-of-done/bin/pip install proof-of-done==0.1.1
    python3 -m venv PEERS/cctx && PEERS/cctx/bin/pip install cctx-cli==1.24.4
"""

import shutil
import sys
import tempfile
from pathlib import Path

from measure import measure

from rto_mcp.history.workers import cores

ROUNDS = 5


def main(sessions: Path, peers: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        # One flat project folder, so that every tool reads every file exactly once.
        project = Path(scratch, "projects", "-project")
        project.mkdir(parents=True)
        for number, file in enumerate(sorted(sessions.rglob("*.jsonl"))):
            shutil.copyfile(file, project / f"{number:08x}-0000-4000-8000-000000000000.jsonl")
        files = sorted(project.iterdir())
        megabytes = sum(file.stat().st_size for file in files) / 1e6
        commands = {
            "rto": ["rto", "analyze", "--json", *files],
            "proof-of-done": [peers / "proof-of-done/bin/proof-of-done", "audit", project.parent],
            "cctx": ["env", "CCTX_OFFLINE=1", peers / "cctx/bin/cctx", "autopsy", project, "--since", "3650", "--json"],
        }
        rounds = [{name: measure(command) for name, command in commands.items()} for _ in range(ROUNDS)]
    best = {name: min((costs[name] for costs in rounds), key=lambda cost: cost.cpu) for name in commands}
    cpu = {name: cost.cpu for name, cost in best.items()}
    wall = {name: min(costs[name].wall for costs in rounds) for name in commands}
    print(f"{len(files)} files, {megabytes:.0f} MB, best of {ROUNDS} rounds, start-up included")
    for name, cost in best.items():
        rate = megabytes / cost.cpu
        times = f"{wall[name]:5.2f} s {cost.cpu:5.2f} CPU-s {rate:5.0f} MB/CPU-s"
        print(f"{name:14} {times} {cost.megabytes:4.0f} MB in its largest process  exit {cost.status}")
    peers_cpu, peers_wall = (min(each["proof-of-done"], each["cctx"]) for each in (cpu, wall))
    print(f"CPU: rto is {peers_cpu / cpu['rto']:.2f} times as fast as the faster peer")
    print(f"wall: rto takes {wall['rto'] / peers_wall:.2f} of its time, on {cores()} cores that must be otherwise idle")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
