"""Turn incidents that recur into lessons."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date

from rto_mcp.history.change import Clusters, compare
from rto_mcp.history.digest import Incident, short_hash
from rto_mcp.history.lessons import Evidence, Lesson, Period
from rto_mcp.history.sessions import Selection
from rto_mcp.history.summary import Order
from rto_mcp.history.tally import Group, Span, Tally, period_start
from rto_mcp.history.written import already_written

MAX_EVIDENCE = 8


@dataclass
class Learner:
    selection: Selection
    tally: Tally
    span: Span
    instructions_for: Callable[[str], list[str]]
    """Given a session's working folder, the standing instructions that apply there today."""
    comparing: bool

    def lessons(self, order: Order, rule: str) -> Iterator[Lesson]:
        for group in self.tally.groups(order, rule):
            model = self.tally.wording(group)
            if not model.usual or self._is_usual(group, model):
                yield self._lesson(group, model)

    def _is_usual(self, group: Group, model: Incident) -> bool:
        """By sessions, so that one long session in which it worked does not outvote the rest."""
        return 2 * group.sessions > sum(1 for _ in self.tally.exposures(group, model.chances[:1]))

    def _lesson(self, group: Group, model: Incident) -> Lesson:
        lesson = Lesson(
            id=f"{model.kind}-{short_hash(*group[:3])[:8]}",
            kind=model.kind,
            problem=model.problem,
            advice=model.advice + self._checks(group.project, model.names_checks),
            project=group.project,
            rule=model.rule,
            general=model.general,
            sessions=group.sessions,
            unit=model.unit,
            wasted_steps=group.steps,
            wasted_tokens=group.tokens,
            wasted_dollars=None if group.dollars is None else round(group.dollars, 4),
        )
        instructions: dict[str, None] = {}
        for trace, it in self.tally.examples(group, MAX_EVIDENCE):
            source, trace_id, cwd, recorded = self.selection.about(trace)
            seen = it.model_dump(include={"step", "time", "action", "quote", "then"})
            lesson.evidence.append(Evidence(source=source, trace_id=trace_id, **seen))
            instructions.update(dict.fromkeys([*self.instructions_for(cwd), recorded]))
        lesson.written = already_written(model, instructions) or model.written
        lesson.status = "ignored" if lesson.written else "new"
        self._measure(lesson, group, model)
        return lesson

    def _measure(self, lesson: Lesson, group: Group, model: Incident) -> None:
        whole, sides = Clusters(), (Clusters(), Clusters())
        periods: dict[date, Clusters] = {}
        chances = [*self.tally.chances(group), *model.chances]
        for day, after, incidents, opportunities in self.tally.exposures(group, chances):
            whole.add(incidents, opportunities)
            if after is not None:
                sides[after].add(incidents, opportunities)
            if day:
                periods.setdefault(period_start(day, self.span), Clusters()).add(incidents, opportunities)
        lesson.rate = whole.rate
        lesson.trend = [Period(start=start, **periods[start].rate.model_dump()) for start in sorted(periods)]
        lesson.change = compare(*sides) if self.comparing else None

    def _checks(self, project: str, purposes: list[str]) -> str:
        passing = self.tally.checks(project) if purposes else {}
        names = [f"`{passing[purpose]}`" for purpose in purposes if purpose in passing]
        return f" In this project: {', '.join(names)}." if names else ""
