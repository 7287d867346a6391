from collections.abc import Iterator
from itertools import takewhile

from rto_mcp.analysis.rule import Advice, Attempt, Facts, Finding, PatternType, Severity, base, code, rule

MISSES = 3

_ADVICE = Advice("When an edit does not apply, read the file again and copy the text from there.", general=True)


@rule(PatternType.TOOL_MISUSE, Severity.MEDIUM, "failure", advice=_ADVICE)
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
    is_patch = any(each.name in ("apply_patch", "patch") or each.git[:1] == ["apply"] for each in action.commands)
    return action.failed and (action.kind == "edit" or is_patch)
