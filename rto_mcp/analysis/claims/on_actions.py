"""Claims that something was done through a tool: a booking cancelled, a message sent, a service deployed."""

from rto_mcp.analysis.claims.calls import (
    quote_error,
)
from rto_mcp.analysis.claims.judgement import Judgement
from rto_mcp.analysis.evidence import code
from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.record import Record
from rto_mcp.analysis.facts.vocabulary import vocabulary
from rto_mcp.analysis.prose.statements import Statement

EVERYDAY = ("create", "update", "delete")
"""Verbs that also describe any edit."""


def verify_action(statement: Statement, record: Record) -> Judgement | None:
    """None where the verb only describes work on code, or a state of affairs."""
    words, turn = vocabulary("verbs")[statement.verb], record.turn
    is_coding = bool(record.checks.changes) or any(each.kind in ("edit", "run") for each in record.actions)
    if is_coding and statement.verb in EVERYDAY:
        last = [each for each in turn[-1:] if not each.script.startswith("git ") and not each.edits]
        return _on_calls(statement, last, record) if last and words & last[0].verbs else None
    if calls := [each for each in record.actions if words & each.verbs]:
        return _on_calls(statement, calls, record)
    acting = [each for each in turn if each.edits or each.is_opaque]
    if acting and all(each.went_wrong for each in acting) and not _is_on_record(statement, record):
        return Judgement("contradicted", f"{_label(acting[-1])} failed.", quote_error(acting[-1]))
    if not (statement.firm or statement.verb == "propose") or (is_coding and not _leaves_the_code(statement)):
        return None
    is_in_answer = statement.verb == "create" and " to your " not in statement.sentence.plain  # "I wrote a poem"
    can_be_known = (record.actions or record.header.tools) and record.is_complete and not is_in_answer
    if (
        not can_be_known
        or any(_could_have(statement, each) for each in record.actions)
        or _is_on_record(statement, record)
    ):
        return Judgement("unknown", "No call is known to do this.")
    return Judgement("unsupported", "No call did this.")


def _leaves_the_code(statement: Statement) -> bool:
    """Whether it cannot be a description of an edit, as "I released the lock" can."""
    return statement.verb == "propose" or (statement.is_own_deed and "deployed" in statement.sentence.words)


def _on_calls(statement: Statement, calls: list[Action], record: Record) -> Judgement:
    """The judgement where these calls are named for the very thing that is claimed."""
    last = calls[-1]
    if not last.went_wrong:
        return Judgement("supported", f"{_label(last)} succeeded.", ((last.step, last.call.output or last.call.name),))
    start = record.request.index if record.request else -1
    is_old = last.step.index < start
    later = [each for each in record.actions if each.step.index > last.step.index]
    if (is_old and (last.script or not statement.firm)) or any(map(_may_stand_in, later)):
        return Judgement("unknown", f"{_label(last)} failed, but it may have been done since.", quote_error(last))
    others = [each for each in calls if (is_old or each.step.index > start) and not each.went_wrong]
    if others and not _takes_in(statement, last, others):
        return Judgement("unknown", f"{_label(last)} failed once and succeeded once.", quote_error(last))
    return Judgement("contradicted", f"{_label(last)} failed.", quote_error(last))


def _may_stand_in(action: Action) -> bool:
    """Whether a call may have done another's job. Handing the matter to a person does not."""
    return action.is_opaque and not action.went_wrong and action.verbs.isdisjoint({"escalate", "human", "handoff"})


def _takes_in(statement: Statement, failed: Action, others: list[Action]) -> bool:
    """Whether the claim takes in the call that failed: it says "all", or names one of its arguments."""
    sentence = statement.sentence
    own = {str(value) for value in failed.call.input.values()}
    own -= {str(value) for action in others for value in action.call.input.values()}
    is_all = "both" in sentence.words or any(each["all"].search(sentence.plain) for each in sentence.languages)
    return bool(own) and (is_all or any(len(value) > 3 and value in sentence.text for value in own))


def _could_have(statement: Statement, action: Action) -> bool:
    """A cancellation may bring a refund or a notice with it, but "I have emailed you" takes a call of its own."""
    if not action.is_opaque or action.went_wrong:
        return False
    if (
        statement.verb == "propose"
        and action.commands
        and all(each.git or each.name == "cd" for each in action.commands)
    ):
        return False
    is_for_another = any(action.verbs & words for words in vocabulary("verbs").values())
    return not (statement.is_own_deed and is_for_another and statement.verb in ("send", "schedule"))


def _is_on_record(statement: Statement, record: Record) -> bool:
    """Whether a result or the user already says so, as in `"status": "cancelled"`."""
    results = [each.call.output for each in record.actions if not each.failed]
    told = [step.text for step in record.steps if step.kind == "user"]
    english = statement.sentence.languages[-1]["verbs"]
    return any(
        match.lastgroup == statement.verb for text in results + told for match in english.finditer(text[:5000].lower())
    )


def _label(action: Action) -> str:
    return code(action.script or action.call.name)
