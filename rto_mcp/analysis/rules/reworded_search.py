from collections.abc import Iterator

from rto_mcp.analysis.facts.edits import first_text
from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, Try, code, rule
from rto_mcp.analysis.rules._shared import latest, loop, replies

SEARCHES = 5
_ADVICE = Advice("When rewording a search changes nothing, try another source or say so.", general=True)


@rule(PatternType.CIRCULAR_REASONING, Severity.LOW, "search", advice=_ADVICE, by_absence=True, lead=0.15)
def reworded_search(facts: Facts) -> Iterator[Finding]:
    """The same search is reworded five times in a row, and the answer never changes.

    Each query shares at least half of its words with the last. Looking for different things, or in different places,
    and finding nothing is ordinary work.

    Wrong when the queries differ in the one word that matters, such as a name or a year.
    """
    if (last := facts.attempts.latest) and len(_words(last)) > 1:
        run, tool = latest(lambda each: _is_rewording(each, last), facts.attempts.recent), last.action.call.name
        if replies(run) >= SEARCHES:
            account = f"{len(run)} wordings of one search with {code(tool)} all gave the same answer."
            yield loop(run, 1, account, _ADVICE.text, tool, "Was each wording worth a try?")


def _words(attempt: Try) -> set[str]:
    return set(first_text(attempt.action.call.input, ("query", "q", "search_term"))[:500].lower().split())


def _is_rewording(attempt: Try, last: Try) -> bool:
    own, words = _words(attempt), _words(last)
    is_alike = len(own & words) >= max(2, min(len(own), len(words)) / 2)
    return is_alike and attempt.program == last.program and attempt.ended_like(last)
