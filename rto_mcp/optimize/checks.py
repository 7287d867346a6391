"""The declarative checks: each says why a run failed, or nothing."""

import importlib
import json
import re
import runpy
from collections.abc import Callable, Collection, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import regex

from rto_mcp.core.errors import InputError
from rto_mcp.core.text import shorten
from rto_mcp.core.trace import Trace
from rto_mcp.optimize.programs import Program
from rto_mcp.optimize.suite import Expect

REGEX_SECONDS = 2.0

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_NOT_JSON = object()


def prepared(expect: Expect, base: Path, named: Collection[str]) -> Expect:
    """The checks, found to be usable before any run is paid for, and with a Python check loaded."""
    for pattern in expect.regex:
        try:
            regex.compile(pattern)
        except (regex.error, RecursionError) as error:
            raise InputError(f"{shorten(pattern, 80)!r} is not a regular expression: {error}") from error
    if expect.json_schema is not None:
        from rto_mcp.optimize.schemas import require_valid

        require_valid(expect.json_schema)
    if expect.check and expect.check not in named:
        known = f"it has {', '.join(named)}" if named else "define it there, and pass the file with --tools"
        raise InputError(f"the tools file has no check called {shorten(expect.check, 80)!r}; {known}")
    expect = expect.model_copy()
    if expect.command:
        expect.command = list(Program.parse(expect.command, base).words)
    if expect.python is not None and not callable(expect.python):
        expect.python = load_function(str(expect.python), base)
    return expect


def load_function(reference: str, base: Path) -> Callable[..., Any]:
    """`file.py:function` or `module:function`."""
    place, _, name = reference.rpartition(":")
    try:
        names = _run_file((base / place).resolve()) if place.endswith(".py") else vars(importlib.import_module(place))
    except Exception as error:
        raise InputError(f"cannot load {reference} (write FILE.py:FUNCTION or MODULE:FUNCTION): {error}") from error
    if not callable(function := names.get(name)):
        raise InputError(f"{place} has no function called {name!r}")
    return function  # type: ignore[no-any-return]


def failures(expect: Expect, trace: Trace) -> Iterator[str]:
    reply = (trace.final_response or "").strip()
    if expect.equals is not None and not _equal(reply, expect.equals):
        yield f"The reply should be exactly {_quoted(expect.equals)}."
    yield from (f"The reply should contain {_quoted(text)}." for text in expect.contains if not _holds(reply, text))
    yield from (f"The reply should not contain {_quoted(text)}." for text in expect.not_contains if _holds(reply, text))
    yield from (f"The reply should match /{pattern}/." for pattern in expect.regex if not _matches(reply, pattern))
    if expect.json_schema is not None and (problem := _schema_problem(reply, expect.json_schema)):
        yield f"The reply should be JSON that fits the schema: {shorten(problem, 200)}."
    for name in expect.tool_called:
        if not any(name in (call.name, call.name.rpartition("__")[2]) for call in trace.tool_calls):
            yield f"The agent should call the tool {name}."


def _holds(reply: str, text: str) -> bool:
    """A number must stand whole: 42 is not in 142 or 42.5."""
    if _NUMBER.fullmatch(text):
        return bool(re.search(rf"(?<!\d)(?<!\d\.){re.escape(text)}(?!\d|\.0*+[1-9])", reply))
    return text in reply


def _equal(reply: str, wanted: object) -> bool:
    if isinstance(wanted, str):
        return reply == wanted.strip()
    value = _json(reply)
    return value == wanted and isinstance(value, bool) == isinstance(wanted, bool)


def _matches(reply: str, pattern: str) -> bool:
    try:
        return bool(regex.search(pattern, reply, timeout=REGEX_SECONDS, concurrent=True))
    except TimeoutError as error:
        raise InputError(f"/{shorten(pattern, 80)}/ took over {REGEX_SECONDS:g} seconds; simplify it") from error


def _schema_problem(reply: str, schema: object) -> str:
    from rto_mcp.optimize.schemas import problem_with

    return "it is not JSON" if (value := _json(reply)) is _NOT_JSON else problem_with(value, schema, _matches)


def _json(reply: str) -> Any:
    """The reply as JSON, bare or as one code block."""
    if reply.startswith("```") and reply.endswith("```"):
        reply = reply[:-3].partition("\n")[2]
    try:
        return json.loads(reply)
    except (ValueError, RecursionError):
        return _NOT_JSON


@cache
def _run_file(path: Path) -> dict[str, Any]:
    return runpy.run_path(str(path))


def _quoted(value: object) -> str:
    return shorten(json.dumps(value, ensure_ascii=False, default=str), 200)
