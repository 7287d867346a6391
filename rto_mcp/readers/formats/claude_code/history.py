"""Finds the two ways in which a transcript is not a plain sequence: rewinds, and records written twice."""

from rto_mcp.readers.builder import Builder, Position
from rto_mcp.readers.formats.claude_code.records import RawRecord

MAX_PROMPTS = 5_000
MAX_RECORDS = 50_000


class History:
    def __init__(self, out: Builder) -> None:
        self._out = out
        self._seen: set[int] = set()
        self._seen_earlier: set[int] = set()
        self._before: dict[str, Position] = {}
        """Where each prompt begins, by its own id."""
        self._after: dict[str, Position] = {}
        """The same, by the id of the record that it follows."""

    def is_repeat(self, record: RawRecord) -> bool:
        if record.uuid is None:
            return False
        key = hash((record.uuid, record.parent_uuid, record.type, record.timestamp))
        if key in self._seen or key in self._seen_earlier:
            return True
        if len(self._seen) >= MAX_RECORDS:
            self._seen_earlier, self._seen = self._seen, set()
        self._seen.add(key)
        return False

    def prompt(self, record: RawRecord, is_command: bool) -> None:
        """A prompt with the parent of an earlier one replaces it. Local commands share a parent without that."""
        earlier = self._after.get(record.parent_uuid or "")
        if earlier and (self._out.turns > earlier.turns or not is_command):
            self._rewind(earlier)
        for places, id in ((self._before, record.uuid), (self._after, record.parent_uuid)):
            if id and not (is_command and places is self._after and id in places):
                places[id] = self._out.position()
                if len(places) > MAX_PROMPTS:
                    del places[next(iter(places))]

    def cut(self, prompt_id: str) -> None:
        """Newer versions name the prompt that was taken back."""
        if position := self._before.get(prompt_id):
            self._rewind(position)

    def _rewind(self, to: Position) -> None:
        self._out.rewind(to)
        self._before = {id: place for id, place in self._before.items() if place.steps < to.steps}
        self._after = {id: place for id, place in self._after.items() if place.steps < to.steps}
