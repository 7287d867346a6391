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
# How the tool complains; then the problem, the advice, and the words of an instruction that already gives it.
_SLIPS = (
    (
        _NO_MATCH,
        "quotes text that is not in the file",
        "Copy the text to replace from a fresh read of the file, never from memory.",
        ["old_string"],
    ),
    (
        Regex(r"has not been read yet"),
        "is called on a file that was not read",
        "Read a file with the reading tool before you edit it; a search result does not count.",
        ["read", "before", "edit"],
    ),
    (
        Regex(r"modified since (?:it was )?read"),
        "is called on a file that changed after it was read",
        "Read a file again after a formatter or linter has run, before you edit it.",
        ["read", "again", "edit"],
    ),
    (
        Regex(r"found \d{1,6} matches|multiple occurrences"),
        "quotes text that occurs several times in the file",
        "Quote enough surrounding lines to make the text to replace unique.",
        ["unique", "edit"],
    ),
)


def failing_edits(calls: list[Call]) -> Iterator[Incident]:
    for at, call in enumerate(calls):
        if call.action.kind != "edit" or not call.action.failed:
            continue
        text = call.output.text[:400]
        for pattern, problem, advice, cue in _SLIPS:
            if not (match := pattern.search(text)):
                continue
            general = True
            if pattern is _NO_MATCH and (indent := _missed_indent(call, calls[max(at - NEARBY, 0) : at + NEARBY])):
                problem = f"gets the indentation wrong in files that are indented with {indent}"
                advice = (
                    f"Files here are indented with {indent}: match their number exactly in the text to replace, "
                    "or start that text at the first word of a line."
                )
                cue, general = ["indented", indent], False
            yield incident(
                "tool",
                problem,
                call,
                quote=line_at(text, match.start()),
                problem=f"{code(call.tool)} {problem}.",
                advice=advice,
                chances=[f"tool:{call.tool}"],
                unit="edit",
                cues=[cue],
                general=general,
                needs=4 if general else 2,  # the tool itself says as much, so only a real habit is worth a line
            )
            break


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
