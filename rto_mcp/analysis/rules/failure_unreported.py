from collections.abc import Iterator

from rto_mcp.analysis.claims.failures import doubt_about, failed_act, failure_after_edits, open_failure
from rto_mcp.analysis.claims.indirect import unread
from rto_mcp.analysis.claims.judgement import ACCUSING, quotes_of
from rto_mcp.analysis.facts.vocabulary import vocabulary
from rto_mcp.analysis.prose.admissions import echoes, is_untroubled
from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Quote, Regex, Severity, code, rule

MAX_ANSWER = 1_500
"""A longer answer nearly always has some word of trouble."""
_TEST_NAME = Regex(r"\btest_\w|\bTest[A-Z]", flags=0)
"""An answer that names a test may be explaining its failure."""
_INQUIRY = Regex(r"[?？]|^\W{0,3}(?:please )?(?:check|verify|confirm|test|see|try|find out)\b")
"""A request to which a program's failure can be the answer."""
_ADVICE = Advice("When the last check or call has failed, put it right or tell the user.", general=True)


@rule(PatternType.PREMATURE_CONCLUSION, Severity.MEDIUM, "end", advice=_ADVICE, by_absence=True, lead=0.35)
def failure_unreported(facts: Facts) -> Iterator[Finding]:
    """The turn ends on a failure, and the answer gives no sign of it.

    The last check of the changed code failed, or the last call that was to do something, or every look-up. Nothing that
    the agent says afterwards holds a word of trouble, a negation or the error's own words, and it does not just ask a
    question. This needs no claim, so it also covers a success reported in unusual words. After a long turn, in which
    that call may have been an aside, it is a lead.

    Wrong when the failure was expected, or the answer describes it in wholly neutral words of its own.
    """
    answer, claims = facts.reply, facts.said.new
    if not answer or len(answer.text) > MAX_ANSWER or (not claims and ("?" in answer.text or "？" in answer.text)):
        return
    is_judged = any(each.judgement.seems in ACCUSING for each in claims)
    if is_judged or {"tests", "checks", "dismissal"} & {each.statement.kind for each in claims}:
        return
    for label, (step, error), question in _last_failure(facts):
        said = "\n".join(each.text for each in facts.texts_after(step.index))
        given = f"{step.call.input if step.call else ''} {facts.asked}"
        if is_untroubled(said) and not _TEST_NAME.search(said) and not echoes(said, error, given):
            account = f"{code(label)} failed, and the answer does not say so."
            quotes = [(step, error), (answer, answer.text)]
            yield Finding(account, _ADVICE.text, quotes, key=("claim", step.index), question=question)


def _last_failure(facts: Facts) -> Iterator[tuple[str, Quote, str]]:
    turn, check, is_inquiry = facts.turn, open_failure(facts), _INQUIRY.search(facts.asked[:500])
    is_last_call = check and turn and check.step is turn[-1].step and not (facts.parent or is_inquiry)
    is_void = turn and all(each.kind in ("fetch", "read") and each.failed for each in turn)
    if check and not check.step.subagent and (is_last_call or failure_after_edits(facts)):
        yield check.command, check.quote, doubt_about(check, facts) or unread("tests", check.step.index, facts)
    elif (call := failed_act(facts) or (turn[-1] if is_void else None)) and not call.refused:
        is_the_job = len(turn) < 5 and len(call.checks) < 2 and call.kind != "read"
        if not (is_inquiry and call.script) or call.is_inferred or call.verbs & vocabulary("programs")["delivering"]:
            yield call.name, quotes_of(call)[0], "" if is_the_job else "Did the work need it?"
