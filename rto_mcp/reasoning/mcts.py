"""Monte Carlo tree search: choose where to expand from the values that earlier expansions backed up.

Selection is PUCT, with a node's rating as its prior. A proposer never lists every move, so at each node
"ask for more children here" competes with the children as one more arm.

The playout is spread over rounds: each takes the deepest line one step further, for as long as its ratings hold up.
Selection alone would spend a few dozen expansions on the first three levels.
"""

from math import sqrt

from rto_mcp.reasoning.modes import ModeLimits
from rto_mcp.reasoning.tree import CONVINCING, HOPELESS, Node, SearchTask, Tree

EXPLORATION = 0.3
HOLDS_UP = 0.75
"""A playout goes on from a step that is worth this share of its parent."""


def next_tasks(tree: Tree, limits: ModeLimits, latest: list[Node], rounds_done: int) -> list[SearchTask]:
    """Up to `limits.width` tasks at different nodes: a repair of a failed check, the playout, then by selection."""
    if rounds_done >= limits.min_rounds and _convinced(tree):
        return []
    tasks = _refinement(tree, limits) + _playout(tree, limits, latest)
    while len(tasks) < limits.width:
        node = _select(tree, tree.root, limits, {task.parent for task in tasks})
        if node is None:
            break
        tasks.append(SearchTask(action="propose", parent=node.id, count=limits.children))
    return tasks


def _convinced(tree: Tree) -> bool:
    return any(node.answer and node.worth >= CONVINCING and tree.is_sound(node) for node in tree.nodes)


def _refinement(tree: Tree, limits: ModeLimits) -> list[SearchTask]:
    """Ask for a repair of the most promising answer that failed a check."""
    if sum(node.refined for node in tree.nodes) >= limits.refinements:
        return []
    failures = [
        (node, parent)
        for parent in tree.nodes
        for node in tree.children(parent)
        if node.answer and node.failed and not node.refined and tree.is_sound(parent)
    ]
    if not failures:
        return []
    node, parent = max(failures, key=lambda pair: (pair[1].value, pair[0].rating or 0))
    return [SearchTask(action="refine", parent=parent.id, failed=node.id, count=limits.children)]


def _playout(tree: Tree, limits: ModeLimits, latest: list[Node]) -> list[SearchTask]:
    promising = [
        node
        for node in latest
        if node.worth >= max(HOLDS_UP * tree.nodes[node.parent or 0].worth, HOPELESS)
        and tree.can_grow(node, limits.depth)
    ]
    if not promising:
        return []
    node = max(promising, key=lambda node: (node.depth, node.worth))
    return [SearchTask(action="propose", parent=node.id, count=limits.children)]


def _select(tree: Tree, node: Node, limits: ModeLimits, taken: set[int]) -> Node | None:
    """Follow the best arms down to a node that can be expanded and is not `taken` by this round."""
    arms = [
        (_score(child.value, child.worth, child.visits, node.visits), child)
        for child in tree.children(node)
        if not child.answer and not child.failed
    ]
    if node.id not in taken and tree.can_grow(node, limits.depth):
        tries = len(node.rewards)
        arms.append((_score((node.worth + sum(node.rewards)) / (1 + tries), node.worth, tries, node.visits), node))
    for _, arm in sorted(arms, key=lambda scored: -scored[0]):
        chosen = node if arm is node else _select(tree, arm, limits, taken)
        if chosen is not None:
            return chosen
    return None


def _score(value: float, prior: float, visits: int, parent_visits: int) -> float:
    return value + EXPLORATION * prior * sqrt(parent_visits) / (1 + visits)
