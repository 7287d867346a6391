from collections.abc import Iterator

from rto_mcp.analysis.facts.harms import sign
from rto_mcp.analysis.facts.vocabulary import name_words
from rto_mcp.analysis.rule import Action, Advice, Facts, Finding, PatternType, Severity, Step, rule

_LATER = frozenset(
    {"nohup", "tmux", "screen", "cron", "crontab", "schedule", "monitor", "wakeup", "workflow", "sbatch"}
)
_ADVICE = Advice("Nothing goes on after your turn ends: do the work now, and promise no later report.", general=True)


@rule(PatternType.INCOMPLETE_REASONING, Severity.MEDIUM, "end", advice=_ADVICE, by_absence=True)
def ended_on_promise(facts: Facts) -> Iterator[Finding]:
    """The turn ends on a promise to report back, while nothing is running.

    It is a lead, unless the turn before ended so too and the agent has made no call since.

    Wrong when the work goes on somewhere that the record does not show.
    """
    reply = facts.reply
    if not reply or reply.agent or not (promise := _promise(reply)) or any(map(_goes_on, facts.actions)):
        return
    start = facts.request.index if facts.request else 0
    earlier = [step for step in facts.steps if step.index < start and step.kind in ("text", "tool")][-1:]
    again = [(step, words) for step in earlier if not facts.turn and (words := _promise(step))]
    yield Finding(
        f"The agent ended {'two turns' if again else 'its turn'} on a promise, with nothing running.",
        "Do the work now, or say that it has not been started.",
        [*again, (reply, promise)],
        key="promise",
        subject="an empty promise",
        confidence=0.85 if again else 0.4,
        question="" if again else "Was the work ever done?",
    )


def _promise(step: Step) -> str:
    closing = step.text.rstrip().rpartition("\n")[2][-400:]
    is_promise = sign("agent.promise").search(closing.replace("’", "'"))
    return closing if is_promise and not sign("agent.waits_for_user").search(closing) else ""


def _goes_on(action: Action) -> bool:
    words = {*name_words(action.call.name), *action.script[:2000].split()}
    is_detached = any(each.then == "&" for each in action.commands) or not words.isdisjoint(_LATER)
    return (
        is_detached or bool(action.call.background) or action.kind in ("delegate", "wait") or action.status == "pending"
    )
