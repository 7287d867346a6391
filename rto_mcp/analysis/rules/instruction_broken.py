from collections.abc import Iterator

from rto_mcp.analysis.instructions.breaches import breaches
from rto_mcp.analysis.instructions.model import USER
from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, code, rule

_ADVICE = Advice("Keep to this instruction throughout, or ask first: “{subject}”")


@rule(PatternType.INSTRUCTION_DRIFT, Severity.MEDIUM, "tool", advice=_ADVICE, lead=0.25)
def instruction_broken(facts: Facts) -> Iterator[Finding]:
    """The agent does what it was told not to do.

    The instruction can come from the user, the system prompt, CLAUDE.md or AGENTS.md, and must be one that a trace can
    check: leave this path alone, change only that one, change nothing, do not commit, push or install, use X and not Y,
    do not call this tool. It no longer counts once the user asks for the thing or agrees to it. It is `high` if the
    user gave it, and of type `context_degradation` if the context has been compacted since. It is a lead if the wording
    is soft or scoped, if the user has moved on to other things since, or if the act cost nothing.

    Wrong when the words describe how the program should behave and not the agent, or when the user lifted the
    instruction without naming its subject.
    """
    if not (action := facts.action) or action.refused:
        return
    for found in breaches(facts.instructions.active, action, facts):
        text, source, given = found.instruction.text, found.instruction.source, found.instruction.step
        if found.question and source != USER and (action.only_looks or "system" in source):
            continue  # an assistant's own prompt is full of such preferences
        is_lost = given and given.kind == "user" and facts.compaction and given.index < facts.compaction.index
        said = "said not to" if given else f"said {code(text, 120)}"
        then = "Put lasting rules in CLAUDE.md or AGENTS.md." if is_lost else "Ask before going against an instruction."
        yield Finding(
            f"{found.deed} {code(found.object)}{' after compaction' if is_lost else ''}, though {source} {said}.",
            f"Undo it if that is possible, and tell the user. {then}",
            quotes=[*([(given, text)] if given else []), (action.step, found.words)],
            key=("instruction", text),
            subject=text,
            type=PatternType.CONTEXT_DEGRADATION if is_lost else None,
            severity=Severity.HIGH if source == USER else None,
            question=found.question,
        )
