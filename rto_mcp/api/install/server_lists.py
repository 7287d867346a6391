"""Add or remove rto in a client's list of MCP servers, leaving every other character of the file alone."""

import json
import re
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import tomlkit

NAME = "rto"

Entry = dict[str, Any]


class ServerList(ABC):
    """One format of settings file. Each method raises ValueError on text that is not in that format."""

    key: str

    @abstractmethod
    def parse(self, text: str) -> Any: ...

    @abstractmethod
    def add(self, text: str, entry: Entry) -> str: ...

    @abstractmethod
    def remove(self, text: str) -> str: ...

    def split(self, text: str) -> tuple[Entry | None, str]:
        """rto's entry, and a fingerprint of all the other settings."""
        settings = self.parse(text)
        if not isinstance(settings, dict) or not isinstance(servers := settings.pop(self.key, {}), dict):
            raise ValueError(f"expected settings in which {self.key} maps names to servers")
        entry = servers.pop(NAME, None)
        if not isinstance(entry, dict | None):
            raise ValueError(f"{self.key}.{NAME} does not describe a server")
        return entry, json.dumps([settings, servers], sort_keys=True, default=str)


class TomlList(ServerList):
    key = "mcp_servers"

    def parse(self, text: str) -> Any:
        return tomllib.loads(text)

    def add(self, text: str, entry: Entry) -> str:
        document = tomlkit.parse(text)
        if isinstance(servers := document.get(self.key), tomlkit.items.InlineTable):
            servers[NAME] = entry
            return document.as_string()
        gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
        return text + gap + tomlkit.dumps({self.key: {NAME: entry}})

    def remove(self, text: str) -> str:
        """The library would take along the comments that stand between rto's table and the next one."""
        if table := re.search(rf"^(?:\[{self.key}\.{NAME}[].].*\n?(?:(?!\[).+\n?|\n)*+)++", text, re.MULTILINE):
            comments = re.findall(r"^[ \t]*#.*\n?", table[0], re.MULTILINE)
            shorter = text[: table.start()] + "".join(comments) + text[table.end() :]
            if self.split(shorter) == (None, self.split(text)[1]):
                return shorter
        document: Any = tomlkit.parse(text)
        del document[self.key][NAME]
        return tomlkit.dumps(document)


class _Member(NamedTuple):
    key: str
    start: int
    value: int
    end: int


class JsonList(ServerList):
    """JSON that may hold comments, as Gemini CLI allows."""

    key = "mcpServers"

    def parse(self, text: str) -> Any:
        return json.loads(_without_comments(text).rstrip() or "{}")

    def add(self, text: str, entry: Entry) -> str:
        if not _without_comments(text).strip():
            text += "\n{}\n" if text.strip() else "{}\n"
        bare = _without_comments(text)
        if servers := _member(bare, bare.index("{"), self.key):
            return _insert(text, servers.value, {NAME: entry}, depth=1)
        return _insert(text, bare.index("{"), {self.key: {NAME: entry}}, depth=0)

    def remove(self, text: str) -> str:
        bare = _without_comments(text)
        servers = _member(bare, bare.index("{"), self.key)
        if not servers or not (ours := _member(bare, servers.value, NAME)):
            return text
        before, after = text[: ours.start], text[ours.end :]
        if bare[comma := _next_token(bare, ours.end)] == ",":
            return before + (text[ours.end : comma] + text[comma + 1 :]).lstrip()
        if bare[comma := len(bare[: ours.start].rstrip()) - 1] == ",":
            before = text[:comma] + text[comma + 1 : ours.start]
        return before.rstrip() + after if after.startswith("\n") else before + after


_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"?|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_TOKEN = re.compile(r"\S")


def _without_comments(text: str) -> str:
    """Comments become spaces, so that positions stay as they are."""
    return _STRING_OR_COMMENT.sub(lambda found: found[0] if found[0][0] == '"' else re.sub(".", " ", found[0]), text)


def _next_token(bare: str, position: int) -> int:
    found = _TOKEN.search(bare, position)
    return found.start() if found else len(bare)


def _members(bare: str, brace: int) -> Iterator[_Member]:
    """The members of the object that opens at `brace`, in valid JSON."""
    decode, separator = json.JSONDecoder().raw_decode, brace
    while bare[separator] != "}" and bare[start := _next_token(bare, separator + 1)] != "}":
        key, key_end = decode(bare, start)
        value = _next_token(bare, _next_token(bare, key_end) + 1)
        end = decode(bare, value)[1]
        yield _Member(key, start, value, end)
        separator = _next_token(bare, end)


def _member(bare: str, brace: int, key: str) -> _Member | None:
    """Of a key given twice, the last counts."""
    return {member.key: member for member in _members(bare, brace)}.get(key)


def _insert(text: str, brace: int, members: dict[str, Any], depth: int) -> str:
    """Put members first in an object, indented like the rest of the file."""
    found = re.search(r'^([ \t]++)"', text, re.MULTILINE)
    indent = found[1] if found else "  "
    lines = json.dumps(members, indent=indent, ensure_ascii=False).split("\n")[1:-1]
    added = "".join(f"\n{indent * depth}{line}" for line in lines)
    ending = "," if any(_members(_without_comments(text), brace)) else f"\n{indent * depth}"
    return text[: brace + 1] + added + ending + text[brace + 1 :]
