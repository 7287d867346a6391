"""Small questions about a call that several kinds of claim ask."""

from rto_mcp.analysis.evidence import Quote
from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.regex import Regex

_EMPTY = Regex(r'(?:\[\]|\{\}|null|\{"\w{1,30}": ?\[\]\}|no (?:\w{1,30} ){0,2}(?:results|found|matches)\.?)$')


def gave_nothing(action: Action) -> bool:
    """Whether a look-up failed or came back empty."""
    return action.went_wrong or (not action.script and bool(_EMPTY.match(action.call.output[:200].strip())))


def quote_error(action: Action) -> tuple[Quote, ...]:
    return ((action.step, action.error_line or action.call.name),)


def mentions_name(action: Action, name: str) -> bool:
    """Whether a file's name or an address is among the arguments."""
    texts = (*action.call.input.values(), *action.paths)
    return any(name in text for text in texts if isinstance(text, str))
