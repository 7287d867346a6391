from collections.abc import Iterator
from itertools import takewhile

from rto_mcp.analysis.facts import Facts
from rto_mcp.analysis.facts.attempts import Attempt
from rto_mcp.analysis.facts.paths import base
from rto_mcp.analysis.facts.pattern import Lazy
from rto_mcp.analysis.rule import Finding, code, rule
from rto_mcp.core.findings import PatternType, Severity

MISSES = 3

_NOT_APPLIED = Lazy(
    r"(?!.{0,150}(?:success|has been|updated))(?:.{0,100}[ :>])?"
    r"(?:\w{0,20}error|failed|invalid|no (?:replacement|match\w*)|(?:could|did|does) not|not (?:found|unique)"
    r"|(?:\d+|multiple) (?:matches|occurrences))(?![\w/]|\.\w)"
)


@rule(PatternType.TOOL_MISUSE, Severity.MEDIUM, "change", "failure")
def edits_keep_missing(facts: Facts) -> Iterator[Finding]:
    """Three edits of one file fail in a row.

    The text to replace is not there, is there twice, or the file was never read: the agent is editing from memory.
    An edit that the user or a permission rule refused does not count.

    Wrong when something else, such as a formatter, keeps changing the file.
    """
    last = facts.attempts.latest
    if not last or len(facts.attempts.recent) < MISSES or not _is_miss(last) or not last.action.paths:
        return
    path = last.action.paths[0]
    edits = (
        each for each in reversed(facts.attempts.recent) if each.action.attempted_edits and not each.action.refused
    )
    misses = list(takewhile(_is_miss, (each for each in edits if path in each.action.paths)))[::-1]
    if len(misses) >= MISSES:
        yield Finding(
            f"{len(misses)} edits of {code(base(path))} failed in a row.",
            "Read the file as it is now, and copy the text to replace from there.",
            quotes=[(misses[0].step, misses[0].headline), (last.step, last.headline)],
            blamed=[each.step for each in misses],
            key=("misses", path, facts.request.index if facts.request else 0),
            subject=path,
            wasted=[each.step for each in misses],
        )


def _is_miss(attempt: Attempt) -> bool:
    action = attempt.action
    if action.kind == "edit":
        return action.failed or bool(_NOT_APPLIED.match(action.call.output[:200]))
    return action.failed and any(
        each.name in ("apply_patch", "patch") or each.git[:1] == ["apply"] for each in action.commands
    )
