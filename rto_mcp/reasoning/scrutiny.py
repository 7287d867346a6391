"""What to ask of a caller that rates its own ideas: test the best answer before looking for more.

A caller that is asked for more than it has writes filler, and rates a first idea too kindly. So an answer is first
challenged, then improved if the challenge leaves room, and only then does the tree grow again.
"""

from collections.abc import Callable

from rto_mcp.reasoning.modes import ModeLimits
from rto_mcp.reasoning.tree import CONVINCING, FAIR, HOPELESS, Node, SearchTask, Tree

CLOSE = 0.1
"""Answers that are rated this near the best are challenged with it, since a challenge lowers most ratings."""
FEW = 2
"""Candidates for a task that needs one good idea, not a spread."""


def next_tasks(
    tree: Tree, limits: ModeLimits, rounds_done: int, explore: Callable[[ModeLimits], list[SearchTask]]
) -> list[SearchTask]:
    """`explore` gives the tasks of the mode's own method."""
    limits = limits.model_copy(update={"refinements": 0})
    answers = [node for node in tree.answers() if tree.is_sound(node) and node.worth >= HOPELESS]
    steps = [
        node
        for node in tree.nodes[1:]
        if not (node.children or node.rewards or node.pruned)
        and node.worth >= HOPELESS
        and tree.can_grow(node, limits.depth)
    ]
    if not answers:
        return (not steps and _repair(tree)) or explore(limits)

    best = answers[0]
    has_stood = best.challenged_in and (best.check or best.objection)
    if best.worth >= CONVINCING and has_stood:
        return []
    if not best.challenged_in:
        rivals = [node for node in answers if not node.challenged_in and round(best.worth - node.worth, 6) <= CLOSE]
        return [SearchTask(action="challenge", parent=node.id) for node in rivals[: limits.width]]

    tasks = [] if best.refined else [SearchTask(action="improve", parent=best.id, count=FEW)]
    if best.worth < FAIR or any(step.worth > best.worth for step in steps):
        return (tasks + explore(limits))[: limits.width]
    if tasks or rounds_done - best.challenged_in >= limits.patience:
        return tasks
    return explore(limits.model_copy(update={"children": FEW, "width": 1}))


def _repair(tree: Tree) -> list[SearchTask]:
    """With nothing else to go on, one repair of the likeliest answer that failed. A refuted step is only dropped."""

    def is_first_failure(node: Node) -> bool:
        parent = tree.nodes[node.parent or 0]
        return tree.is_sound(parent) and not any(child.refined and child.failed for child in tree.children(parent))

    failures = [node for node in tree.answers() if node.failed and is_first_failure(node)]
    return [SearchTask(action="refine", parent=node.parent or 0, failed=node.id, count=FEW) for node in failures[:1]]
