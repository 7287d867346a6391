"""What a search found, and what that rests on."""

from rto_mcp.core.model import Data
from rto_mcp.reasoning.drawing import draw_tree
from rto_mcp.reasoning.modes import Method, Mode
from rto_mcp.reasoning.search import Search, Stop
from rto_mcp.reasoning.tree import FAIR, CheckOutcome, Node

MAX_ALTERNATIVES = 3


class Alternative(Data):
    answer: str
    rating: float | None
    check: CheckOutcome | None
    objection: str = ""


class SearchStats(Data):
    rounds: int
    nodes: int
    rated: int
    checked: int
    refined: int
    depth: int
    calls: int
    tokens: int
    """As counted against the cap; a warning says if part is an estimate. A search that the caller drives has none."""
    seconds: float


class ReasoningResult(Data):
    answer: str | None
    """The best answer, even a doubtful one. None if the search ended before any was proposed."""
    confidence: float | None
    """None when the answer has neither a check nor a readable rating."""
    confidence_basis: str
    verified: bool
    """A check of this answer ran, and showed that it settles the problem."""
    success: bool
    """Verified, or rated at least 0.5."""
    mode: Mode
    method: Method
    escalated_from: list[Mode]
    stop: Stop
    path: list[str]
    """The steps to the answer or, with no answer, the most promising steps so far."""
    alternatives: list[Alternative]
    tree: str
    stats: SearchStats
    warnings: list[str]
    check: CheckOutcome | None = None
    objection: str = ""
    """The strongest that the caller raised against the answer."""

    @classmethod
    def of(cls, search: Search) -> "ReasoningResult":
        tree, best, confidence = search.tree, search.best, search.confidence
        return cls(
            answer=best.answer if best else None,
            confidence=None if confidence is None else round(confidence, 3),
            confidence_basis=_basis(search),
            verified=bool(best and best.verified),
            success=confidence is not None and confidence >= FAIR,
            mode=search.mode,
            method=search.limits.method,
            escalated_from=search.modes[:-1],
            stop=search.stop or "stopped",
            path=tree.path(search.leader),
            alternatives=[_alternative(node) for node in tree.answers()[1 : 1 + MAX_ALTERNATIVES]],
            tree=draw_tree(tree, search.leader),
            stats=_stats(search),
            warnings=search.warnings,
            check=best.outcome if best else None,
            objection=best.objection if best else "",
        )


def _basis(search: Search) -> str:
    best, by_caller = search.best, search.driver == "caller"
    check = "a check that the caller reports having run" if by_caller else "the caller's verifier"
    if best is None:
        return "nothing: no answer was reached"
    if best.verified:
        rivals = (node for node in search.tree.answers() if search.tree.is_sound(node) and not node.verified)
        outranks = best.rating is not None and any((node.rating or 0) > best.rating for node in rivals)
        return f"{check}, which passed" + (", and so outranks an alternative that was rated higher" * outranks)
    if not search.tree.is_sound(best):
        return f"{check}, which failed" + ("" if best.failed else " on a step that leads to this answer")
    checked = "no check of the answer ran"
    if best.passed:
        checked = f"{check} showed the answer to be valid, not to be the best"
    if best.rating is None:
        return f"no rating that could be read; {checked}"
    return f"the {search.driver}'s own rating; {checked}"


def _alternative(node: Node) -> Alternative:
    return Alternative(answer=node.answer, rating=node.rating, check=node.outcome, objection=node.objection)


def _stats(search: Search) -> SearchStats:
    nodes = search.tree.nodes
    return SearchStats(
        rounds=search.rounds,
        nodes=len(nodes) - 1,
        rated=sum(bool(node.ratings) for node in nodes),
        checked=sum(node.check is not None for node in nodes),
        refined=sum(node.refined for node in nodes),
        depth=max(node.depth for node in nodes),
        calls=search.calls,
        tokens=search.tokens,
        seconds=round(search.seconds, 3),
    )


Stats = SearchStats  # its name in 0.1.0
