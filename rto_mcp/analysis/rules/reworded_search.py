from collections.abc import Iterator
from itertools import takewhile

from rto_mcp.analysis.facts.edits import first_text
from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, Try, code, rule
from rto_mcp.analysis.rules._shared import replies

SEARCHES = 5
_ADVICE = Advice("When rewording a search changes nothing, try another source or say so.", general=True)


@rule(PatternType.CIRCULAR_REASONING, Severity.LOW, "search", advice=_ADVICE, by_absence=True)
def reworded_search(facts: Facts) -> Iterator[Finding]:
    """The same search is reworded five times in a row, and the answer never changes.

    Each query shares at least half of its words with the last. Looking for different things, or in different places,
    and finding nothing is ordinary work.

    Wrong when the queries differ in the one word that matters, such as a name or a year.
    """
    last = facts.attempts.latest
    if not last or len(words := _words(last)) < 2:
        return
    run = list(takewhile(lambda each: _is_rewording(each, last, words), reversed(facts.attempts.recent)))[::-1]
    if replies(run) >= SEARCHES:
        yield Finding(
            f"{len(run)} wordings of one search with {code(last.action.call.name)} all gave the same answer.",
            "Rewording is not helping. Try another source, or say that it could not be found.",
            quotes=[(run[0].step, _query(run[0])), (last.step, _query(last)), (last.step, last.action.headline)],
            blamed=[each.step for each in run[1:]],
            subject=last.action.call.name,
            wasted=[each.step for each in run[2:]],
            confidence=0.15,
            question="Was each wording worth a try?",
        )


def _query(attempt: Try) -> str:
    return first_text(attempt.action.call.input, ("query", "q", "search_term"))[:500]


def _words(attempt: Try) -> set[str]:
    return set(_query(attempt).lower().split())


def _is_rewording(attempt: Try, last: Try, words: set[str]) -> bool:
    own = _words(attempt)
    is_alike = len(own & words) >= max(2, min(len(own), len(words)) / 2)
    return is_alike and attempt.program == last.program and attempt.ended_like(last)
