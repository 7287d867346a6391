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


@rule(PatternType.CIRCULAR_REASONING, Severity.MEDIUM, "change", advice=_ADVICE, lead=0.15)
def edit_undone(facts: Facts) -> Iterator[Finding]:
    """An edit is made, undone and made again.

    The agent is swinging between two versions that it has both tried. Undoing an edit once is an experiment, and so
    is taking a fix out to see a test fail: neither fires, nor does adding and removing debugging output. It is a
    lead unless both versions were seen to fail.

    Wrong when the agent switches between two versions on purpose, to compare them, and does not say so.
    """
    edit = facts.action.edits[0] if facts.action and facts.action.edits else None
    history = facts.attempts.edits.get(edit.path, ()) if edit and edit.old != edit.new else ()
    if not edit or len(history) < 3 or len(swings := _swings(list(history))) < 3:
        return
    start, during = swings[0].step.index, facts.attempts.since(swings[0].step)
    has_passed = any(run.outcome == "passed" and run.step.index > start for run in facts.checks.of("test", "script"))
    is_explained = any(_EXPERIMENT.search(step.text[:4000]) for step in facts.steps if step.index > start)
    if is_explained or (has_passed and len(swings) < 5) or _DEBUGGING.match(_novelty(edit)):
        return
    is_trial = has_passed or (facts.files.is_own(edit.path) and len(swings) < 4)
    question = "Was there a reason to go back each time?" * (is_trial or sum(each.failed for each in during) < 2)
    account = f"{code(base(edit.path))} was switched between the same two versions {len(swings)} times."
    remedy = "Both versions have been tried. Work out why neither is right before editing again."
    quotes = [(each.step, _novelty(each.action.edits[0])) for each in swings[-3:]]
    blamed = [each.step for each in during[1:] if each.failed or each in swings]
    wasted = [step for step in blamed if step.index >= swings[1].step.index]
    yield Finding(account, remedy, quotes, blamed, edit.path, wasted=wasted, question=question)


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
    is_within = bool(narrow.old) and narrow.old in wide.new and wide.new.replace(narrow.old, narrow.new, 1) == wide.old
    return is_within or (narrow.old, narrow.new) == (wide.new, wide.old)


def _novelty(edit: Edit) -> str:
    """A line that shows what the edit does."""
    lines = (line for line in f"{edit.new}\n{edit.old}".split("\n") if (line in edit.old) != (line in edit.new))
    return next(lines, edit.new or edit.old)
