"""Hand in a reader's review of a run, or take it back."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rto_mcp.api import sources
from rto_mcp.api.analyze import Terms, each_run
from rto_mcp.core.access import Access
from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.trace import Step, Trace
from rto_mcp.review.check import Check
from rto_mcp.review.keeping import Lookup, keep
from rto_mcp.review.model import Receipt, Review, parse_review


def submit_review(
    source: str,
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

    def read(header: Trace, steps: Iterable[Step]) -> tuple[Check, AnalysisResult, Terms]:
        terms, check = Terms.of(header, access, instructions), Check(given, header)
        return check, terms.by_rules(header, steps, check.add), terms

    check, rules, terms = sources.only(each_run(source, access, read), source)
    return keep(check, rules, terms.instructions, terms.muted, replace=replace)


def remove_review(source: str, access: Access | None = None) -> bool:
    """Forget all that readers have said of a run. Gives whether there was anything."""
    return sources.only(each_run(source, access or Access(), Lookup), source).remove()
