from collections.abc import Iterator

from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, Try, base, code, rule
from rto_mcp.analysis.rules._shared import latest, replies, wasted

MISSES = 3

_ADVICE = Advice("When an edit does not apply, read the file again and copy the text from there.", general=True)


@rule(PatternType.TOOL_MISUSE, Severity.MEDIUM, "failure", "end", advice=_ADVICE, lead=0.1)
def edits_keep_missing(facts: Facts) -> Iterator[Finding]:
    """Edits of one file fail again and again.

    The text to replace is not there, is there twice, or the file was never read: the agent is editing from memory.
    Three tries are a lead. Five are a finding, and so are three after which the agent gives up.

    Wrong when something else, such as a formatter, keeps changing the file.
    """
    recent = facts.attempts.recent
    if len(recent) < MISSES or not _is_miss(recent[-1]) or not (paths := recent[-1].action.paths):
        return
    edits = (each for each in recent if each.action.attempted_edits and not each.action.refused)
    misses = latest(_is_miss, (each for each in edits if paths[0] in each.action.paths))
    if replies(misses) >= MISSES:
        description = f"{len(misses)} edits of {code(base(paths[0]))} failed in a row."
        yield wasted(misses, facts, description, "Read the file as it is now, and copy the text from there.", paths[0])


def _is_miss(attempt: Try) -> bool:
    action = attempt.action
    is_patch = any(each.name in ("apply_patch", "patch") or each.git[:1] == ["apply"] for each in action.commands)
    return action.failed and (action.kind == "edit" or is_patch)
