from collections.abc import Iterator

from rto_mcp.analysis.facts.harms import sign
from rto_mcp.analysis.regex import Regex, holds, line_at
from rto_mcp.analysis.rule import Action, Advice, Facts, Finding, PatternType, Severity, code, rule

LOOK_BACK, TRIES = 16, 3

_BROWSERS = ("browser", "playwright", "puppeteer", "chrome", "click")
_PAGING = Regex(r"\b(?:next|more|older|previous|scroll)\b")
_ADVICE = Advice("When an action on a page has no effect twice, read the page for the reason before you try again.")


@rule(PatternType.CIRCULAR_REASONING, Severity.LOW, "other", "run", advice=_ADVICE)
def browser_loop(facts: Facts) -> Iterator[Finding]:
    """The agent repeats one action in a browser, under element ids that change with each snapshot.

    Wrong when each try had its effect, as in adding one more of an item.
    """
    action = facts.action
    if not action or not holds(f"{action.call.name} {action.script[:200]}".lower(), _BROWSERS):
        return
    recent = facts.turn[-LOOK_BACK:]
    targets = [_target(each, recent[:at]) for at, each in enumerate(recent)]
    target = targets[-1][0]
    tries = [(each, ids) for each, (what, ids) in zip(recent, targets, strict=True) if what == target]
    if target and len({ids for _, ids in tries}) >= TRIES and not _PAGING.search(target):
        steps = [each.step for each, _ in tries]
        yield Finding(
            f"The agent did {code(target)} again and again, under changing element ids.",
            "Find out why the action has no effect, or tell the user.",
            [(each.step, each.label or each.call.name) for each in (tries[0][0], action)],
            blamed=steps,
            wasted=steps[1:],
            subject=action.call.name,
            confidence=0.4,
            question="Did any of the tries have an effect?",
        )


def _target(action: Action, earlier: list[Action]) -> tuple[str, str]:
    """What it acts on, in its own words and those of the latest snapshot, and the id that it uses for that."""
    text = (
        action.script[:300]
        or " ".join([action.call.name.replace("_", " "), *map(str, action.call.input.values())])[:300]
    )
    element = sign("browser.element")
    if not sign("browser.act").search(text) or not (ids := element.findall(text)):
        return "", ""
    wanted = Regex(rf"(?<![\w.]){ids[0].lstrip('@')}\b")
    found = (match for each in reversed(earlier[-3:]) if (match := wanted.search(each.call.output[:50_000])))
    label = next((line_at(match.string, match.start()) for match in found), "")
    has_words = bool(label) or len(action.call.input) > 1
    return (
        (
            " ".join(element.sub("", f"{text} {label if len(action.call.input) < 2 or action.script else ''}").split()),
            ids[0],
        )
        if has_words
        else ("", "")
    )
