"""Add or remove rto in a client's list of MCP servers, leaving every other character of the file alone."""

import json
import re
import tomllib
from abc import ABC, abstractmethod
from typing import Any

import tomlkit

from rto_mcp.api.install.json_text import insert, member, with_object, without, without_comments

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


class JsonList(ServerList):
    """JSON that may hold comments, as Gemini CLI allows."""

    key = "mcpServers"

    def parse(self, text: str) -> Any:
        return json.loads(without_comments(text).rstrip() or "{}")

    def add(self, text: str, entry: Entry) -> str:
        bare = without_comments(text := with_object(text))
        if servers := member(bare, bare.index("{"), self.key):
            return insert(text, servers.value, {NAME: entry}, depth=1)
        return insert(text, bare.index("{"), {self.key: {NAME: entry}}, depth=0)

    def remove(self, text: str) -> str:
        bare = without_comments(text)
        servers = member(bare, bare.index("{"), self.key)
        if not servers or not (ours := member(bare, servers.value, NAME)):
            return text
        return without(text, ours)
