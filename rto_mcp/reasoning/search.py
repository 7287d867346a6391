"""A search as pure ask and tell: it says what it wants next, and whoever drives it brings the candidates."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from rto_mcp.core.errors import InputError
from rto_mcp.core.model import Data
from rto_mcp.reasoning import beam, mcts, scrutiny
from rto_mcp.reasoning.modes import MODES, Method, Mode, ModeLimits, deeper
from rto_mcp.reasoning.problem import Problem
from rto_mcp.reasoning.tree import FAIR, Action, Candidate, Node, SearchTask, Tree

MAX_FAILURES = 3

Stop = Literal["verified", "settled", "rounds", "calls", "tokens", "time", "model_failed", "stopped"]


class Search(Data):
    """The whole state of a search, which can be saved between any two calls."""

    problem: Problem
    modes: list[Mode]
    """The modes used so far. The last is the current one."""
    method: Method | None = None
    """Replaces the method of the modes that search."""
    auto_escalate: bool = False
    driver: Literal["caller", "model"] = "caller"
    tree: Tree = Field(default_factory=Tree)
    tasks: list[SearchTask] = Field(default_factory=list)
    rounds: int = 0
    rounds_in_mode: int = 0
    pauses: int = 0
    """How many of the latest rounds only challenged answers, while the open steps waited."""
    asked: list[Action] = Field(default_factory=list)
    """The kinds of task that earlier rounds had."""
    stop: Stop | None = None
    calls: int = 0
    tokens: int = 0
    seconds: float = 0
    warnings: list[str] = Field(default_factory=list)

    @property
    def mode(self) -> Mode:
        return self.modes[-1]

    @property
    def limits(self) -> ModeLimits:
        return self.limits_of(self.mode)

    def limits_of(self, mode: Mode) -> ModeLimits:
        limits = MODES[mode]
        return limits.model_copy(update={"method": self.method}) if self.method and mode != "shallow" else limits

    @property
    def best(self) -> Node | None:
        return next(iter(self.tree.answers()), None)

    @property
    def leader(self) -> Node:
        """The best answer or, while there is none, the most promising step."""
        return self.best or self._most_promising()[0]

    @property
    def has_sound_answer(self) -> bool:
        return any(node.answer and self.tree.is_sound(node) for node in self.tree.nodes)

    @property
    def confidence(self) -> float | None:
        """1 if verified, 0 after a failed check, else the best answer's rating. None with nothing to go on."""
        best = self.best
        if best is None:
            return None
        if best.verified:
            return 1
        return best.rating if self.tree.is_sound(best) else 0

    def ask(self, last: bool = False) -> list[SearchTask]:
        """The tasks of the next round, or none when this mode has nothing more to try.

        `last` says that the budget allows only one more round, which then asks for complete answers.
        """
        self.tasks = self._plan()
        explores = self.tasks and self.tasks[0].action not in ("challenge", "improve")
        if (last and explores) or not (self.tasks or self.best or self.stop):
            self.tasks = [SearchTask(action="finish", parent=node.id) for node in self._most_promising()]
        return self.tasks

    def tried_for(self, task: SearchTask) -> list[str]:
        """What a task need not propose again."""
        return [child.text for child in self.tree.children(self.tree.nodes[task.parent]) if child.id != task.failed]

    def failures_for(self, task: SearchTask) -> list[Node]:
        """The failed checks that a task should learn from."""
        if task.failed is not None:
            return [self.tree.nodes[task.failed]]
        nodes = self.tree.nodes if task.action == "finish" else self.tree.children(self.tree.nodes[task.parent])
        return [node for node in nodes if node.failed][-MAX_FAILURES:]

    def tell(self, candidates: Sequence[Candidate], unanswered: Sequence[SearchTask] = ()) -> None:
        """End a round. A candidate that names no parent belongs to the first task.

        `unanswered` tasks met an outage, which says nothing about their nodes.
        """
        placed = [(self._node_named(candidate), candidate) for candidate in candidates]
        self.rounds += 1
        self.rounds_in_mode += 1
        self.pauses = self.pauses + 1 if {task.action for task in self.tasks} == {"challenge"} else 0
        self.asked = list(dict.fromkeys([*self.asked, *(task.action for task in self.tasks)]))
        groups: dict[int, list[Candidate]] = {}
        judged = {node.id for node, candidate in placed if candidate.is_judgement}
        for node, candidate in placed:
            if candidate.is_judgement:
                self.tree.judge(node, candidate, self.rounds)
            else:
                # Nothing follows an answer: a candidate that names one is its rival or its repair, and so its sibling.
                groups.setdefault(node.parent or 0 if node.answer else node.id, []).append(candidate)
        for task in self.tasks:
            if task in unanswered:
                continue
            if task.action == "challenge":
                for node in self.tree.same_answers(self.tree.nodes[task.parent].answer):
                    node.challenged_in = self.rounds
            elif task.action == "improve":
                self.tree.nodes[task.parent].refined = True
            else:
                if task.parent not in judged:
                    groups.setdefault(task.parent, [])
                if task.failed is not None:
                    self.tree.nodes[task.failed].refined = True
        for parent, group in groups.items():
            self._expand(self.tree.nodes[parent], group)
        self.tasks = []

    def escalate(self) -> bool:
        """Move up a mode if that is allowed and needed. The tree, and so the best answer, is kept."""
        confidence, mode = self.confidence, deeper(self.mode)
        doubtful = self.best is None or (confidence is not None and confidence < FAIR)
        if not (self.auto_escalate and doubtful and mode):
            return False
        self.modes.append(mode)
        self.rounds_in_mode = self.pauses = 0
        for node in self.tree.nodes:
            node.pruned, node.barren = False, 0
        return True

    def end(self, reason: Stop) -> None:
        self.stop = "verified" if self._verified() else reason
        self.tasks = []

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def _verified(self) -> bool:
        return any(node.verified for node in self.tree.nodes)

    def _plan(self) -> list[SearchTask]:
        limits = self.limits
        if self.stop or self._verified():
            return []
        if limits.method == "cot":
            return [] if self.best else [SearchTask(action="finish", parent=self._chain_end().id)]
        if self.driver == "model":  # each of its answers is judged by a call of its own, or checked by the verifier
            return self._explore(limits)
        return scrutiny.next_tasks(self.tree, limits, self.rounds, self._explore)

    def _explore(self, limits: ModeLimits) -> list[SearchTask]:
        leaves = (node for node in self.tree.nodes[1:] if not node.children)
        is_under_way = self.rounds_in_mode > self.pauses
        latest = [node for node in leaves if node.round >= self.rounds - self.pauses] if is_under_way else []
        if limits.method == "tot":
            return beam.next_tasks(self.tree, limits, latest)
        return mcts.next_tasks(self.tree, limits, latest, self.rounds_in_mode)

    def _most_promising(self) -> list[Node]:
        """The open ends that are worth finishing, or else the root."""
        tree = self.tree
        ends = [node for node in tree.nodes[1:] if not (node.answer or node.children) and tree.is_sound(node)]
        return sorted(ends, key=lambda node: (-node.worth, -node.depth))[: self.limits.width] or [tree.root]

    def _chain_end(self) -> Node:
        return next(node for node in reversed(self.tree.nodes) if self.tree.is_sound(node))

    def _node_named(self, candidate: Candidate) -> Node:
        wanted = [task.parent for task in self.tasks] or [0]
        named = wanted[0] if candidate.parent is None else candidate.parent
        if not 0 <= named < len(self.tree.nodes):
            raise InputError(f"there is no node {named}; set parent to {' or '.join(map(str, wanted))}")
        if candidate.is_judgement and (named == 0 or (candidate.parent is None and len(wanted) > 1)):
            raise InputError("a candidate has neither a `step` nor an `answer`, nor a `parent` that it could judge")
        return self.tree.nodes[named]

    def _expand(self, parent: Node, candidates: list[Candidate]) -> None:
        known = len(self.tree.nodes)
        grown = [self.tree.add(parent, candidate, self.rounds) for candidate in candidates]
        new = [node for node in grown if node.id >= known]
        parent.pruned = False
        parent.barren += not new
        self.tree.back_up(parent, max((node.worth for node in new), default=0))
