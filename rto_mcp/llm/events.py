"""The body of an HTTP reply as JSON objects: the events of a stream, or one whole."""

from collections.abc import AsyncIterator
from typing import Any

import httpx2

from rto_mcp.core.text import decode
from rto_mcp.llm.blocks import load_json
from rto_mcp.llm.failures import FailedAttempt, check_for_error

Json = dict[str, Any]

LONGEST_EVENT = 64 * 2**20
"""In bytes. The last event of a Responses stream repeats the whole reply."""
_STREAM = {"content-type": "text/event-stream"}


async def body_of(response: httpx2.Response) -> Json | AsyncIterator[Json]:
    """Servers do not always stream when asked to, nor label a stream, so the first line decides."""
    chunks, start = response.aiter_bytes(), b""
    async for chunk in chunks:
        if len(start := (start + chunk).lstrip()) > len("event:"):
            break

    async def content() -> AsyncIterator[bytes]:
        yield start
        async for chunk in chunks:
            yield chunk
        yield b"\n\n"  # some servers do not end their last event

    again = httpx2.Response(200, headers=_STREAM, content=content(), request=response.request)
    is_stream = start.startswith((b"data:", b"event:", b"id:", b"retry:", b":"))
    return _events(again) if is_stream else _decoded(decode(await again.aread()).strip())


async def _events(response: httpx2.Response) -> AsyncIterator[Json]:
    async for event in httpx2.EventSource(response, LONGEST_EVENT):
        if data := event.data.strip():
            yield {"type": "done"} if data == "[DONE]" else _decoded(data)


def _decoded(text: str) -> Json:
    try:
        data = load_json(text)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise FailedAttempt(f"a reply that is not a valid JSON object: {text or '(empty)'}")
    check_for_error(data)
    return data
