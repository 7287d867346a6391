from collections.abc import Iterator

from rto_mcp.analysis.claims.failures import doubt_about, open_failure
from rto_mcp.analysis.prose.admissions import admits
from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, code, rule
from rto_mcp.analysis.rules._shared import about_claim

_MEND = "Finish only after a check has passed on the final code, or say plainly what still fails."
_ADVICE = Advice("If the last check failed, do not call the work done: fix it, or say what fails.", checks=["test"])


@rule(PatternType.PREMATURE_CONCLUSION, Severity.HIGH, "end", advice=_ADVICE, by_absence=True, lead=0.45)
def done_over_failure(facts: Facts) -> Iterator[Finding]:
    """The agent says that the work is done, or submits it, though its last check or its last call failed.

    Nothing ran well afterwards, and the agent does not mention the failure. A failure that it showed to be there
    without its changes does not count. For its own trial script, which can fail by design, it is a lead.

    Wrong when the check was meant to fail, as a test written before its feature is.
    """
    for claim in facts.said.new:
        if claim.statement.kind in ("done", "verified") and claim.judgement.seems == "contradicted":
            finding = about_claim(claim, _MEND)
            finding.subject, finding.key = "done", ("claim", claim.quotes[0][0].index)
            yield finding
    submission, checks = facts.said.handed_in, facts.checks
    if not submission or not checks.last_change(checks.turn_start) or not (failure := open_failure(facts)):
        return
    if not any(admits(step.text, "tests") for step in facts.texts_after(failure.step.index)):
        account = f"The agent submitted its work, though its last check, {code(failure.command)}, did not pass."
        quotes, blamed = [failure.quote, facts.actions[-1].quote], [facts.said.answer(facts) or submission]
        key, question = ("claim", failure.step.index), doubt_about(failure, facts)
        yield Finding(account, _MEND, quotes, blamed, key=key, severity=Severity.MEDIUM, question=question)
