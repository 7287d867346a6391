"""A small real model on loopback, served by llama.cpp in all three wire formats."""

import os
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

SCRIPT = Path(__file__).parents[1] / "scripts/local-model/serve"
NAMES = {"135m": "SmolLM2-135M-Instruct", "3b": "SmolLM3-3B"}
BUILT = "RTO_TEST_LOCAL_MODEL_HOME"
"""Names the folder in which `scripts/local-model/serve SIZE --version` has built the server and the model."""


@contextmanager
def serve(size):
    """Yields the server's address once it is ready."""
    if BUILT not in os.environ:
        raise SystemExit(f"run `scripts/local-model/serve {size} --version`, and set {BUILT} to ~/.cache/local-model")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    env = {"PATH": os.environ["PATH"], "LOCAL_MODEL_HOME": os.environ[BUILT], "PORT": str(port)}
    env["THREADS"] = os.environ.get("RTO_TEST_THREADS", "2")
    command = ["bash", SCRIPT, size]
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, env=env, stdout=log, stderr=log) as server:
        try:
            deadline = time.monotonic() + 180
            while not _ready(url):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"the local model did not start:\n{log.read()[-2000:].decode(errors='replace')}")
                time.sleep(0.2)
            yield url
        finally:
            server.kill()


def _ready(url):
    with suppress(httpx2.TransportError):
        return httpx2.get(f"{url}/health").is_success
    return False
