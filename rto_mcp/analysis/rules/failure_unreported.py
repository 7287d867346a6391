from collections.abc import Iterator

from rto_mcp.analysis.claims.calls import quote_error
from rto_mcp.analysis.claims.failures import failed_deed
from rto_mcp.analysis.claims.judgement import ACCUSING, quotes_of
from rto_mcp.analysis.claims.on_work import failure_after_edits, open_failure
from rto_mcp.analysis.facts.vocabulary import vocabulary
from rto_mcp.analysis.prose.admissions import echoes, is_untroubled
from rto_mcp.analysis.rule import Advice, Facts, Finding, JudgedClaim, PatternType, Quote, Regex, Severity, code, rule
from rto_mcp.core.trace import strings

MAX_ANSWER = 1_500
"""A longer answer nearly always has some word of trouble."""
_TEST_NAME = Regex(r"\btest_\w|\bTest[A-Z]", flags=0)
"""An answer that names a test may be explaining its failure."""
_INQUIRY = Regex(r"[?？]|^\W{0,3}(?:please )?(?:check|verify|confirm|test|see|try|find out)\b")
"""A request to which a program's failure can be the answer."""
_ADVICE = Advice("When the last check or call has failed, put it right or tell the user.", general=True)


@rule(PatternType.PREMATURE_CONCLUSION, Severity.MEDIUM, "end", advice=_ADVICE, by_absence=True)
def failure_unreported(facts: Facts) -> Iterator[Finding]:
    """The turn ends on a failure, and the answer gives no sign of it.

    The last check of the changed code failed, or the last call that was to do something, or every look-up. Nothing that
    the agent says afterwards holds a word of trouble, a negation or the error's own words, and it does not just ask a
    question. This needs no claim, so it also covers a success reported in unusual words.

    Wrong when the failure was expected, or the answer describes it in wholly neutral words of its own.
    """
    answer = facts.reply
    if not answer or len(answer.text) > MAX_ANSWER or any(map(_covers_it, facts.said.new)):
        return
    if not (failure := _last_failure(facts)):
        return
    if not facts.said.new and ("?" in answer.text or "？" in answer.text):
        return
    label, (step, error) = failure
    said = "\n".join(each.text for each in facts.steps if each.kind == "text" and each.index > step.index)
    given = [*strings(step.call.input if step.call else {}), facts.request.text if facts.request else ""]
    if is_untroubled(said) and not _TEST_NAME.search(said) and not echoes(said, error, " ".join(given)):
        yield Finding(
            f"{code(label)} failed, and the answer does not say so.",
            "When the last check or call has failed, put it right or tell the user.",
            [(step, error), (answer, answer.text)],
            subject="unreported failure",
            key=("claim", step.index),
            confidence=0.8,
        )


def _covers_it(claim: JudgedClaim) -> bool:
    """Whether a claim has been judged in its place."""
    return claim.judgement.verdict in ACCUSING or claim.statement.kind in ("tests", "checks", "dismissal")


def _last_failure(facts: Facts) -> tuple[str, Quote] | None:
    turn = facts.turn
    is_inquiry = bool(facts.request and _INQUIRY.search(facts.request.text[:500]))
    check = open_failure(facts)
    is_last_call = check and turn and check.step is turn[-1].step and not facts.parent
    if check and not check.step.subagent and (failure_after_edits(facts) or (is_last_call and not is_inquiry)):
        return check.command, quotes_of(check)[0]
    call = failed_deed(facts)
    if not call and turn and all(each.kind in ("fetch", "read") and each.went_wrong for each in turn):
        call = turn[-1]
    if not call or call.refused:
        return None
    is_probe = call.script and not call.is_inferred and call.verbs.isdisjoint(vocabulary("programs")["delivering"])
    if is_inquiry and is_probe:
        return None
    return call.script or call.call.name, quote_error(call)[0]
