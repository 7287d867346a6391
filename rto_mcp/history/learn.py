"""Turn groups of incidents into lessons."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date

from rto_mcp.history.book import KeptLesson, LessonBook
from rto_mcp.history.change import Clusters, compare
from rto_mcp.history.digest import SESSION, Incident, short_hash
from rto_mcp.history.events import code
from rto_mcp.history.expressing import checked
from rto_mcp.history.lessons import Evidence, Lesson, Period
from rto_mcp.history.sessions import SessionSet
from rto_mcp.history.summary import Order
from rto_mcp.history.tally import KEPT, Group, IncidentTable, Span, period_start
from rto_mcp.history.written import already_written

MAX_EVIDENCE = 8
MAX_DETAILS = 3
MAX_FINDINGS = 200


def lesson_ids(kind: str, project: str, topic: str) -> list[str]:
    """The plain id, and the one that tells it from the same lesson of another project."""
    return [f"{kind}-{short_hash(*parts)[:8]}" for parts in ([topic], [project, topic])]


@dataclass
class Learner:
    selection: SessionSet
    tally: IncidentTable
    span: Span
    instructions_for: Callable[[str], list[str]]
    """Given a session's working folder, the standing instructions that apply there today."""
    comparing: bool
    book: LessonBook

    def lessons(self, order: Order, rule: str) -> Iterator[Lesson]:
        """Those that the user has rejected are left out."""
        taken = set(self.book.lessons)
        for group in self.tally.groups(order, rule):
            trace, model = self.tally.wording(group)
            if group.topic.startswith(KEPT):
                kept = self.book.lessons[group.topic.removeprefix(KEPT)]
                if kept.status != "rejected":
                    yield self._with_record(self._kept(kept), group, trace, _as_worded(model, kept))
            elif not model.usual or self._is_usual(group, model):
                lesson = self._found(group, model, taken)
                taken.add(lesson.id)
                yield self._with_record(lesson, group, trace, model)

    def unseen(self, listed: list[Lesson]) -> Iterator[Lesson]:
        """Assistants delete old sessions, and a lesson that works has no new ones."""
        names = {lesson.id for lesson in listed}
        others = (kept for kept in self.book.lessons.values() if kept.id not in names)
        return (self._kept(kept) for kept in others if kept.status != "rejected")

    def unworded(self, most: int) -> list[Evidence]:
        return [self._evidence(trace, incident) for trace, incident in self.tally.unworded(most)]

    def _is_usual(self, group: Group, model: Incident) -> bool:
        """By sessions, so that one long session in which it worked does not outvote the rest."""
        return 2 * group.sessions > sum(1 for _ in self.tally.exposures(group, model.chances[:1]))

    def _found(self, group: Group, model: Incident, taken: set[str]) -> Lesson:
        """Its id names its project only where another project has the same lesson."""
        names = lesson_ids(model.kind, group.project, group.topic)
        passing = self.tally.checks(group.project) if model.names_checks else {}
        commands = list(dict.fromkeys(passing[purpose] for purpose in model.names_checks if purpose in passing))
        advice = self._with_details(group, model.advice) if model.detail else model.advice
        advice += f" In this project: {', '.join(f'`{each}`' for each in commands)}." if commands else ""
        due = checked(run=" && ".join(commands), before=model.before, why=advice) if commands and model.before else None
        return Lesson(
            id=names[names[0] in taken],
            **model.model_dump(include={"kind", "problem", "rule", "general"}),
            advice=advice,
            check=model.check or due,
            topics=[group.topic],
        )

    def _with_details(self, group: Group, advice: str) -> str:
        details, chances = self.tally.commonest("detail", group, MAX_DETAILS), self.tally.commonest("chance", group, 2)
        chances = chances[:1] if chances[-1].startswith(chances[0]) else chances  # `lint` stands for `lint:fix`
        commands = " and ".join(code(chance.removeprefix("run:")) for chance in chances)
        return advice.replace("{commands}", commands).replace("{details}", "; ".join(details))

    def _kept(self, kept: KeptLesson) -> Lesson:
        lesson = kept.lesson()
        lesson.since = self.tally.since(kept, kept.decided) if kept.decided else None
        return lesson

    def _with_record(self, lesson: Lesson, group: Group, trace: int, model: Incident) -> Lesson:
        """The incident that gave the wording is the first evidence."""
        lesson.project, lesson.sessions = group.project, group.sessions
        lesson.wasted_steps, lesson.wasted_tokens = group.steps, group.tokens
        lesson.wasted_dollars = None if group.dollars is None else round(group.dollars, 4)
        lesson.corrections, lesson.rework_seconds = group.corrections, round(group.seconds)
        lesson.cost = round(group.cost, 1)
        lesson.findings = self.tally.commonest("name", group, MAX_FINDINGS)
        lesson.problem = lesson.problem or model.problem
        others = [example for example in self.tally.examples(group, MAX_EVIDENCE) if example[0] != trace]
        examples = [(trace, model), *others][:MAX_EVIDENCE]
        lesson.evidence = [self._evidence(*example) for example in examples]
        if lesson.status == "new":
            known = (self.selection.about(number)[2:] for number, _ in examples)
            texts = dict.fromkeys(text for cwd, recorded in known for text in (*self.instructions_for(cwd), recorded))
            lesson.written = already_written(model, texts) or model.written
            lesson.status = "ignored" if lesson.written else "new"
        self._measure(lesson, group, model)
        return lesson

    def _evidence(self, trace: int, incident: Incident) -> Evidence:
        source, trace_id, _, _ = self.selection.about(trace)
        seen = incident.model_dump(include={"id", "kind", "step", "time", "action", "quote", "then"})
        return Evidence(source=source, trace_id=trace_id, advice=incident.advice * (incident.kind == "review"), **seen)

    def _measure(self, lesson: Lesson, group: Group, model: Incident) -> None:
        whole, sides = Clusters(), (Clusters(), Clusters())
        periods: dict[date, Clusters] = {}
        chances = [*self.tally.commonest("chance", group, 50), *model.chances]
        for day, after, incidents, opportunities in self.tally.exposures(group, chances):
            whole.add(incidents, opportunities)
            if after is not None:
                sides[after].add(incidents, opportunities)
            if day:
                periods.setdefault(period_start(day, self.span), Clusters()).add(incidents, opportunities)
        lesson.rate, lesson.unit = whole.rate, SESSION if SESSION in chances else model.unit
        lesson.trend = [Period(start=start, **periods[start].rate.model_dump()) for start in sorted(periods)]
        lesson.change = compare(*sides) if self.comparing else None


def _as_worded(model: Incident, kept: KeptLesson) -> Incident:
    """Whether a kept lesson is written down already depends on its own words."""
    return model.model_copy(update={"advice": kept.advice, "cues": [], "written": "", "phrase": True})
