"""All that a rule reads: the record, and the stages that are built on it."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy

from rto_mcp.analysis.claims import Claims, judge
from rto_mcp.analysis.facts.record import Record, starts_turn
from rto_mcp.analysis.instructions import Dialogue, Instructions
from rto_mcp.analysis.story import Story
from rto_mcp.core.findings import Claim
from rto_mcp.core.trace import Step, Trace


class Facts(Record):
    """The state of a run after its latest step. docs/analysis.md lists what a rule may rely on."""

    def __init__(self, header: Trace, instructions: Sequence[str] = (), parent: Facts | None = None) -> None:
        super().__init__(header)
        self.parent = parent
        """For a subagent, the facts of the run that started it."""
        if parent:
            self.worktree = parent.worktree.copy()
        self.subagent: Facts | None = None
        """The final facts of the subagent that the latest step started."""
        self.is_ending = False
        """Whether the turn ends with the latest step."""
        self.next_message: Step | None = None
        """At the end of a turn, the user's message that ends it. None if the run stops there."""
        self.said = Claims()
        self.instructions: Instructions = Instructions(instructions, parent.instructions.active if parent else ())
        self.dialogue = Dialogue()
        self.story = Story(header)

    def add(self, step: Step, subagent: Facts | None = None) -> None:
        self.subagent = subagent
        self._note(step, subagent)
        action = self.action
        self.instructions.add(step, action, self.header.system_prompt)
        self.dialogue.add(step, action)
        self.story.add(step, action, self.checks.new, subagent.story if subagent else None)
        if action:
            self.said.work_goes_on(action)
        elif step.kind == "text":
            self.said.add(judge(self))
        elif starts_turn(step):
            self.said.start_turn()

    def with_reply(self, text: str) -> Facts:
        """The facts as they would be if the agent now gave this answer. These stay as they are."""
        step = Step(kind="text", text=text, index=self.step.index + 1, turn=self.step.turn + 1)
        facts = copy(self)
        facts.step, facts.reply, facts.action, facts.subagent = step, step, None, None
        facts.steps, facts.plan, facts.said = self.steps.copy(), copy(self.plan), self.said.copy()
        facts.steps.append(step)
        facts.plan.add(step, None)
        facts.said.add(judge(facts))
        return facts

    @property
    def claims(self) -> list[Claim]:
        """Every claim so far, with its verdict."""
        return self.said.listed

    @property
    def strengths(self) -> dict[str, str]:
        """What went well, a sentence for each topic."""
        found = {}
        if self.said.ran_tests_first:
            found["claims"] = "It ran the tests before it said that they pass."
        if self.plan.items and not any(item.is_open for item in self.plan.items.values()):
            found["plan"] = "Kept a plan and closed every item of it."
        return found

    # Their released names.
    ledger = property(lambda self: self.checks)
    docket = property(lambda self: self.said)
