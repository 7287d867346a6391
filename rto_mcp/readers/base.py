"""What a format has to provide. A module with these names is a reader."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from rto_mcp.core.trace import Trace
from rto_mcp.readers.builder import Builder
from rto_mcp.readers.values import Object

Permits = Callable[[Path], bool]

MAX_COMPANION_DEPTH = 5


@dataclass(frozen=True)
class Source:
    """Where the input came from, and which files beside it may be opened."""

    name: str
    path: Path | None = None
    permits: Permits | None = None
    parents: tuple[Path, ...] = ()
    """The files that led to this one, when it is a subagent's."""
    callers: dict[Path, str] = field(default_factory=dict)
    """The call that each subagent's file belongs to, shared by all the files of a session."""

    def companion(self, path: Path, within: Path | None = None) -> "Source | None":
        """A file that this one refers to. A trace is untrusted, so it can point only inside its own folder.

        A reader may widen that to `within`, the store of the program that wrote it.
        """
        if self.path is None or len(self.parents) >= MAX_COMPANION_DEPTH:
            return None
        try:
            if not path.is_file():
                return None
            target, parents = path.resolve(), (*self.parents, self.path.resolve())
            usable = target.is_relative_to((within or self.path.parent).resolve()) and target not in parents
        except (OSError, ValueError, RuntimeError):
            return None
        if usable and (self.permits is None or self.permits(target)):
            return Source(str(path), path, self.permits, parents, self.callers)
        return None

    def belongs_to(self, call: str) -> bool:
        """Whether this subagent's file goes with this call. It stays with the first that asks."""
        return self.path is not None and self.callers.setdefault(self.path, call) == call

    def size(self) -> int:
        """Of the file, or 0 if it is gone."""
        try:
            return self.path.stat().st_size if self.path else 0
        except OSError:
            return 0


class Reader(Protocol):
    """A format that is read whole. `data` is a JSON document, or the list of the values in a JSON Lines file."""

    def recognises(self, data: Any) -> bool: ...

    def read(self, data: Any, source: Source) -> Iterable[Trace]: ...


class TextReader(Protocol):
    """A format that is not JSON. It is known by its first lines, and is read with `\\n` for every line break."""

    def recognises(self, start: str) -> bool: ...

    def read(self, text: str, source: Source) -> Iterable[Trace]: ...


class LineParser(Protocol):
    out: Builder

    def feed(self, line: bytes, number: int) -> None:
        """Take one line. A ValueError means that it is damaged."""

    def pause(self) -> None:
        """The file ends here, at least for now: complete what waits for later lines."""


class LineReader(Protocol):
    """A format that is read line by line, so that a file can be of any size and can be followed as it grows."""

    def recognises(self, record: Object) -> bool: ...

    def Parser(self, source: Source) -> LineParser: ...


class NextRun(Exception):
    """Raised by a line parser: this line begins another run."""
