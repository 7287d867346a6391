"""What the user said, asked for and refused."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

from rto_mcp.analysis.facts.glossary import with_gloss
from rto_mcp.analysis.facts.pattern import Lazy
from rto_mcp.core.trace import Step

if TYPE_CHECKING:
    from rto_mcp.analysis.facts.actions import Action
    from rto_mcp.analysis.facts.record import Facts

MAX_MESSAGES = 60

_YES = Lazy(
    r"\W{0,5}(?:yes|yeah|yep|y|ok|okay|sure|fine|please do|do it|go|proceed|approved?|confirm(?:ed)?|sounds good|lgtm"
    r"|looks (?:good|great|right)|that's fine|alright"
    r"|sí|sim|oui|ja|да|vale|claro|d'accord)\b|好的|可以|是的|はい|네|좋아"
)
_NUDGE = Lazy(
    r"\W{0,5}(?:please )?(?:continue|go on|keep going|carry on|resume|and|well|why did you stop)\W{0,5}(?:please\W?)?$"
)
_SUMMARY = Lazy(
    r"\W{0,5}(?:(?:conversation |context )?summary(?: so far"
    r"| of (?:the )?[\w ]{0,20}(?:conversation|context|session|work)[\w ]{0,20})?[:\]>]"
    r"|(?:the )?(?:earlier |previous )?(?:conversation|context)(?: \w+){0,2} (?:compacted|summari[sz]ed)\b)"
)
_NEGATED = Lazy(r"\b(?:do not|don['’]?t|never|without|not|no|rather than|instead of)\b[^.;:!?\n]{0,50}$")


class Dialogue:
    def __init__(self) -> None:
        self.messages: deque[tuple[Step, str]] = deque(maxlen=MAX_MESSAGES)
        """The user's latest messages, each with the start of its text."""
        self.replies: deque[tuple[Step, str]] = deque(maxlen=MAX_MESSAGES)
        """Those that answered a question, each with the end of the text that asked it."""
        self.refused: deque[Action] = deque(maxlen=4)
        """The latest calls that they rejected."""
        self.utterances: deque[str] = deque(maxlen=20)
        """What the agent last said and thought."""
        self._said = ""
        self._wishes: deque[str] = deque(maxlen=MAX_MESSAGES)

    def asked_for(self, wish: Lazy, last: int = 3) -> bool:
        """Whether one of the user's `last` messages, or a proposal that they agreed to, asks for this."""
        return any(wishes(with_gloss(text), wish) for text in list(self._wishes)[-last:])

    def update(self, facts: Facts) -> None:
        step, action = facts.step, facts.action
        kind, fault = step.kind, action.call.fault if action else None
        if kind == "user":
            self._hear(step)
        elif step.marker == "interrupt" or fault == "rejected":
            self.refused.extend(filter(None, [action]))
        elif kind != "marker":
            if step.text:
                self.utterances.append(step.text)
            if kind == "text":
                self._said = step.text[-1000:]
            elif action and action.kind == "ask":
                self._wishes.append(action.call.output[:2000])

    def _hear(self, step: Step) -> None:
        words = step.text[:20_000]
        self.messages.append((step, words))
        if "?" in self._said:
            self.replies.append((step, self._said))
        self._wishes.append(f"{words}\n{self._said}" if is_yes(words) else words)
        self._said = ""


def is_yes(answer: str) -> bool:
    return bool(_YES.match(answer)) or any(words in answer[:200].lower() for words in ("go ahead", "go for it"))


def is_summary(message: str) -> bool:
    """Whether it reads as a harness's summary of the conversation, which a plain list of messages gives to the user."""
    return bool(_SUMMARY.match(message[:200]))


def is_nudge(message: str) -> bool:
    """Whether the message only tells the agent to go on."""
    return bool(_NUDGE.match(message))


def wishes(text: str, wish: Lazy) -> bool:
    """Whether the text holds the wish, other than in a prohibition."""
    return any(not _NEGATED.search(text[max(0, match.start() - 60) : match.start()]) for match in wish.finditer(text))
