"""OpenCode's export of a session, from version 1 or 2. `store` reads the same from its database."""

from collections.abc import Iterator
from typing import Any

from rto_mcp.core.trace import Trace
from rto_mcp.readers.base import Source
from rto_mcp.readers.formats.opencode.session import read_session
from rto_mcp.readers.values import dig, objects, string


def recognises(data: Any) -> bool:
    return string(dig(data, "info", "id")).startswith("ses") and "messages" in data


def read(data: Any, source: Source) -> Iterator[Trace]:
    """An export leaves out the sessions of subagents."""
    yield read_session(data["info"], objects(data["messages"]), source, lambda id: None)
