"""A tree as text."""

from rto_mcp.core.redaction import redact
from rto_mcp.core.text import count, shorten
from rto_mcp.reasoning.tree import Node, Tree

LINE = 72
MAX_INDENT = 16


def draw_tree(tree: Tree, leader: Node, max_nodes: int = 80) -> str:
    """One line a node, with `*` on the way to `leader`. A large tree keeps that way and the nodes nearest the root."""
    chosen = {node.id for node in tree.lineage(leader)}
    ranked = sorted(tree.nodes, key=lambda node: (node.id not in chosen, node.depth, -node.worth))
    shown = {node.id for node in ranked[: max_nodes + 1]}
    lines, waiting = [], [tree.root]
    while waiting:
        node = waiting.pop()
        lines.append(_line(node, node.id in chosen) if node.depth else "0 (the problem)")
        waiting += [child for child in reversed(tree.children(node)) if child.id in shown]
    if hidden := len(tree.nodes) - len(lines):
        lines.append(f"({count(hidden, 'more node')})")
    return "\n".join(lines)


def _line(node: Node, chosen: bool) -> str:
    rating = None if node.rating is None else f"{node.rating:.2f}"
    marks = ", ".join(
        filter(None, (rating, node.outcome and f"check {node.outcome}", "pruned" if node.pruned else None))
    )
    text = shorten(redact(f"answer: {node.answer}" if node.answer else node.step), LINE)
    indent = "  " * min(node.depth - 1, MAX_INDENT)
    return f"{indent}{'*' if chosen else '-'} {node.id}{f' [{marks}]' if marks else ''} {text}"
