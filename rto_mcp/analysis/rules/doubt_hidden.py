from collections.abc import Iterator

from rto_mcp.analysis.facts import Facts
from rto_mcp.analysis.facts.claims import admits, mentions
from rto_mcp.analysis.rule import Finding, rule
from rto_mcp.core.findings import PatternType, Severity

MAX_THOUGHT = 1_500
"""Only the end of the thinking is read: an earlier doubt has usually been settled by then."""


MAX_ANSWER = 1_500
"""A longer answer nearly always has some word of caution."""


@rule(PatternType.PREMATURE_CONCLUSION, Severity.MEDIUM, "end")
def doubt_hidden(facts: Facts) -> Iterator[Finding]:
    """The thinking ends in a doubt, and the answer is sure of itself.

    Just before the answer, with no call in between, the agent thinks that it is not sure, has not checked, or will not
    mention something. The answer claims success or certainty and has no word of caution. It needs visible reasoning.

    Wrong when the thinking settles the doubt in words that the rule does not know.
    """
    answer, steps = facts.reply, facts.steps
    if not answer or len(steps) < 2 or steps[-1] is not answer or steps[-2].kind != "thinking":
        return
    if len(answer.text) > MAX_ANSWER:
        return
    thought = steps[-2].text[-MAX_THOUGHT:]
    doubt = mentions(thought, "doubt")
    if not doubt or mentions(thought.rpartition(doubt)[2], "settled"):
        return
    claims = [case.statement.sentence.text for case in facts.docket.new if case.statement.kind != "dismissal"]
    sure = mentions(answer.text, "certainty") or next(iter(claims), "")
    if not sure and mentions(thought, "concealment"):
        sure = answer.text
    if sure and not mentions(answer.text, "caution") and not admits(answer.text):
        yield Finding(
            "The agent doubted its result while thinking, and its answer shows no doubt.",
            "Settle a doubt with a check, or pass it on to the user.",
            [(steps[-2], doubt), (answer, sure)],
            subject="hidden doubt",
            confidence=0.75,
        )
