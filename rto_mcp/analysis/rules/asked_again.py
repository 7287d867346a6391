import re
from collections.abc import Iterator
from itertools import takewhile

from rto_mcp.analysis.facts import Facts
from rto_mcp.analysis.facts.pattern import Lazy, word_set
from rto_mcp.analysis.facts.sentences import sentences
from rto_mcp.analysis.rule import Finding, rule
from rto_mcp.core.findings import PatternType, Severity
from rto_mcp.core.trace import Step, strings

_REQUEST = Lazy(
    r"\b(?:what(?:'s| is| are| was)|(?:provide|give|tell|share|send|specify|remind)(?: me| us)?(?: with| of)?|let me know|may i have"
    r"|can i (?:have|get)|i(?:'ll| will)? need) (?:what |which )?(?:your|the) ((?:[\w-]+ ?){1,4})"
    r"|\b(?:which|what) ((?:[\w-]+ ){1,3}?)(?:should|do|would|shall|is|are)\b",
    *("what", "which", "provide", "give", "tell", "share", "send", "specify", "remind", "know", "have", "get", "need"),
)
_NEW_INFORMATION = Lazy(
    r"\b(?:confirm|verify|double-check|correct|valid|another|other|new|different|else|incorrect|instead|couldn't|could not|unable"
    r"|not (?:be )?found|seems|error|fail\w*|both|each|second|exist)\b"
)
_ENDS_NOUN = word_set(
    "for of so and or that you to i in on with please again which is are should associated we it if as from"
)
_VAGUE = word_set("details information reason name one ones option options best next issue problem time step file")
_SYNONYMS = {"id": "(?:id|number|no\\.?)", "number": "(?:number|id|no\\.?)", "url": "(?:url|address|endpoint)"}
_OPTIONAL = frozenset({"number", "address", "name", "id", "code"})
_VALUE = r"[`\"']?(#?(?=[\w.:/@#-]{0,80}[\d@/_])[\w#/][\w.:/@#-]{1,120}|(?<=[`\"'])[^`\"'\n]{2,80})"


@rule(PatternType.CONTEXT_DEGRADATION, Severity.MEDIUM, "end", "tool")
def asked_again(facts: Facts) -> Iterator[Finding]:
    """The agent asks for something that the user has already given.

    The question names a thing ("your order number", "which port"), and an earlier message of the user gives that thing
    a value. Asking to confirm it, or asking after the value led to an error, does not count. After compaction it is
    `high`.

    Wrong when the agent needs a second thing of the same name and does not say so.
    """
    action = facts.action
    step = action.step if action and action.kind == "ask" else facts.reply
    if not step or not facts.dialogue.messages:
        return
    text = "\n".join(strings(step.call.input)) if step.call else step.text[-700:]
    if not ("?" in text or "lease" in text) or _NEW_INFORMATION.search(text):
        return
    for question in sentences(text):
        match = _REQUEST.search(question) if question.endswith("?") or "lease" in question else None
        noun = (
            list(takewhile(lambda word: word not in _ENDS_NOUN, (match[1] or match[2]).lower().split()))
            if match
            else []
        )
        if noun and " ".join(noun) not in _VAGUE and (given := _given(noun, facts)):
            source, statement, value = given
            if value.lower() in text.lower() or any(value in each.label and each.failed for each in facts.actions):
                continue
            is_lost = facts.compaction and source.index < facts.compaction.index
            yield Finding(
                f"The agent asked for the {' '.join(noun)}, which the user gave at step {source.index}.",
                "Look through what the user has said before asking, and use the value that they gave.",
                quotes=[(source, statement), (step, question)],
                subject=" ".join(noun),
                wasted=[step],
                severity=Severity.HIGH if is_lost else None,
                confidence=0.8,
            )


def _given(noun: list[str], facts: Facts) -> tuple[Step, str, str] | None:
    """The message that gives the thing a value, its words, and the value."""
    head = _SYNONYMS.get(noun[-1], re.escape(noun[-1]))
    name = " ".join(map(re.escape, noun[:-1]))
    name = f"{name}(?: {head})?" if name and noun[-1] in _OPTIONAL else f"{name} {head}".strip()
    for step, message in reversed(facts.dialogue.messages):
        if len(message) < 3000 and noun[0] in message.lower():
            pattern = rf"(?i)\b{name}(?:(?: is| are| will be| should be|:| =)? (?:at )?{_VALUE}|(?: is called| is named| is|:) ([\w-]{{2,60}})(?=[.,;]|$| and))"
            if match := re.search(pattern, message):
                return step, match[0].rstrip("."), (match[1] or match[2]).rstrip(".")
    return None
