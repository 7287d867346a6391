"""One pass over the selected sessions gives the totals, the trend and the lessons."""

from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from itertools import islice
from operator import add

from rto_mcp.core.findings import finding_name
from rto_mcp.core.outcomes import run_name
from rto_mcp.core.text import count, well_formed
from rto_mcp.history.book import LessonBook
from rto_mcp.history.learn import Learner
from rto_mcp.history.sessions import Session, SessionSet
from rto_mcp.history.summary import Activity, Doubtful, Friction, Order, RuleCount, Split, Summary, Worst
from rto_mcp.history.tally import IncidentTable, period_start, span_for

MAX_LESSONS = 100
MAX_UNWORDED = 300
MAX_WORST = MAX_TO_REVIEW = 10
OBSERVATIONAL = (
    "Before and after is observational: the tasks, the model or the code may have changed too, and among many "
    "lessons one in twenty moves by chance. For proof, test the two prompts with `rto compare`."
)


def summarize(
    selection: SessionSet,
    rule: str,
    split: Split | None,
    order: Order,
    instructions_for: Callable[[str], list[str]],
    book: LessonBook | None = None,
    to_review: int = MAX_TO_REVIEW,
) -> Summary:
    """With a `rule`, totals are of the sessions that show it; a lesson's opportunities are still those of all."""
    totals, book = _Totals(rule, to_review), book or LessonBook()
    sides: Counter[bool | None] = Counter()
    with closing(IncidentTable()) as tally:
        for session in selection.sessions():
            after = _is_after(session, split) if split else None
            sides[after] += 1
            tally.add(session, after)
            totals.add(session)
        tally.settle(list(book.lessons.values()))
        summary = totals.finish()
        learner = Learner(selection, tally, summary.period, instructions_for, split is not None, book)
        summary.lessons = list(islice(learner.lessons(order, rule), MAX_LESSONS))
        summary.lessons.sort(key=lambda lesson: lesson.status == "accepted")
        summary.unseen = list(learner.unseen(summary.lessons))
        summary.commands = list(tally.checks(summary.lessons[0].project).values()) if summary.lessons else []
        summary.unworded = learner.unworded(MAX_UNWORDED)
    if len(summary.lessons) == MAX_LESSONS:
        summary.notes.append(f"Only the first {MAX_LESSONS} lessons are kept; filter by project or rule for others.")
    if split:
        undated = f", and {sides[None]:,} with no date left out" if sides[None] else ""
        summary.notes += [
            f"Compared: {count(sides[False], 'session')} before, {sides[True]:,} after{undated}.",
            OBSERVATIONAL,
        ]
    return summary


def _is_after(session: Session, split: Split) -> bool | None:
    if split.after:
        return session.path.is_relative_to(split.after)
    return session.day >= split.day if session.day and split.day else None


@dataclass(frozen=True)
class _Sums:
    sessions: int = 0
    flagged: int = 0
    scores: float = 0
    pushback: int = 0
    seconds: float = 0
    dollars: float = 0

    def __add__(self, other: "_Sums") -> "_Sums":
        return _Sums(*map(add, vars(self).values(), vars(other).values()))

    @property
    def friction(self) -> Friction:
        return Friction(
            pushback=self.pushback, rework_seconds=round(self.seconds), rework_dollars=round(self.dollars, 4)
        )

    @property
    def mean_score(self) -> float:
        return round(self.scores / self.sessions, 1)


class _Totals:
    def __init__(self, rule: str, to_review: int) -> None:
        self._rule, self._to_review = rule, to_review
        self._summary = Summary()
        self._rules: dict[str, RuleCount] = {}
        self._days: dict[date | None, _Sums] = defaultdict(_Sums)

    def add(self, session: Session) -> None:
        findings = [found for found in session.findings if self._rule in ("", found.rule, found.type)]
        if self._rule and not findings and all(it.kind != self._rule for _, it in session.incidents if it.advice):
            return
        summary, digest = self._summary, session.digest
        tokens = sum(mark.tokens for mark in session.marks)
        summary.traces += session.traces
        summary.with_gaps += digest.has_gaps
        summary.steps += len(session.marks)
        summary.tool_calls += sum(mark.calls for mark in session.marks)
        summary.tool_errors += sum(mark.errors for mark in session.marks)
        summary.tokens += tokens
        if digest.dollars_per_token is not None:
            summary.dollars = (summary.dollars or 0) + tokens * digest.dollars_per_token
        self._days[session.day] += _Sums(
            1, bool(findings), digest.score, digest.pushback, digest.rework_seconds, digest.rework_dollars
        )
        self._add_review(session)
        by_name = defaultdict(list)
        for found in findings:
            by_name[finding_name(found.rule, found.type)].append(found)
        for name, alike in by_name.items():
            gravest = max(alike, key=lambda found: found.severity.rank)
            first = RuleCount(rule=gravest.rule, type=gravest.type, severity=gravest.severity)
            total = self._rules.setdefault(name, first)
            total.findings, total.sessions = total.findings + len(alike), total.sessions + 1
            total.severity = max(total.severity, gravest.severity, key=lambda severity: severity.rank)
        if findings:
            worst = Worst(source=session.source, score=digest.score, findings=len(findings), headline=digest.headline)
            summary.worst = sorted([*summary.worst, worst], key=lambda each: (each.score, each.source))[:MAX_WORST]

    def _add_review(self, session: Session) -> None:
        summary, number = self._summary, session.digest.number
        summary.reviewed += session.reviewed
        if doubt := session.digest.doubt:
            summary.unreviewed += 1
            source = run_name(well_formed(str(session.path)), number)
            run = Doubtful(source=source, why=doubt.why, weight=doubt.weight, number=number)
            insort(summary.to_review, run, key=lambda each: (-each.weight, each.source))
            del summary.to_review[self._to_review :]

    def finish(self) -> Summary:
        summary = self._summary
        summary.rules = sorted(self._rules.values(), key=lambda each: (-each.sessions, -each.findings, each.name))
        summary.period = span_for([day for day in self._days if day])
        periods: dict[date, _Sums] = defaultdict(_Sums)
        for day, sums in self._days.items():
            if day:
                periods[period_start(day, summary.period)] += sums
        whole = sum(self._days.values(), _Sums())
        summary.sessions, summary.flagged, summary.friction = whole.sessions, whole.flagged, whole.friction
        summary.mean_score = whole.mean_score if whole.sessions else None
        summary.dollars = summary.dollars and round(summary.dollars, 4)
        summary.trend = [
            Activity(
                start=start,
                sessions=sums.sessions,
                flagged=sums.flagged,
                mean_score=sums.mean_score,
                **vars(sums.friction),
            )
            for start, sums in sorted(periods.items())
        ]
        return summary
