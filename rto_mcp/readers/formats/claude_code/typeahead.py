"""Messages that arrive while the agent works. One that is handed over mid-turn gets no user record of its own."""

from collections import deque

from rto_mcp.readers.content import text_of
from rto_mcp.readers.formats.claude_code.records import Record

MAX_QUEUED = 100

# A slash command is recorded when it runs, and the queue also carries notes that a background task has started.
_NOT_MESSAGES = ("/", '{"task_id":')


class Typeahead:
    """Each method gives the text that reached the agent at this record, if any."""

    def __init__(self) -> None:
        self._queue: deque[str] = deque(maxlen=MAX_QUEUED)
        self._removed: deque[str] = deque(maxlen=MAX_QUEUED)
        self._has_attachments = False

    def operation(self, record: Record) -> str:
        text = text_of(record.content)
        if record.operation == "enqueue":
            self._queue.append(text)
        elif record.operation == "popAll":
            self._queue.clear()
        elif self._queue:
            text = text if text in self._queue else self._queue[0]
            self._queue.remove(text)
            # Versions that give a reason always write an attachment too.
            is_only_record = not (record.reason or self._has_attachments)
            if record.operation == "remove" and is_only_record and not text.startswith(_NOT_MESSAGES):
                self._removed.append(text)
                return text
        return ""

    def attachment(self, text: str) -> str:
        self._has_attachments = True
        if text in self._removed:
            self._removed.remove(text)
            return ""
        return text
