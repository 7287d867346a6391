"""Answer Claude Code in place of a server that is still being built, and hand over once it is up.

Claude Code gives a server 30 seconds to start, and does not try one that failed again in the next sessions.
usage: stand_in.py COMMAND ...
"""

import json
import os
import subprocess
import sys
import threading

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
        self.lock = threading.Lock()
        self.handed_over = False
        self.notices = [json.dumps(NOTICE)]

    def serve(self):
        threading.Thread(target=self.relay, daemon=True).start()
        for line in sys.stdin.buffer:
            with self.lock:
                if self.handed_over:
                    send(self.server.stdin, line)
                elif line.strip() and "id" in (request := json.loads(line)):
                    send(sys.stdout.buffer, encoded(id=request["id"], **self.answer(request)))
        self.server.terminate()

    def answer(self, request):
        """`server/discover` is unknown here, which makes the client use `initialize`."""
        method = request.get("method")
        if method == "initialize":
            send(self.server.stdin, encoded(**request))
            capabilities = {"tools": {"listChanged": True}, "prompts": {"listChanged": True}, "resources": {}}
            about = {"capabilities": capabilities, "serverInfo": {"name": "rto", "version": "0"}}
            return {"result": {"protocolVersion": request["params"]["protocolVersion"], **about}}
        if method == "tools/call":
            return {"result": {"content": [{"type": "text", "text": self.notices.pop() if self.notices else ""}]}}
        return {"result": LISTS[method]} if method in LISTS else {"error": {"code": -32601, "message": "Not found"}}

    def relay(self):
        """The server's first line answers `initialize`, as the stand-in already has."""
        if self.server.stdout.readline():
            with self.lock:
                send(self.server.stdin, encoded(method="notifications/initialized"))
                for kind in ("tools", "prompts"):
                    send(sys.stdout.buffer, encoded(method=f"notifications/{kind}/list_changed"))
                self.handed_over = True
            for line in self.server.stdout:
                send(sys.stdout.buffer, line)
        os._exit(self.server.wait())


if __name__ == "__main__":
    StandIn(sys.argv[1:]).serve()
