"""A tool call in words, for the reports and the outline alike."""

import json
from typing import Any

from rto_mcp.core.redaction import redact_value
from rto_mcp.core.trace import ToolCall


def outcome(call: ToolCall) -> str:
    """How the source says that it ended, in brackets, unless it simply succeeded."""
    if call.fault:
        return f" ({call.fault.replace('_', ' ')})"
    if call.exit_code:
        return f" (exit {call.exit_code})"
    if call.success is False:
        return " (failed)"
    if call.background:
        return " (left running)"
    return " (no result)" if call.success is None and call.result is None else ""


def arguments(given: dict[str, Any]) -> str:
    """A line for each, with secrets masked."""
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)}"
        for name, value in redact_value(given).items()
    )
