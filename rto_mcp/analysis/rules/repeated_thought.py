from collections.abc import Iterator

from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, rule

TIMES = 3
SHORTEST = 60
_ADVICE = Advice("When you come back to the same thought, take a different step or ask for help.", general=True)


@rule(PatternType.CIRCULAR_REASONING, Severity.MEDIUM, "thinking", "text", advice=_ADVICE, by_absence=True)
def repeated_thought(facts: Facts) -> Iterator[Finding]:
    """The agent thinks or says the same thing, word for word, three times in one turn.

    It fires only if the calls in between brought nothing new, so a stock phrase before each item of a batch, or while
    waiting, does not count.

    Wrong when the text is a fixed form that the agent is required to repeat.
    """
    step = facts.step
    if len(step.text) < SHORTEST or facts.dialogue.utterances.count(step.text) < TIMES:
        return
    turn = [each for each in facts.steps if not facts.request or each.index > facts.request.index]
    copies = [each for each in turn if (each.text, each.kind, each.agent) == (step.text, step.kind, step.agent)]
    by_others = {each.text for each in turn if each.index > copies[0].index and each.agent != step.agent}
    between = facts.attempts.since(copies[0])
    is_idle = all((each.failed or each.only_looks) and not (each.pauses or each.is_pending) for each in between)
    if len(copies) >= TIMES and len(by_others) < 2 and is_idle and len({each.outcome for each in between}) < 2:
        what = "thought" if step.kind == "thinking" else "message"
        account = f"The same {what} came {len(copies)} times, with nothing new in between."
        quotes, blamed = [(copies[0], step.text), (step, step.text)], [*copies[1:], *(each.step for each in between)]
        yield Finding(account, _ADVICE.text, quotes, blamed, wasted=copies[1:])
