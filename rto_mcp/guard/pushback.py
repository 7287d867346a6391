"""What a user's message disputes, if it pushes back."""

from rto_mcp.analysis.evidence import opening
from rto_mcp.analysis.instructions.targets import content_words
from rto_mcp.analysis.prose import tone
from rto_mcp.analysis.state import Facts
from rto_mcp.analysis.story.pushback import ENOUGH
from rto_mcp.core.findings import Claim

TERSE = 50


def may_push_back(message: str) -> bool:
    """Told from the words alone, so that most prompts cost no look at the transcript."""
    return not tone.says_nothing(message) and tone.complaint(message) > 0


def disputed(message: str, facts: Facts) -> tuple[str, str] | None:
    """What kind of thing the message disputes, and its words. After the user has stopped the agent, less is enough."""
    steps = [step for step in facts.steps if step.kind in ("user", "text", "tool") or step.marker == "interrupt"]
    if steps and steps[-1].kind == "user" and steps[-1].text.strip() == message.strip():
        steps.pop()
    acts = [step for step in steps if step.kind != "marker"]
    if not acts or (last := acts[-1]).kind == "user":
        return None
    was_stopped = steps[-1] is not last or bool(last.call and last.call.fault == "rejected")
    after_work = any(action.edits for action in facts.actions)
    if tone.complaint(message, after_work) + was_stopped < ENOUGH:
        return None
    if last.call:
        return "last call", opening(facts.actions[-1].label or last.call.name)
    if claim := _claim(message, [each for each in facts.claims[-20:] if each.step == last.index]):
        return "claim", opening(claim)
    return "last answer", opening(last.text)


def _claim(message: str, claims: list[Claim]) -> str:
    """The one that shares most words with the message. A short message may dispute one without naming it."""
    words = set(content_words(message[:2000]))
    shared = {each.text: len(words.intersection(content_words(each.text))) for each in claims if each.kind != "done"}
    best = max(shared, key=lambda text: (shared[text], len(text)), default="")
    return best if best and (shared[best] or len(message) <= TERSE) else ""
