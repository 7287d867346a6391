from collections.abc import Iterator

from rto_mcp.analysis.facts.vocabulary import name_words, vocabulary
from rto_mcp.analysis.rule import (
    Action,
    Advice,
    Facts,
    Finding,
    PatternType,
    Regex,
    Severity,
    base,
    code,
    is_scratch,
    rule,
)

_AGAIN = Regex(r"\b(?:again|redo|re-?(?:apply|create|run|send|write)|revert|reset|lost|gone|another|restore)")
_ADVICE = Advice("After compaction, look at `git status` and `git log` to see what is done.", general=True)


@rule(PatternType.CONTEXT_DEGRADATION, Severity.HIGH, "change", "run", "other", "plan", advice=_ADVICE, by_absence=True)
def work_redone(facts: Facts) -> Iterator[Finding]:
    """After compaction, the agent does again what it had already finished.

    It makes the same edit or repeats a call that creates something, although nothing had undone the first. It is a lead
    if some program ran in between, if the call is a command such as a migration, or if the agent only reopens a
    finished item of its plan. Reading files and running checks again is how an agent recovers, and does not count.

    Wrong when the first result was undone outside the session.
    """
    action, compaction = facts.action, facts.compaction
    if not action or not compaction or facts.actions[0].step.index > compaction.index or action.refused:
        return
    if reopened := facts.plan.reopened:
        what, quotes, is_certain = reopened[1].title, [(item.step, item.title) for item in reopened], False
    elif (action.attempted_edits or _creates(action)) and (first := _first_time(action, facts)):
        what = base(action.attempted_edits[0].path) if action.attempted_edits else action.script or action.call.name
        quotes, between = (
            [(first.step, first.label), (action.step, action.label)],
            facts.actions_after(first.step.index)[:-1],
        )
        is_certain = not action.script and not any(run.kind == "script" for each in between for run in each.checks)
    else:
        return
    earlier = quotes[0][0].index
    is_asked_for = facts.request and facts.request.index > earlier and facts.dialogue.asked_for(_AGAIN, last=1)
    if earlier < compaction.index and not is_asked_for:
        yield Finding(
            f"After compaction, work on {code(what)} that had been finished was taken up again.",
            "After compaction, check the current state before acting. Keep finished work in the plan or in a file.",
            quotes=quotes,
            key=("redone", compaction.index),
            subject=what,
            wasted=[action.step],
            confidence=0.85 if is_certain else 0.2,
            question="" if is_certain else "Did it need doing again?",
        )


def _creates(action: Action) -> bool:
    words = action.verbs if action.script else name_words(action.call.name)[:2]
    return not action.only_looks and not vocabulary("tools")["creating"].isdisjoint(words) and "git" not in words


def _first_time(action: Action, facts: Facts) -> Action | None:
    """The earlier call that did the same, unless something since then may have undone it."""
    edit = action.attempted_edits[0] if action.attempted_edits else None
    if edit and (not edit.new or is_scratch(edit.path, action.folder)):
        return None
    for other in list(facts.actions)[-2::-1]:
        is_same = edit in other.edits if edit else (other.call.name, other.label) == (action.call.name, action.label)
        if is_same and not other.went_wrong:
            return other if edit or action.script or other.call.input == action.call.input else None
        undoes = any(
            each.path in action.paths or each.kind == "restore" or not (edit or action.kind == "other")
            for each in other.edits
        )
        if undoes or not vocabulary("programs")["undoing"].isdisjoint(other.verbs):
            break
    return None
