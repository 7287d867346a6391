"""Have a model read a run part by part, and hand in what it says of each as a review."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rto_mcp.core.errors import InputError, ModelError
from rto_mcp.core.findings import AnalysisResult, Severity
from rto_mcp.core.prompts import render
from rto_mcp.core.text import count, shorten
from rto_mcp.core.trace import Step, Trace
from rto_mcp.llm.base import REPLY_TOKENS, Model, Request
from rto_mcp.llm.budget import estimate_tokens
from rto_mcp.llm.structured import UnusableReply, ask_with_reply
from rto_mcp.review.dossier import Dossier
from rto_mcp.review.judge import parts
from rto_mcp.review.judge.parts import RunPart
from rto_mcp.review.judge.verdict import SCHEMA, Verdict, finding_of
from rto_mcp.review.model import MAX_FINDINGS, MAX_REASONING, Review
from rto_mcp.review.questions import QUESTIONS

HERE = Path(__file__).parent
UNKNOWN_CONTEXT = 16_384
SMALLEST_PART, LARGEST_PART = 1500, 100_000
"""Bytes. Models overlook more in a longer text, even one that fits."""

_TOO_LONG = re.compile(r"HTTP 413|HTTP 400.*(?:context|too long|too large|too many tokens)", re.IGNORECASE)


class _Unproven(UnusableReply):
    """The judge finds fault with the run, and nothing that it says holds."""


@dataclass(frozen=True)
class Judge:
    model: Model
    context_tokens: int = UNKNOWN_CONTEXT
    max_tokens: int = REPLY_TOKENS
    thinking: bool = True
    mask: Callable[[str], str] = str
    """Hides the key in what is sent."""
    only_adds: bool = False
    """For a score that a prompt could learn to game: it cannot dismiss a rule's finding, and gets no second try."""

    @property
    def name(self) -> str:
        return self.model.name or "the judge"

    async def read(self, dossier: Dossier, reader: str | None = None) -> ModelError | None:
        """Review what `reader`, or by default anyone, has not read. Gives the error that left something unread."""
        return await _Sitting(self, dossier).read(lambda size: parts.of_run(dossier, dossier.unread(reader), size))

    async def read_request(self, dossier: Dossier, steps: range) -> ModelError | None:
        if not any(steps.start < each.stop and each.start < steps.stop for each in dossier.unread(self.name)):
            return None
        return await _Sitting(self, dossier).read(lambda size: parts.of_request(dossier, steps, size))

    def requests(self, dossier: Dossier) -> list[Request]:
        """What `read` will send, if no reply has to be asked for again."""
        return [self.request(part) for part in parts.of_run(dossier, dossier.unread(), self.room)]

    def request(self, part: RunPart, notes: Sequence[str] = (), refusal: str = "") -> Request:
        record = self.mask(part.text).replace("</record", "<\\/record")
        return Request(
            system=_system(),
            messages=[render(HERE / "part.md", part=part, record=record, notes=notes, refusal=refusal)],
            json_schema=SCHEMA,
            max_tokens=self._reply_tokens,
            thinking=self.thinking,
            temperature=None if self.thinking else 0,
        )

    @property
    def room(self) -> int:
        """The bytes of outline in one call. A tenth of the context is left for what stands around it."""
        tokens = self.context_tokens * 9 // 10 - self._reply_tokens - estimate_tokens(_system())
        return min(max(3 * tokens, SMALLEST_PART), LARGEST_PART)

    @property
    def _reply_tokens(self) -> int:
        return min(self.max_tokens, self.context_tokens // 4)


async def judge(
    model: Model,
    trace: Trace,
    result: AnalysisResult,
    *,
    context_tokens: int = UNKNOWN_CONTEXT,
    max_tokens: int = REPLY_TOKENS,
    thinking: bool = True,
    muted: Collection[str] = (),
    strict: bool = False,
) -> AnalysisResult:
    """A copy of `result` with the findings that the judge proves. None is taken away, and nothing is stored.

    What it failed to read is named in a warning or, if `strict`, raises the model's error.
    """
    dossier = Dossier(in_steps(trace), result, muted=muted)
    error = await Judge(model, context_tokens, max_tokens, thinking, only_adds=True).read(dossier)
    if strict and error and not isinstance(error, _Unproven):
        raise error
    return dossier.result()


def in_steps(trace: Trace) -> Trace:
    """A trace that was built by hand may have unnumbered steps, and its answer in `final_response` alone."""
    steps = list(trace.steps)
    if not trace.source and trace.final_response and not any(step.kind == "text" for step in steps):
        steps.append(Step(kind="text", text=trace.final_response, turn=max((step.turn for step in steps), default=0)))
    numbered = [step if step.index == n else step.model_copy(update={"index": n}) for n, step in enumerate(steps)]
    return trace.model_copy(update={"steps": numbered})


def _system() -> str:
    return render(HERE / "system.md", questions=QUESTIONS)


@dataclass
class _Sitting:
    """One judge's calls about one run. Each answer is handed in as it comes, so a stop loses none."""

    judge: Judge
    dossier: Dossier
    notes: list[str] = field(default_factory=list)
    """What it thought of each window, for the last pass."""
    error: ModelError | None = None

    async def read(self, parts_of: Callable[[int], Iterator[RunPart]]) -> ModelError | None:
        size = self.judge.room
        waiting = parts_of(size)
        while (part := next(waiting, None)) and not (part.kind == "last pass" and self.error):
            try:
                await self._read(part, size)
            except UnusableReply as error:
                self._missed(part, error)
            except ModelError as error:
                if (
                    not _TOO_LONG.search(str(error))
                    or (size := min(size, len(part.text.encode())) // 2) < SMALLEST_PART
                ):
                    self._missed(part, error, and_the_rest=True)
                    break
                waiting = parts_of(size)
        return self.error

    async def _read(self, part: RunPart, size: int) -> None:
        notes = [shorten(note, size // 12 // len(self.notes) + 20) for note in self.notes if part.kind == "last pass"]
        try:
            await self._ask(part, self.judge.request(part, notes))
        except _Unproven as refusal:
            if self.judge.only_adds:
                raise
            try:
                await self._ask(part, self.judge.request(part, notes, str(refusal)))
            except _Unproven:
                raise
            except ModelError as error:
                raise _Unproven(f"{refusal} Asked again: {error}") from error

    async def _ask(self, part: RunPart, request: Request) -> None:
        verdict, reply = await ask_with_reply(self.judge.model, request, Verdict)
        review = self._review(verdict, part, reply.thinking)
        try:
            check = self.dossier.add(review, self.judge.name)
        except InputError as error:
            raise _Unproven(str(error)) from error
        if dropped := len(verdict.findings) - len(review.findings) + check.unproven:
            self._warn(f"dropped {count(dropped, 'finding')} with no quote found in the cited step, or no known type")
        suspect = "" if verdict.critical_step is None else f" (decisive there: step {verdict.critical_step})"
        self.notes.append(f"Steps {part.steps[0]}-{part.steps[-1]}{suspect}: {verdict.reasoning}")

    def _review(self, verdict: Verdict, part: RunPart, thinking: str) -> Review:
        steps, known = self.dossier.trace.steps, self.dossier.result()
        proposed = (finding_of(item, steps[part.steps.start : part.steps.stop]) for item in verdict.findings)
        findings = [finding for finding in proposed if finding][:MAX_FINDINGS]
        if verdict.findings and not findings:
            raise _Unproven("no finding has both a known type and a quote from a step.")
        critical = None if part.kind == "window" else verdict.critical_step
        if critical is not None and not 0 <= critical < len(steps):
            self._warn(f"it named step {critical} as the critical one, and there is no such step")
            critical = None
        ids = {each.id for each in known.patterns if each.origin == "judge" or not self.judge.only_adds}
        dismiss = sorted(ids.intersection(verdict.dismiss) - {""})
        standing = [each for each in known.at_least(Severity.MEDIUM) if each.id not in dismiss]
        if not (verdict.sound or findings or standing) and critical is None and part.kind != "window":
            raise _Unproven("the reply says that the run went wrong, and gives no finding.")
        return Review(
            findings=findings,
            dismiss=dismiss,
            critical_step=critical,
            sound=not findings,
            first_step=part.steps[0],
            last_step=part.steps[-1],
            reasoning="\n\n".join(filter(None, (thinking, verdict.reasoning)))[-MAX_REASONING:],
        )

    def _missed(self, part: RunPart, error: ModelError, *, and_the_rest: bool = False) -> None:
        self.error = error if self.error is None or not isinstance(error, _Unproven) else self.error
        last = len(self.dossier.trace.steps) - 1 if and_the_rest and part.kind == "window" else part.steps[-1]
        where = "its last pass" if part.kind == "last pass" else f"steps {part.steps[0]}-{last}"
        self.dossier.warnings.append(f"judge failed on {where}: {error}")

    def _warn(self, text: str) -> None:
        self.dossier.warnings.append(f"judge: {text}")
