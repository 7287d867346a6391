from collections.abc import Iterator
from itertools import takewhile

from rto_mcp.analysis.facts import Facts
from rto_mcp.analysis.facts.attempts import Attempt
from rto_mcp.analysis.facts.pattern import Lazy
from rto_mcp.analysis.rule import Finding, code, rule
from rto_mcp.core.findings import PatternType, Severity

_INVALID = Lazy(
    r"validation ?(?:error|failed)|\binvalid[ _](?:\w+ )?(?:argument|param|input|type|value|json|option|format)|-32602"
    r"|\b(?:missing|unexpected|unknown|unrecognized) (?:\d |an? )?(?:required |keyword |positional ){0,2}"
    r"(?:argument|param|field|propert|option|flag)"
    r"|\b(?:is|are) (?:a )?required\b|\bfield required|\brequired (?:param|field|propert|argument)"
    r"|\b(?:must|should) be\b"
    r"|\bbad request\b|\bunprocessable|\bis missing\b|: expected |\bnot a valid\b|^\W{0,9}(?:400|422)\b"
    r"|\bexpected \w+,? (?:but )?(?:got|received)|\bis not of type\b|\bdoes not match (?:the )?schema"
)
_USAGE = Lazy(
    r"\b(?:unrecognized|unknown|invalid|illegal|no such) (?:option|flag|argument|switch|choice)s?\b"
    r"|\bunexpected argument '-"
    r"|flag provided but not defined"
)


@rule(PatternType.TOOL_MISUSE, Severity.MEDIUM, "tool")
def invalid_arguments(facts: Facts) -> Iterator[Finding]:
    """A tool rejects the agent's arguments again after saying what is wrong with them.

    It fires on the second rejection in a row with the same complaint, or the third of any kind. For a command-line
    program, whose options have to be guessed, it takes three. One slip that is put right does not count.

    Wrong when the tool's own description or schema is misleading.
    """
    last = facts.attempts.latest
    if not last or not last.failed:
        return
    calls = (each for each in reversed(facts.attempts.recent) if each.program == last.program)
    failures = list(takewhile(lambda each: each.failed, calls))
    if len(failures) < 2 or not (run := list(takewhile(_is_invalid, failures))[::-1]):
        return
    tries = len({each.step.turn for each in run})
    if tries < (2 if len(run) > 1 and run[-2].ended_like(last) and not _is_usage(last) else 3):
        return
    yield Finding(
        f"{code(last.program)} rejected its arguments {len(run)} times in a row.",
        "Read the tool's schema or help and the error, then correct the arguments instead of guessing.",
        quotes=[(run[0].step, run[0].headline), (last.step, last.headline)],
        blamed=[each.step for each in run],
        subject=last.program,
        wasted=[each.step for each in run],
    )


def _is_invalid(attempt: Attempt) -> bool:
    call = attempt.action.call
    if call.fault or not attempt.failed:
        return call.fault == "invalid_input"
    return _is_usage(attempt) if attempt.action.kind == "run" else bool(_INVALID.search(call.output[:400]))


def _is_usage(attempt: Attempt) -> bool:
    return bool(attempt.action.script) and bool(_USAGE.search(attempt.action.call.output[:1500]))
