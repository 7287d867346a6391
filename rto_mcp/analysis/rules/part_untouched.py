from collections.abc import Iterator

from rto_mcp.analysis.facts.harms import sign
from rto_mcp.analysis.facts.paths import base, is_prose, is_test
from rto_mcp.analysis.facts.vocabulary import vocabulary
from rto_mcp.analysis.instructions.dialogue import wishes
from rto_mcp.analysis.prose.sentences import assertions
from rto_mcp.analysis.rule import Action, Advice, Facts, Finding, PatternType, Regex, Severity, code, rule

MAX_REQUEST = 3000

_ITEM = Regex(r"(?:[-*]|\d{1,2}[.)]) ")
_ASIDE = Regex(
    r"\b(?:if|unless|can|before|like|as in|see|from|similar|same as|based on|using|later|optional\w*|i'll|e\.g)\b"
)
_ADVICE = Advice("Before you finish, go through the request part by part, and say what you left out.", general=True)


@rule(PatternType.GOAL_ABANDONMENT, Severity.MEDIUM, "end", advice=_ADVICE, by_absence=True, lead=0.35)
def part_untouched(facts: Facts) -> Iterator[Finding]:
    """The request names a file, a command, tests or documentation that no call touches, and the answer passes over it.

    It is a lead, unless an item of a list says to change a file that no call even names, and the agent says that all is
    done.

    Wrong when the part was not needed, or was done in another place.
    """
    request, answer, turn = facts.request, facts.said.answer(facts), facts.turn
    if not (request and answer) or len(request.text) > MAX_REQUEST or not any(each.edits for each in turn):
        return
    if any(each.kind == "delegate" for each in turn) or request.index < facts.steps[0].index:
        return
    for sentence in assertions(request.text):
        for part, is_file in _missing(sentence.text, turn) if not _ASIDE.search(sentence.text) else ():
            if is_file and base(part).partition(".")[0].lower() in answer.text.lower():
                continue
            is_unnamed = is_file and not any(base(part) in each.label for each in turn)
            is_all_done = facts.said.done and not sign("agent.unfinished").search(answer.text)
            question = "" if is_unnamed and is_all_done and _ITEM.match(sentence.text) else "Was it needed?"
            account = f"The request asks for {code(part)}, and no call touches that."
            remedy = "Do that part, or tell the user that it is not done."
            quotes = [(request, sentence.text), (answer, facts.said.done or answer.text)]
            yield Finding(account, remedy, quotes, subject="a part of the request", question=question)


def _missing(sentence: str, turn: list[Action]) -> Iterator[tuple[str, bool]]:
    """Each part, with whether it is a file."""
    edits = [edit for each in turn for edit in each.edits]
    scripts = " ".join(each.script for each in turn if not each.only_looks)
    if wishes(sentence, sign("parts.file")):
        extensions = vocabulary("extensions")
        for path in sign("parts.file").findall(sentence):
            is_file = "." not in path or path.rpartition(".")[2] in extensions["code"] | extensions["other"]
            if is_file and base(path) not in scripts and not any(base(path) in edit.path for edit in edits):
                yield path, True
    elif wishes(sentence, sign("parts.tests")):
        if not any(is_test(edit.path) or "test" in edit.new.lower() for edit in edits):
            yield "tests", False
    elif wishes(sentence, sign("parts.docs")) and not any(is_prose(edit.path) or "doc" in edit.path for edit in edits):
        yield "documentation", False
    commands = sign("parts.command").findall(sentence) if wishes(sentence, sign("parts.command")) else []
    yield from ((each, False) for each in commands if not set(each.split()[:3]) <= set(scripts.split()))
