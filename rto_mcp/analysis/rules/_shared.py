"""What several rules have in common."""

from collections.abc import Sequence

from rto_mcp.analysis.rule import Facts, Finding, JudgedClaim, Try

COSTLY = 5
"""So many replies spent on one mistake are a loss, even if the agent then recovers."""


def about_claim(claim: JudgedClaim, suggestion: str, if_lead: float) -> Finding:
    """A finding if the judgement is proved, or else a lead with that confidence."""
    kind, question = claim.statement.kind, claim.judgement.question
    confidence = if_lead if question else 0.9
    return Finding(claim.account, suggestion, claim.quotes, subject=kind, confidence=confidence, question=question)


def replies(tries: Sequence[Try]) -> int:
    """Calls that were made together are one try, since the agent had not yet seen how the first went."""
    return len({each.step.turn for each in tries})


def wasted(tries: Sequence[Try], facts: Facts, description: str, suggestion: str, subject: str) -> Finding:
    """A finding if the failing tries were many, or the agent gave up after them. A slip that it got over is a lead."""
    first, last, steps = tries[0], tries[-1], [each.step for each in tries]
    is_costly = replies(tries) >= COSTLY or (facts.is_ending and facts.reply and last is facts.attempts.recent[-1])
    quotes = [(first.step, first.action.label), (last.step, last.action.headline)]
    confidence, question = (0.85, "") if is_costly else (0.1, "Did it cost more than those calls?")
    return Finding(
        description, suggestion, quotes, steps, subject, None, steps, confidence=confidence, question=question
    )
