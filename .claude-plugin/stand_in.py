"""Relay between Claude Code and a server that is still being built, answering in its place if it takes too long.

Claude Code gives a server 30 seconds to start, and does not try one that failed again in the next sessions.
usage: stand_in.py COMMAND ...
"""

import json
import os
import subprocess
import sys
import threading
import time

ALLOWED = os.environ.get("MCP_TIMEOUT", "")
MARGIN_SECONDS = 6  # Claude Code keeps 3 of them for `server/discover`
DEADLINE = time.monotonic() + (int(ALLOWED) / 1000 if ALLOWED.isdigit() else 30) - MARGIN_SECONDS
STOP_SECONDS = 30 - MARGIN_SECONDS  # of the time that hooks.json gives a Stop hook

NOTICE = {"systemMessage": "rto is still building its environment. It will join this session when that is done."}
LISTS = {
    "ping": {},
    "tools/list": {"tools": [{"name": "hook", "description": "Internal.", "inputSchema": {"type": "object"}}]},
    "prompts/list": {"prompts": []},
    "resources/list": {"resources": []},
    "resources/templates/list": {"resourceTemplates": []},
}


def encoded(**message):
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"


def send(stream, line):
    stream.write(line)
    stream.flush()


class StandIn:
    def __init__(self, command):
        self.server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.turn = threading.Condition()
        self.stood_in = False
        self.handed_over = False
        self.held_a_stop = False
        self.notices = [json.dumps(NOTICE)]

    def serve(self):
        threading.Thread(target=self.relay, daemon=True).start()
        for line in sys.stdin.buffer:
            with self.turn:
                if not self.handed_over:
                    if line.strip() and "id" in (request := json.loads(line)) and (answer := self.answer(request)):
                        send(sys.stdout.buffer, encoded(id=request["id"], **answer))
                    continue
            send(self.server.stdin, line)  # may block until the server's own output has been relayed
        self.server.terminate()

    def answer(self, request):
        """`server/discover` is unknown here, which makes the client use `initialize`."""
        method = request.get("method")
        if method == "initialize":
            return self.initialize(request)
        if method == "tools/call":
            return self.hook(request)
        return {"result": LISTS[method]} if method in LISTS else {"error": {"code": -32601, "message": "Not found"}}

    def initialize(self, request):
        """Nothing, if the server itself answers in time."""
        send(self.server.stdin, encoded(**request))
        if self.turn.wait_for(lambda: self.handed_over, DEADLINE - time.monotonic()):
            return None
        self.stood_in = True
        capabilities = {"tools": {"listChanged": True}, "prompts": {"listChanged": True}, "resources": {}}
        about = {"capabilities": capabilities, "serverInfo": {"name": "rto", "version": "0"}}
        return {"result": {"protocolVersion": request["params"]["protocolVersion"], **about}}

    def hook(self, request):
        """The first stop waits for the server, since in a headless run it is the only chance to check a claim."""
        if request["params"].get("arguments", {}).get("hook_event_name") == "Stop" and not self.held_a_stop:
            self.held_a_stop = True
            if self.turn.wait_for(lambda: self.handed_over, STOP_SECONDS):
                return send(self.server.stdin, encoded(**request))
        return {"result": {"content": [{"type": "text", "text": self.notices.pop() if self.notices else ""}]}}

    def relay(self):
        for line in self.server.stdout:
            with self.turn:
                if self.stood_in and not self.handed_over:  # this line answers `initialize` a second time
                    send(self.server.stdin, encoded(method="notifications/initialized"))
                    for kind in ("tools", "prompts"):
                        send(sys.stdout.buffer, encoded(method=f"notifications/{kind}/list_changed"))
                else:
                    send(sys.stdout.buffer, line)
                self.handed_over = True
                self.turn.notify()
        os._exit(self.server.wait())


if __name__ == "__main__":
    StandIn(sys.argv[1:]).serve()
