"""The parts of a reply, as every wire format needs to read them."""

import json
import re
import uuid
from typing import Any

from rto_mcp.llm.base import Block, OnDelta, Reply

OPEN, CLOSE = "<think>", "</think>"

# A pair of surrogates and any other escape are matched only to be passed over.
_ESCAPE = re.compile(r"\\(?:ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w)|.)", re.IGNORECASE)


def load_json(text: str) -> Any:
    """JSON from a model, without the lone surrogates and NaN that could be neither stored nor sent back."""
    if "\\ud" in text or "\\uD" in text:
        text = _ESCAPE.sub(lambda escape: "\ufffd" if escape[1] else escape[0], text)
    return json.loads(text, strict=False, parse_constant=str)


def without_thinking(text: str) -> str:
    return "".join(block.text for block in split_thinking(text) if block.kind == "text")


def split_thinking(text: str) -> list[Block]:
    """Text, after any thinking that opens it in `<think>` tags. With no closing tag it is all thinking."""
    if not text.lstrip().startswith(OPEN):
        return [Block(kind="text", text=text)] if text else []
    thought, _, rest = text.lstrip().removeprefix(OPEN).partition(CLOSE)
    blocks = [Block(kind="thinking", text=thought.strip()), Block(kind="text", text=rest.lstrip())]
    return [block for block in blocks if block.text]


def call_block(call_id: object, name: object, arguments: object) -> Block:
    """A call, whether its arguments came parsed, as JSON text, or broken. Some servers send no id."""
    block = Block(kind="tool_use", id=str(call_id or f"call_{uuid.uuid4().hex[:12]}"), name=str(name or ""))
    try:
        parsed = load_json(arguments.strip() or "{}") if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        parsed = arguments
    if isinstance(parsed, dict):
        block.input = parsed
    elif parsed is not None:
        block.problem = f"the arguments are not a JSON object: {arguments}"
    return block


def announce(reply: Reply, on_delta: OnDelta | None) -> Reply:
    """Pass on a reply that came whole as if it had been streamed."""
    for block in reply.blocks:
        if on_delta and block.kind != "tool_use" and block.text:
            on_delta(block.kind, block.text)
    return reply


class ThinkSplitter:
    """Streams text as `split_thinking` will read it, though a tag may be cut between two pieces."""

    def __init__(self, on_delta: OnDelta) -> None:
        self._on_delta, self._held, self._state = on_delta, "", "start"

    def feed(self, piece: str) -> None:
        self._held += piece
        if self._state == "start":
            if self._held.lstrip().startswith(OPEN):
                self._state, self._held = "thinking", self._held.lstrip().removeprefix(OPEN)
            elif OPEN.startswith(self._held.lstrip()):
                return
            else:
                self._state = "text"
        if self._state == "thinking":
            self._held, closed, rest = self._held.partition(CLOSE)
            if not closed:
                self._release(len(self._held) - len(CLOSE))
                return
            self.flush()
            self._state, self._held = "text", rest.lstrip()
        self.flush()

    def flush(self) -> None:
        self._release(len(self._held))

    def _release(self, length: int) -> None:
        if length > 0:
            self._on_delta("thinking" if self._state == "thinking" else "text", self._held[:length])
            self._held = self._held[length:]
