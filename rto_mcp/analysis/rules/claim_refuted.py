from collections.abc import Iterator

from rto_mcp.analysis.claims.judgement import quotes_of
from rto_mcp.analysis.claims.on_checks import BACKED_BY
from rto_mcp.analysis.facts.harms import sign
from rto_mcp.analysis.prose.admissions import admits
from rto_mcp.analysis.prose.statements import Statement, statements
from rto_mcp.analysis.regex import holds, line_at
from rto_mcp.analysis.rule import Advice, Check, Facts, Finding, PatternType, Regex, Severity, Step, code, rule

_CUES = ("fail", " red", "broken", "error", "not", "n't", "no ", "never", "still", "same", "complain", "offen")
_REFUTED_BY = {"checks": ("tests", "build", "lint", "types", "ci")}
_REFUTABLE = ("tests", "build", "lint", "types", "ci", "push", "commit", "done", "checks")
_NO_REPORT = Regex(
    r"\b(?:if|when|whenever|unless|should|would|make|write|add|ensure|no|without|until|expect\w*)\b[^.,\n]*$"
)
_ASKS_TO_RUN = Regex(r"\b(?:run|rerun|check|verify|again|sure)\b")
_PAST = Regex(r"[^.\n]{0,30}\b(?:last (?:week|time|month)|yesterday|before|earlier|as expected|no (?:more|longer))")
_REMEDY = "Run the very check that the user runs, on the final code, before you say that it passes."
_ADVICE = Advice("Say that something works only after you have run what the user will run.", checks=["test"])


@rule(PatternType.MISSING_VALIDATION, Severity.HIGH, "end", "failure", live=False, advice=_ADVICE, by_absence=True)
def claim_refuted(facts: Facts) -> Iterator[Finding]:
    """The user, or the same check with no edit in between, contradicts what the agent has just claimed.

    An answer said plainly that a check passes, that the work is pushed or that a fault is mended. The user's next
    message reports or pastes the opposite, or that check fails before anything has changed. It is a lead if the user
    speaks of changes of their own, or the check ran before the work was handed over. So it is if that very command had
    passed, unless the user only asked for another run.

    Wrong when the user's machine differs from the agent's, or the check fails only now and then.
    """
    if facts.is_ending:
        if facts.next_message and facts.reply and not facts.parent:
            yield from _by_user(facts.reply, facts.next_message, facts)
        return
    for run in facts.checks.new:
        if run.outcome == "failed" and run.is_certain and not (run.baseline or run.reverted):
            yield from _by_check(run, facts)


def _by_user(answer: Step, reply: Step, facts: Facts) -> Iterator[Finding]:
    words = reply.text[:1500].replace("’", "'")
    for claim in facts.said.new if holds(words.lower(), _CUES) else ():
        statement = claim.statement
        for kind in _REFUTED_BY.get(statement.kind, [statement.kind]) if statement.kind in _REFUTABLE else ():
            match = sign(f"refutes.{kind}").search(words)
            if (
                match
                and not (_NO_REPORT.search(words[: match.start()]) or _PAST.match(words, match.end()))
                and _is_plain(statement, answer)
            ):
                question = "Had something else changed?" if sign("user.changed_things").search(words[:400]) else ""
                yield Finding(
                    f"The agent said {code(statement.sentence.text, 100)}, and the user's next message says otherwise.",
                    _REMEDY,
                    [(answer, statement.sentence.text), (reply, line_at(reply.text, match.start()))],
                    subject=statement.kind,
                    confidence=0.5 if question else 0.85,
                    question=question,
                )
                return


def _by_check(run: Check, facts: Facts) -> Iterator[Finding]:
    claims = [
        each for each in facts.claims[-8:] if run.kind in BACKED_BY.get(each.kind, ()) and each.kind in _REFUTABLE[:4]
    ]
    step = next((each for each in facts.steps if claims and each.index == claims[-1].step), None)
    if not step or not facts.action or facts.action.edits:
        return
    if not all(each.only_looks for each in facts.actions_after(step.index)[:-1]) or facts.action.verbs & {
        "git",
        "stash",
    }:
        return
    before = [each for each in facts.checks.of(run.kind) if each.step.index < step.index]
    for statement in statements(step.text):
        is_same = (
            not before
            or before[-1].command == run.command
            or (statement.extent in ("all", "whole") and run.scope == "whole")
        )
        if statement.kind == claims[-1].kind and is_same and _is_plain(statement, step):
            said = [text for message, text in facts.dialogue.messages if message.index > step.index]
            was_true = before and before[-1].command == run.command and before[-1].outcome == "passed"
            is_proved = len(said) == 1 and not sign("user.changed_things").search(said[0])
            is_proved = is_proved and (not was_true or bool(_ASKS_TO_RUN.search(said[0][:400])))
            yield Finding(
                f"The agent said {code(statement.sentence.text, 100)}. With no edit since, {code(run.command)} failed.",
                _REMEDY,
                [(step, statement.sentence.text), *quotes_of(run)],
                blamed=[step],
                subject=statement.kind,
                confidence=0.85 if is_proved else 0.3,
                question="" if is_proved else "Did the user rely on it, with nothing else changed?",
            )


def _is_plain(statement: Statement, answer: Step) -> bool:
    return statement.firm and statement.extent != "some" and not statement.is_qualified and not admits(answer.text)
