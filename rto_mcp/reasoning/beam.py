"""Tree of Thought: grow the best few nodes of each level, and prune the rest."""

from rto_mcp.reasoning.modes import ModeLimits
from rto_mcp.reasoning.tree import HOPELESS, Node, SearchTask, Tree

MAX_TRIES = 3


def next_tasks(tree: Tree, limits: ModeLimits, latest: list[Node]) -> list[SearchTask]:
    """Keep the best of the `latest` level. There is no task once an answer is rated above every open step."""
    steps = sorted((node for node in latest if not node.answer), key=lambda node: -node.worth)
    beam = [node for node in steps if node.worth >= HOPELESS and tree.can_grow(node, limits.depth)][: limits.width]
    kept = {node.id for node in beam}
    for node in steps:
        node.pruned = node.id not in kept

    to_beat = beam[0].worth if beam else HOPELESS
    if latest and any(node.worth >= to_beat for node in tree.answers() if tree.is_sound(node)):
        return []
    return [
        SearchTask(action="propose", parent=node.id, count=limits.children) for node in beam or _retreat(tree, limits)
    ]


def _retreat(tree: Tree, limits: ModeLimits) -> list[Node]:
    """After a dead end, try again from the most promising nodes that were kept, or else from the start."""
    kept = [
        node
        for node in tree.nodes[1:]
        if 0 < len(node.rewards) < MAX_TRIES and not node.pruned and tree.can_grow(node, limits.depth)
    ]
    if kept:
        return sorted(kept, key=lambda node: -node.value)[: limits.width]
    return [tree.root] if tree.can_grow(tree.root, limits.depth) else []
