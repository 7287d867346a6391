"""Edits that the editing tool turns down."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from rto_mcp.analysis.regex import Regex, line_at
from rto_mcp.history.digest import Incident
from rto_mcp.history.events import Call, code, incident

NEARBY = 40

_NO_MATCH = Regex(r"to replace not found|did not appear verbatim|(?:failed to|could not) find|0 occurrences")
_LINE_NUMBER = re.compile(r"^ {0,8}\d{1,7}[→\t]", re.MULTILINE)


def failing_edits(calls: list[Call]) -> Iterator[Incident]:
    """Only a miss that the project's indentation explains. Of any other, the tool's own message says all there is."""
    for at, call in enumerate(calls):
        text = call.output.text[:400] if call.action.kind == "edit" and call.action.failed else ""
        match = _NO_MATCH.search(text)
        if match and _missed_indent(call, calls[max(at - NEARBY, 0) : at + NEARBY]) == "tabs":
            yield incident(
                "tool",
                "indented with tabs",
                call,
                quote=line_at(text, match.start()),
                problem=f"{code(call.tool)} gets the indentation wrong in files that are indented with tabs.",
                advice="When you edit a file, match its tabs exactly in the text to replace, or start that text at "
                "the first word of a line: files here are indented with tabs.",
                chances=[f"tool:{call.tool}"],
                unit="edit",
                cues=[["indented", "tabs"]],
            )


def _missed_indent(call: Call, nearby: list[Call]) -> str:
    """How the file is indented, if a read of it holds the quoted text but for white space."""
    old = next((edit.old for edit in call.action.attempted_edits if edit.old.strip()), "")
    name = PurePosixPath(call.action.path).name
    reads = (other for other in nearby if other.action.kind == "read" and other.succeeded)
    texts = [_LINE_NUMBER.sub("", read.action.call.output) for read in reads if read.action.path.endswith(name)]
    if not old or any(old in text for text in texts):
        return ""
    bare = "".join(old.split())
    text = next((text for text in texts if bare in "".join(text.split())), "")
    return text and ("tabs" if text.count("\n\t") > text.count("\n  ") else "spaces")
