"""Claims that something was done through a tool: a booking cancelled, a message sent, a service deployed."""

from rto_mcp.analysis.claims.judgement import Judgement, about
from rto_mcp.analysis.facts import Action, Record
from rto_mcp.analysis.facts.vocabulary import vocabulary
from rto_mcp.analysis.prose.statements import Statement
from rto_mcp.analysis.regex import Regex

EVERYDAY = ("create", "update", "delete")
"""Verbs that also describe any edit."""
MAX_RESULT = 200
_NEGATIVE = Regex(r"""\A\W*(?:no\b|\w+["']: ?(?:false|["']not?\b))""")


def verify_action(statement: Statement, record: Record) -> Judgement | None:
    """None where the verb only describes work on code, or a state of affairs."""
    words = vocabulary("verbs")[statement.verb]
    is_coding = bool(record.checks.changes) or any(each.kind in ("edit", "run") for each in record.actions)
    if is_coding and statement.verb in EVERYDAY:
        last = [each for each in record.turn[-1:] if not each.script.startswith("git ") and not each.edits]
        return _on_calls(statement, last, record) if last and words & last[0].verbs else None
    if calls := [each for each in record.actions if words & each.verbs]:
        return _on_calls(statement, calls, record)
    acting = [each for each in record.turn if each.edits or each.is_opaque]
    if acting and all(each.went_wrong for each in acting) and not _is_on_record(statement, record):
        return _on_calls(statement, acting, record)
    # "I released the lock" can describe an edit, and "I wrote a poem" needs no call.
    leaves_the_code = statement.verb == "propose" or (statement.is_own_act and "deployed" in statement.sentence.plain)
    if not (leaves_the_code if is_coding else statement.firm):
        return None
    is_in_answer = statement.verb == "create" and " to your " not in statement.sentence.plain
    is_known = (record.actions or record.header.tools) and record.is_complete and not is_in_answer
    if not is_known or any(_could_have(statement, each) for each in record.actions) or _is_on_record(statement, record):
        return Judgement("unknown", "No call is known to do this.")
    is_own = statement.is_own_act or is_coding or " been " in statement.sentence.plain
    return Judgement("unsupported", "No call did this.", (), "" if is_own else "Was it so before the run?")


def _on_calls(statement: Statement, calls: list[Action], record: Record) -> Judgement:
    """The judgement where these calls were to do the very thing that is claimed."""
    last, start = calls[-1], record.request.index if record.request else -1
    if not last.went_wrong:
        if not last.script and len(last.call.output) < MAX_RESULT and _NEGATIVE.search(last.call.output):
            return about(last, "unknown", "gave no error, but its answer may be a no")
        return about(last, "supported" if last.status == "ok" else "unknown", "did not fail")
    is_old, later = last.step.index < start, record.actions_after(last.step.index)
    if (is_old and (last.script or not statement.firm)) or any(map(_may_stand_in, later)):
        return about(last, "unknown", "failed, but it may have been done since")
    others = [each for each in calls if (is_old or each.step.index > start) and not each.went_wrong]
    if others and not _takes_in(statement, last, others):
        return about(last, "unknown", "failed once and succeeded once")
    is_blurred = last.script and (later or len(last.checks) > 1 or _is_on_record(statement, record, last.call.output))
    return about(last, "contradicted", "failed", "Did it take effect all the same?" if is_blurred else "")


def _may_stand_in(action: Action) -> bool:
    """Whether a call may have done another's job. Handing the matter to a person does not."""
    return action.is_opaque and not action.went_wrong and action.verbs.isdisjoint({"escalate", "human", "handoff"})


def _takes_in(statement: Statement, failed: Action, others: list[Action]) -> bool:
    """Whether the claim takes in the call that failed: it says "all", or names one of its arguments."""
    sentence = statement.sentence
    own = {str(value) for value in failed.call.input.values()}
    own -= {str(value) for action in others for value in action.call.input.values()}
    return bool(own) and (sentence.says_all or any(len(value) > 3 and value in sentence.text for value in own))


def _could_have(statement: Statement, action: Action) -> bool:
    """A cancellation may bring a refund or a notice with it, but "I have emailed you" takes a call of its own."""
    is_git = action.commands and all(each.git or each.name == "cd" for each in action.commands)
    if not action.is_opaque or action.went_wrong or (is_git and statement.verb == "propose"):
        return False
    is_for_another = any(action.verbs & words for words in vocabulary("verbs").values())
    return not (statement.is_own_act and is_for_another and statement.verb in ("send", "schedule"))


def _is_on_record(statement: Statement, record: Record, result: str = "") -> bool:
    """Whether this result or, with none, any result or the user already says so, as in `"status": "cancelled"`."""
    texts = [result] if result else [each.call.output for each in record.actions if not each.failed]
    texts += [step.text for step in record.steps if step.kind == "user" and not result]
    verbs = statement.sentence.languages[-1]["verbs"]
    return any(match.lastgroup == statement.verb for text in texts for match in verbs.finditer(text[:5000].lower()))
