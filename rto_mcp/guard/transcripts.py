"""Finding a tool call in transcripts that are still being written."""

import re
from pathlib import Path

from rto_mcp.core.assistants import claude_folder

TAIL_BYTES = 4 * 2**20
NEWEST_FILES = 40


def holds_call(path: Path, call_id: str) -> bool:
    """Quotation marks inside a JSON string are escaped, so a session that only mentions the id does not match."""
    call = re.compile(rb'"id":\s?"%s"' % re.escape(call_id.encode(errors="replace")))
    try:
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - TAIL_BYTES))
            return bool(call.search(file.read()))
    except OSError:
        return False


def session_with_call(call_id: str) -> Path | None:
    """The main transcript of the session in which it, or one of its subagents, has just made this call."""
    projects = claude_folder() / "projects"
    files = [*projects.glob("*/*.jsonl"), *projects.glob("*/*/subagents/**/*.jsonl")]
    for path in sorted(files, key=_modified, reverse=True)[:NEWEST_FILES]:
        if holds_call(path, call_id):
            project, session, *_ = path.relative_to(projects).parts
            return projects / project / f"{session.removesuffix('.jsonl')}.jsonl"
    return None


def _modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0
