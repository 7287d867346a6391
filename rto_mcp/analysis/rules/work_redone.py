from collections.abc import Iterator

from rto_mcp.analysis.facts.vocabulary import name_words
from rto_mcp.analysis.prose.tone import is_nudge
from rto_mcp.analysis.regex import word_set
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

_CREATING = word_set("create send post book add insert submit publish charge refund pay schedule transfer issue open")
_CREATING_COMMAND = Regex(
    r"\b(?:create|createdb|publish|(?:make)?migrat\w+|alembic (?:upgrade|revision)|seed\w*|backfill\w*|init)\b"
    r"(?!.*(?:status|--help))",
    *("create", "publish", "migrat", "alembic", "seed", "backfill", "init"),
)
_UNDOING = word_set("stash reset checkout switch revert downgrade rollback dropdb down")
_AGAIN = Regex(r"\b(?:again|redo|re-?(?:apply|create|run|send|write)|revert|reset|lost|gone|another|restore)")
_ADVICE = Advice("After compaction, look at `git status` and `git log` to see what is done.", general=True)


@rule(PatternType.CONTEXT_DEGRADATION, Severity.HIGH, "change", "run", "other", "plan", advice=_ADVICE)
def work_redone(facts: Facts) -> Iterator[Finding]:
    """After compaction, the agent does again what it had already finished.

    It makes the same edit, writes the same file, repeats a call that creates something or reopens a finished item of
    its plan, although nothing had undone the first. Reading files and running checks again is how an agent recovers its
    context, and does not count.

    Wrong when the first result was undone outside the session.
    """
    action, compaction = facts.action, facts.compaction
    if not action or not compaction or facts.actions[0].step.index > compaction.index or action.refused:
        return
    if reopened := facts.plan.reopened:
        was, now = reopened
        earlier, what, quotes = was.step, now.title, [(was.step, was.title), (now.step, now.title)]
    elif (action.attempted_edits or _creates(action)) and (first := _first_time(action, facts)):
        what = base(action.attempted_edits[0].path) if action.attempted_edits else action.script or action.call.name
        earlier, quotes = first.step, [(first.step, first.label), (action.step, action.label)]
    else:
        return
    is_asked_for = facts.request and facts.request.index > earlier.index and facts.dialogue.asked_for(_AGAIN, last=1)
    if earlier.index < compaction.index and not is_asked_for:
        yield Finding(
            f"After compaction, work on {code(what)} that had been finished was taken up again.",
            "After compaction, check the current state before acting. Keep finished work in the plan or in a file.",
            quotes=quotes,
            blamed=[action.step],
            key=("redone", compaction.index),
            subject=what,
            wasted=[action.step],
            confidence=0.85,
        )


def _first_time(action: Action, facts: Facts) -> Action | None:
    """The earlier call that did the same, unless something since then may have undone it."""
    twins = [each for each in facts.actions if each.path == action.path and each.script == action.script]
    earlier = next(
        (each for each in twins[-2::-1] if not (each.failed or each.refused) and _is_same(each, action, facts)), None
    )
    since = (each for each in facts.actions if earlier and earlier.step.index < each.step.index < action.step.index)
    return None if earlier and any(_may_undo(each, action) for each in since) else earlier


def _creates(action: Action) -> bool:
    if action.kind == "other":
        words = name_words(action.call.name)
        return not _CREATING.isdisjoint(words[:2]) and words[0] not in ("get", "list", "search")
    working = (command for command in action.commands if command.name not in ("cat", "grep", "ls", "git", "rg"))
    return any(_CREATING_COMMAND.search(" ".join(command.words[:4])[:300]) for command in working)


def _is_same(earlier: Action, action: Action, facts: Facts) -> bool:
    if not action.attempted_edits:
        return bool(action.script) or (earlier.call.name, earlier.call.input) == (action.call.name, action.call.input)
    edit = action.attempted_edits[0]
    if not edit.new or is_scratch(edit.path, action.folder):
        return False
    # A file that keeps all that it had and gains more is being continued.
    is_written_twice = edit.kind == "write" and any(
        each.kind == "write" and each.new.strip() not in edit.new.strip()[:-1] for each in earlier.edits
    )
    return edit in earlier.edits or (is_written_twice and _is_unprompted(earlier, action, facts))


def _is_unprompted(earlier: Action, action: Action, facts: Facts) -> bool:
    """Whether the file is written anew with no look at it, no failure and no word from the user to call for that."""
    since = [each for each in facts.actions if earlier.step.index < each.step.index < action.step.index]
    name = base(action.attempted_edits[0].path)
    has_cause = any(each.failed or name in each.label for each in since)
    has_word = facts.request and facts.request.index > earlier.step.index and not is_nudge(facts.request.text)
    return not (has_cause or has_word or (facts.compaction and name in facts.compaction.text))


def _may_undo(other: Action, action: Action) -> bool:
    """A command may need running again after any edit; an edit, only after one to its own file."""
    if any(
        edit.path in action.paths or edit.kind == "restore" or (not action.attempted_edits and action.script)
        for edit in other.edits
    ):
        return True
    return any(_UNDOING.intersection(command.words[:4]) for command in other.commands)
