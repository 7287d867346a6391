"""Files that the agent keeps looking for in the wrong place, or keeps reading whole."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from rto_mcp.analysis.facts.vocabulary import vocabulary
from rto_mcp.analysis.regex import Regex, line_at
from rto_mcp.history.digest import Incident
from rto_mcp.history.events import Call, code, incident

LOOK_AHEAD = 5

_MISSING = Regex(
    r"(?:file|path|directory)(?: \S{1,300})? (?:does not exist|not found)|no such file or directory(?!, posix)"
)
_TOO_LARGE = Regex(r"exceeds maximum allowed|file (?:is )?too (?:large|big)")


def wrong_paths(calls: list[Call]) -> Iterator[Incident]:
    for at, call in enumerate(calls):
        if not call.action.failed or not (path := _path_read(call)):
            continue
        text = call.output.text[:600]
        if match := _TOO_LARGE.search(text):
            yield incident(
                "path",
                f"large {path}",
                call,
                quote=line_at(text, match.start()),
                problem=f"{code(path)} is too large to read whole.",
                advice=f"Search {code(path)} or read it in parts: it is too large to read whole.",
                cues=[[PurePosixPath(path).name, word] for word in ("large", "offset", "parts")],
            )
        elif (match := _MISSING.search(text)) and not _ever_there(path, calls):
            yield _missing(call, path, line_at(text, match.start()), calls[at + 1 : at + 1 + LOOK_AHEAD])


def _missing(call: Call, path: str, line: str, later: list[Call]) -> Incident:
    found = ((other, _path_read(other)) for other in later if other.succeeded)
    then, right = next(((other, right) for other, right in found if _resembles(path, right)), (None, ""))
    return incident(
        "path",
        path,
        call,
        quote=line,
        then=then,
        problem=f"The agent looks for {code(path)}, which does not exist.",
        advice=f"Use {code(right)}: there is no {code(path)}." if right else "",
        remedied=bool(right),
        cues=[[right or path]],
    )


def _path_read(call: Call) -> str:
    if call.action.kind in ("read", "search"):
        return call.relative(call.action.path)[:300]
    printing = vocabulary("programs")["printing"]
    if len(call.runs) == 1 and (command := call.runs[0].command).name in printing and command.operands:
        return call.relative(command.operands[-1]).removeprefix("./")[:300]
    return ""


def _ever_there(path: str, calls: list[Call]) -> bool:
    """Looking for a file before creating it is no mistake."""
    return any(call.succeeded and path in map(call.relative, call.action.paths) for call in calls)


def _resembles(wrong: str, right: str) -> bool:
    first, second = PurePosixPath(wrong), PurePosixPath(right)
    if not right or first == second:
        return False
    alike = first.parent == second.parent and SequenceMatcher(None, first.stem, second.stem).ratio() >= 0.8
    return alike or first.stem == second.stem
