"""A client's settings file, edited so that the edit can be taken back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from rto_mcp.api.install import hook_lists
from rto_mcp.api.install.clients import server_entry
from rto_mcp.api.install.json_text import difference
from rto_mcp.api.install.server_lists import NAME, Entry, ServerList
from rto_mcp.core.errors import InputError

BOM = "\ufeff"


class SettingsFile:
    """Edits `text` in memory. The byte order mark and line endings are put back by `content`."""

    def __init__(self, path: Path, servers: ServerList) -> None:
        self.path, self._servers = path, servers
        with self._refusing():
            saved = path.read_bytes().decode("utf-8") if path.exists() else ""
            self._mark = BOM if saved.startswith(BOM) else ""
            self._newline = "\r\n" if saved.count("\n") == saved.count("\r\n") > 0 else "\n"
            self.text = saved.removeprefix(BOM).replace(self._newline, "\n")
            self.entry, self._others = servers.split(self.text)

    @property
    def content(self) -> str:
        return self._mark + self.text.replace("\n", self._newline)

    @property
    def command(self) -> list[str]:
        """How the client starts rto. Empty if it does not, or if the name is taken by some other server."""
        entry = self.entry or {}
        words = [entry.get("command"), *entry["args"]] if isinstance(entry.get("args"), list) else []
        ours = "serve" in words and any(NAME in str(word) for word in words)
        return list(map(str, words)) if ours else []

    def register(self, added: str, variables: Sequence[str] = (), flag: str = "") -> str:
        """Point the entry at this installation, keeping the user's own flags and keys. Returns the text added."""
        if self.entry and not self.command:
            raise InputError(f"{self.path} already has another server named {NAME}; rename or remove it first")
        flags = self.command[self.command.index("serve") + 1 :] if self.command else []
        entry = {**(self.entry or {}), **server_entry(*flags, *[flag] * bool(flag and flag not in flags))}
        if variables and isinstance(named := entry.get("env_vars", []), list):
            entry["env_vars"] = named + [name for name in variables if name not in named]
        if entry == self.entry:
            return added
        self.unregister(added)
        before = self.text
        with self._refusing():
            self._accept(self._servers.add(before, entry), entry)
        return difference(before, self.text)

    def unregister(self, added: str) -> None:
        """Taking out exactly what was added restores the file. That fails if the client has since rewritten it."""
        if self.command:
            with suppress(ValueError):
                return self._accept(self.text.replace(added, "", 1), None)
            with self._refusing():
                self._accept(self._servers.remove(self.text), None)

    @property
    def hooks(self) -> hook_lists.Groups:
        """rto's own."""
        with self._refusing():
            return hook_lists.ours(self.text)

    def add_hooks(self, groups: hook_lists.Groups) -> list[str]:
        """Returns each piece of text added."""
        with self._refusing():
            text, added = hook_lists.add(self.text, groups)
            self._take(text)
        return added

    def remove_hooks(self, added: Sequence[str]) -> None:
        with self._refusing():
            self._take(hook_lists.remove(self.text, added))

    def _take(self, text: str) -> None:
        self.text, (self.entry, self._others) = text, self._servers.split(text)

    def _accept(self, text: str, entry: Entry | None) -> None:
        if self._servers.split(text) != (entry, self._others):
            raise ValueError("rto cannot edit it without changing other settings")
        self.text, self.entry = text, entry

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError as error:
            raise InputError(f"{self.path} is not UTF-8 text; save it as UTF-8. Nothing was changed") from error
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"cannot use {self.path}: {error}. Mend it and try again; nothing was changed") from error
