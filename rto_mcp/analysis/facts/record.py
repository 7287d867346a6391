"""Everything that is known about a run after its latest step."""

from __future__ import annotations

from bisect import bisect
from collections import deque
from collections.abc import Sequence
from copy import copy
from operator import attrgetter
from typing import Protocol, TypeVar

from rto_mcp.analysis.facts.actions import Action, action_of
from rto_mcp.analysis.facts.attempts import Attempts
from rto_mcp.analysis.facts.checks import Ledger
from rto_mcp.analysis.facts.claims import Docket
from rto_mcp.analysis.facts.dialogue import Dialogue
from rto_mcp.analysis.facts.files import Files
from rto_mcp.analysis.facts.instructions import Instructions
from rto_mcp.analysis.facts.plan import Plan
from rto_mcp.core.findings import Claim
from rto_mcp.core.trace import Step, Trace

T = TypeVar("T")

WINDOW = 200
"""How many steps, and how many calls, a rule can look back."""

_INDEX = attrgetter("step.index")
_BEFORE_THE_START = Step.model_construct(kind="marker", index=-1)


class Tracker(Protocol):
    """One kind of fact, kept up to date step by step, in bounded memory.

    A text step may rebind its attributes and change the containers that it holds directly, but nothing deeper:
    `Facts.fork` copies no further.
    """

    def update(self, facts: Facts) -> None: ...


class Facts:
    """What rules read. `step` is the latest step, and is already part of every other attribute."""

    def __init__(self, header: Trace, instructions: Sequence[str] = (), parent: Facts | None = None) -> None:
        self.header = header
        self.parent = parent
        """For a subagent, the facts of the run that started it."""
        self.step = _BEFORE_THE_START
        self.action: Action | None = None
        self.subagent: Facts | None = None
        """The final facts of the subagent that the latest step started."""
        self.steps: deque[Step] = deque(maxlen=WINDOW)
        self.actions: deque[Action] = deque(maxlen=WINDOW)
        self.request: Step | None = None
        """The user's latest message."""
        self.reply: Step | None = None
        """The agent's latest text, if no call or user message has followed it. At the end of a turn, its answer."""
        self.is_ending = False
        """Whether the turn ends with the latest step."""
        self.next_message: Step | None = None
        """At the end of a turn, the user's message that ends it. None if the run stops there."""
        self.compaction: Step | None = None
        self.claims: list[Claim] = []
        """Every claim so far, with its verdict. It becomes `AnalysisResult.claims`."""
        self.strengths: dict[str, str] = {}
        """What went well, a sentence for each topic. It leads `AnalysisResult.strengths`."""
        self.ledger = Ledger()
        self.docket = Docket()
        self.trackers: list[Tracker] = [self.ledger, self.docket]
        self.instructions: Instructions = Instructions(instructions, parent.instructions.active if parent else ())
        self.dialogue = Dialogue()
        self.files = Files()
        self.plan = Plan()
        self.attempts = Attempts()
        self.trackers += [self.instructions, self.dialogue, self.files, self.plan, self.attempts]

    def add(self, step: Step, subagent: Facts | None = None) -> None:
        self.step, self.subagent = step, subagent
        self.steps.append(step)
        self.action = action = action_of(step, self.header.cwd) if step.call else None
        if action:
            self.actions.append(action)
            self.reply = None
        elif step.kind == "text":
            self.reply = step
        elif step.kind == "user":
            self.request, self.reply = step, None
        elif step.marker == "compaction":
            self.compaction = step
        for tracker in self.trackers:
            tracker.update(self)

    def actions_after(self, index: int) -> list[Action]:
        """The recent calls that came after a step."""
        return list(self.actions)[bisect(self.actions, index, key=_INDEX) :]

    def fork(self) -> Facts:
        """A copy to which a text step can be added without changing these facts."""
        twin = _copied(self)
        twin.trackers = [_copied(tracker) for tracker in self.trackers]
        twins = {id(old): new for old, new in zip(self.trackers, twin.trackers, strict=True)}
        vars(twin).update({name: twins[id(value)] for name, value in vars(self).items() if id(value) in twins})
        return twin


def _copied(holder: T) -> T:
    twin = copy(holder)
    for name, value in vars(holder).items():
        if isinstance(value, list | dict | set | deque):
            setattr(twin, name, copy(value))
    return twin
