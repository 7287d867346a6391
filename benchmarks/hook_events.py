"""The hooks that Claude Code would have fired as it wrote a session file."""

import json
from collections.abc import Iterator
from pathlib import Path

from rto_mcp.analysis import analyze
from rto_mcp.api.hooks import Hooks
from rto_mcp.guard.events import HookEvent
from rto_mcp.guard.watch import Basis
from rto_mcp.readers import read_file


def messages(lines: list[bytes]) -> Iterator[tuple[int, dict, list[dict]]]:
    """The main conversation: each record with its line number and its blocks."""
    for number, line in enumerate(lines):
        try:
            record = json.loads(line)
            content = record["message"]["content"]
        except (ValueError, LookupError, TypeError):
            continue
        if record.get("type") in ("user", "assistant") and not record.get("isSidechain"):
            yield number, record, [{"type": "text", "text": content}] if isinstance(content, str) else content


def events(lines: list[bytes]) -> Iterator[tuple[int, dict]]:
    """The hooks that Claude Code would have fired, each after so many lines. An interrupt or API error fires none."""
    talk, batch, active = list(messages(lines)), [], False
    for (number, record, blocks), (_, following, coming) in zip(talk, [*talk[1:], (0, {}, [])], strict=False):
        interrupted = any(block.get("text", "").startswith("[Request interrupted") for block in coming)
        words = "\n".join(block["text"] for block in blocks if block["type"] == "text")
        for call in (block for block in blocks if block["type"] == "tool_use"):
            fields = {"tool_name": call["name"], "tool_input": call["input"], "tool_use_id": call["id"]}
            yield number + 1, {"hook_event_name": "PreToolUse", **fields}
        if results := [{"tool_use_id": block["tool_use_id"]} for block in blocks if block["type"] == "tool_result"]:
            batch += results
            if not any(block["type"] == "tool_result" for block in coming):
                if not interrupted:
                    yield number + 1, {"hook_event_name": "PostToolBatch", "tool_calls": batch}
                batch = []
        elif record["type"] == "user":
            active = words.startswith("Stop hook feedback")
        elif words and following.get("type") != "assistant" and not interrupted and _ends_turn(record, blocks):
            yield number + 1, {"hook_event_name": "Stop", "last_assistant_message": words, "stop_hook_active": active}


def _ends_turn(record: dict, blocks: list[dict]) -> bool:
    goes_on = blocks[-1]["type"] != "text" or record["message"].get("stop_reason") == "tool_use"
    return not goes_on and not record.get("isApiErrorMessage")


def replay(source: Path, copy: Path, hooks: Hooks) -> Iterator[tuple[int, dict, dict]]:
    """Grow `copy` into `source`, yielding the lines written, the payload and the reply at each hook."""
    lines, written = source.read_bytes().splitlines(keepends=True), 0
    with copy.open("wb", buffering=0) as file:
        for end, payload in events(lines):
            file.write(b"".join(lines[written:end]))
            written, payload = end, {**payload, "transcript_path": str(copy), "cwd": str(copy.parent)}
            yield end, payload, hooks.answer(payload)


def agrees_with_batch(hooks: Hooks, payload: dict) -> bool:
    watch = hooks.guard.watch(HookEvent.model_validate(payload), Basis())
    live = watch.analyzer.result().patterns if watch.analyzer else []
    return live == analyze(read_file(watch.path)[-1]).patterns
