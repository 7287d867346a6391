"""The tree of steps and answers that every mode grows."""

from collections.abc import Iterator
from statistics import fmean
from typing import Literal

from pydantic import Field

from rto_mcp.core.model import Data, Positional

# Where an unrated node stands in a queue. It steers the search and is never reported as a rating.
UNRATED_PRIORITY = 0.5
HOPELESS = 0.2
FAIR = 0.5
"""An answer that is rated lower is no success, and may escalate."""
CONVINCING = 0.9
MAX_BARREN = 2

Action = Literal["propose", "refine", "finish", "challenge", "improve"]
CheckOutcome = Literal["passed", "valid", "failed"]


class CheckReport(Positional):
    """The outcome of a test that really ran."""

    passed: bool
    feedback: str = ""
    settles: bool = True
    """Whether a pass ends the search. If not, it shows only that the answer is valid: a better one may exist."""


class Candidate(Data):
    """One proposal: a step, or an answer with the steps that lead to it from its parent.

    With neither, it is a new judgement of the node `parent`.
    """

    parent: int | None = None
    steps: list[str] = Field(default_factory=list)
    answer: str = ""
    rating: float | None = Field(default=None, ge=0, le=1)
    check: CheckReport | None = None
    objection: str = ""

    @property
    def is_judgement(self) -> bool:
        return not (self.steps or self.answer)

    @property
    def key(self) -> tuple[bool, str]:
        """Equal for siblings that say the same."""
        return _key(" ".join(self.steps), self.answer)


class SearchTask(Data):
    """What a search wants next below `parent`: next steps, a repair of the node `failed`, or a whole ending.

    To `challenge` and to `improve`, `parent` is an answer.
    """

    action: Action
    parent: int
    count: int = 1
    failed: int | None = None


class Node(Data):
    id: int
    parent: int | None = None
    depth: int = 0
    round: int = 0
    """The round that added it, or last judged it."""
    step: str = ""
    answer: str = ""
    ratings: list[float] = Field(default_factory=list)
    check: CheckReport | None = None
    checked_in: int = 0
    """The round that brought `check`."""
    children: list[int] = Field(default_factory=list)
    pruned: bool = False
    refined: bool = False
    challenged_in: int = 0
    """The round in which a test of this answer or an objection to it was asked for, or else 0."""
    objection: str = ""
    rewards: list[float] = Field(default_factory=list)
    """For each expansion of this node, the worth of the best child that it added."""
    barren: int = 0
    """Expansions that added nothing new."""
    visits: int = 0
    """Expansions at or below this node, whose rewards add up to `total`."""
    total: float = 0

    @property
    def rating(self) -> float | None:
        return fmean(self.ratings) if self.ratings else None

    @property
    def passed(self) -> bool:
        return self.check is not None and self.check.passed

    @property
    def failed(self) -> bool:
        return self.check is not None and not self.check.passed

    @property
    def outcome(self) -> CheckOutcome | None:
        if self.check is None:
            return None
        return "failed" if self.failed else "passed" if self.check.settles else "valid"

    @property
    def verified(self) -> bool:
        """Whether this is an answer that a check has shown to settle the problem."""
        return bool(self.answer) and self.outcome == "passed"

    @property
    def feedback(self) -> str:
        return self.check.feedback if self.check else ""

    @property
    def worth(self) -> float:
        """The promise of this node alone. A check that fails it or verifies it outranks any rating."""
        if self.failed:
            return 0
        if self.parent is None or self.verified:
            return 1
        return fmean(self.ratings) if self.ratings else UNRATED_PRIORITY

    @property
    def value(self) -> float:
        """The node's own worth, averaged with all that was backed up from below it."""
        return (self.worth + self.total) / (1 + self.visits)

    @property
    def text(self) -> str:
        return f"{self.step} => {self.answer}" if self.step and self.answer else self.answer or self.step


