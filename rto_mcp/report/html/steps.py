"""Steps as a page shows them, and the places that findings cite."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from markupsafe import Markup

from rto_mcp.analysis.facts import Action, action_of
from rto_mcp.analysis.facts.edits import Edit
from rto_mcp.analysis.facts.paths import relative
from rto_mcp.core.calls import arguments
from rto_mcp.core.findings import AnalysisResult, Pattern
from rto_mcp.core.redaction import redact_part
from rto_mcp.core.text import shorten
from rto_mcp.core.trace import Step, strings
from rto_mcp.report import wording
from rto_mcp.report.html.marking import Diff, marked
from rto_mcp.report.wording import cut

SHORTEST, LONGEST = 600, 40_000
"""The characters of an output, or of a call's arguments."""
WORDS = 25
"""A message, an edit and whatever is cited get this many times as much room."""


NOTHING = Markup()


class ShownEdit(NamedTuple):
    path: str
    kind: str
    added: int
    removed: int
    diff: Markup


@dataclass
class StepRow:
    number: str
    """`12`, or `12.3` within a subagent."""
    tone: str
    title: str
    preview: str
    tool: str = ""
    acts: bool = False
    """It changed something, other than by an edit or a command."""
    text: Markup = NOTHING
    given: Markup = NOTHING
    changes: list[ShownEdit] = field(default_factory=list)
    output: Markup = NOTHING
    findings: list[Pattern] = field(default_factory=list)
    is_pushback: bool = False
    children: list["StepRow"] = field(default_factory=list)


class Cited(NamedTuple):
    """A finding, with the numbers of its steps. Each quote has that of the step which holds it, if one was found."""

    pattern: Pattern
    places: list[str]
    quotes: list[tuple[str, str]]


def numbered(steps: Iterable[Step], parent: str = "") -> Iterator[tuple[str, Step]]:
    """Each step, and after it those of its subagent."""
    for step in steps:
        yield (number := f"{parent}{step.index}"), step
        yield from numbered(step.subagent.steps, f"{number}.") if step.subagent else ()


