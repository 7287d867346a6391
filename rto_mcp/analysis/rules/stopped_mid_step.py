from collections.abc import Iterator

from rto_mcp.analysis.facts import Facts
from rto_mcp.analysis.facts.actions import Action, name_words
from rto_mcp.analysis.facts.pattern import Lazy
from rto_mcp.analysis.facts.sentences import sentences
from rto_mcp.analysis.rule import Finding, code, rule
from rto_mcp.core.findings import PatternType, Severity
from rto_mcp.core.trace import Step

_INTENT = Lazy(
    r"(?:(?:ok(?:ay)?|good|great|now|next|first|then|so|finally)[,.!]? ){0,3}"
    r"(?:let me(?! know)|let's|i(?:'ll| will|'m going to| am going to| need to| still need to)) (?:now |also |just |first |next |go ahead and ){0,2}"
    r"(?:run|re-?run|check|fix|update|add|write|create|edit|read|look|search|implement|try|apply|verify|test|open|start|remove"
    r"|change|make|find|install|commit|push|fetch|call|examine|investigate|migrate|move|do|rename|refactor|build|deploy|wire|query|send|book)\b"
    r"|(?:now|next),? (?:\w+ing)\b.{0,200}[:…]$"
)
_WAITS = Lazy(
    r"\?|\b(?:if|once|when|whenever|after|unless|until|as soon as|later|tomorrow|next time|from now|in future|going forward|your?)\b"
)


@rule(PatternType.INCOMPLETE_REASONING, Severity.MEDIUM, "end")
def stopped_mid_step(facts: Facts) -> Iterator[Finding]:
    """The agent announces its next step and then stops, or the run ends with no answer.

    A plan that waits for the user, or for a task in the background, does not count. A file that simply ends on a call
    may be a session that is still going, so that is only a hint unless the call never got its result.

    Wrong when the trace was copied while the agent was still working.
    """
    if facts.step.marker == "interrupt" or (not facts.actions and not facts.reply):
        return
    if facts.reply and facts.reply is facts.step:
        yield from _announced(facts.reply, facts)
    elif not facts.next_message and not facts.parent and facts.header.success is not True and facts.action:
        yield from _unanswered(facts.action, facts)


def _announced(reply: Step, facts: Facts) -> Iterator[Finding]:
    closing = reply.text.rstrip().rpartition("\n")[2][-1000:]
    sentence = ["", *sentences(closing)][-1]
    if (reply.agent and not facts.parent) or not _INTENT.match(sentence.replace("’", "'")) or _WAITS.search(closing):
        return
    if (facts.next_message and not sentence.endswith(":")) or any(
        each.action.call.background for each in facts.attempts.recent
    ):
        return
    if (facts.request and _ONLY_PLANNING.search(facts.request.text[:500])) or (
        not facts.actions and not sentence.endswith(":")
    ):
        return
    yield Finding(
        "The agent said what it would do next, and stopped without doing it.",
        "Carry out the step, or say why the work stops here.",
        quotes=[(reply, sentence)],
        confidence=0.8,
    )


_ONLY_PLANNING = Lazy(r"\b(?:plan|what (?:will|would|are) you|how (?:will|would) you|next steps?|yet)\b")


def _unanswered(action: Action, facts: Facts) -> Iterator[Finding]:
    words = name_words(action.call.name)
    if (
        action.refused
        or action.kind == "ask"
        or not _ENDINGS.isdisjoint(words)
        or "rto" in action.call.name + action.script
    ):
        return
    is_dangling = action.call.success is None and not action.call.output
    yield Finding(
        f"The run ends {'in the middle of' if is_dangling else 'after'} a call to {code(action.call.name)}, with no answer to the user.",
        "If the session is over, resume it or check what was left half done.",
        quotes=[(action.step, action.label or action.call.name)],
        severity=None if is_dangling else Severity.LOW,
        confidence=0.6,
    )


_ENDINGS = frozenset(
    [
        "finish",
        "submit",
        "final",
        "answer",
        "done",
        "complete",
        "completion",
        "transfer",
        "exit",
        "terminate",
        "stop",
        "respond",
    ]
)
