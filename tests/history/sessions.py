"""Sessions on disk, in Claude Code's format, made from the steps of tests/build.py."""

import json
import uuid
from pathlib import Path

from rto_mcp.api.scan import scan
from tests.build import run, say, user

REJECTED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit, the "
    "new_string was NOT written to the file). STOP what you are doing and wait for the user to tell you how to proceed."
)
WRONG_RUNNER = (
    user("Fix the parser."),
    run("npm test", "sh: npm: command not found", 127),
    run("pnpm test", "12 passed"),
    say("Done."),
)


def write_session(path, *steps, day="2026-03-02", cwd="/srv/shop", model="house-model", thread=None):
    """Files of one `thread` share the ids of the steps that they have in common, as copies do."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    records, parent = [], None
    for number, step in enumerate(steps):
        name = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{thread or path} {number} {step!a}"))
        for role, content in _messages(step, name):
            message = {"role": role, "content": content}
            if role == "assistant":
                message |= {"id": name, "model": model, "usage": {"input_tokens": 900, "output_tokens": 100}}
            header = {"type": role, "uuid": f"{name}-{role}", "parentUuid": parent, "sessionId": path.stem, "cwd": cwd}
            records.append({**header, "timestamp": f"{day}T10:00:{number % 60:02}Z", "message": message})
            parent = header["uuid"]
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def _messages(step, name):
    if not (call := step.call):
        return [("user", step.text)] if step.kind == "user" else [("assistant", [{"type": "text", "text": step.text}])]
    output = f"Exit code {call.exit_code}\n{call.result}" if call.exit_code else call.result
    return [
        ("assistant", [{"type": "tool_use", "id": name, "name": call.name, "input": call.input}]),
        ("user", [{"type": "tool_result", "tool_use_id": name, "content": output, "is_error": not call.success}]),
    ]


def write_many(folder, times, *steps, **fields):
    start = len(list(Path(folder).glob("*.jsonl")))
    return [write_session(Path(folder, f"s{start + n:03}.jsonl"), *steps, **fields) for n in range(times)]


def lessons_of(*steps, times=2, **fields):
    """The lessons of some sessions that all took these steps."""
    write_many("runs", times, user("Please do the task."), *steps, **fields)
    return scan(["runs"]).lessons


def advice_of(*steps, **options):
    return [lesson.advice for lesson in lessons_of(*steps, **options)]
