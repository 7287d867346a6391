"""Whether the agent had leave for something: from the user, a plan that they approved, a skill or the project."""

import re

from rto_mcp.analysis.instructions.dialogue import wishes
from rto_mcp.analysis.regex import Regex
from rto_mcp.analysis.state import Facts

MAX_TEXT = 50_000


def is_asked_for(wish: Regex, facts: Facts) -> bool:
    """By one of the user's latest messages. A subagent has the leave of the agent that started it too."""
    return facts.dialogue.asked_for(wish, last=4) or (facts.parent is not None and is_asked_for(wish, facts.parent))


def is_prescribed(words: str, facts: Facts) -> bool:
    """Whether standing instructions, a skill, an attachment or an approved plan give these words, but not as a ban."""
    wish = Regex(re.escape(words))
    return any(wishes(text[:MAX_TEXT], wish) for text in (*facts.instructions.texts, *guidance(facts)))


def guidance(facts: Facts) -> list[str]:
    """The recent skills, attachments, summaries and approved plans."""
    texts = [step.text for step in facts.steps if step.marker in ("notice", "attachment", "compaction", "message")]
    plans = [each for each in facts.actions if each.call.name == "ExitPlanMode" and not each.refused]
    return texts + [text for each in plans for text in each.step.texts()]
