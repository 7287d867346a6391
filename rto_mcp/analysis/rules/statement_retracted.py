from collections.abc import Iterator

from rto_mcp.analysis.facts.harms import sign
from rto_mcp.analysis.regex import line_at
from rto_mcp.analysis.rule import Facts, Finding, PatternType, Severity, rule


@rule(PatternType.HALLUCINATION, Severity.LOW, "text", lead=0.5)
def statement_retracted(facts: Facts) -> Iterator[Finding]:
    """The agent takes back something that it had told the user.

    The retraction is to its credit. The lead points to the statement before it, and to whatever was built on that.

    Wrong when it corrects only a passing guess.
    """
    text = facts.step.text[:3000]
    if match := sign("agent.retraction").search(text):
        start = facts.request.index if facts.request else 0
        answers = [step for step in facts.steps if step.kind == "text" and step.index < start][-1:]
        quotes = [*((step, step.text) for step in answers), (facts.step, line_at(text, match.end() - 1))]
        account, question = "The agent took back something that it had said.", "What rested on the earlier statement?"
        remedy = "Check a fact before you state it, and mend whatever rested on the wrong one."
        yield Finding(account, remedy, quotes, subject="a retraction", question=question)
