"""Records for tests of the readers, and the sample file of each format."""

import json
from pathlib import Path

from rto_mcp.readers import read_bytes
from rto_mcp.readers.follow import Follower, Restart

FIXTURES = Path(__file__).parent.parent / "fixtures/formats"
SAMPLES = sorted(FIXTURES.iterdir())


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def linked(*records):
    """Claude Code records, each the child of the one before unless it names its own parent."""
    return [
        {"uuid": f"u{n}", "parentUuid": f"u{n - 1}" if n else None, "sessionId": "s1", **record}
        for n, record in enumerate(records)
    ]


def session(*records):
    [trace] = read_bytes(jsonl(*linked(*records)))
    return trace


def prompt(content, **fields):
    return {"type": "user", "message": {"role": "user", "content": content}, **fields}


def reply(*blocks, id=None, output_tokens=0, **fields):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    message = {"id": id, "role": "assistant", "content": content, "usage": {"output_tokens": output_tokens}}
    return {"type": "assistant", "message": message, **fields}


def use(id, name="Bash", **arguments):
    return {"type": "tool_use", "id": id, "name": name, "input": arguments}


def result(id, content="ok", is_error=False, **fields):
    return prompt([{"type": "tool_result", "tool_use_id": id, "content": content, "is_error": is_error}], **fields)


def attachment(type, **fields):
    return {"type": "attachment", "attachment": {"type": type, **fields}}


def outline(trace_or_steps):
    """Each step as its kind or marker, and its text or the name of its tool."""
    steps = getattr(trace_or_steps, "steps", trace_or_steps)
    return [(step.marker or step.kind, step.call.name if step.call else step.text) for step in steps]


class Listener:
    """Collects what a Follower hands out, as the guard does."""

    def __init__(self, path):
        self.follower, self.steps, self.restarts = Follower(path), [], 0

    def poll(self, final=False):
        while True:
            try:
                self.steps.extend(self.follower.poll(final))
                return self.steps
            except Restart:
                self.steps, self.restarts = [], self.restarts + 1
