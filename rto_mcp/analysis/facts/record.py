"""What the steps of a run show so far, before anything that was said is judged."""

from __future__ import annotations

from bisect import bisect
from collections import deque
from operator import attrgetter

from rto_mcp.analysis.facts.actions import Action, action_of
from rto_mcp.analysis.facts.trackers.attempts import Attempts
from rto_mcp.analysis.facts.trackers.checks import Checks
from rto_mcp.analysis.facts.trackers.files import Files
from rto_mcp.analysis.facts.trackers.plan import TodoList
from rto_mcp.analysis.facts.trackers.secrets import Secrets
from rto_mcp.analysis.facts.trackers.worktree import Worktree
from rto_mcp.core.trace import Step, Trace

WINDOW = 200
"""How many steps, and how many calls, a rule can look back."""

_INDEX = attrgetter("step.index")
_BEFORE_THE_START = Step.model_construct(kind="marker", index=-1)


class Record:
    """`step` is the latest step, and is already part of every other attribute."""

    def __init__(self, header: Trace) -> None:
        self.header = header
        self.step = _BEFORE_THE_START
        self.action: Action | None = None
        self.steps: deque[Step] = deque(maxlen=WINDOW)
        self.actions: deque[Action] = deque(maxlen=WINDOW)
        self.request: Step | None = None
        """The user's message that began this turn."""
        self.reply: Step | None = None
        """The agent's latest text, if no call or user message has followed it. At the end of a turn, its answer."""
        self.compaction: Step | None = None
        self.denied: deque[Action] = deque(maxlen=4)
        """The latest calls that the user, a permission rule or a hook refused."""
        self.checks = Checks()
        self.files = Files()
        self.plan = TodoList()
        self.attempts = Attempts()
        self.worktree = Worktree()
        self.secrets = Secrets()

    @property
    def turn(self) -> list[Action]:
        """The recent calls since the request."""
        return self.actions_after(self.request.index if self.request else -1)

    @property
    def asked(self) -> str:
        """The text of the request, if there is one."""
        return self.request.text if self.request else ""

    @property
    def is_complete(self) -> bool:
        """Whether `steps` still holds all that the agent has seen and done."""
        return self.steps[0].index == 0 and not self.compaction

    def actions_after(self, index: int) -> list[Action]:
        """The recent calls that came after a step."""
        return list(self.actions)[bisect(self.actions, index, key=_INDEX) :]

    def texts_after(self, index: int) -> list[Step]:
        """What the agent has said since a step, as far as `steps` goes back."""
        return [step for step in self.steps if step.kind == "text" and step.index > index]

    def _note(self, step: Step, subagent: Record | None) -> None:
        cwd = self.header.cwd
        self.step = step
        self.steps.append(step)
        self.action = action = action_of(step, cwd) if step.call else None
        if action:
            self.files.add(action, self.actions, cwd)
            self.actions.append(action)
            if action.cause in ("denied", "rejected"):
                self.denied.append(action)
            self.reply = None
        elif step.kind == "text":
            self.reply = step
        elif starts_turn(step):
            self.request, self.reply = step, None
            self.checks.start_turn()
        elif step.marker == "compaction":
            self.compaction = step
        self.checks.add(step, action, cwd, subagent.checks if subagent else None)
        self.plan.add(step, action)
        self.attempts.add(step, action)
        self.worktree.add(step, action, cwd)
        self.secrets.add(step, action)


def starts_turn(step: Step) -> bool:
    """After an answer to the question tool, or words typed into a refusal, the turn goes on."""
    return step.kind == "user" and step.via in (None, "brief")
