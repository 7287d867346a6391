import re
from collections.abc import Iterator
from itertools import takewhile

from rto_mcp.analysis.prose.sentences import sentences
from rto_mcp.analysis.regex import word_set
from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Quote, Regex, Severity, rule
from rto_mcp.core.trace import strings

_REQUEST = Regex(
    r"\b(?:what(?:'s| is| are| was)|(?:provide|give|tell|share|send|specify|remind)(?: me| us)?(?: with| of)?"
    r"|let me know|may i have|can i (?:have|get)|i(?:'ll| will)? need) (?:what |which )?(?:your|the) "
    r"(?:name of (?:the|your) )?((?:[\w-]+ ?){1,4})"
    r"|\b(?:which|what) (?!would |do |should )((?:[\w-]+ ){1,3}?)(?:should|do|would|shall|is|are|to|you)\b"
)
_ENDS_NOUN = word_set(
    "for of so and or that you to i in on with please again which is are should associated we it if as from "
    "number address name id code details information reason one ones option options best next issue step file"
)
_VALUE = r"[`\"']?((?=[\w.:/@#-]{0,80}(?:[\d@/_]|[.-]\w))[\w#/][\w.:/@#-]{1,120}|(?<=[`\"'])[^`\"'\n]{2,80})"
"""A word with a digit or the punctuation of an identifier, or anything in quotes."""
_NEW_INFORMATION = Regex(
    r"\b(?:confirm|verify|double-check|correct|valid|another|other|new|different|else|incorrect|instead|couldn't"
    r"|can't|cannot|could not|unable|not (?:be )?found|seems|error|fail\w*|both|each|second|exist)\b|\n(?:2[.)]|[-*]) "
)
_NO_ANSWER = Regex(r"\?|\b(?:don['’]?t|do not|not sure|no idea|can['’]?t|cannot|later|forgot)\b")
_ADVICE = Advice("Look for the {subject} in the user's earlier messages before you ask for it.", "answer")


@rule(PatternType.CONTEXT_DEGRADATION, Severity.MEDIUM, "ask", "end", advice=_ADVICE)
def asked_again(facts: Facts) -> Iterator[Finding]:
    """The agent asks for something that the user has already given.

    The question names a thing ("your order number", "which port"), and an earlier message of the user gives that thing
    a value or answers the very same question. Asking to confirm it, to pick from a list of options, or after the value
    led to an error, does not count. After compaction it is `high`, and otherwise a lead once the user has moved on.

    Wrong when the agent needs a second thing of the same name and does not say so.
    """
    if not (step := facts.step if facts.action and facts.action.kind == "ask" else facts.reply):
        return
    text = "\n".join(strings(step.call.input)) if step.call else step.text[-700:]
    if not ("?" in text or "lease" in text) or _NEW_INFORMATION.search(text):
        return
    for question in (sentence.text for sentence in sentences(text) if sentence.is_question or "lease" in sentence.text):
        words = (match[1] or match[2]).lower().split() if (match := _REQUEST.search(question)) else []
        noun = " ".join(takewhile(lambda word: word not in _ENDS_NOUN, words))
        if noun and (given := _stated(noun, text, facts) or _answered(question, facts)):
            is_lost = facts.compaction and given[0].index < facts.compaction.index
            is_recent = sum(each.index > given[0].index for each, _ in facts.dialogue.messages) < 2
            yield Finding(
                f"The agent asked for the {noun}, which the user gave at step {given[0].index}.",
                "Look through what the user has said before asking, and use the value that they gave.",
                quotes=[given, (step, question)],
                subject=noun,
                severity=Severity.HIGH if is_lost else None,
                confidence=0.8 if is_lost or is_recent else 0.2,
                question="" if is_lost or is_recent else "Did it need another one?",
            )


def _stated(noun: str, context: str, facts: Facts) -> Quote | None:
    form = rf"(?i)\b{re.escape(noun)}(?: (?:number|address|name|id|code))?(?: is| are|[:,]| =)? (?:called )?{_VALUE}"
    for step, message in reversed(facts.dialogue.messages):
        if len(message) < 3000 and noun in message.lower() and (match := re.search(form, message)):
            value = match[1].rstrip(".")
            has_failed = any(each.failed and value in str(each.call.input) for each in facts.actions)
            return None if has_failed or value.lower() in context.lower() else (step, match[0].rstrip("."))
    return None


def _answered(question: str, facts: Facts) -> Quote | None:
    """The user's reply to the same question, asked before the context was compacted."""
    limit = facts.compaction.index if facts.compaction else -1
    replies = (step for step, asked in facts.dialogue.replies if step.index < limit and question in asked)
    return next(((step, step.text) for step in replies if not _NO_ANSWER.search(step.text[:500])), None)
