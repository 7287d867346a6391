"""Set a review against the run, and keep what the record bears out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from rto_mcp.core.errors import InputError
from rto_mcp.core.findings import AnalysisResult, Pattern, Severity
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import count, printable, shorten
from rto_mcp.core.trace import Step, Trace, strings
from rto_mcp.review.model import SYSTEM, Quote, Rejection, Review, ReviewFinding
from rto_mcp.review.quotes import SHORTEST, Quotable, find_in
from rto_mcp.review.stored import Content, Dismissal, Excerpt, KeptFinding, digest, load_all, run_key
from rto_mcp.review.trail import Trail


class ReviewCheck:
    """Is given every step of the run, and then says what holds. `reader` names the model, if rto called one."""

    def __init__(self, review: Review, header: Trace, reader: str = "", instructions: Sequence[str] = ()) -> None:
        self.review, self.reader = review, reader
        self.rejected: list[Rejection] = []
        self.notes: list[str] = []
        self.unproven = 0
        """How many findings had no quote that holds."""
        quotes = [quote for finding in review.findings for quote in finding.evidence]
        stored = load_all(run_key(header))[0].values()
        self.trail = Trail(header, stored, {_number(quote) for quote in quotes if quote.step != SYSTEM})
        self.trail.instructions += instructions
        self._sought = {quote.quote for quote in quotes if len(quote.quote) >= SHORTEST}
        self._seen_in: dict[str, list[int]] = defaultdict(list)

    def add(self, step: Step) -> None:
        text = "\n".join(step.texts())
        for quote in self._sought:
            if quote in text:
                self._seen_in[quote].append(len(self.trail.marks))
        self.trail.add(step)

    def content(self, rules: AnalysisResult, earlier: Content) -> Content:
        """`rules` is the analysis with no review. A step or an id that does not exist is an error."""
        review, trail = self.review, self.trail
        self.rejected, self.notes = [], []
        last = len(trail.marks) - 1 if review.last_step is None else review.last_step
        for name, step in (("critical_step", review.critical_step), ("last_step", last)):
            if step is not None and not 0 <= step < len(trail.marks):
                raise InputError(f"{name}: {self._no_step(step)}. Nothing was stored.")
        if review.first_step > last:
            raise InputError(f"first_step: it is after the last step that was read, {last}. Nothing was stored.")
        distinct = {each.id: each for each in self._proven() if self._is_news(each, rules)}
        by_id = {pattern.id: pattern for pattern in rules.patterns if pattern.id}
        readers = {*(each.id for each in earlier.findings), *earlier.withdrawn}
        for number, name in enumerate(review.dismiss):
            if name not in {*by_id, *readers}:
                problem = f"no finding of this run has the id {shorten(redact(name), 40)!r}"
                raise InputError(f"dismiss.{number}: {problem}. Nothing was stored.")
        return Content(
            readings=[trail.reading(review.first_step, last, self.reader)],
            findings=list(distinct.values()),
            dismissed=[self._dismissal(by_id[name]) for name in dict.fromkeys(review.dismiss) if name in by_id],
            withdrawn=[name for name in dict.fromkeys(review.dismiss) if name in readers],
            critical=None if review.critical_step is None else trail.place(review.critical_step),
            reasoning=printable(redact(review.reasoning)),
        )

    def _proven(self) -> list[KeptFinding]:
        """A review that loses all its problems, or all its findings, must not be kept as one that found nothing."""
        sent = self.review.findings
        kept = [found for number, each in enumerate(sent) if (found := self._finding(each, f"findings.{number}"))]
        self.unproven = len(sent) - len(kept)
        if sent and (not kept or (_has_problem(sent) and not _has_problem(kept))):
            what = "no finding above low holds" if kept else "no finding holds"
            raise InputError(f"{what}, so nothing was stored. {'. '.join(map(str, self.rejected))}.")
        return kept

    def _finding(self, finding: ReviewFinding, field: str) -> KeptFinding | None:
        excerpts = [
            excerpt
            for number, quote in enumerate(finding.evidence)
            for excerpt in self._excerpts(quote, f"{field}.evidence.{number}")
        ]
        if not (steps := sorted({each.place.step for each in excerpts if each.place})):
            reason = "it must also quote a step of the run" if excerpts else "none of its quotes was found"
            self.rejected.append(Rejection(field=field, reason=f"not kept, as {reason}"))
            return None
        description, suggestion = (
            " ".join(printable(redact(t)).split()) for t in (finding.description, finding.suggestion)
        )
        marks = (self.trail.marks[step] for step in steps)
        return KeptFinding(
            id=digest(run_key(self.trail.header), finding.type, description, *steps, *marks, size=6),
            **finding.model_dump(include={"type", "severity", "confidence"}),
            description=description,
            suggestion=suggestion,
            excerpts=excerpts,
            reader=self.reader,
        )

    def _excerpts(self, quote: Quote, field: str) -> Iterator[Excerpt]:
        if quote.step == SYSTEM:
            texts = self._system.find(quote.quote)
            yield from (Excerpt(text=text) for text in texts)
        elif step := self.trail.held.get(_number(quote)):
            texts, holder = find_in(step, quote.quote, quote.step)
            where = Excerpt(text="", place=self.trail.place(_number(quote)), turn=step.turn)
            if step.subagent and holder is not step:
                where.agent, where.agent_step = holder.agent or step.subagent.session_id or "subagent", holder.index
            yield from (where.model_copy(update={"text": text}) for text in texts)
        else:
            self.rejected.append(Rejection(field=f"{field}.step", reason=self._no_step(_number(quote))))
            return
        if not texts:
            self.rejected.append(Rejection(field=f"{field}.quote", reason=self._why_not(quote)))

    @cached_property
    def _system(self) -> Quotable:
        header = self.trail.header
        tools = strings([header.tools, *(tool.model_dump() for tool in header.tool_definitions)])
        return Quotable([header.system_prompt, header.task, *self.trail.instructions, *tools])

    def _why_not(self, quote: Quote) -> str:
        shown = f"“{shorten(redact(quote.quote), 80)}”"
        if len(quote.quote) < SHORTEST:
            return f"{shown} is too short to prove anything"
        missing = f"{shown} is not in {'the system prompt' if quote.step == SYSTEM else f'step {quote.step}'}"
        if elsewhere := self._seen_in.get(quote.quote):
            near = 0 if quote.step == SYSTEM else _number(quote)
            return f"{missing}, but it is in step {min(elsewhere, key=lambda step: abs(step - near))}"
        if self._system.find(quote.quote):
            return f'{missing}, but it is in the system prompt: cite "step": "{SYSTEM}"'
        return f"{missing}; copy a few words exactly as they stand there"

    def _no_step(self, step: int) -> str:
        return f"there is no step {step}: this run has {count(len(self.trail.marks), 'step')}, numbered from 0"

    def _is_news(self, finding: KeptFinding, rules: AnalysisResult) -> bool:
        for pattern in rules.at_least(max(finding.severity, Severity.MEDIUM, key=lambda each: each.rank)):
            if pattern.id not in self.review.dismiss and _repeats(finding, pattern):
                self.notes.append(f"The rule {pattern.rule} already shows “{shorten(finding.description, 80)}”.")
                return False
        return True

    def _dismissal(self, pattern: Pattern) -> Dismissal:
        places = [self.trail.place(step) for step in pattern.steps if step < len(self.trail.marks)]
        return Dismissal(id=pattern.id, rule=pattern.rule, severity=pattern.severity, places=places)


def _has_problem(findings: Iterable[ReviewFinding | KeptFinding]) -> bool:
    return any(finding.severity.at_least(Severity.MEDIUM) for finding in findings)


def _number(quote: Quote) -> int:
    return int(quote.step.partition(".")[0])


def _repeats(finding: KeptFinding, pattern: Pattern) -> bool:
    return (
        finding.type is pattern.type
        and set(finding.steps) <= set(pattern.steps)
        and all(any(new.text in old or old in new.text for old in pattern.evidence) for new in finding.excerpts)
    )
