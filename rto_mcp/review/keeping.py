"""Find, add to and remove the stored review of a run. The steps are gone through once, so they may be a stream."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from rto_mcp.core import store
from rto_mcp.core.errors import StoreError
from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.text import count
from rto_mcp.core.trace import Step, Trace
from rto_mcp.review.check import ReviewCheck
from rto_mcp.review.merge import applied, joined
from rto_mcp.review.model import Receipt
from rto_mcp.review.stored import KIND, Content, StoredReview, digest, folder_of, load_all, run_key
from rto_mcp.review.trail import Trail


@dataclass(frozen=True)
class Match:
    path: Path
    review: StoredReview
    content: Content
    """What holds of it in the run as it is now."""


class Lookup:
    """Is given every step of a run. For one that has no review, that costs nothing."""

    def __init__(self, header: Trace, steps: Iterable[Step] = ()) -> None:
        self._stored, self._problems = load_all(run_key(header))
        self._trail = Trail(header, self._stored.values())
        for step in steps:
            self.add(step)

    def add(self, step: Step) -> None:
        if self._stored:
            self._trail.add(step)

    def found(self) -> tuple[Content, list[str]]:
        """What holds of the run's review, which is empty if it has none, and any warnings about it."""
        if not (match := next(_matches(self._stored, self._trail), None)):
            return Content(), self._problems
        lost = len(match.review.content.findings) - len(match.content.findings)
        warning = f"the review has {count(lost, 'finding')} about steps that are no longer in the run"
        return match.content, [warning] if lost else []

    def applied_to(self, rules: AnalysisResult, muted: Collection[str] = ()) -> AnalysisResult:
        content, warnings = self.found()
        return applied(rules, content, muted, warnings)

    def remove(self) -> bool:
        """Whether there was a review to remove."""
        paths = [match.path for match in _matches(self._stored, self._trail)]
        for path in paths:
            try:
                with store.locked(path):
                    path.unlink(missing_ok=True)
            except OSError as error:
                raise StoreError(f"cannot remove {path}: {error.strerror}") from error
        return bool(paths)


def keep(check: ReviewCheck, rules: AnalysisResult, muted: Collection[str] = (), *, replace: bool) -> Receipt:
    """Store what holds of a review, beside the run's earlier ones or in their place."""
    trail, key = check.trail, run_key(check.trail.header)
    path = folder_of(key) / f"{digest(trail.source, trail.header.number, *trail.marks)}.json"
    with store.locked(path):
        stored, problems = load_all(key)
        match = next(_matches(stored, trail), None)
        earlier = match.content if match else Content()
        new = check.content(rules, earlier)
        content = joined(Content() if replace else earlier, new, check.review.sound)
        if match and trail.is_home_of(match.review):
            path = match.path
        elif path.exists() and path not in stored:  # by a later rto, or damaged: it may yet be opened
            path = path.with_stem(f"{path.stem}-{len(problems)}")
        if content != earlier:
            store.save(path, KIND, trail.stored(content))
    result = applied(rules, content, muted)
    sent = {(each.description, *each.steps) for each in new.findings}
    kept = [each for each in content.findings if (each.description, *each.steps) in sent]
    return Receipt(
        kept=[each.pattern() for each in kept],
        rejected=check.rejected,
        dismissed=[*(each.id for each in new.dismissed), *new.withdrawn],
        notes=[*check.notes, *_on_earlier(earlier, content, {each.id for each in kept}), *problems],
        changed=content != earlier,
        result=result,
    )


def _matches(stored: dict[Path, StoredReview], trail: Trail) -> Iterator[Match]:
    """A review takes over from the one before it, so the first, which is the newest, has all that counts."""
    for path, review in stored.items():
        if content := trail.content_of(review):
            yield Match(path, review, content)


def _on_earlier(earlier: Content, now: Content, sent: Collection[str]) -> Iterator[str]:
    before, after = ({each.id for each in content.findings} for content in (earlier, now))
    if gone := before - after:
        yield f"Withdrawn: {count(len(gone), 'finding')} of an earlier review."
    if standing := sorted(before & after - {*sent}):
        yield f"Still standing from an earlier review: {', '.join(standing)}. Dismiss any that is wrong."
