"""Check a reply against a suite's `json_schema`, with a time limit on its patterns."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from jsonschema import SchemaError, ValidationError
from jsonschema.validators import extend, validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from rto_mcp.core.errors import InputError
from rto_mcp.core.text import shorten

Matches = Callable[[str, str], bool]

_BY_NAME = ("properties", "patternProperties", "dependentSchemas", "dependencies", "definitions", "$defs")


def require_valid(schema: Any) -> None:
    _kind(json.dumps(schema))


def problem_with(value: Any, schema: Any, matches: Matches) -> str:
    """Why the value does not fit, or nothing. `matches` is given a text and a pattern."""

    def pattern(validator: Any, wanted: str, given: Any, _: Any) -> Iterator[ValidationError]:
        if isinstance(given, str) and not matches(given, wanted):
            yield ValidationError(f"{given!r} does not match {wanted!r}")

    kind = extend(_kind(json.dumps(schema)), {"pattern": pattern})  # type: ignore[no-untyped-call]
    try:
        validator = kind(_harmless(schema, set(_keys(value)), matches), registry=Registry())  # which fetches nothing
        return next((str(error.message) for error in validator.iter_errors(value)), "")
    except (Unresolvable, RecursionError) as error:
        raise InputError("a json_schema has a $ref that cannot be followed; it must point inside it") from error


@cache
def _kind(text: str) -> Any:
    try:
        kind = validator_for(schema := json.loads(text))
        kind.check_schema(schema)
    except (SchemaError, TypeError, AttributeError, ValueError, OverflowError, RecursionError) as error:
        reason = shorten(getattr(error, "message", str(error)), 200)
        raise InputError(f"json_schema is not a valid schema: {reason}") from error
    return kind


def _harmless(schema: Any, keys: set[str], matches: Matches) -> Any:
    """The library matches the names of properties itself, so each such pattern becomes the list of those that it finds.

    `$schema` is left out, since at it the library would go back to its own `pattern`.
    """
    if not isinstance(schema, dict):
        return [_harmless(part, keys, matches) for part in schema] if isinstance(schema, list) else schema
    made = {}
    for word, part in schema.items():
        if word in _BY_NAME and isinstance(part, dict):
            made[word] = {name: _harmless(inner, keys, matches) for name, inner in part.items()}
        elif word != "$schema":
            made[word] = part if word in ("const", "enum") else _harmless(part, keys, matches)
    if isinstance(by_pattern := made.get("patternProperties"), dict):
        made["patternProperties"] = {}
        for number, (wanted, inner) in enumerate(by_pattern.items()):
            found = "|".join(re.escape(key) for key in sorted(keys) if matches(key, wanted))
            made["patternProperties"][rf"(?#{number})\A(?:{found or '(?!)'})\Z"] = inner
    return made


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _keys(inner)
