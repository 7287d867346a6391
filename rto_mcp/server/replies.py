"""The two forms of a tool's reply."""

import json
from typing import Any

from mcp.types import CallToolResult, TextContent
from pydantic import BaseModel

from rto_mcp.core.redaction import redact_value
from rto_mcp.core.text import well_formed


def reply(value: BaseModel | dict[str, Any]) -> CallToolResult:
    """The same JSON as text and as structured content, since each kind of client reads only one of them."""
    data = value.model_dump(mode="json") if isinstance(value, BaseModel) else value
    text = compact(redact_value(data))
    return CallToolResult(content=[TextContent(type="text", text=text)], structured_content=json.loads(text))


def plain(text: str) -> CallToolResult:
    """Text for a model to read, with its secrets already masked. A structured copy would be shown in its place."""
    return CallToolResult(content=[TextContent(type="text", text=well_formed(text))])


def compact(data: object) -> str:
    return well_formed(json.dumps(data, ensure_ascii=False, separators=(",", ":"), default=str))
