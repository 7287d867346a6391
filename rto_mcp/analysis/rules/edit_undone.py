from collections.abc import Iterator
from itertools import takewhile

from rto_mcp.analysis.rule import Advice, Edit, Facts, Finding, PatternType, Regex, Severity, Try, base, code, rule

_DEBUGGING = Regex(r"\s{0,80}(?:print|console\.|fmt\.Print|log(?:ger|ging)?\.|dbg!|breakpoint|debugger)")
_EXPERIMENT = Regex(
    r"\btemporar|\bpre-?existing|\bbaseline|\bwithout (?:my|the|this) (?:change|fix)|\bbefore my\b|\bre-?appl"
    r"|\b(?:confirm|verify|check|prove|see)s? (?:that |if |whether )?(?:the |this |it )?(?:\w+ ){0,3}(?:fail|catch)"
    r"|\brevert\w*\b.{0,60}\bto (?:see|check|confirm|verify|compare|restore)\b"
)
_ADVICE = Advice("Before you undo an edit of {subject}, work out why each version fails.", "a file")


@rule(PatternType.CIRCULAR_REASONING, Severity.MEDIUM, "change", advice=_ADVICE)
def edit_undone(facts: Facts) -> Iterator[Finding]:
    """An edit is made, undone and made again.

    The agent is swinging between two versions that it has both tried. Undoing an edit once is an experiment, and so
    is taking a fix out to see a test fail: neither fires, nor does adding and removing debugging output. It is a
    lead unless both versions were seen to fail.

    Wrong when the agent switches between two versions on purpose, to compare them, and does not say so.
    """
    attempts = facts.attempts
    if not facts.action or not facts.action.edits:
        return
    edit = facts.action.edits[0]
    history = attempts.edits.get(edit.path, ())
    swings = _swings(list(history)) if len(history) > 2 and edit.old != edit.new else []
    if len(swings) < 3 or _DEBUGGING.match(_novelty(edit)):
        return
    during = attempts.since(swings[0].step)
    has_passed = any(
        check.outcome == "passed" and check.step.index > swings[0].step.index
        for check in facts.checks.of("test", "script")
    )
    is_explained = any(
        _EXPERIMENT.search(step.text[:4000]) for step in facts.steps if step.index > swings[0].step.index
    )
    if is_explained or (has_passed and len(swings) < 5):
        return
    blamed = [each.step for each in during[1:] if each.failed or each in swings]
    is_stuck = (
        sum(each.failed for each in during) >= 2
        and not has_passed
        and not (facts.files.is_own(edit.path) and len(swings) < 4)
    )
    yield Finding(
        f"{code(base(edit.path))} was switched between the same two versions {len(swings)} times.",
        "Both versions have been tried. Work out why neither is right before editing again.",
        quotes=[(each.step, _novelty(each.action.edits[0])) for each in swings[-3:]],
        blamed=blamed,
        subject=edit.path,
        confidence=0.9 if is_stuck else 0.15,
        question="" if is_stuck else "Was there a reason to go back each time?",
        wasted=[step for step in blamed if step.index >= swings[1].step.index],
    )


def _swings(history: list[tuple[Try, Edit]]) -> list[Try]:
    """The edits, oldest first, that alternate between the last one and its opposite."""
    attempt, later = history[-1]
    if later.kind == "write":
        versions = [made.new for _, made in takewhile(lambda pair: pair[1].kind == "write", reversed(history))]
        alternating = list(takewhile(lambda at: versions[at] == versions[at % 2], range(len(versions))))
        return [each for each, _ in history[-len(alternating) :]] if len({*versions[:2]} - {""}) == 2 else []
    swings = [attempt]
    for each, made in reversed(history[:-1]):
        if _undoes(later, made) or _undoes(made, later):
            swings.insert(0, each)
            later = made
    return swings


def _undoes(narrow: Edit, wide: Edit) -> bool:
    """Whether two edits cancel out. One may quote more of the lines around the change."""
    if (narrow.old, narrow.new) == (wide.new, wide.old):
        return True
    return bool(narrow.old) and narrow.old in wide.new and wide.new.replace(narrow.old, narrow.new, 1) == wide.old


def _novelty(edit: Edit) -> str:
    """A line that shows what the edit does."""
    lines = [line for line in edit.new.split("\n") if line not in edit.old]
    return next(iter(lines), "") or next(
        (line for line in edit.old.split("\n") if line not in edit.new), edit.new or edit.old
    )
