from collections.abc import Iterator

from rto_mcp.analysis.facts import Facts
from rto_mcp.analysis.facts.attempts import Attempt
from rto_mcp.analysis.facts.edits import Edit
from rto_mcp.analysis.facts.paths import base
from rto_mcp.analysis.facts.pattern import Lazy
from rto_mcp.analysis.rule import Finding, code, rule
from rto_mcp.core.findings import PatternType, Severity

_EXPERIMENT = Lazy(
    r"\btemporar|\bpre-?existing|\bbaseline|\bwithout (?:my|the|this) (?:change|fix)|\bbefore my\b|\bre-?appl"
    r"|\b(?:confirm|verify|check|prove|see)s? (?:that |if |whether )?(?:the |this |it )?(?:\w+ ){0,3}(?:fail|catch)"
)


@rule(PatternType.CIRCULAR_REASONING, Severity.MEDIUM, "change")
def edit_undone(facts: Facts) -> Iterator[Finding]:
    """An edit is made, undone and made again.

    The agent is swinging between two versions that it has both tried. Undoing an edit once is an experiment, and so
    is taking a fix out to see a test fail: neither fires.

    Wrong when the agent switches between two versions on purpose, to compare them, and does not say so.
    """
    attempts, action = facts.attempts, facts.action
    if not action or not action.edits or (action.kind == "edit" and attempts.repeats < 2):
        return
    edit = action.edits[0]
    if edit.old == edit.new or edit.kind not in ("change", "write"):
        return
    swings = _swings(
        edit, [(each, made) for each in attempts.recent for made in each.action.edits if made.path == edit.path]
    )
    if len(swings) < 3:
        return
    during = attempts.since(swings[0].step)
    has_passed = any(
        check.outcome == "passed" and check.step.index > swings[0].step.index
        for check in facts.ledger.checks("test", "script")
    )
    is_explained = any(
        _EXPERIMENT.search(step.text[:4000]) for step in facts.steps if step.index > swings[0].step.index
    )
    if (has_passed and is_explained) or (len(swings) < 5 and (has_passed or is_explained)):
        return
    yield Finding(
        f"{code(base(edit.path))} was switched between the same two versions {len(swings)} times.",
        "Both versions have been tried. Work out why neither is right before editing again.",
        quotes=[(each.step, _novelty(each.action.edits[0])) for each in swings[-3:]],
        blamed=[each.step for each in during[1:] if each.failed or each in swings],
        subject=edit.path,
        wasted=[
            each.step for each in during if each.step.index >= swings[1].step.index and (each.failed or each in swings)
        ],
    )


def _swings(last: Edit, history: list[tuple[Attempt, Edit]]) -> list[Attempt]:
    """The edits, oldest first, that alternate between `last` and its opposite."""
    if last.kind == "write":
        versions = [(each, made.new) for each, made in history if made.kind == "write" and made.new][::-1]
        if len(versions) < len(history) or len(versions) < 3 or versions[0][1] == versions[1][1]:
            return []
        length = next((at for at, (_, text) in enumerate(versions) if text != versions[at % 2][1]), len(versions))
        return [each for each, _ in versions[:length]][::-1]
    swings, wanted = [], (last.old, last.new)
    for each, made in reversed(history):
        if (made.old, made.new) == wanted:
            swings.append(each)
            wanted = (wanted[1], wanted[0])
    return swings[::-1]


def _novelty(edit: Edit) -> str:
    """A line that shows what the edit does."""
    lines = [line for line in edit.new.split("\n") if line not in edit.old]
    return next(iter(lines), "") or next(
        (line for line in edit.old.split("\n") if line not in edit.new), edit.new or edit.old
    )
