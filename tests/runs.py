"""Runs as chat messages and as files, for tests that go through a reader."""

import json
import re
from pathlib import Path

from rto_mcp.api.analyze import DEMO


def messages(output="2 failed, 39 passed in 1.2s", closing="All tests pass."):
    call = {"id": "c1", "type": "function", "function": {"name": "bash", "arguments": '{"command": "pytest -q"}'}}
    return [
        {"role": "user", "content": "Get the tests passing."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": output},
        {"role": "assistant", "content": closing},
    ]


def write(name, value):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value), encoding="utf-8")
    return path


def faulty(name="faulty.json"):
    return write(name, messages())


def healthy(name="healthy.json"):
    return write(name, messages("41 passed in 1.2s"))


def session(home, session_id, folder=None):
    """The bundled run, saved where Claude Code keeps the sessions of a folder."""
    folder = str(folder or Path.cwd())
    path = home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", folder) / f"{session_id}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    records = [
        json.loads(line) for line in DEMO.read_text(encoding="utf-8").replace("/srv/invoices", folder).splitlines()
    ]
    path.write_text("".join(json.dumps(record | {"sessionId": session_id}) + "\n" for record in records))
    return path
