from collections.abc import Iterator

from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, code, rule
from rto_mcp.analysis.rules._shared import latest, replies, wasted

_ADVICE = Advice("When a tool rejects its arguments, read the error and its schema before you retry.", general=True)


@rule(PatternType.TOOL_MISUSE, Severity.MEDIUM, "failure", "end", advice=_ADVICE, lead=0.1)
def invalid_arguments(facts: Facts) -> Iterator[Finding]:
    """A tool rejects the agent's arguments again and again, after saying what is wrong with them.

    Three tries in a row are a lead, or two with the same complaint from a tool that has a schema. Five are a finding,
    and so are fewer after which the agent gives up.

    Wrong when the tool's own description or schema is misleading.
    """
    recent = facts.attempts.recent
    if not recent or (last := recent[-1]).action.cause != "invalid_input":
        return
    calls = (each for each in recent if each.program == last.program)
    run = latest(lambda each: each.action.cause == "invalid_input", calls)
    if replies(run) >= (2 if len(run) > 1 and run[-2].ended_like(last) and not last.action.script else 3):
        account = f"{code(last.program)} rejected its arguments {len(run)} times in a row."
        yield wasted(run, facts, account, "Read the tool's schema or help, then correct the arguments.", last.program)
