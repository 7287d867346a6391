"""Where the user stopped the agent or put it right.

Words alone miss most of it, so what follows a message counts too: the agent concedes, or goes back to a file that it
has just changed.
"""

from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from rto_mcp.analysis.evidence import excerpt, opening
from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.record import starts_turn
from rto_mcp.analysis.prose import tone
from rto_mcp.analysis.story.cost import TurnCost
from rto_mcp.core.findings import Claim, Correction
from rto_mcp.core.trace import Step

ENOUGH = 2
"""The weight of signs at which a reply is pushback. A plain objection or a concession weighs this much by itself."""
SHORT = 150
FIRST_TEXTS = 3
"""A concession comes among the first things that the agent thinks or says."""


@dataclass
class Exchange:
    """A stop, or a message that answers the agent's work."""

    kind: Literal["interrupt", "rejection", "correction"]
    step: int
    act: Step | None
    """The call or the text that the user answered."""
    words: str
    """Those that stand for the act."""
    weight: int = 0
    message: Step | None = None
    answers: list[Step] = field(default_factory=list)
    """The first things that the agent then thought or said."""
    concession: Step | None = None
    cost: TurnCost | None = None
    """Of the work since the user's words. None until they have come."""
    files: Collection[str] = ()
    """Those of the work that it answers. Changing one of them first is a sign."""

    @property
    def is_pushback(self) -> bool:
        return self.weight >= ENOUGH

    def correction(self) -> Correction:
        return Correction(
            kind=self.kind,
            step=self.step,
            text=opening(self.message.text) if self.message else "",
            disputed_step=self.act.index if self.act else None,
            disputed=excerpt(self.act, self.words) if self.act else "",
            rework_seconds=self.cost.seconds if self.cost else None,
            rework_dollars=self.cost.dollars if self.cost else None,
        )


class Pushback:
    def __init__(self) -> None:
        self.exchanges: deque[Exchange] = deque(maxlen=10)
        """Those of the current turn."""
        self._earlier: list[Correction] = []
        self._latest: Exchange | None = None
        self._open: Exchange | None = None
        """The latest, while what follows still bears on it."""
        self._last_act: Action | Step | None = None
        """The agent's latest call or text, unless the user has spoken since."""
        self._changed: set[str] = set()
        """The files of the latest turn that changed any."""
        self._is_new_turn = True

    def add(self, step: Step, action: Action | None, changed: Sequence[str], model: str) -> None:
        if step.kind == "user":
            self._hear(step)
            return
        if self._open and self._open.cost:
            self._open.cost.add(step, model)
            _weigh(self._open, step, changed)
        if changed:
            self._changed = set() if self._is_new_turn else self._changed
            self._changed.update(changed)
            self._is_new_turn = False
        is_rejected = step.call is not None and step.call.fault == "rejected"
        if action or step.kind == "text":
            self._last_act = action or step
            if self._is_stopped and not (step.call and step.call.fault):
                self._open = None
        if (is_rejected or step.marker == "interrupt") and not self._is_stopped:  # one refusal can stop several calls
            self._begin("rejection" if is_rejected else "interrupt", step).weight = ENOUGH

    def corrections(self, claims: Sequence[Claim]) -> list[Correction]:
        """Where the text that the user answers made claims, the fullest of them stands for it."""
        by_length = sorted(claims, key=lambda claim: len(claim.text))
        claimed: dict[int | None, str] = {claim.step: claim.text for claim in by_length}
        found = [*self._earlier, *self._unlisted()]
        return [each.model_copy(update={"disputed": claimed.get(each.disputed_step, each.disputed)}) for each in found]

    def _unlisted(self) -> list[Correction]:
        return [self._latest.correction()] if self._latest and self._latest.is_pushback else []

    @property
    def _is_stopped(self) -> bool:
        return self._open is not None and self._open.cost is None

    def _hear(self, step: Step) -> None:
        reaction = self._open if self._is_stopped else None
        if starts_turn(step):
            self.exchanges.clear()
        if tone.says_nothing(step.text) or step.via == "brief":
            if reaction:
                reaction.weight = 0
                self._open = None
            return
        doubt = tone.complaint(step.text, after_work=bool(self._changed) and step.via != "answer")
        if not reaction and self._last_act:
            reaction = self._begin("correction", step)
            reaction.weight = doubt
        elif reaction and reaction.kind == "interrupt":  # users also interrupt to add a wish or ask a question
            reaction.weight = doubt + 1
        is_answer = step.via or (isinstance(self._last_act, Step) and tone.asks(self._last_act.text))
        if reaction and len(step.text) <= SHORT and not is_answer:
            reaction.files = frozenset(self._changed)
        if reaction:
            reaction.message, reaction.cost = step, TurnCost(step)
            self.exchanges.append(reaction)
        self._last_act, self._is_new_turn = None, True

    def _begin(self, kind: Literal["interrupt", "rejection", "correction"], step: Step) -> Exchange:
        self._earlier += self._unlisted()
        act = self._last_act
        disputed, words = (act.step, act.label) if isinstance(act, Action) else (act, act.text if act else "")
        self._open = self._latest = Exchange(kind, step.index, disputed, words)
        return self._open


def _weigh(reaction: Exchange, step: Step, changed: Sequence[str]) -> None:
    if step.text and len(reaction.answers) < FIRST_TEXTS and step.kind in ("text", "thinking"):
        reaction.answers.append(step)
        if not reaction.concession and tone.concedes(step.text):
            reaction.weight, reaction.concession = max(reaction.weight, 0) + ENOUGH, step
    if changed and reaction.files:
        reaction.weight += any(path in reaction.files for path in changed)
        reaction.files = ()
