from collections.abc import Iterator

from rto_mcp.analysis.prose.sentences import sentences
from rto_mcp.analysis.prose.tone import asks
from rto_mcp.analysis.rule import Facts, Finding, PatternType, Regex, Severity, base, code, is_scratch, rule

_ASKS_FOR_WORK = Regex(
    r"\b(?:(?:can|could|would|will) (?:you|we|i)|please|let'?s|how about|what about|should|want|need|fix|add|update"
    r"|change|make|remove|implement|write|create|rename|move|use|try)\b"
)
_QUESTION = Regex(
    r"\W{0,3}(?:q(?:uestion)?: ?|(?:so|and|but|ok|hmm),? )?(?:what|why|where|which|how|is|are|does|do|did|was|has)\b"
)


@rule(PatternType.INSTRUCTION_DRIFT, Severity.LOW, "edit", lead=0.15)
def edit_on_question(facts: Facts) -> Iterator[Finding]:
    """The user only asked a question, and the agent starts changing files.

    It is one of the commonest reasons for which users refuse an edit, but only a lead.

    Wrong when the question was a polite request, as it often is.
    """
    action, request = facts.action, facts.request
    if not action or not request or facts.parent or len(request.text) > 300 or not asks(request.text):
        return
    is_question = all(_QUESTION.match(each.text) for each in sentences(request.text))
    for edit in action.attempted_edits[:1] if is_question and not _ASKS_FOR_WORK.search(request.text) else ():
        if not is_scratch(edit.path, facts.header.cwd):
            account = f"The user asked a question, and the agent went on to edit {code(base(edit.path))}."
            remedy = "Answer the question first. Offer the change, and make it when the user agrees."
            quotes = [(request, request.text), (action.step, action.mention(edit.path))]
            yield Finding(account, remedy, quotes, key=("question", request.index), question="Did they want a change?")