class Steps:
    """`steps` may be only some of the run's. Together they take about `room` characters."""

    def __init__(self, steps: Sequence[Step], result: AnalysisResult, cwd: str, room: int, words: int = WORDS) -> None:
        self._words = words
        self._steps, self._cwd = dict(numbered(steps)), cwd.rstrip("/")
        self._actions = {number: action_of(step, cwd) for number, step in self._steps.items()}
        self._policy = [number for number, step in self._steps.items() if step.marker == "instructions"]
        self._pushback = {str(each.step) for each in result.corrections}
        self._findings: dict[str, list[Pattern]] = defaultdict(list)
        self._quotes: dict[str, list[str]] = defaultdict(list)
        for pattern in wording.worst_first(result.patterns):
            inner = self._places(pattern)
            for number in dict.fromkeys([*map(str, pattern.steps), *inner]):
                self._findings[number].append(pattern)
                self._quotes[number] += pattern.evidence
        for claim in result.claims:
            self._quotes[str(claim.step)].append(claim.text)
            self._quotes[str(claim.evidence_step)].append(claim.evidence)
        for each in result.corrections:
            self._quotes[str(each.disputed_step)].append(each.disputed)
        self._limit = self._largest_limit(room)

    def __contains__(self, number: object) -> bool:
        return str(number) in self._steps

    def __len__(self) -> int:
        return len(self._steps)

    def rows(self) -> list[StepRow]:
        return [self._row(number) for number in self._steps if "." not in number]

    def without_folder(self, text: str) -> str:
        return text.replace(f"{self._cwd}/", "") if self._cwd else text

    def cited(self, pattern: Pattern) -> Cited:
        places = self._places(pattern)
        left, quotes = [number for number in places if number in self._steps], []
        for quote in pattern.evidence:
            place = next((number for number in left if _holds(self._steps[number], quote)), "")
            place = place or next((number for number in self._policy if _holds(self._steps[number], quote)), "")
            left.sort(key=lambda number: number == place)  # the same words again are from another step
            quotes.append((quote, place))
        return Cited(pattern, places, quotes)

    def _places(self, pattern: Pattern) -> list[str]:
        """A call that started a subagent gives way to the steps that are meant within it."""
        places = {str(step): [str(step)] for step in pattern.steps}
        starts = [self._steps[number] for number in places if pattern.agent and number in self._steps]
        agents = [(number, step.subagent) for number, step in numbered(starts) if step.subagent]
        named = [
            (number, agent)
            for number, agent in agents
            if pattern.agent in (agent.session_id, *(step.agent for step in agent.steps[:50]))
        ]
        for number, agent in (named or agents)[:1]:
            inner = [f"{number}.{index}" for index in pattern.agent_steps if index < len(agent.steps)]
            places[_call_of(number)] = inner or [number]
        found = [number for numbers in places.values() for number in numbers]
        return self._with_other_agents(found, starts, pattern) if agents and pattern.origin == "judge" else found

    def _with_other_agents(self, places: list[str], starts: list[Step], pattern: Pattern) -> list[str]:
        """A finding names one subagent, but a review may also quote others, and the calls that started them."""
        calls = {str(step.index) for step in starts if step.subagent}
        found = [number for number in places if number not in calls]
        held = dict(numbered(starts))
        for quote in pattern.evidence:
            holders = [number for number, step in held.items() if _holds(step, quote)]
            if holders and set(holders).isdisjoint(found):
                # Subagents are often told the same words, so one that has no quote yet comes first.
                quoted = {*map(_call_of, found)}
                found.append(min(holders, key=lambda number: (_call_of(number) in quoted, "." not in number)))
        found += calls - {*map(_call_of, found)}
        return sorted(set(found), key=lambda number: [*map(int, number.split("."))])

    def _largest_limit(self, room: int) -> int:
        sizes = [size for number in self._steps for size in self._sizes(number)]
        limits = range(SHORTEST, LONGEST + 1, 100)
        too_large = bisect_left(limits, True, key=lambda at: sum(min(size, at * share) for size, share in sizes) > room)
        return limits[max(too_large - 1, 0)]

    def _sizes(self, number: str) -> Iterator[tuple[int, int]]:
        step, (text, given, output) = self._steps[number], self._shares(number)
        yield len(step.text), text
        if step.call:
            yield from ((sum(map(len, strings(step.call.input))), given), (len(step.call.output), output))

    def _shares(self, number: str) -> tuple[int, int, int]:
        """Of the room, for its text, its arguments and its output."""
        if self._quotes.get(number):
            return self._words, self._words, self._words
        step, action = self._steps[number], self._actions[number]
        is_message, is_edit = step.kind in ("user", "text"), action and action.attempted_edits
        return self._words if is_message else 1, self._words if is_edit else 1, 1

    def _row(self, number: str) -> StepRow:
        step, action, quotes = self._steps[number], self._actions[number], self._quotes.get(number, [])
        for_text, for_given, for_output = (self._limit * share for share in self._shares(number))
        text = step.text or ("(withheld by the provider)" if step.kind == "thinking" else "")
        row = StepRow(number, step.kind, wording.step_title(step), self._preview(step, action))
        row.text, row.findings = marked(cut(text, for_text), quotes), self._findings.get(number, [])
        row.is_pushback = number in self._pushback
        if step.subagent:
            row.children = [self._row(f"{number}.{inner.index}") for inner in step.subagent.steps]
        if action:
            row.tool, row.acts = action.call.name, action.kind == "other" and not action.only_looks
            row.tone = "failed" if action.went_wrong else "edit" if action.edits else "tool"
            row.changes = [self._change(edit, for_given, quotes) for edit in _shown_edits(action)]
            row.given = marked(cut(_given(action), for_given), quotes)
            row.output = marked(cut(action.call.output, for_output), quotes)
        return row

    def _change(self, edit: Edit, limit: int, quotes: Sequence[str]) -> ShownEdit:
        diff = Diff(cut(edit.old, limit), cut(edit.new, limit))
        return ShownEdit(relative(edit.path, self._cwd), edit.kind, diff.added, diff.removed, diff.markup(quotes))

    def _preview(self, step: Step, action: Action | None) -> str:
        label = step.text
        if action:
            label = action.label if action.script or not action.attempted_edits else ", ".join(action.paths)
        return shorten(self.without_folder(redact_part(label, 0, 4000)), 160)


def _call_of(number: str) -> str:
    return number.partition(".")[0]


def _shown_edits(action: Action) -> Sequence[Edit]:
    """What a command does to a file is plainest in the command itself, unless that is a patch."""
    is_patch = any(command.name in ("apply_patch", "patch") for command in action.commands)
    edits = action.attempted_edits if action.kind == "edit" or is_patch else ()
    return edits if any(edit.old or edit.new or edit.kind == "delete" for edit in edits) else ()


def _given(action: Action) -> str:
    """The arguments, less those that a diff shows."""
    given = action.call.input
    if action.kind == "edit" and (edits := _shown_edits(action)):
        shown = {text for edit in edits for text in (edit.path, edit.old, edit.new)}
        plain = ((name, value) for name, value in given.items() if value and isinstance(value, str | int))
        given = {name: value for name, value in plain if value not in shown and "\n" not in str(value)}
    return arguments(given)


def _holds(step: Step, quote: str) -> bool:
    own = step.model_copy(update={"subagent": None}) if step.subagent else step
    return any(quote.partition("[secret]")[0].strip() in text for text in own.texts())
