"""The files that Claude Code keeps beside a transcript: those of subagents, and output too large to show."""

import re
from pathlib import Path

from rto_mcp.core.errors import InputError
from rto_mcp.core.text import decode
from rto_mcp.core.trace import Trace
from rto_mcp.readers import streams
from rto_mcp.readers.base import Source
from rto_mcp.readers.builder import Builder
from rto_mcp.readers.limits import MB
from rto_mcp.readers.linewise import read_subagent
from rto_mcp.readers.values import dig, loads, string

KEPT_OUTPUT = MB // 8  # from each end of a persisted output

_SAVED_TO = re.compile(r"saved to: [^\n]{0,1000}[/\\]([\w.-]+)$", re.MULTILINE)


class Companions:
    def __init__(self, source: Source, out: Builder) -> None:
        self._source = source
        self._out = out
        self._agent_of_call: dict[str, str] = {}
        self._sizes: dict[str, int] = {}
        self._described: set[Path] = set()

    def subagent(self, call_id: str, agent_id: str = "") -> Trace | None:
        """The transcript of the subagent that a call started, if it has changed since it was last given.

        A subagent that is resumed goes on in the same file, which stays with the first call.
        """
        path = self._source.path
        if path is None or not (agent_id := agent_id or self._agent_started_by(call_id)):
            return None
        folders = [*(folder / "subagents" for folder in self._session_folders()), path.parent]
        found = (self._source.companion(folder / f"agent-{agent_id}.jsonl") for folder in folders)
        if (source := next(filter(None, found), None)) is None or not source.belongs_to(call_id):
            return None
        if (size := source.size()) == self._sizes.get(agent_id):
            return None
        self._sizes[agent_id] = size
        return read_subagent(source, self._out)

    def full_output(self, preview: str) -> str:
        """The output that a `<persisted-output>` stands for, since a test run's verdict is at its end."""
        if name := _SAVED_TO.search(preview, 0, 1200):
            for folder in self._session_folders():
                if data := self._ends(folder / "tool-results" / name[1]):
                    return decode(data)
        return preview

    def _session_folders(self) -> list[Path]:
        if (path := self._source.path) is None:
            return []
        return [path.parent / name for name in dict.fromkeys([path.name.partition(".")[0], self._out.trace.session_id])]

    def _agent_started_by(self, call_id: str) -> str:
        for folder in self._session_folders():
            for path in set(folder.glob("subagents/agent-*.meta.json")) - self._described:
                try:
                    call = string(dig(loads(self._ends(path)), "toolUseId"))
                except ValueError:
                    continue
                self._described.add(path)
                self._agent_of_call[call] = path.name.removeprefix("agent-").removesuffix(".meta.json")
        return self._agent_of_call.get(call_id, "")

    def _ends(self, path: Path) -> bytes:
        if self._source.companion(path) is None:
            return b""
        try:
            with streams.opened(path) as file:
                start = file.read(KEPT_OUTPUT)
                gap = max(file.seek(0, 2) - 2 * KEPT_OUTPUT, 0)
                file.seek(len(start) + gap)
                return start + (b"\n[%d bytes left out]\n" % gap if gap else b"") + file.read(KEPT_OUTPUT)
        except InputError:
            return b""
