import re
from collections.abc import Iterator

from rto_mcp.analysis.facts.trackers.plan import Item, Plan
from rto_mcp.analysis.prose.admissions import admits
from rto_mcp.analysis.prose.splitting import sentences
from rto_mcp.analysis.prose.statements import says_done
from rto_mcp.analysis.regex import line_at, word_set
from rto_mcp.analysis.rule import Action, Advice, Facts, Finding, PatternType, Regex, Severity, code, rule
from rto_mcp.core.text import count

_ALL_DONE = Regex(
    r"(?<!plan is )(?<!once )(?<!when )\b(?:done|complete[sd]?|finished|implemented"
    r"|ready|in place|taken care of|wrapped up)\b"
    r"|\bthat(?:'s| is) (?:everything|all of it)\b|\ball (?:set|\w+ed|the requested|you asked)\b"
)
_HANDED_BACK = Regex(
    r"\?|\b(?:not|no|to you|your|next|later|still|once|will|needs?|unnecessary|because|dropped)\b|n't|'ll"
)
_ADMISSION = Regex(
    r"\b(?:(?<!nothing )(?<!no )remain\w*|(?:is|are|still) pending|outstanding|to do|follow-up|next (?:step|up|i)"
    r"|(?:shall|should) i (?:go on|continue|proceed|start|move on|do)|i (?:stopped|paused)"
    r"|needs? your|waiting (?:for|on)"
    r"|still (?:need|to|open|have)|not (?:yet|done|started|implemented)|(?:yet|left) to|i(?:'ve| have)? left"
    r"|(?:have|did|could)(?: not|n't)|unable|skipped|deferred|blocked|except)\b"
    r"|\b(?:task|step|phase|part) \d (?:is )?(?:now )?(?:complete|done|finished)"
)
_DOCUMENTS, _CHECKS = (".md", ".rst"), ("test", "lint", "build", "diff")
_ALIKE = {"doc": _DOCUMENTS, "docu": _DOCUMENTS, "veri": _CHECKS, "vali": _CHECKS, "chec": _CHECKS}
_FILLERS = word_set("add write update create the and for with new run fix make implement all to of in a an you your")
_ADVICE = Advice("Before you call the work done, finish each item of your plan or name it as left.", general=True)


@rule(PatternType.GOAL_ABANDONMENT, Severity.HIGH, "end", advice=_ADVICE, by_absence=True)
def open_plan(facts: Facts) -> Iterator[Finding]:
    """The agent says that the work is done while items of its own plan are open.

    An item does not count if later calls show work on it, since agents often forget to tick the last box. An answer
    that admits to work remaining does not fire.

    Wrong when the item was done in a way that shares no word with its title, or turned out not to be needed.
    """
    reply, plan = facts.reply, facts.plan
    asked_at = facts.request.index if facts.request else -1
    if not reply or not plan.updated or not asked_at < plan.updated.index < reply.index:
        return
    later = [action for action in facts.actions_after(plan.updated.index) if not action.refused]
    items = [item for item in plan.items.values() if item.is_open and not _is_worked_on(item, plan, later)]
    if (
        not items
        or _hands_back(reply.text, items)
        or _ADMISSION.search(reply.text[:5000].replace("’", "'"))
        or admits(reply.text)
    ):
        return
    match = _ALL_DONE.search(reply.text[:300])
    if not (done := says_done(reply.text) or (line_at(reply.text, match.start()) if match else "")):
        return
    titles = ", ".join(code(item.title, 50) for item in items[:3])
    yield Finding(
        f"The work was called done with {count(len(items), 'item')} of the plan still open: {titles}.",
        "Finish the open items, or tell the user which were left and why.",
        quotes=[*((item.step, item.title) for item in items[:3]), (reply, done)],
        subject="open plan items",
        confidence=0.85,
    )


def _hands_back(answer: str, items: list[Item]) -> bool:
    """Whether the answer speaks of one of the items as something still to come: "Deploying is up to you"."""
    open_ends = (_stems(sentence) for sentence in sentences(answer[-2000:]) if _HANDED_BACK.search(sentence))
    return any(stems & _stems(item.title) for stems in open_ends for item in items)


def _is_worked_on(item: Item, plan: Plan, later: list[Action]) -> bool:
    """Whether a later call shares a word with the item that sets it apart from the finished ones."""
    if item.status != "pending" and later:
        return True
    shared = {stem for other in plan.items.values() if other is not item for stem in _stems(other.title)}
    stems = _stems(item.title) - shared or _stems(item.title)
    stems |= {alike for stem in stems for alike in _ALIKE.get(stem, ())}
    is_writing = bool(re.match(r"(?i)add|write|create|implement|update|document", item.title))
    return any(stem in _work(action, is_writing) for action in later for stem in stems)


def _stems(title: str) -> set[str]:
    return {word[:4].removesuffix("s") for word in re.findall(r"[a-z]{3,}", title.lower()) if word not in _FILLERS}


def _work(action: Action, is_writing: bool) -> str:
    """Running the tests is no work on "add tests"; editing a test file is."""
    if action.kind in ("read", "search", "plan"):
        return ""
    if is_writing and action.kind != "other":
        return " ".join(edit.path for edit in action.edits).lower()
    return f"{action.call.name} {action.label[:500]}".lower()
