"""Answers the hooks of a client that can only start a process. See `rto_mcp.hook`, the other end."""

import hmac
import json
import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

from rto_mcp.core import store
from rto_mcp.core.errors import StoreError
from rto_mcp.hook import ANSWER_SECONDS, MAX_PAYLOAD, relays_folder


class _Relay(ThreadingTCPServer):
    """On loopback, and only for whoever can read the user's private data folder."""

    daemon_threads = True

    def __init__(self) -> None:
        from rto_mcp.api.hooks import Hooks

        super().__init__(("127.0.0.1", 0), _Handler)
        self.hooks, self.ask, self.reply = Hooks(), secrets.token_hex(16), secrets.token_hex(16)


class _Handler(StreamRequestHandler):
    server: _Relay
    timeout = ANSWER_SECONDS
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(OSError, ValueError):
            if hmac.compare_digest(self.rfile.readline(100).strip(), self.server.ask.encode()):
                self.wfile.write(f"{self.server.reply}\n".encode())
                reply = self.server.hooks.answer(json.loads(self.rfile.readline(MAX_PAYLOAD)))
                self.wfile.write(json.dumps(reply).encode() + b"\n")


@contextmanager
def relaying() -> Iterator[None]:
    """If the relay cannot be set up, the server still serves, and each hook does its own work."""
    path = relays_folder() / f"{os.getpid()}.json"
    with suppress(OSError, StoreError):
        relay = _Relay()
        address = {"port": relay.server_address[1], "ask": relay.ask, "reply": relay.reply}
        store.write_atomic(path, json.dumps(address))
        threading.Thread(target=relay.serve_forever, args=(60,), daemon=True).start()
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()
