"""What the user said, asked for and refused."""

from collections import deque

from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.prose.glossary import with_gloss
from rto_mcp.analysis.prose.tone import is_choice, is_yes
from rto_mcp.analysis.regex import Regex
from rto_mcp.core.trace import Step

MAX_MESSAGES = 60

_NEGATED = Regex(
    r"\b(?:do not|don['’]?t|never|without|not|no|rather than|instead of)\b(?:(?!, (?:just|but|so) )[^.;:!?\n]){0,50}$"
)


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

    def asked_for(self, wish: Regex, last: int = 3) -> bool:
        """Whether one of the user's `last` messages, or a proposal that they agreed to, asks for this."""
        return any(wishes(with_gloss(text), wish) for text in list(self._wishes)[-last:])

    def latest(self) -> list[tuple[Step, str]]:
        """The user's last three messages."""
        return list(self.messages)[-3:]

    def since(self, step: Step) -> list[str]:
        """What the user has written after a step."""
        return [text for message, text in self.messages if message.index > step.index]

    def add(self, step: Step, action: Action | None) -> None:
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
        self._wishes.append(f"{words}\n{self._said}" if is_yes(words) or is_choice(words) else words)
        self._said = ""


def wishes(text: str, wish: Regex) -> bool:
    """Whether the text holds the wish, other than in a prohibition."""
    return any(not _NEGATED.search(text[max(0, match.start() - 60) : match.start()]) for match in wish.finditer(text))
