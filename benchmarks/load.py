"""50 HTTP clients on one loopback server for two minutes: errors, mixed-up state, ping times and memory.

usage: scripts/isolated python benchmarks/load.py [SECONDS]
"""

import re
import socket
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import anyio
from mcp import Client

CLIENTS = 50
MODES = ("shallow", "medium", "deep", "exhaustive")

tally: Counter[str] = Counter()


def run_of(failures: int) -> list[dict]:
    call = {"type": "tool_use", "id": "c1", "name": "Bash", "input": {"command": "pytest"}}
    return [
        {"role": "user", "content": "Get the tests passing."},
        {"role": "assistant", "content": [call]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": f"{failures} failed"}]},
        {"role": "assistant", "content": "All tests pass."},
    ]


async def work(url: str, number: int, until: float) -> None:
    """Each client has its own run and thinking mode, and must always get those back."""

    async def call(tool: str, **arguments: object) -> dict:
        result = await client.call_tool(tool, arguments)
        tally.update(calls=1, errors=result.is_error)
        return result.structured_content or {}

    async with Client(url, mode=("auto", "legacy")[number % 2]) as client:
        mode = MODES[number % len(MODES)]
        scope = (await call("set_thinking_mode", mode=mode))["scope"]
        while time.monotonic() < until:
            trace_id = (await call("capture_trace", messages=run_of(1000 + number)))["trace_id"]
            analysis = await call("analyze_trace", source=trace_id)
            status = await call("set_thinking_mode", mode="status", scope=scope)
            await call("detect_complexity", message=f"Design a cache for {number} regions")
            tally["mixed up"] += f"{1000 + number} failed" not in str(analysis["patterns"]) or status["mode"] != mode


async def watch(url: str, pid: int, until: float) -> None:
    waits, memory = [], []
    async with Client(url, mode="legacy") as client:
        while time.monotonic() < until:
            start = time.monotonic()
            await client.send_ping()
            waits.append(time.monotonic() - start)
            memory.append(int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1024)
            await anyio.sleep(0.5)
    print(f"ping: median {statistics.median(waits) * 1000:.0f} ms, worst {max(waits) * 1000:.0f} ms")
    print("server memory after each quarter, MB:", [memory[len(memory) * part // 4 - 1] for part in (1, 2, 3, 4)])


async def main(seconds: float) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(["rto", "serve", "--http", "--port", str(port)]) as server:
        try:
            while server.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
                await anyio.sleep(0.1)
            url, until = f"http://127.0.0.1:{port}/mcp", time.monotonic() + seconds
            async with anyio.create_task_group() as group:
                group.start_soon(watch, url, server.pid, until)
                for number in range(CLIENTS):
                    group.start_soon(work, url, number, until)
        finally:
            server.terminate()
    print(f"{CLIENTS} clients, {seconds:.0f} s:", dict(tally))


if __name__ == "__main__":
    anyio.run(main, float(sys.argv[1]) if sys.argv[1:] else 120)
