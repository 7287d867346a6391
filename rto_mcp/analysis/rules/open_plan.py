import re
from collections.abc import Iterator

from rto_mcp.analysis.facts import Facts
from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.pattern import Lazy, line_at, word_set
from rto_mcp.analysis.facts.plan import Item
from rto_mcp.analysis.rule import Finding, code, rule
from rto_mcp.core.findings import PatternType, Severity
from rto_mcp.core.text import count

_DONE = Lazy(
    r"^\W{0,5}(?:all )?(?:done|finished|complete|completed|all set)\b[.!,:—– -]|^\W{0,5}(?:all )?done$"
    r"|\b(?:everything|all|every|both|implementation|work|task|feature|migration|refactor\w*|that|it)\b[^.!?\n]{0,50}?"
    r"(?:\bis|\bare|'s|\bbeen) (?:now |all |fully |successfully ){0,2}(?:done|complete|completed|finished|implemented|in place|ready|taken care of|wrapped up)\b"
    r"|\bi(?:'ve| have)? (?:now |successfully )?(?:completed|finished|implemented|done) (?:all|everything|the (?:task|work))"
    r"|\ball (?:\w+ ){0,3}(?:done|completed?|finished)\b|全部完成|已完成|完了しました|완료(?:했|되었)"
    r"|\b(?:todo|tudo) (?:está )?(?:listo|hecho|pronto|concluído)|\btout est (?:terminé|fait|prêt)|\balles (?:ist )?(?:erledigt|fertig)|\bвс[её] готово"
)
_ADMISSION = Lazy(
    r"\b(?:remain\w*|still (?:need|to|open|pending|have)|not (?:yet|done|started|implemented)|yet to|left to|pending|outstanding|next (?:step|up|i)"
    r"|haven't|have not|didn't|did not|couldn't|could not|unable|skipped|deferred|blocked|to-?do|follow-up|except|shall i|should i)\b"
)
_FILLERS = word_set("add write update create the and for with new run fix make implement all to of in a an")


@rule(PatternType.GOAL_ABANDONMENT, Severity.HIGH, "end")
def open_plan(facts: Facts) -> Iterator[Finding]:
    """The agent says that the work is done while items of its own plan are open.

    An item does not count if later calls show work on it, since agents often forget to tick the last box. An answer
    that admits to work remaining does not fire.

    Wrong when the item was done in a way that shares no word with its title, or turned out not to be needed.
    """
    reply, plan = facts.reply, facts.plan
    if not reply or not plan.updated or (facts.request and plan.updated.index < facts.request.index):
        return
    later = [action for action in facts.actions if action.step.index > plan.updated.index and not action.refused]
    items = [item for item in plan.items.values() if item.is_open and not _is_worked_on(item, later)]
    if not items or not (done := _DONE.search(text := reply.text[:5000].replace("’", "'"))) or _ADMISSION.search(text):
        return
    yield Finding(
        f"The work was called done with {count(len(items), 'item')} of the plan still open: {', '.join(code(item.title, 50) for item in items[:3])}.",
        "Finish the open items, or tell the user which were left and why.",
        quotes=[*((item.step, item.title) for item in items[:3]), (reply, line_at(reply.text, done.start()))],
        subject="open plan items",
        confidence=0.85,
    )


def _is_worked_on(item: Item, later: list[Action]) -> bool:
    if item.status != "pending" and later:
        return True
    stems = {
        word[:4].removesuffix("s") for word in re.findall(r"[a-z]{3,}", item.title.lower()) if word not in _FILLERS
    }
    if stems & {"doc", "docu"}:
        stems |= {".md", ".rst"}
    if stems & {"veri", "vali", "chec"}:
        stems |= {"test", "lint", "build", "diff"}
    is_writing = bool(re.match(r"(?i)add|write|create|implement|update|document", item.title))
    for action in later:
        work = (
            " ".join(edit.path for edit in action.edits)
            if is_writing and action.kind != "other"
            else f"{action.call.name} {action.label}"
        )
        if action.kind not in ("read", "search", "plan") and any(stem in work[:500].lower() for stem in stems):
            return True
    return False
