"""Hand in a reader's review of a run, look at it, or take it back. A run is a source or a loaded trace."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from rto_mcp.api import sources
from rto_mcp.api.analyze import Terms, each_run
from rto_mcp.core.access import Access
from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.trace import Step, Trace
from rto_mcp.review.check import ReviewCheck
from rto_mcp.review.keeping import Lookup, keep
from rto_mcp.review.model import Receipt, Review, parse_review
from rto_mcp.review.stored import Content

T = TypeVar("T")


def submit_review(
    source: str | Trace,
    review: Review | Mapping[str, Any],
    access: Access | None = None,
    instructions: Sequence[str] = (),
    *,
    replace: bool = False,
) -> Receipt:
    """Check a review and store what holds of it, beside the run's earlier ones or, with `replace`, in their place.

    One that is malformed, or none of whose findings holds, is an `InputError` that names the field, and stores nothing.
    """
    given, access = parse_review(review), access or Access()

    def read(header: Trace, steps: Iterable[Step]) -> tuple[ReviewCheck, AnalysisResult, Terms]:
        terms = Terms.of(header, access, instructions)
        check = ReviewCheck(given, header, instructions=terms.instructions)
        return check, terms.by_rules(header, steps, check.add), terms

    check, rules, terms = _of_run(source, access, read)
    return keep(check, rules, terms.muted, replace=replace)


def stored_review(source: str | Trace, access: Access | None = None) -> Content | None:
    """All that readers have said of a run, without running the rules. An analysis has it merged in already."""
    content, _ = _of_run(source, access, Lookup).found()
    return content if content.readings else None


def remove_review(source: str | Trace, access: Access | None = None) -> bool:
    """Forget all that readers have said of a run. Gives whether there was anything."""
    return _of_run(source, access, Lookup).remove()


def _of_run(source: str | Trace, access: Access | None, consume: Callable[[Trace, Iterable[Step]], T]) -> T:
    if isinstance(source, Trace):
        return consume(source, source.steps)
    return sources.only(each_run(source, access or Access(), consume), source)
