"""From starting the server to its `tools/list` reply over stdio, beside a one-tool `MCPServer`.

usage: scripts/isolated python benchmarks/startup.py
"""

import json
import statistics
import subprocess
import sys
import time

ROUNDS = 11
FLOOR = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("floor")
@server.tool()
def echo(text: str) -> str: return text
server.run()
"""
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}


def seconds(command: list[str]) -> float:
    def send(**message: object) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        send(id=1, method="initialize", params=HELLO)
        server.stdout.readline()
        send(method="notifications/initialized")
        send(id=2, method="tools/list")
        assert json.loads(server.stdout.readline())["result"]["tools"]
        return time.perf_counter() - start


if __name__ == "__main__":
    rounds = [(seconds(["rto", "serve"]), seconds([sys.executable, "-c", FLOOR])) for _ in range(ROUNDS)]
    ours, floor = map(statistics.median, zip(*rounds, strict=True))
    print(f"median of {ROUNDS}: rto {ours:.2f} s, one tool {floor:.2f} s, ratio {ours / floor:.2f}")
