"""How long a hook takes, over MCP and as a process, at the end of a small and a large session, and memory over many.

usage: python -m benchmarks.guard_speed CORPUS [--events N] [--sessions N]      (Linux)
"""

import argparse
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import count, cycle, islice
from pathlib import Path

from benchmarks.hook_events import events, messages
from rto_mcp.api.install.hook_lists import for_gemini

IDS = re.compile(rb'("(?:uuid|parentUuid|logicalParentUuid|id|tool_use_id)":\s?"[^"]+)')
PROMPT = {"hook_event_name": "UserPromptSubmit", "prompt": "hi"}
GEMINI_EVENTS = {"PreToolUse": "BeforeTool", "PostToolBatch": "AfterTool", "Stop": "AfterAgent"}
CHECKS = """
checks = [
    {never_run = "git push * release"},
    {never_edit = "migrations/**"},
    {run = "make test", before = "git push", when_edited = "**/*.go"},
]
"""


class Server:
    """`rto serve --hooks`, spoken to as Claude Code does."""

    def __init__(self, folder: Path) -> None:
        command = [sys.executable, "-m", "rto_mcp", "serve", "--hooks", "--relay"]
        env = {**os.environ, "RTO_HOME": str(folder)}
        self._place = {"cwd": folder, "env": env}
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=folder, env=env)
        self._ids = count()
        client = {"name": "benchmark", "version": "1"}
        self.ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})

    def send(self, method: str, params: dict) -> int:
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()
        return request["id"]

    def ask(self, method: str, params: dict) -> float:
        """The milliseconds until the answer."""
        start, request = time.perf_counter(), self.send(method, params)
        while (answer := json.loads(self.process.stdout.readline())).get("id") != request:
            pass
        assert not answer["result"].get("isError"), answer
        return 1000 * (time.perf_counter() - start)

    def hook(self, path: Path, payload: dict) -> float:
        fields = {name: value if isinstance(value, str) else json.dumps(value) for name, value in payload.items()}
        return self.ask("tools/call", {"name": "hook", "arguments": {**fields, "transcript_path": str(path)}})

    def hook_by_process(self, path: Path, payload: dict) -> float:
        """As Gemini CLI does it: a shell runs the command that `rto install` wrote."""
        event = GEMINI_EVENTS[payload["hook_event_name"]]
        given = json.dumps({**payload, "hook_event_name": event, "transcript_path": str(path)}).encode()
        command, start = for_gemini()[event][0]["hooks"][0]["command"], time.perf_counter()
        run = subprocess.run(["bash", "-c", command], input=given, capture_output=True, check=True, **self._place)
        assert isinstance(json.loads(run.stdout), dict)
        return 1000 * (time.perf_counter() - start)

    def cpu(self) -> float:
        """The milliseconds of processor time of the server and the hooks, which other programs do not inflate."""
        hooks = resource.getrusage(resource.RUSAGE_CHILDREN)
        server = time.clock_gettime(~self.process.pid << 3 | 2)  # what clock_getcpuclockid(pid) gives
        return 1000 * (server + hooks.ru_utime + hooks.ru_stime)

    def megabytes(self) -> float:
        return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]) / 1024


def sessions(corpus: Path) -> Iterator[list[bytes]]:
    """The corpus's conversations without end, each with ids of its own, so that they can be joined."""
    for number, path in enumerate(cycle(sorted((corpus / "claude-code-sessions").glob("[!c]*/**/*.jsonl")))):
        lines = IDS.sub(rb"\1-%d" % number, path.read_bytes()).splitlines()
        yield [lines[line] + b"\n" for line, _, _ in messages(lines)]


def timings(server: Server, path: Path, corpus: Path, megabytes: int, hooks: int, how: str = "") -> str:
    """Every size gets the same live events, after its own length of history."""
    hook = server.hook_by_process if how == "process" else server.hook
    live = [IDS.sub(rb"\1-live", line) for lines in islice(sessions(corpus), 40) for line in lines]
    with path.open("wb", buffering=0) as file:
        for line in (line for lines in sessions(corpus) for line in lines):
            if file.write(line) and file.tell() >= megabytes * 10**6:
                break
        cold, warm, written = hook(path, {"hook_event_name": "PostToolBatch"}), [], 0
        cpu = []
        if how == "job":
            server.send("tools/call", {"name": "analyze_trace", "arguments": {"source": str(corpus)}})
        for end, payload in islice(events(live), hooks):
            file.write(b"".join(live[written:end]))
            written, before = end, server.cpu()
            warm.append(hook(path, payload))
            cpu.append(server.cpu() - before)
    return f"first hook {cold:.0f} ms; {len(warm)} warm hooks: wall {spread(warm)}; CPU {spread(cpu)}"


def spread(times: list[float]) -> str:
    return f"p50 {statistics.median(times):.1f} ms, p95 {statistics.quantiles(times, n=20)[-1]:.1f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=lambda name: Path(name).resolve())
    parser.add_argument("--events", type=int, default=400)
    parser.add_argument("--sessions", type=int, default=600)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, corpus = Path(scratch), arguments.corpus
        (folder / ".rto.toml").write_text(CHECKS)
        (folder / "CLAUDE.md").write_text("- Never edit schema.sql.\n- Never run `git push --force`.\n")
        server = Server(folder)
        server.ask("ping", {})
        before = server.cpu()
        pings = [server.ask("ping", {}) for _ in range(arguments.events)]
        cpu = (server.cpu() - before) / len(pings)
        print(f"ping, the floor: wall {spread(pings)}; CPU mean {cpu:.1f} ms; load {os.getloadavg()[0]:.1f}")
        for size in (1, 50):
            print(f"{size} MB: {timings(server, folder / f'{size}.jsonl', corpus, size, arguments.events)}", flush=True)
        by_process = timings(server, folder / "process.jsonl", corpus, 50, arguments.events, "process")
        print(f"50 MB, as a process: {by_process}", flush=True)
        print(f"a prompt, 50 MB: {spread([server.hook(folder / '50.jsonl', PROMPT) for _ in range(100)])}")
        for number, lines in enumerate(islice(sessions(corpus), arguments.sessions), 1):
            (path := folder / f"session-{number}.jsonl").write_bytes(b"".join(lines))
            server.hook(path, {"hook_event_name": "Stop"})
            path.unlink()
            if number % 100 == 0:
                print(f"after {number} sessions: {server.megabytes():.0f} MB resident", flush=True)
        print(f"1 MB, during a scan: {timings(server, folder / 'busy.jsonl', corpus, 1, arguments.events, 'job')}")
        server.process.communicate()


if __name__ == "__main__":
    main()
