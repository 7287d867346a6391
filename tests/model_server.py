"""A loopback server that speaks the three wire formats, and answers 400 or 401 where the providers' documents do.

with ModelServer([Say(thinking="Look it up.", calls=[("find", {})]), "Found it."]) as server:
    ...  # server.url + PATHS[wire] is its address in that format
"""

import itertools
import json
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.wire_formats import FORMATS

KEY = "key-of-this-server"
PATHS = {"messages": "", "chat": "/v1", "responses": "/v1/responses"}
SHUT_DOWN = ("gpt-5", "gpt-5-mini", "o3")


@dataclass
class Say:
    """A reply in whichever format was asked for. `blocks` and `fields` go into it as they are."""

    text: str = ""
    thinking: str = ""
    calls: Sequence = ()
    stop: str = ""
    blocks: Sequence = ()
    fields: dict = field(default_factory=dict)
    dropped: bool = False
    """The connection ends halfway."""
    tokens: tuple = (10, 5, 20, 0)
    """Of plain input, of output, read from the cache, and written to it."""


@dataclass
class Raw:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


def error(status, message="", **headers):
    return Raw({"type": "error", "error": {"message": message}}, status, {"retry-after": "0", **headers})


class ModelServer(ThreadingHTTPServer):
    """`rejects` maps a request's body to the reason for a 400. A reply may be a function of the body."""

    def __init__(self, replies=(), key=KEY, rejects=lambda body: None, wires=tuple(PATHS), takes_any_history=False):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies, self.key, self.rejects, self.wires = list(replies), key, rejects, wires
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.bodies, self.headers, self.paths, self.said = [], [], [], []
        self.numbers, self.takes_any_history = itertools.count(), takes_any_history

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        server, wire = self.server, self.path.rpartition("/")[2].replace("completions", "chat")
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        server.bodies.append(body)
        server.headers.append({name.lower(): value for name, value in self.headers.items()})
        server.paths.append(self.path)
        if server.key and self.headers["authorization"] != f"Bearer {server.key}":
            return self.send(error(401, f"invalid key in {self.headers['authorization']}"))
        if wire not in server.wires or body["model"] in SHUT_DOWN:
            return self.send(error(404, "not found"))
        faults, whole_of, events_of = FORMATS[wire]
        known = body.get("messages", []) if server.takes_any_history else server.said
        if reason := server.rejects(body) or next(faults(body, known), None):
            return self.send(error(400, reason))
        reply = server.replies.pop(0) if server.replies else error(400, "the script has ended")
        reply = reply(body) if callable(reply) else reply
        if isinstance(reply, Raw):
            return self.send(reply)
        say = Say(reply) if isinstance(reply, str) else reply
        whole = whole_of(say, body, next(server.numbers))
        server.said.append(
            whole["choices"][0]["message"] if wire == "chat" else whole.get("output", whole.get("content"))
        )
        if not body.get("stream"):
            return self.send(Raw(whole), cut=say.dropped)
        parts = [part if part == "[DONE]" else json.dumps(part) for part in events_of(whole)]
        parts = parts[: len(parts) // 2] if say.dropped else parts
        self.send(Raw("".join(f"data: {part}\n\n" for part in parts), headers={"content-type": "text/event-stream"}))

    def send(self, raw, cut=False):
        data = (raw.body if isinstance(raw.body, str) else json.dumps(raw.body)).encode()
        with suppress(ConnectionError):
            self.send_response(raw.status)
            for name, value in {"content-type": "application/json", "content-length": len(data), **raw.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data[: len(data) // 2] if cut else data)
