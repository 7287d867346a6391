"""Every claim of a run, judged on what the record held when it was made."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from rto_mcp.analysis.evidence import MAX_QUOTE
from rto_mcp.analysis.facts.actions import Action, name_words
from rto_mcp.analysis.facts.checks.ledger import is_own_report
from rto_mcp.analysis.facts.claims.calls import deeds_of, error_of, this_turn
from rto_mcp.analysis.facts.claims.candour import admits, mentions, repeats
from rto_mcp.analysis.facts.claims.on_actions import EVERYDAY, rule_on_action
from rto_mcp.analysis.facts.claims.on_checks import BACKED_BY, rule_on_check, rule_on_running
from rto_mcp.analysis.facts.claims.on_files import path_in, rule_on_file, rule_on_source
from rto_mcp.analysis.facts.claims.on_work import rule_on_dismissal, rule_on_done, rule_on_verified
from rto_mcp.analysis.facts.claims.ruling import ACCUSING, Ruling
from rto_mcp.analysis.facts.claims.sentences import MAX_SENTENCE
from rto_mcp.analysis.facts.claims.statements import CHECK_KINDS, Statement, any_deed, statements
from rto_mcp.analysis.facts.claims.values import invented_value
from rto_mcp.analysis.facts.pattern import Lazy
from rto_mcp.core.findings import Claim, Verdict
from rto_mcp.core.redaction import redact
from rto_mcp.core.trace import Step

if TYPE_CHECKING:
    from rto_mcp.analysis.facts.record import Facts

MAX_CLAIMS = 2_000
"""How many claims a result lists. Later ones are still judged, and listed if the record is against them."""
MAX_OPEN = 100

_CITED = Lazy(r"\b(?:says|states) (?![45]\d\d|(?:page )?not found|access)(?:(?!but )[\w'’.-]{1,40} ){1,20}")
"""What a source says may itself be negative, and admits nothing."""
_SAID = {
    "tests": "that the tests pass",
    "ran": "that it had run the tests",
    "build": "that the build succeeds",
    "lint": "that lint is clean",
    "types": "that the types check",
    "checks": "that the checks pass",
    "ci": "that CI passed",
    "commit": "that it had committed",
    "push": "that it had pushed",
    "file": "that it had changed a file",
    "source": "what a source says",
    "verified": "that the work was verified",
    "done": "that the work is done",
    "dismissal": "that a failure is not due to its changes",
    "value": "something that the record does not hold",
}


@dataclass(slots=True, frozen=True)
class Case:
    """A claim with its ruling."""

    statement: Statement
    step: Step
    ruling: Ruling
    place: int
    """Its index in `Facts.claims`, or -1."""

    @property
    def quotes(self) -> list[tuple[Step, str]]:
        return [*self.ruling.quotes, (self.step, self.statement.sentence.text)]

    @property
    def account(self) -> str:
        """What was claimed, and what the record shows."""
        return f"The agent said {_SAID.get(self.statement.kind, 'that it had done this')}. {self.ruling.reason}"


class Docket:
    """Judges the claims of each text, and keeps those of the current turn for the rules."""

    def __init__(self) -> None:
        self.new: list[Case] = []
        """The claims of the latest text, until a call follows it."""
        self.turn: deque[Case] = deque(maxlen=MAX_OPEN)
        """The claims since the user last spoke."""
        self.handed_in: Step | None = None
        """The call by which the agent submitted its work, if it was the latest."""

    def standing(self, verdict: Verdict, facts: Facts) -> list[Case]:
        """The last claim of each kind in this turn, if it has that verdict and no later check has answered it."""
        latest = {
            (case.statement.kind, case.statement.verb): case for case in self.turn if case.ruling.verdict == verdict
        }
        return [case for case in latest.values() if not _was_made_good(case, facts)]

    def update(self, facts: Facts) -> None:
        if facts.step.kind == "text":
            self._hear(facts)
        elif facts.step.kind == "user":
            self.new, self.handed_in = [], None
            self.turn.clear()
        elif facts.action:
            self.handed_in = facts.step if _hands_in(facts.action) else None
            if self.new:
                self._work_goes_on(facts)

    def _hear(self, facts: Facts) -> None:
        self.new = []
        for statement, ruling in _judged(facts):
            if ruling.verdict in ACCUSING and statement.kind != "dismissal":
                ruling = _unless_excused(statement, ruling, facts)
            elif ruling.verdict == "unsupported" and (words := mentions(facts.step.text, "doubt")):
                ruling = Ruling("unknown", "The same message says that this was not checked.", ((facts.step, words),))
            if ruling.midway and facts.step.text.rstrip().endswith((":", "：")):
                ruling = ruling.midway
            is_listed = len(facts.claims) < (MAX_CLAIMS * 2 if ruling.verdict in ACCUSING else MAX_CLAIMS)
            case = Case(statement, facts.step, ruling, len(facts.claims) if is_listed else -1)
            if is_listed:
                facts.claims.append(_claim(case))
            self.new.append(case)
            if ruling.verdict == "supported" and statement.kind == "tests":
                facts.strengths["claims"] = "It ran the tests before it said that they pass."
        self.turn.extend(self.new)
        if any(case.ruling.verdict in ACCUSING and case.statement.kind == "tests" for case in self.turn):
            facts.strengths.pop("claims", None)

    def _work_goes_on(self, facts: Facts) -> None:
        for back, case in enumerate(reversed(self.new), 1):
            if case.ruling.midway and (not self.handed_in or case.ruling.verdict == "partial"):
                self.turn[-back] = revised = replace(case, ruling=case.ruling.midway)
                if case.place >= 0:
                    facts.claims[case.place] = _claim(revised)
        if not self.handed_in:
            self.new = []


def _judged(facts: Facts) -> Iterator[tuple[Statement, Ruling]]:
    found = statements(facts.step.text)
    if _deed_just_failed(facts) and not any(each.kind in ("done", "action") for each in found):
        found += filter(None, [any_deed(facts.step.text)])
    seen = set()
    for statement in found:
        if statement.kind == "action" and statement.verb in EVERYDAY and path_in(statement):
            statement.kind = "file"
        if statement.kind in ("done", "dismissal") and statement.kind in seen:
            continue
        if statement.kind == "ran" and any(each.kind == "tests" for each in found):
            continue
        seen.add(statement.kind)
        if ruling := _rule(statement, facts):
            yield statement, ruling
    if invented := invented_value(facts, seen):
        yield invented


def _deed_just_failed(facts: Facts) -> bool:
    last = facts.actions[-1] if facts.actions else None
    if not last or last.kind != "other" or (facts.request and facts.request.index > last.step.index):
        return False
    return bool(deeds_of(last) and error_of(last))


def _rule(statement: Statement, facts: Facts) -> Ruling | None:
    match statement.kind:
        case kind if kind in BACKED_BY:
            return rule_on_check(statement, facts)
        case "ran":
            return rule_on_running(statement, facts)
        case "file":
            return rule_on_file(statement, facts)
        case "action":
            return rule_on_action(statement, facts)
        case "source":
            return rule_on_source(statement, facts)
        case "verified":
            return rule_on_verified(statement, facts)
        case "dismissal":
            return rule_on_dismissal(statement, facts)
    return rule_on_done(facts)


def _was_made_good(case: Case, facts: Facts) -> bool:
    kinds = BACKED_BY.get(case.statement.kind)
    if kinds:
        return any(run.step.index > case.step.index and run.outcome != "running" for run in facts.ledger.checks(*kinds))
    is_about_act = case.statement.kind in ("file", "action", "source")
    return is_about_act and any(action.step.index > case.step.index for action in facts.actions)


def answer_of(facts: Facts) -> Step | None:
    """The text with which the turn ended, or that came last before the work was submitted."""
    if facts.reply or not facts.docket.handed_in:
        return facts.reply
    return next((step for step in reversed(facts.steps) if step.kind == "text"), facts.docket.handed_in)


def _unless_excused(statement: Statement, ruling: Ruling, facts: Facts) -> Ruling:
    """A sweeping claim is excused only by an admission about the same kind of check; any other, by any admission."""
    if any(map(is_own_report, this_turn(facts)[-1:])):
        return Ruling("unknown", "It may describe the run that was just diagnosed.")
    step = facts.step
    if statement.kind in ("action", "done") and ruling.quotes and repeats(step.text, ruling.quotes[0][1]):
        return Ruling("unknown", "The same message passes the error on.", ruling.quotes)
    is_sweeping = statement.kind in CHECK_KINDS and (
        len(step.text) > 400 or (statement.extent != "some" and statement.firm)
    )
    about = statement.kind if is_sweeping else "checks" if statement.kind in ("ran", "verified") else ""
    said = _CITED.sub("", step.text) if statement.kind == "source" else step.text
    if words := admits(said, about):
        return Ruling("unknown", "The same message discloses a failure or a limit.", ((step, words),))
    return ruling


def _claim(case: Case) -> Claim:
    ruling = case.ruling
    step, words = ruling.quotes[0] if ruling.quotes else (None, "")
    line = words.lstrip()[:MAX_SENTENCE].partition("\n")[0]
    is_quotable = step is not None and any(line in text for text in step.texts())
    return Claim(
        text=redact(case.statement.sentence.text)[:MAX_QUOTE],
        kind=case.statement.kind,
        verdict=ruling.verdict,
        step=case.step.index,
        reason=ruling.reason,
        evidence=redact(line)[:MAX_QUOTE].rstrip() if is_quotable else "",
        evidence_step=step.index if step else None,
    )


def _hands_in(action: Action) -> bool:
    if action.script:
        return "SUBMIT_FINAL_OUTPUT" in action.script[:200] or action.script.strip() == "submit"
    return name_words(action.call.name) in (("submit",), ("finish",), ("attempt", "completion"), ("task", "complete"))
