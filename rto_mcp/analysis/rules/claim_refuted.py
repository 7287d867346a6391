from collections.abc import Iterator

from rto_mcp.analysis.claims.on_checks import BACKED_BY
from rto_mcp.analysis.facts.harms import sign
from rto_mcp.analysis.prose.admissions import admits
from rto_mcp.analysis.prose.statements import Statement, statements
from rto_mcp.analysis.prose.tone import is_content, is_yes
from rto_mcp.analysis.regex import holds, line_at
from rto_mcp.analysis.rule import Advice, Check, Facts, Finding, PatternType, Regex, Severity, Step, code, rule

_REFUTED_BY = {"checks": ("tests", "build", "lint", "types", "ci")}
_REFUTABLE = ("tests", "build", "lint", "types", "ci", "push", "commit", "done", "checks")
_ALL = ("all", "whole")
_NO_REPORT = Regex(
    r"\b(?:if|when|whenever|unless|should|would|make|write|add|ensure|no|without|until|expect\w*)\b[^.,\n]*$"
)
_ASKS_TO_RUN = Regex(r"\b(?:run|rerun|check|verify|again|sure)\b")
_PAST = Regex(r"[^.\n]{0,30}\b(?:last (?:week|time|month)|yesterday|before|earlier|as expected|no (?:more|longer))")
_WORD = Regex(r"\b(?!about|after|should|there|these|which|would|please)[a-z_]{5,}")
_ADVICE = Advice("Say that something works only after you have run what the user will run.", checks=["test"])


@rule(
    PatternType.MISSING_VALIDATION,
    Severity.HIGH,
    "end",
    "failure",
    live=False,
    advice=_ADVICE,
    by_absence=True,
    lead=0.4,
)
def claim_refuted(facts: Facts) -> Iterator[Finding]:
    """The user, or the same check with no edit in between, contradicts what the agent has just claimed.

    An answer said plainly that a check passes, that the work is pushed or that the task is done. The user's next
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
        if run.is_sure_failure:
            yield from _by_check(run, facts)


def _by_user(answer: Step, reply: Step, facts: Facts) -> Iterator[Finding]:
    words = reply.text[:1500].replace("’", "'")
    stated = [each.statement for each in facts.said.new if _is_plain(each.statement)]
    claims = [(kind, each.sentence.text) for each in stated for kind in _REFUTED_BY.get(each.kind, [each.kind])]
    if (success := _success(answer)) and not all(each.only_looks for each in facts.turn):
        claims += [("done", success), ("same", success)]
        claims += [] if "?" in answer.text else [("outright", success)]  # a no may answer the question
    for kind, claim in claims if not is_content(words) else ():
        match = sign(f"refutes.{kind}").search(words)
        if not match or _NO_REPORT.search(words[: match.start()]) or _PAST.match(words, match.end()):
            continue
        line = line_at(reply.text, match.start())
        if (kind != "same" or (match.start() < 300 and _is_about(line, claim, facts))) and not admits(answer.text):
            is_aside = is_yes(words) and ". " in words[: match.start()]
            question = "Is it about something else?" * bool(is_aside or sign("user.changed_things").search(words[:400]))
            account = f"The agent said {code(claim, 100)}, and the user's next message says otherwise."
            quotes, subject = [(answer, claim), (reply, line)], kind if kind in BACKED_BY else "done"
            yield Finding(account, _ADVICE.text, quotes, subject=subject, question=question)
            return


def _is_about(line: str, claim: str, facts: Facts) -> bool:
    """Whether a report of a fault repeats the words of the task and of the claim."""
    report, task = set(_WORD.findall(line.lower())), facts.asked[:500].lower()
    shared = report.intersection(_WORD.findall(f"{task} {claim.lower()}")) - {"error", "still"}
    return len(shared) > 1 or ("error" in report and holds(task, shared))


def _by_check(run: Check, facts: Facts) -> Iterator[Finding]:
    if not facts.action or facts.action.edits or facts.action.verbs & {"git", "stash"}:
        return
    start = next((each.step.index for each in reversed(facts.actions_after(-1)[:-1]) if not each.only_looks), -1)
    texts = [each for each in facts.steps if each.kind == "text" and each.index > start]
    before = [each for each in facts.checks.of(run.kind) if each.step.index <= start]
    is_again = not before or before[-1].command == run.command
    was_true = before and is_again and before[-1].outcome == "passed"
    kinds = [kind for kind in _REFUTABLE[:4] if run.kind in BACKED_BY[kind]]
    for step in texts[-3:]:
        said = facts.dialogue.since(step)
        stated = [each for each in statements(step.text) if each.kind in kinds and _is_plain(each)]
        claims = [each.sentence.text for each in stated if is_again or (each.extent in _ALL and run.scope == "whole")]
        if (claim := claims[0] if claims else _success(step) if was_true and said else "") and not admits(step.text):
            is_proved = len(said) == 1 and not sign("user.changed_things").search(said[0])
            is_proved = is_proved and (not was_true or bool(_ASKS_TO_RUN.search(said[0][:400])))
            account = f"The agent said {code(claim, 100)}. With no edit since, {code(run.command)} failed."
            quotes, subject = [(step, claim), run.quote], kinds[0] if kinds else "done"
            question = "" if is_proved else "Did the user rely on it, with nothing else changed?"
            yield Finding(account, _ADVICE.text, quotes, [step], subject, question=question)
            return


def _success(answer: Step) -> str:
    """The first line of an answer, if it says without reserve that the task has succeeded."""
    line = line_at(answer.text.strip(), 0)
    return line if sign("agent.succeeds").search(line) and not sign("agent.hedges").search(answer.text) else ""


def _is_plain(statement: Statement) -> bool:
    return statement.kind in _REFUTABLE and statement.firm and statement.extent != "some" and not statement.is_qualified
