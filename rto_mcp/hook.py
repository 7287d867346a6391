"""A hook as a command: `python -m rto_mcp.hook CLIENT`, with the payload on standard input.

Loading rto and reading a whole transcript would take a second for each call. So the payload goes to a running
`rto serve --relay`, and the work is done here only if none answers. Keep the imports of this file few.
"""

import json
import os
import socket
import sys
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from rto_mcp import __version__
from rto_mcp.core.folders import data_folder

GREETING_SECONDS = 2
ANSWER_SECONDS = 25
MAX_PAYLOAD = 64 * 2**20


def relays_folder() -> Path:
    """Each running relay has a private file here, with its port and two secrets.

    A relay answers as this process would only in the same surroundings, so each kind has a folder of its own.
    """
    variables = (os.environ.get(name, "") for name in ("RTO_GUARD", "RTO_NESTED", "XDG_CONFIG_HOME"))
    surroundings = ascii([__version__, os.path.realpath(os.curdir), *variables])
    return data_folder() / "hooks" / "relays" / f"{zlib.crc32(surroundings.encode()):08x}"


def answer(client: str, payload: bytes) -> str:
    """The reply as JSON. Input that is no JSON object is logged, like any other odd payload."""
    try:
        event = {**json.loads(payload), "client": client}
    except (ValueError, TypeError, RecursionError):
        event = {"client": client}
    for path in sorted(relays_folder().glob("*.json")):
        with suppress(OSError, ValueError, LookupError):
            if reply := _relayed(path, event):
                return reply
    from rto_mcp.api.hooks import Hooks

    return json.dumps(Hooks().answer(event))


def _relayed(path: Path, event: dict[str, Any]) -> str:
    """Nothing is sent until the other side has shown that it is the relay, and not a later holder of its port."""
    relay = json.loads(path.read_bytes())
    with socket.socket() as connection:
        connection.settimeout(GREETING_SECONDS)
        try:
            connection.connect(("127.0.0.1", relay["port"]))
        except ConnectionRefusedError:  # it was killed
            path.unlink()
            return ""
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sendall(f"{relay['ask']}\n".encode())
        with connection.makefile("rb") as stream:
            if stream.readline(100).strip() != relay["reply"].encode():
                return ""
            connection.settimeout(ANSWER_SECONDS)
            connection.sendall(json.dumps(event).encode() + b"\n")
            return stream.readline().decode().strip()


def main(client: str) -> None:
    sys.stdout.write(answer(client, sys.stdin.buffer.read(MAX_PAYLOAD)))


if __name__ == "__main__":
    main("".join(sys.argv[1:2]))
