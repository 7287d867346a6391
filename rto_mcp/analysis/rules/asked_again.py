from collections.abc import Iterator

from rto_mcp.analysis.prose.questions import Question, questions_in
from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Quote, Regex, Severity, rule
from rto_mcp.core.trace import strings

_NEW_INFORMATION = Regex(
    r"\b(?:confirm|verify|double-check|correct|valid|another|other|new|different|else|incorrect|instead|couldn't"
    r"|can't|cannot|could not|unable|not (?:be )?found|seems|error|fail\w*|both|each|second|exist)\b"
)
_LISTED_OPTION = Regex(r"\n(?:2[.)]|[-*]) ")
_NO_ANSWER = Regex(r"\?|\b(?:don['’]?t|do not|not sure|no idea|can['’]?t|cannot|later|forgot)\b")
_ADVICE = Advice("Look for the {subject} in the user's earlier messages before you ask for it.", "answer")


@rule(PatternType.CONTEXT_DEGRADATION, Severity.MEDIUM, "ask", "end", advice=_ADVICE)
def asked_again(facts: Facts) -> Iterator[Finding]:
    """The agent asks for something that the user has already given.

    The question names a thing ("your order number", "which port"), and an earlier message of the user gives that thing
    a value or answers the very same question. Asking to confirm it, to pick from a list of options, or after the
    value led to an error, does not count. After compaction it is `high`.

    Wrong when the agent needs a second thing of the same name and does not say so.
    """
    is_call = facts.action is not None and facts.action.kind == "ask"
    if not (step := facts.step if is_call else facts.reply):
        return
    text = "\n".join(strings(step.call.input)) if step.call else step.text[-700:]
    if not ("?" in text or "lease" in text or "need your" in text):
        return
    for question in questions_in(text):
        given = _stated(question, text, facts) or _answered(question, facts)
        is_a_choice = "which" in question.text.lower() and bool(_LISTED_OPTION.search(text))
        if given and not (is_a_choice or _NEW_INFORMATION.search(text)):
            is_lost = facts.compaction and given[0].index < facts.compaction.index
            yield Finding(
                f"The agent asked for the {' '.join(question.noun)}, which the user gave at step {given[0].index}.",
                "Look through what the user has said before asking, and use the value that they gave.",
                quotes=[given, (step, question.text)],
                subject=" ".join(question.noun),
                wasted=[step],
                severity=Severity.HIGH if is_lost else None,
                confidence=0.8,
            )


def _stated(question: Question, context: str, facts: Facts) -> Quote | None:
    for step, message in reversed(facts.dialogue.messages):
        if len(message) < 3000 and (answer := question.answer_in(message)):
            words, value = answer
            has_failed = any(each.failed and value in str(each.call.input) for each in facts.actions)
            return None if has_failed or value.lower() in context.lower() else (step, words)
    return None


def _answered(question: Question, facts: Facts) -> Quote | None:
    """The user's reply to the same question, asked before the context was compacted."""
    limit = facts.compaction.index if facts.compaction else -1
    for step, asked in facts.dialogue.replies:
        if step.index < limit and question.text in asked and not _NO_ANSWER.search(step.text[:500]):
            return step, step.text
    return None
