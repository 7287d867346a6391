import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from rto_mcp.core.settings import load_settings
from rto_mcp.server.app import Options, Server


@pytest.fixture
def server():
    made = Server(Options(load_settings()))
    yield made
    made.jobs.close()


@pytest.fixture
def serve_http():
    """Start `rto serve --http` on loopback and give its address."""

    def start(*arguments, **variables):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = [sys.executable, "-m", "rto_mcp", "serve", "--http", "--port", str(port), *map(str, arguments)]
        process = stack.enter_context(subprocess.Popen(command, env={**os.environ, **variables}))
        stack.callback(process.kill)
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return f"http://127.0.0.1:{port}/mcp"
            time.sleep(0.05)
        raise AssertionError("the server did not start")

    with ExitStack() as stack:
        yield start
