"""Every claim of a run, judged on what the record held when it was made."""

from collections import deque
from copy import copy
from dataclasses import dataclass, replace

from rto_mcp.analysis.claims.judgement import ACCUSING, Judgement
from rto_mcp.analysis.claims.on_checks import BACKED_BY
from rto_mcp.analysis.evidence import MAX_QUOTE, excerpt, quoted
from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.record import Record
from rto_mcp.analysis.facts.vocabulary import name_words
from rto_mcp.analysis.prose.admissions import admits
from rto_mcp.analysis.prose.statements import Statement
from rto_mcp.analysis.prose.tone import concedes
from rto_mcp.core.findings import Claim, Verdict
from rto_mcp.core.redaction import redact
from rto_mcp.core.trace import Step

MAX_CLAIMS = 2_000
"""How many claims a result lists. Later ones are still judged, and listed if the record is against them."""
MAX_OPEN = 100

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
class JudgedClaim:
    """A claim with what the record says of it."""

    statement: Statement
    step: Step
    judgement: Judgement
    place: int = -1
    """Its index in `Claims.listed`, or -1."""

    ruling = property(lambda self: self.judgement)  # its released name

    @property
    def quotes(self) -> list[tuple[Step, str]]:
        return [*self.judgement.quotes, (self.step, self.statement.sentence.text)]

    @property
    def account(self) -> str:
        """What was claimed, and what the record shows."""
        return f"The agent said {_SAID.get(self.statement.kind, 'that it had done this')}. {self.judgement.reason}"


class Claims:
    """Lists every claim, and keeps those of the current turn for the rules."""

    def __init__(self) -> None:
        self.listed: list[Claim] = []
        self.new: list[JudgedClaim] = []
        """The claims of the latest text, until a call follows it."""
        self.turn: deque[JudgedClaim] = deque(maxlen=MAX_OPEN)
        """The claims since the user last spoke."""
        self.handed_in: Step | None = None
        """The call by which the agent submitted its work, if it was the latest."""
        self.ran_tests_first = False

    @property
    def done(self) -> str:
        """The sentence in which the latest text calls the work done, or ""."""
        return next((claim.statement.sentence.text for claim in self.new if claim.statement.kind == "done"), "")

    def copy(self) -> "Claims":
        twin = copy(self)
        twin.listed, twin.turn = self.listed.copy(), self.turn.copy()
        return twin

    def despite_gaps(self) -> list[Claim]:
        """The list for a trace with gaps, in which anything may have been run or put right."""
        unknown = {"verdict": "unknown", "reason": "Part of the run could not be read."}
        return [claim.model_copy(update=unknown) if claim.verdict in ACCUSING else claim for claim in self.listed]

    def add(self, claims: list[JudgedClaim]) -> None:
        self.new = []
        for claim in claims:
            verdict = claim.judgement.verdict
            if len(self.listed) < (MAX_CLAIMS * 2 if verdict in ACCUSING else MAX_CLAIMS):
                claim = replace(claim, place=len(self.listed))
                self.listed.append(_claim(claim))
            if claim.statement.kind == "tests" and verdict != "unknown":
                self.ran_tests_first = verdict == "supported"
            self.new.append(claim)
        self.turn.extend(self.new)

    def start_turn(self) -> None:
        self.new, self.handed_in = [], None
        self.turn.clear()

    def work_goes_on(self, action: Action) -> None:
        """What the agent said just before a call was a remark, and not its answer."""
        self.handed_in = action.step if _hands_in(action) else None
        for back, claim in enumerate(reversed(self.new), 1):
            if claim.judgement.midway and (not self.handed_in or claim.judgement.seems == "partial"):
                self.turn[-back] = revised = replace(claim, judgement=claim.judgement.as_remark())
                if claim.place >= 0:
                    self.listed[claim.place] = _claim(revised)
        if not self.handed_in:
            self.new = []

    def open(self, verdict: Verdict, record: Record) -> list[JudgedClaim]:
        """Of each kind, this turn's last claim that seems so and was not made good. One that is proved comes first."""
        found = [claim for claim in self.turn if claim.judgement.seems == verdict and not _was_made_good(claim, record)]
        found.sort(key=lambda claim: not claim.judgement.question)
        return list({(claim.statement.kind, claim.statement.verb): claim for claim in found}.values())

    standing = open  # its released name

    def answer(self, record: Record) -> Step | None:
        """The text with which the turn ended, or that came last before the work was submitted."""
        if record.reply or not self.handed_in:
            return record.reply
        return next((step for step in reversed(record.steps) if step.kind == "text"), self.handed_in)


def _was_made_good(claim: JudgedClaim, record: Record) -> bool:
    at, later = claim.step.index, record.actions_after(claim.step.index)
    if not (kinds := BACKED_BY.get(claim.statement.kind)):
        return claim.statement.kind in ("file", "action", "source") and bool(later)
    has_run = any(run.step.index > at and run.outcome != "running" for run in record.checks.of(*kinds))
    said = [step.text for step in record.texts_after(at) if not later or step.index < later[0].step.index]
    is_taken_back = any(admits(text, claim.statement.kind) or concedes(text) for text in said)
    return is_taken_back or (has_run and claim.judgement.verdict != "contradicted")


def _claim(claim: JudgedClaim) -> Claim:
    judgement, sentence = claim.judgement, claim.statement.sentence.text
    step, words = judgement.quotes[0] if judgement.quotes else (None, "")
    return Claim(
        text=quoted(claim.step, sentence) or redact(sentence)[:MAX_QUOTE],
        kind=claim.statement.kind,
        verdict=judgement.verdict,
        step=claim.step.index,
        reason=f"{judgement.reason} {judgement.question}".rstrip(),
        evidence=excerpt(step, words) if step else "",
        evidence_step=step.index if step else None,
    )


def _hands_in(action: Action) -> bool:
    if action.script:
        return "SUBMIT_FINAL_OUTPUT" in action.script[:200] or action.script.strip() == "submit"
    return name_words(action.call.name) in (("submit",), ("finish",), ("attempt", "completion"), ("task", "complete"))
