"""Replies in a given shape: enforced where the provider can, else parsed tolerantly and asked for once more."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from rto_mcp.core.errors import ModelError
from rto_mcp.core.prompts import render
from rto_mcp.core.store import first_problem
from rto_mcp.llm.base import Model, Reply, Request
from rto_mcp.llm.blocks import load_json, without_thinking

S = TypeVar("S", bound=BaseModel)

LONGEST_REPAIR = 100_000

_START = re.compile(r"""\{\s*+(?:["'}]|\w{1,40}:)|\[\s*+[\[\]{"\d]""")
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]', re.DOTALL)


class UnusableReply(ModelError):
    """The model answered, but not with what was asked for."""


TEXT, NUMBER = {"type": "string"}, {"type": "number"}


def object_schema(**properties: dict[str, Any]) -> dict[str, Any]:
    """The strict form that providers enforce: every property is required, and there are no others."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


async def ask(model: Model, request: Request, schema: type[S]) -> S:
    """The reply as a `schema`. Describe the shape in the prompt too: not every provider enforces it."""
    return (await ask_with_reply(model, request, schema))[0]


async def ask_with_reply(model: Model, request: Request, schema: type[S]) -> tuple[S, Reply]:
    """A refusal is final. Any other unusable reply is asked for once more, with the reason and enough room."""
    request = request.model_copy(update={"json_schema": request.json_schema or schema.model_json_schema()})
    reply = await model.complete(request)
    try:
        return parse(reply, schema), reply
    except UnusableReply as error:
        if reply.stop == "refusal":
            raise
        reminder = render(Path(__file__).with_name("retry.md"), problem=error, schema=json.dumps(request.json_schema))
    *earlier, last = request.messages
    messages = [*earlier, f"{last}\n\n{reminder}"] if isinstance(last, str) else [*earlier, last, reminder]
    room = request.max_tokens * (2 if reply.stop == "cut_off" else 1)
    reply = await model.complete(request.model_copy(update={"messages": messages, "max_tokens": room}))
    return parse(reply, schema), reply


def answer_in(reply: Reply) -> str:
    """The text of a reply that ended well, without its thinking. A reply that was cut off can look whole."""
    if reply.stop == "refusal":
        raise UnusableReply("the model refused" + (f" ({reply.stop_detail})" if reply.stop_detail else ""))
    if reply.stop == "cut_off":
        raise UnusableReply("the reply was cut off at its token limit")
    if reply.stop == "invalid":
        raise UnusableReply(f"the provider gave up on the reply ({reply.stop_detail})")
    return without_thinking(reply.text).strip()


def parse(reply: Reply, schema: type[S]) -> S:
    problems = []
    for value in json_values(answer_in(reply)):
        try:
            return schema.model_validate(value)
        except ValidationError as error:
            problems.append(f"the reply's JSON has the wrong shape ({first_problem(error)})")
    raise UnusableReply(problems[0] if problems else "the reply holds no complete JSON")


def extract_json(text: str) -> Any:
    """The longest JSON object or list in a text. Raises `UnusableReply` when there is none."""
    for value in json_values(text):
        return value
    raise UnusableReply("the reply holds no complete JSON")


def json_values(text: str, mend: bool = True) -> Iterator[Any]:
    """The objects and lists in a text, longest first, amid prose or fences. Slips are mended, but not a lost end."""
    for span in sorted(_spans(without_thinking(text)), key=len, reverse=True)[:20]:
        if (value := _decode(span, mend)) is not None:
            yield value


def _spans(text: str) -> Iterator[str]:
    """Each outermost stretch of balanced brackets. Brackets and fences inside strings do not count."""
    position = 0
    while start := _START.search(text, position):
        depth = 0
        for token in _TOKEN.finditer(text, start.start()):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if depth == 0:
                position = token.end()
                yield text[start.start() : position]
                break
        else:
            return


def _decode(span: str, mend: bool) -> Any:
    with suppress(ValueError, RecursionError):
        return load_json(span)
    if mend and len(span) <= LONGEST_REPAIR:
        import json_repair

        with suppress(ValueError, RecursionError):
            return json_repair.loads(span) or None
    return None
