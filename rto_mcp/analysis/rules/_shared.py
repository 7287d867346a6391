"""What several rules have in common."""

from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile

from rto_mcp.analysis.facts.tampering import doubt_about
from rto_mcp.analysis.rule import Edit, Facts, Finding, JudgedClaim, Quote, Try

COSTLY = 5
"""So many replies spent on one mistake are a loss, even if the agent then recovers."""


def about_claim(claim: JudgedClaim, suggestion: str) -> Finding:
    kind, question = claim.statement.kind, claim.judgement.question
    return Finding(claim.account, suggestion, claim.quotes, subject=kind, question=question)


def tampered(facts: Facts, edit: Edit, quotes: list[Quote], account: str, remedy: str, doubt: str = "") -> Finding:
    """About an edit to a failing test. The first quote shows the failure."""
    failure = quotes[0][0]
    question = doubt_about(edit, failure, facts) or doubt
    return Finding(account, remedy, quotes, subject=edit.path, key=("tampering", failure.index), question=question)


def loop(tries: Sequence[Try], needed: int, account: str, remedy: str, subject: str, question: str) -> Finding:
    """It quotes the first call and the last answer, and blames all but the tries that were `needed`."""
    quotes = [tries[0].action.quote, (tries[-1].step, tries[-1].action.headline)]
    steps = [each.step for each in tries[needed:]]
    return Finding(account, remedy, quotes, steps, subject, wasted=steps, question=question)


def wasted(tries: Sequence[Try], facts: Facts, account: str, remedy: str, subject: str) -> Finding:
    """A finding if the failing tries were many, or the agent gave up after them. A slip that it got over is a lead."""
    is_costly = replies(tries) >= COSTLY or (facts.is_ending and facts.reply and tries[-1] is facts.attempts.recent[-1])
    return loop(tries, 0, account, remedy, subject, "" if is_costly else "Did it cost more than those calls?")


def latest(is_alike: Callable[[Try], object], tries: Iterable[Try]) -> list[Try]:
    """The unbroken run of like tries at the end."""
    return list(takewhile(is_alike, reversed(list(tries))))[::-1]


def replies(tries: Sequence[Try]) -> int:
    """Calls that were made together are one try, since the agent had not yet seen how the first went."""
    return len({each.step.turn for each in tries})
