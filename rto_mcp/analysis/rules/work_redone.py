from collections.abc import Iterator

from rto_mcp.analysis.facts.paths import base, is_scratch
from rto_mcp.analysis.facts.vocabulary import name_words, vocabulary
from rto_mcp.analysis.rule import Action, Advice, Facts, Finding, PatternType, Regex, Severity, code, rule

_AGAIN = Regex(r"\b(?:again|redo|re-?(?:apply|create|run|send|write)|revert|reset|lost|gone|another|restore)")
_ADVICE = Advice("After compaction, look at `git status` and `git log` to see what is done.", general=True)


@rule(PatternType.CONTEXT_DEGRADATION, Severity.HIGH, "tool", advice=_ADVICE, by_absence=True, lead=0.2)
def work_redone(facts: Facts) -> Iterator[Finding]:
    """After compaction, the agent does again what it had already finished.

    It makes the same edit or repeats a call that creates something, although nothing had undone the first. It is a lead
    if some program ran in between, or if the agent only reopens a finished item of its plan.

    Wrong when the first result was undone outside the session.
    """
    action, compaction = facts.action, facts.compaction
    if not action or not compaction or facts.actions[0].step.index > compaction.index or action.refused:
        return
    if reopened := facts.plan.reopened:
        what, quotes = reopened[1].title, [(item.step, item.title) for item in reopened]
    elif first := _first_time(action, facts):
        what, quotes = base(next(iter(action.paths), action.call.name)), [first.quote, action.quote]
    else:
        return
    done = quotes[0][0]
    if done.index < compaction.index and not (facts.dialogue.since(done) and facts.dialogue.asked_for(_AGAIN, last=1)):
        has_run = any(run.kind == "script" for each in facts.actions_after(done.index) for run in each.checks)
        account = f"After compaction, work on {code(what)} that had been finished was taken up again."
        key, question = ("redone", compaction.index), "Was it needed?" if has_run or reopened or action.script else ""
        yield Finding(account, _ADVICE.text, quotes, subject=what, key=key, wasted=[action.step], question=question)


def _first_time(action: Action, facts: Facts) -> Action | None:
    """The earlier call that made the same edit or thing, unless something since then may have undone it."""
    edit = action.attempted_edits[0] if action.attempted_edits else None
    creates = not action.only_looks and vocabulary("tools")["creating"].intersection(name_words(action.call.name)[:2])
    is_work = edit.new and not is_scratch(edit.path, action.folder) if edit else creates
    for other in list(facts.actions)[-2::-1] if is_work else ():
        is_same = edit in other.edits if edit else (other.name, other.call.input) == (action.name, action.call.input)
        if is_same and not other.went_wrong:
            return other
        is_edited = any(each.path in action.paths or each.kind == "restore" for each in other.edits)
        if is_edited or other.verbs & vocabulary("programs")["undoing"]:
            break
    return None
