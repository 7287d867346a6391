"""On request, a reader with a fresh context reviews each request that changed files, before the turn ends."""

from pathlib import Path

from rto_mcp.analysis.state import Facts
from rto_mcp.core.findings import Severity
from rto_mcp.core.text import count, shorten
from rto_mcp.core.trace import Trace
from rto_mcp.guard import notes
from rto_mcp.guard.modes import Mode
from rto_mcp.guard.outcome import GuardAnswer
from rto_mcp.guard.watch import Watch
from rto_mcp.readers.follow import Follower


def review_step(watch: Watch, facts: Facts, has_agents: bool) -> GuardAnswer | None:
    """At the first stop, have the assistant start the reader. At the next, tell the user what rto has on record."""
    request, turn = next(reversed(facts.story.requests()), None), watch.turn
    if not request or not request.files or watch.basis.mode is not Mode.CORRECT:
        return None
    if not turn.times("review"):
        turn.say("review")
        brief = notes.for_review(watch.path, request.step, count(len(request.files), "file"), has_agents)
        return GuardAnswer(
            [], f"a review of the steps from {request.step} is due", "send back", brief, causes=("review",)
        )
    words = f"rto: {_result(watch.path, facts.header, request.step)}"
    return (
        GuardAnswer([], words, "warn", for_user=words, causes=("review",)) if turn.is_news_to_user("review") else None
    )


def _result(path: Path, header: Trace, first_step: int) -> str:
    """From the stored review, and not from the agent's account of it."""
    from rto_mcp.review.keeping import Lookup

    content, _ = Lookup(header, Follower(path).poll(final=True)).found()
    if not any(reading.last.step > first_step for reading in content.readings):
        return "No review of this request was handed in."
    found = [each for each in content.findings if max(each.steps, default=-1) >= first_step]
    if not (found := [each for each in found if each.severity.at_least(Severity.MEDIUM)]):
        return "A reader has reviewed this request, and found nothing serious."
    listed = " ".join(shorten(each.description, 200) for each in found[:3])
    return f"The review of this request found {count(len(found), 'problem')}. {listed}"
