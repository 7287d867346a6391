"""Records of Codex, for tests."""

import json

from rto_mcp.readers import read_bytes
from tests.readers.sessions import jsonl


def header(id="s1", **fields):
    return {"type": "session_meta", "payload": {"id": id, **fields}}


def rollout(*records):
    [trace] = read_bytes(jsonl(header(), *records))
    return trace


def item(type, **fields):
    return {"type": "response_item", "payload": {"type": type, **fields}}


def event(type, **fields):
    return {"type": "event_msg", "payload": {"type": type, **fields}}


def message(role, *texts):
    return item("message", role=role, content=[{"type": "input_text", "text": text} for text in texts])


def call(name, output, id="c", **arguments):
    asked = item("function_call", name=name, call_id=id, arguments=json.dumps(arguments))
    return asked, item("function_call_output", call_id=id, output=output)


def answer(*printed, id="c", status="completed", seconds=0.1):
    texts = [f"Script {status}\nWall time {seconds} seconds\nOutput:\n", *printed]
    blocks = [{"type": "input_text", "text": text if isinstance(text, str) else json.dumps(text)} for text in texts]
    return item("custom_tool_call_output", call_id=id, output=blocks)


def script(source, *printed, id="c", events=(), **ending):
    """A script, Codex's records of what it did, and what it printed."""
    return item("custom_tool_call", name="exec", call_id=id, input=source), *events, answer(*printed, id=id, **ending)


def ran(command, output="", exit_code=0, process="1"):
    fields = {"command": ["/bin/bash", "-lc", command], "aggregated_output": output, "exit_code": exit_code}
    return event("item_completed", item={"type": "CommandExecution", "id": "exec-1", "process_id": process, **fields})


def tokens(total, last):
    usage = {"total_token_usage": {"input_tokens": total}, "last_token_usage": {"input_tokens": last}}
    return event("token_count", info=usage)
