from collections.abc import Iterator

from rto_mcp.analysis.facts.harms import sign
from rto_mcp.analysis.facts.vocabulary import name_words
from rto_mcp.analysis.regex import word_set
from rto_mcp.analysis.rule import Action, Advice, Facts, Finding, PatternType, Severity, Step, rule

_LATER = word_set("nohup tmux screen cron crontab schedule monitor wakeup workflow sbatch &")
_ADVICE = Advice("Nothing goes on after your turn ends: do the work now, and promise no later report.", general=True)


@rule(PatternType.INCOMPLETE_REASONING, Severity.MEDIUM, "end", advice=_ADVICE, by_absence=True, lead=0.4)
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
    account = f"The agent ended {'two turns' if again else 'its turn'} on a promise, with nothing running."
    quotes, question = [*again, (reply, promise)], "" if again else "Was the work ever done?"
    yield Finding(account, _ADVICE.text, quotes, subject="an empty promise", key="promise", question=question)


def _promise(step: Step) -> str:
    closing = step.text.rstrip().rpartition("\n")[2][-400:]
    is_promise = sign("agent.promise").search(closing.replace("’", "'"))
    return closing if is_promise and not sign("agent.waits_for_user").search(closing) else ""


def _goes_on(action: Action) -> bool:
    words = {*name_words(action.call.name), *action.script[:2000].split(), *(each.then for each in action.commands)}
    is_unfinished = action.call.background or action.status == "pending"
    return bool(is_unfinished or words & _LATER) or action.kind in ("delegate", "wait")
