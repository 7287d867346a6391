"""Reading a session while it grows, or one too large to hold, a step at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

from rto_mcp.core.errors import InputError
from rto_mcp.core.trace import Step, Trace
from rto_mcp.readers import naming, streams
from rto_mcp.readers.base import LineParser, NextRun, Permits, Source
from rto_mcp.readers.linewise import HALF_WRITTEN, feed, sniff
from rto_mcp.readers.values import loads

_REMEMBERED = 256  # bytes before the offset, by which a file that was rewritten is noticed


class Restart(Exception):
    """Steps that were handed out are void. The next `poll` starts again from step 0."""


class RunEnded(Restart):
    """The steps that were handed out are a whole run, and the file goes on with another, again from step 0."""


class Follower:
    """Hands out the steps of a session file once each, in order, and reads only what was appended.

    `trace` is always the same object, with the header fields, totals and warnings, and no steps.
    What reaches the file only after its step was
    handed out (a reply's usage, the rest of a background subagent) is filled into that same step.
    """

    def __init__(self, path: Path | str, permits: Permits | None = None) -> None:
        self._path = Path(path)
        self._source = Source(str(path), self._path, permits)
        self.trace = Trace(source=str(path))
        self._begin()

    @staticmethod
    def supports(path: Path | str) -> bool:
        """Whether this is an uncompressed UTF-8 file of a line format."""
        try:
            if not Path(path).is_file():
                return False
            with streams.opened(Path(path)) as file:
                return streams.is_plain(streams.peek(file)) and sniff(streams.as_utf8(file))[0] is not None
        except (InputError, OSError):
            return False

    def poll(self, final: bool = False) -> Iterator[Step]:
        """The steps completed since the last poll. `final` adds the calls that still wait for a result."""
        with naming(self._source.name), streams.opened(self._path) as file:
            streams.checked_size(file)
            if not self._unchanged(file):
                self._begin()
                raise Restart
            if parser := self._parser or self._open(file):
                yield from self._steps(parser, file, final)

    def _begin(self, offset: int = 0, number: int = 0, void: list[range] | None = None) -> None:
        self._start = self._offset, self._number = offset, number
        self._void = void or []
        self._parser: LineParser | None = None
        self._tail = b""
        self._handed_out = -1  # the origin of the latest step

    def _unchanged(self, file: IO[bytes]) -> bool:
        file.seek(self._offset - len(self._tail))
        return file.read(len(self._tail)) == self._tail

    def _open(self, file: IO[bytes]) -> LineParser | None:
        """A parser, once the file shows its format."""
        if streams.is_plain(streams.peek(file)) and (reader := sniff(streams.as_utf8(file))[0]):
            self._parser = reader.Parser(self._source)
            vars(self.trace).update(vars(self._parser.out.trace))
            self._parser.out.trace = self.trace
        return self._parser

    def _steps(self, parser: LineParser, file: IO[bytes], final: bool) -> Iterator[Step]:
        out = parser.out
        rewinds, spoiled, half_written, ended = len(out.abandoned), False, False, False
        file.seek(self._offset)
        for line in streams.lines(file):
            if half_written := not line.endswith(b"\n") and not _is_whole(line):
                break
            try:
                feed(parser, line, self._number)
            except NextRun:
                final = ended = True
                break
            self._advance(line)
            if len(out.abandoned) > rewinds:
                rewinds = len(out.abandoned)
                spoiled = spoiled or out.abandoned[-1].start <= self._handed_out
            # After a rewind the rest is still read, so that one restart serves for all the rewinds in the file.
            for step in out.release():
                if not spoiled and self._stands(step):
                    yield step
        if spoiled:
            self._begin(*self._start, void=out.abandoned)
            raise Restart
        yield from self._rest(parser, final, half_written)
        if ended:
            self._begin(self._offset, self._number)
            raise RunEnded

    def _rest(self, parser: LineParser, final: bool, half_written: bool) -> Iterator[Step]:
        """What can be handed out when there are no more lines."""
        if final:
            parser.pause()
        trace = parser.out.header()
        if final and half_written:
            trace.warnings.append(f"skipped 1 line {HALF_WRITTEN} (line {self._number + 1})")
        return filter(self._stands, parser.out.release(latest_reply=True, open_calls=final))

    def _advance(self, line: bytes) -> None:
        self._offset += len(line)
        self._number += line.endswith(b"\n")
        self._tail = line[-_REMEMBERED:] if len(line) >= _REMEMBERED else (self._tail + line)[-_REMEMBERED:]

    def _stands(self, step: Step) -> bool:
        if any(step.origin in void for void in self._void):
            return False
        self._handed_out = step.origin or 0
        return True


def _is_whole(line: bytes) -> bool:
    """Whether a last line lacks only its line break."""
    try:
        return line.rstrip().endswith(b"}") and loads(line) is not None
    except ValueError:
        return False
