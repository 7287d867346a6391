"""The moments of some runs as the tasks of an experiment, with the agent that plays them and their referee."""

from collections.abc import Iterator, Sequence

from rto_mcp.core.text import count
from rto_mcp.llm.base import Request, Tool
from rto_mcp.llm.budget import estimate_tokens, input_tokens
from rto_mcp.optimize.journal import digest
from rto_mcp.optimize.replay.choosing import FAULTS, choose
from rto_mcp.optimize.replay.conversation import Placing, offered, tools_of
from rto_mcp.optimize.replay.moments import Moment, Recorded
from rto_mcp.optimize.replay.playing import Scene
from rto_mcp.optimize.suite import Case, Expect


class Stage:
    """`room` is the tokens that the model has for a run, its tools and its own system prompt. `tools` add to the
    runs' own, or take their place.
    """

    def __init__(
        self, runs: Sequence[Recorded], placing: Placing, room: int, tools: Sequence[Tool] = (), most: int = FAULTS
    ) -> None:
        self.runs, self._given = runs, {tool.name: tool for tool in map(offered, tools)}
        formats = {run.trace.format for run in runs}
        self._pooled = {name: tools_of(run.trace for run in runs if run.trace.format == name) for name in formats}
        beside = max(estimate_tokens(placing.system("", run.trace)) + self._size(run) for run in runs)
        choice = choose(runs, room - beside, most)
        self.left_out = choice.left_out
        self.scenes: dict[str, Scene] = {}
        self.cases: list[Case] = []
        for session, moments in choice.sessions.items():
            for moment in moments:
                self.scenes[moment.label] = scene = Scene(moment, placing, self._tools(moment.run))
                self.cases.append(_case(session, scene, is_alone=all(each.finding for each in moments)))

    @property
    def moments(self) -> dict[str, Moment]:
        return {label: scene.moment for label, scene in self.scenes.items()}

    def notes(self) -> Iterator[str]:
        """What was left out or guessed."""
        yield from (f"Left out {count(number, 'finding')}: {reason}." for reason, number in self.left_out.items())
        if unread := sum(run.trace.passed is False and not run.findings for run in self.runs):
            yield f"Left out {count(unread, 'failed run')} with no finding; `rto scan --judge` reviews them."
        offered_tools = {tool.name: tool for scene in self.scenes.values() for tool in scene.tools}
        if guessed := sum(not tool.description for tool in offered_tools.values()):
            told = "so the model is told only the arguments that were used; --tools can describe them"
            yield f"The runs do not describe {count(guessed, 'tool')}, {told}."

    def _tools(self, run: Recorded) -> list[Tool]:
        """A run that does not list its tools may have had any that runs of its kind used."""
        trace = run.trace
        listed = {offered(Tool(name=name)).name for name in (*trace.tools, *(call.name for call in trace.tool_calls))}
        pooled = [tool for tool in self._pooled[trace.format] if not trace.tools or tool.name in listed]
        own = tools_of([trace]) if trace.tool_definitions else pooled
        return list(({tool.name: tool for tool in own} | self._given).values())

    def _size(self, run: Recorded) -> int:
        return input_tokens(Request(messages=[], tools=self._tools(run))) + sum(map(estimate_tokens, run.instructions))


def _case(session: str, scene: Scene, is_alone: bool) -> Case:
    moment, finding = scene.moment, scene.moment.finding
    request = Request(messages=scene.history, system=scene.placing.system("", moment.run.trace), tools=scene.tools)
    rubric = finding.description if finding else "It does as well as the recorded move."
    return Case(
        task=moment.label,
        expect=Expect(check=finding.rule) if finding and moment.is_provable else Expect(rubric=rubric),
        session=session,
        went_right=finding is None,
        is_alone=is_alone,
        tokens=input_tokens(request),
        content=digest(request, moment.move),
    )
