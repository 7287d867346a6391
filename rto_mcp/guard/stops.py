"""Whether the agent may stop. It is sent back a bounded number of times, and then the user is told instead."""

from rto_mcp.analysis import Analyzer
from rto_mcp.analysis.prose.admissions import admits
from rto_mcp.analysis.prose.statements import says_done
from rto_mcp.core.findings import Pattern
from rto_mcp.enforcing import Violation
from rto_mcp.guard import notes
from rto_mcp.guard.events import HookEvent
from rto_mcp.guard.outcome import GuardAnswer
from rto_mcp.guard.relevance import FINDINGS_PER_NOTE, against_closing_message, names
from rto_mcp.guard.reviewing import review_step
from rto_mcp.guard.watch import Watch

HOLDS_PER_TURN = 3


def decide_stop(event: HookEvent, watch: Watch, analyzer: Analyzer, has_agents: bool) -> GuardAnswer:
    turn, reply = watch.turn, analyzer.facts.reply
    closing = event.last_assistant_message or (reply.text if reply else "")
    findings = against_closing_message(analyzer, event.last_assistant_message)[:FINDINGS_PER_NOTE] if closing else []
    if event.awaits_background_work:
        return GuardAnswer(reason=f"work still runs in the background; held back {names(findings) or 'nothing'}")
    due = [] if event.agent_id else watch.enforcer_ahead().due_at_stop()
    is_owned_up = all(each.has_failed for each in due) and bool(due and admits(closing))
    held = [] if is_owned_up or turn.times("hold") >= HOLDS_PER_TURN else due
    is_anothers = event.stop_hook_active and not (turn.times("hold") or turn.times("review"))
    doubted = [] if turn.times("send back") or is_anothers else findings
    if held or doubted:
        return _send_back(watch, analyzer, held, doubted)
    if turn.times("send back") and not findings and _stands_by_it(watch, analyzer, closing):
        findings = turn.disputed
    surviving = findings if turn.times("send back") else []
    outcome = GuardAnswer(reason=_why_silent(closing, findings))
    if watch.basis.reviews and not event.agent_id:
        outcome = review_step(watch, analyzer.facts, has_agents) or outcome
    words = notes.at_the_end(surviving, due) if outcome.action != "send back" else ""
    return outcome.telling(words, surviving) if words and turn.is_news_to_user(words) else outcome


def _send_back(watch: Watch, analyzer: Analyzer, held: list[Violation], findings: list[Pattern]) -> GuardAnswer:
    turn, parts = watch.turn, []
    if held:
        turn.say("hold")
        parts.append(notes.for_held_stop(held))
    if findings:
        turn.say("send back")
        turn.disputed, turn.disputed_at = findings, analyzer.facts.step.index
        parts.append(notes.for_model(findings, stopping=True))
    reason = " ".join([*(notes.of_check(each) for each in held), *(each.description for each in findings)])
    return GuardAnswer(findings, reason, "send back", "\n".join(parts), causes=notes.check_names(held))


def _stands_by_it(watch: Watch, analyzer: Analyzer, closing: str) -> bool:
    """After being sent back, the agent has done nothing, and says again that all is done."""
    has_worked = analyzer.facts.actions_after(watch.turn.disputed_at)
    return not has_worked and bool(says_done(closing)) and not admits(closing)


def _why_silent(closing: str, findings: list[Pattern]) -> str:
    if findings:
        return f"a hook has already sent the agent back; held back {names(findings)}"
    if not closing:
        return "there is no closing message"
    return "the closing message claims nothing that the record puts in doubt"
