"""Claude Code's transcripts, from version 1.0 on, and its `--output-format stream-json`."""

from rto_mcp.readers.formats.claude_code.parser import Parser
from rto_mcp.readers.values import Object

__all__ = ["Parser", "recognises"]


def recognises(record: Object) -> bool:
    kind = record.get("type")
    if kind in ("user", "assistant"):
        message = record.get("message")
        return isinstance(message, dict) and "content" in message
    if kind in ("summary", "file-history-snapshot", "queue-operation"):
        return not record.keys().isdisjoint(("leafUuid", "snapshot", "operation"))
    return kind == "system" and record.get("subtype") == "init" and "session_id" in record
