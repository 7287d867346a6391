"""Read `.env` and TOML settings. Whatever was meant for rto is read, refused or named in a warning."""

import io
import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from rto_mcp.core.errors import InputError
from rto_mcp.core.text import read_text, shorten

_ONLY_IN_ENVIRONMENT = ("RTO_HOME", "RTO_GUARD", "RTO_TOKEN")
_NOT_SETTINGS = ("RTO_NESTED", "RTO_STAND_IN", "RTO_TRACE", "RTO_TEST_")
"""rto sets these for the programs that it starts, and its tests have their own."""
_BEFORE_A_NAME = r"""[ \t]*+(?:(?:export|setx?|env)[ \t]++|\$env:|- |["'])?|[^#\n"']*?[ \t;\u200b\ufeff](?=[\w.-]++=)"""
"""The ways to set a variable in a shell or in YAML, such as `declare -x NAME=`."""


def read_dotenv(path: Path, known: Collection[str]) -> tuple[dict[str, str], list[str]]:
    """The values and any warnings. The file may be shared with other programs, whose lines are their own affair.

    `${NAME}` is not expanded: that would let a file copy a key out of the environment.
    """
    from dotenv.parser import parse_stream

    ours = re.compile(rf"(?im)^(?:{_BEFORE_A_NAME})(RTO[_.-][\w.-]*\w|{'|'.join(known)})\b")
    values: dict[str, str] = {}
    warnings = []
    for entry in parse_stream(io.StringIO(read_text(path))):
        text, name = entry.original.string, (entry.key or "").upper()
        names = [found[1].upper() for found in ours.finditer(text)]
        line = entry.original.line + text.count("\n", 0, len(text) - len(text.lstrip()))
        if names and (entry.value is None or names != [name]):
            raise InputError(
                f"{path}, line {line}: {shorten(names[0], 40)} cannot be read; write NAME=value, and close any quote"
            )
        if name in _ONLY_IN_ENVIRONMENT:
            warnings.append(f"{path}, line {line}: {name} is read only from the environment, and has no effect here")
        elif names and name not in known:
            warnings.append(unknown_setting(f"{path}, line {line}", name, known))
        elif names and entry.value and (name == entry.key or name not in values):
            values[name] = entry.value
    return values, warnings


def unknown_variables(environment: Mapping[str, str], known: Collection[str]) -> Iterator[str]:
    """A warning for each variable that is named as ours are, and that nothing reads."""
    read = (*known, *_ONLY_IN_ENVIRONMENT)
    for name, value in environment.items():
        if value and re.match(r"(?i)RTO[_.-]", name) and name not in read and not name.startswith(_NOT_SETTINGS):
            yield unknown_setting("the environment", name, read)


def read_toml(path: Path) -> dict[str, Any]:
    """Empty if there is no such file."""
    text = read_text(path) if is_file(path) else ""
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error


def unknown_keys(
    path: Path, data: Mapping[str, Any], known: Collection[str], tables: Mapping[str, Collection[str]]
) -> Iterator[str]:
    """A warning for each key that nothing reads. A key below a table's heading belongs to that table."""
    for key, value in data.items():
        if key in tables and isinstance(value, dict):
            yield from unknown_keys(path, {"checks": value.get("checks")}, known, {})
            for inner in (name for name in value if name not in tables[key]):
                if inner in known:
                    yield f"{path}: {inner} has no effect under [{key}]; move it above that heading"
                else:
                    yield unknown_setting(f"{path}, [{key}]", inner, tables[key])
        elif key == "checks" and isinstance(value, list):
            strays = (name for entry in value if isinstance(entry, dict) for name in entry if name.lower() in known)
            yield from (f"{path}: {name} has no effect under [[{key}]]; move it above that heading" for name in strays)
        elif key in tables:
            yield f"{path}: {key} has no effect with a value; write it as the heading [{key}]"
        elif key not in known:
            yield unknown_setting(str(path), key, known)


def unknown_setting(place: str, name: str, known: Collection[str]) -> str:
    """A warning. A misspelt cap is an error instead, since going on without it would cost money."""
    spelt = {each.lower(): each for each in known}
    near = next((spelt[each] for each in get_close_matches(name[:100].lower(), spelt, cutoff=0.8)), "")
    words = f"{place}: {shorten(name, 40)} is not read here" + (f"; did you mean {near}?" if near else "")
    if "max_" in near.lower():
        raise InputError(words)
    return words


def is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  (Path.is_file raises on a folder that may not be entered)