class Tree(Data):
    nodes: list[Node] = Field(default_factory=lambda: [Node(id=0)])

    @property
    def root(self) -> Node:
        return self.nodes[0]

    def children(self, node: Node) -> list[Node]:
        return [self.nodes[child] for child in node.children]

    def lineage(self, node: Node) -> Iterator[Node]:
        """The node, its parent, and so on up to the root."""
        yield node
        while node.parent is not None:
            node = self.nodes[node.parent]
            yield node

    def path(self, node: Node) -> list[str]:
        """The steps from the root down to a node."""
        return [ancestor.step for ancestor in self.lineage(node) if ancestor.step][::-1]

    def can_grow(self, node: Node, max_depth: int) -> bool:
        return not node.answer and node.depth < max_depth and node.barren < MAX_BARREN and self.is_sound(node)

    def is_sound(self, node: Node) -> bool:
        """Whether no check has failed on the way to a node."""
        return not any(ancestor.failed for ancestor in self.lineage(node))

    def answers(self) -> list[Node]:
        """The distinct answers, best first: verified, then rated or valid, then unrated, then those that failed."""
        ranked = sorted((node for node in self.nodes if node.answer), key=self._rank, reverse=True)
        distinct: dict[str, Node] = {}
        for node in ranked:
            distinct.setdefault(_answer_key(node.answer), node)
        return list(distinct.values())

    def same_answers(self, answer: str) -> list[Node]:
        key = _answer_key(answer)
        return [node for node in self.nodes if node.answer and _answer_key(node.answer) == key]

    def twin(self, parent: Node, step: str, answer: str) -> Node | None:
        """The child that already says this. Equal answers are twins however they are justified."""
        key = _key(step, answer)
        return next((child for child in self.children(parent) if _key(child.step, child.answer) == key), None)

    def has_judged(self, candidate: Candidate) -> bool:
        """Whether a candidate would merge into a node that already has a rating or a check."""
        node: Node | None = self.nodes[candidate.parent or 0]
        *leading, last = candidate.steps or [""]
        for step, answer in [*((step, "") for step in leading), (last, candidate.answer)]:
            node = node and self.twin(node, step, answer)
        return node is not None and bool(node.ratings or node.check)

    def add(self, parent: Node, candidate: Candidate, round: int) -> Node:
        """Grow a candidate below `parent`, merging it with what is already there. Returns its last node."""
        *leading, last = candidate.steps or [""]
        for step in leading:
            parent = self._child(parent, step, "", round)
        node = self._child(parent, last, candidate.answer, round)
        if candidate.rating is not None:
            node.ratings.append(candidate.rating)
        self._note(node, candidate, round)
        return node

    def judge(self, node: Node, judgement: Candidate, round: int) -> None:
        """Take a second look at a node. A new rating replaces the earlier ones, which knew less."""
        if judgement.rating is not None:
            for equal in self._equals(node):
                equal.ratings = [judgement.rating]
        node.round = round
        self._note(node, judgement, round)

    def back_up(self, node: Node, reward: float) -> None:
        """Credit an expansion of `node` to it and to all its ancestors."""
        node.rewards.append(reward)
        for ancestor in self.lineage(node):
            ancestor.visits += 1
            ancestor.total += reward

    def _equals(self, node: Node) -> list[Node]:
        return self.same_answers(node.answer) if node.answer else [node]

    def _note(self, node: Node, candidate: Candidate, round: int) -> None:
        """What is known of an answer holds by whichever path it was reached."""
        first, *_ = equals = self._equals(node)
        # Passing a second check of the same round does not undo a failure.
        if candidate.check and not (first.failed and first.checked_in == round):
            first.check, first.checked_in = candidate.check, round
        if candidate.objection:
            first.objection, first.challenged_in = candidate.objection, round
        for equal in equals:
            equal.check, equal.objection, equal.challenged_in = first.check, first.objection, first.challenged_in

    def _child(self, parent: Node, step: str, answer: str, round: int) -> Node:
        if twin := self.twin(parent, step, answer):
            return twin
        node = Node(id=len(self.nodes), parent=parent.id, depth=parent.depth + 1, round=round, step=step, answer=answer)
        self.nodes.append(node)
        parent.children.append(node.id)
        return node

    def _rank(self, node: Node) -> tuple[bool, bool, bool, float, bool]:
        standing = UNRATED_PRIORITY if node.rating is None and node.passed else node.rating
        return node.verified, self.is_sound(node), standing is not None, standing or 0, node.passed


def _key(step: str, answer: str) -> tuple[bool, str]:
    return (True, _answer_key(answer)) if answer else (False, " ".join(step.casefold().split()).rstrip("."))


def _answer_key(answer: str) -> str:
    """Case always matters in an answer, and so does the spacing of one that has several lines, such as code."""
    return answer.strip() if "\n" in answer.strip() else " ".join(answer.split())


Task = SearchTask  # its name in 0.1.0
Check = CheckReport  # its name in 0.1.0
