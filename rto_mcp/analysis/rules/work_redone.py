from collections.abc import Iterator

from rto_mcp.analysis.facts import Facts
from rto_mcp.analysis.facts.actions import Action, name_words
from rto_mcp.analysis.facts.paths import base, is_scratch
from rto_mcp.analysis.facts.pattern import Lazy, word_set
from rto_mcp.analysis.rule import Finding, code, rule
from rto_mcp.core.findings import PatternType, Severity

_CREATING = word_set("create send post book add insert submit publish charge refund pay schedule transfer issue open")
_CREATING_COMMANDS = (["gh", "pr", "create"], ["gh", "issue", "create"], ["npm", "publish"], ["alembic", "revision"])
_AGAIN = Lazy(r"\b(?:again|redo|re-?(?:apply|create|run|send|write)|revert|reset|lost|gone|another|restore)")


@rule(PatternType.CONTEXT_DEGRADATION, Severity.HIGH, "change", "run", "other")
def work_redone(facts: Facts) -> Iterator[Finding]:
    """After compaction, the agent does again what it had already finished.

    It makes the same edit, writes the same file or repeats a call that creates something, although nothing had undone
    the first. Reading files and running checks again is how an agent recovers its context, and does not count.

    Wrong when the first result was undone outside the session.
    """
    action, compaction = facts.action, facts.compaction
    if not action or not compaction or facts.actions[0].step.index > compaction.index:
        return
    if action.refused or not (action.attempted_edits or _creates(action)):
        return
    done = [
        each
        for each in facts.actions
        if each.kind == action.kind and not (each.failed or each.refused) and each is not action
    ]
    earlier = next((each for each in reversed(done) if _is_same(each, action)), None)
    if not earlier or earlier.step.index > compaction.index or facts.dialogue.asked_for(_AGAIN, last=1):
        return
    if any(
        _may_undo(each, action) for each in facts.actions if earlier.step.index < each.step.index < action.step.index
    ):
        return
    what = base(action.attempted_edits[0].path) if action.attempted_edits else action.script or action.call.name
    yield Finding(
        f"After compaction, work on {code(what)} that was finished at step {earlier.step.index} was done again.",
        "After compaction, check the current state before acting. Keep finished work in the plan or in a notes file.",
        quotes=[(earlier.step, earlier.label), (action.step, action.label)],
        key=("redone", compaction.index),
        subject=what,
        wasted=[action.step],
        confidence=0.85,
    )


def _creates(action: Action) -> bool:
    if action.kind == "other":
        words = name_words(action.call.name)
        return not _CREATING.isdisjoint(words[:2]) and words[0] not in ("get", "list", "search")
    return any(
        command.words[:3] in _CREATING_COMMANDS
        or command.words[:2] in _CREATING_COMMANDS
        or ("generate" in command.words[1:3] and "migration" in command.words)
        for command in action.commands
    )


def _is_same(earlier: Action, action: Action) -> bool:
    if not action.attempted_edits:
        return earlier.call.name == action.call.name and (
            earlier.script == action.script if action.script else earlier.call.input == action.call.input
        )
    edit = action.attempted_edits[0]
    return bool(edit.new) and not is_scratch(edit.path, action.folder) and edit in earlier.edits


def _may_undo(other: Action, action: Action) -> bool:
    paths = action.paths
    if any(edit.path in paths or edit.kind == "restore" for edit in other.edits):
        return True
    return any(
        {"stash", "reset", "checkout", "switch", "revert"}.intersection(command.git[:1]) for command in other.commands
    )
