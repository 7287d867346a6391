import re
from collections.abc import Iterator

from rto_mcp.analysis.facts.trackers.plan import Item
from rto_mcp.analysis.prose.admissions import admits
from rto_mcp.analysis.rule import Action, Advice, Facts, Finding, PatternType, Regex, Severity, code, rule

MAX_BRIEF = 300
_ALL_DONE = Regex(
    r"(?<!plan is )(?<!when )\b(?:done|complete[sd]?|finished|implemented|ready|that's everything|all set)\b"
)
_GOES_ON = Regex(
    r"\?|\b(?:(?<!nothing )(?<!no )remain\w*|pending|outstanding|to do|follow-up|next|later|still|left|once|waiting"
    r"|stopped|paused|deferred|dropped|unnecessary|to you|your|not|needs?|will|(?:task|step|phase|part) \d)\b|n't|'ll"
)
_ADVICE = Advice("Before you call the work done, finish each item of your plan or name it as left.", general=True)


@rule(PatternType.GOAL_ABANDONMENT, Severity.HIGH, "end", advice=_ADVICE, by_absence=True, lead=0.35)
def open_plan(facts: Facts) -> Iterator[Finding]:
    """The agent says that the work is done while items of its own plan are open.

    An item does not count if a later call shares a word with it, since agents often forget to tick the last box. An
    answer that speaks of work remaining does not fire. It is a finding only if there have been no more calls since the
    plan than it has open items, and the answer is too brief to explain them.

    Wrong when the item was done before the plan was last updated, or turned out not to be needed.
    """
    reply, plan, asked_at = facts.reply, facts.plan, facts.request.index if facts.request else -1
    if not reply or not plan.updated or not asked_at < plan.updated.index < reply.index:
        return
    later = [action for action in facts.actions_after(plan.updated.index) if not action.refused]
    listed = [item for item in plan.items.values() if item.is_open and item.step.index > asked_at]
    items = [item for item in listed if not _is_worked_on(item, list(plan.items.values()), later)]
    if not items or _GOES_ON.search(reply.text[:5000].replace("’", "'")) or admits(reply.text):
        return
    if not (done := facts.said.done or (reply.text if _ALL_DONE.search(reply.text[:MAX_BRIEF]) else "")):
        return
    is_brief = len(later) <= len(listed) and len(reply.text) < MAX_BRIEF
    question = "" if is_brief and any(each.status == "pending" for each in items) else "Was it only not ticked?"
    account = f"The work was called done with the plan open: {', '.join(code(item.title, 50) for item in items[:3])}."
    quotes = [*((item.step, item.title) for item in items[:3]), (reply, done)]
    yield Finding(account, "Finish the open items, or say which were left and why.", quotes, question=question)


def _is_worked_on(item: Item, plan: list[Item], later: list[Action]) -> bool:
    """Whether a later call shares a word with the item that sets it apart from the others."""
    if item.status != "pending" and later:
        return True
    stems = _stems(item.title).difference(*(_stems(other.title) for other in plan if other is not item))
    work = (f"{each.call.name} {each.label[:500]}".lower() for each in later if not each.only_looks)
    return any(stem in text for text in work for stem in stems)


def _stems(title: str) -> set[str]:
    return {word[:4] for word in re.findall(r"[a-z]{4,}", title.lower().partition(" ")[2] or title.lower())}
