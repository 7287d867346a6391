"""Messages that arrive while the agent works. One that is handed over mid-turn may get no record of its own."""

from collections import deque
from typing import NamedTuple

from rto_mcp.readers.builder import Builder, Position
from rto_mcp.readers.content import text_of
from rto_mcp.readers.formats.claude_code.records import RawRecord
from rto_mcp.readers.harness import add_user_text

MAX_QUEUED = 100

# A slash command is recorded when it runs, and the queue also carries notes that a background task has started.
_NOT_MESSAGES = ("/", '{"task_id":')


class Queued(NamedTuple):
    text: str
    typed: Position

    @property
    def can_wait(self) -> bool:
        """What the user typed is handed over before the reports of background tasks."""
        return self.text.startswith(("<task-notification>", '{"task_id":'))


class Typeahead:
    def __init__(self, out: Builder) -> None:
        self._out = out
        self._queue: deque[Queued] = deque(maxlen=MAX_QUEUED)
        self._left: deque[Queued] = deque(maxlen=MAX_QUEUED)
        """The latest that left the queue."""
        self._given: deque[str] = deque(maxlen=MAX_QUEUED)
        """Those that became steps when they left it."""
        self._unrecorded: list[Queued] = []
        """Those that began a turn, and have no record so far. A compaction at that moment swallows it."""
        self._has_attachments = False

    def operation(self, record: RawRecord) -> str:
        """The text that reached the agent at this change of the queue, if no other record will hold it."""
        text = text_of(record.content)
        if record.operation == "enqueue":
            self._queue.append(Queued(text, self._out.position()))
        elif record.operation == "popAll":  # the user took the messages back to edit them
            self._queue = deque((one for one in self._queue if one.can_wait), MAX_QUEUED)
        elif self._queue:
            queued = min(self._queue, key=lambda one: (one.text != text, one.can_wait))
            self._queue.remove(queued)
            self._left.append(queued)
            if queued.text.startswith(_NOT_MESSAGES):
                return ""
            if record.operation == "dequeue":
                self._unrecorded = [*self._unrecorded[-MAX_QUEUED:], queued]
            elif not (record.reason or self._has_attachments):  # versions that give a reason write an attachment
                self._given.append(queued.text)
                return queued.text
        return ""

    def attachment(self, text: str) -> str:
        """The text of a message that is recorded as handed over, unless it is a step already."""
        self._has_attachments = True
        if text in self._given:
            self._given.remove(text)
            return ""
        return text

    def recorded(self, is_prompt: bool) -> None:
        """A message has a record. A prompt that did not come from the queue shows that nothing was waiting there."""
        if is_prompt and not self._unrecorded and not self._left:
            self._queue = deque((one for one in self._queue if one.can_wait), MAX_QUEUED)
        self._unrecorded = []

    def typed_after(self, text: str) -> int | None:
        """The last step before a message was typed, if the agent has replied since."""
        typed = next((one.typed for one in (*self._left, *self._queue) if one.text == text), None)
        return typed.steps - 1 if typed and typed.steps and typed.turns < self._out.turns else None

    def reply_begins(self) -> None:
        if self._left:
            for queued in self._unrecorded:
                add_user_text(self._out, [queued.text])
            self._unrecorded = []
            self._left.clear()
