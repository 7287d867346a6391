"""Codex's rollout files."""

from rto_mcp.readers.formats.codex.parser import Parser
from rto_mcp.readers.values import Object

__all__ = ["Parser", "recognises"]

_KINDS = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")


def recognises(record: Object) -> bool:
    is_early_header = record.keys() >= {"id", "timestamp", "instructions"} and len(record) <= 4
    return is_early_header or (record.get("type") in _KINDS and isinstance(record.get("payload"), dict))
