from collections.abc import Iterator

from rto_mcp.analysis.facts.harms import sign
from rto_mcp.analysis.regex import Regex, holds, line_at
from rto_mcp.analysis.rule import Action, Advice, Facts, Finding, PatternType, Severity, Try, code, rule
from rto_mcp.analysis.rules._shared import loop

LOOK_BACK, TRIES = 16, 3

_BROWSERS = ("browser", "playwright", "puppeteer", "chrome", "click")
_PAGING = Regex(r"\b(?:next|more|older|previous|scroll)\b")
_ADVICE = Advice("When an action on a page has no effect twice, read the page for the reason before you try again.")


@rule(PatternType.CIRCULAR_REASONING, Severity.LOW, "other", "run", advice=_ADVICE, lead=0.4)
def browser_loop(facts: Facts) -> Iterator[Finding]:
    """The agent repeats one action in a browser, under element ids that change with each snapshot.

    Wrong when each try had its effect, as in adding one more of an item.
    """
    last = facts.attempts.latest
    if not last or not holds(last.action.name[:200].lower(), _BROWSERS):
        return
    recent = list(facts.attempts.recent)[-LOOK_BACK:]
    targets = {each: _target(each.action, recent[:at]) for at, each in enumerate(recent)}
    target = targets[last][0]
    tries = [each for each in recent if targets[each][0] == target]
    if target and len({targets[each] for each in tries}) >= TRIES and not _PAGING.search(target):
        account = f"The agent did {code(target)} again and again, under changing element ids."
        yield loop(tries, 1, account, _ADVICE.text, last.action.call.name, "Did any of the tries have an effect?")


def _target(action: Action, earlier: list[Try]) -> tuple[str, str]:
    """What it acts on, in its own words or else those of the latest snapshot, and the id that it uses for that."""
    arguments, element = action.call.input, sign("browser.element")
    text = (action.script or " ".join([action.call.name.replace("_", " "), *map(str, arguments.values())]))[:300]
    if not sign("browser.act").search(text) or not (ids := element.findall(text)):
        return "", ""
    if action.script or len(arguments) < 2:
        wanted = Regex(rf"(?<![\w.]){ids[0].lstrip('@')}\b")
        found = filter(None, (wanted.search(each.action.call.output[:50_000]) for each in reversed(earlier[-3:])))
        text = next((f"{text} {line_at(match.string, match.start())}" for match in found), "")
    return " ".join(element.sub("", text).split()), ids[0]
