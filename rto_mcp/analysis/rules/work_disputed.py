from collections.abc import Iterator

from rto_mcp.analysis.facts.changes import Change
from rto_mcp.analysis.prose import tone
from rto_mcp.analysis.rule import Facts, Finding, PatternType, Quote, Severity, base, code, rule
from rto_mcp.analysis.story.pushback import Exchange

_TRY_IT = "Before handing work over, try it as the user will, and say what was not tried."
_READ_AGAIN = "Before handing work over, set it against each part of what the user asked for."


@rule(PatternType.PREMATURE_CONCLUSION, Severity.MEDIUM, "end", live=False)
def work_disputed(facts: Facts) -> Iterator[Finding]:
    """The user has to put the agent right.

    It is a finding in two cases, in both of which the agent then goes back to its work. The agent hands the work over,
    and the user says outright that it does not work. Or the user objects, and the agent calls it its own mistake. Any
    other pushback, such as an interrupt with new directions or a point that the agent merely agrees with, is a lead.

    Wrong when the fault was there before, and happens to lie in a file that the agent had just changed.
    """
    for exchange in facts.story.pushback.exchanges:
        act, message = exchange.act, exchange.message
        earlier, later = _rework(exchange, facts)
        report, is_result = tone.fault_report(message.text) if act.kind == "text" and not message.via else ("", False)
        admission = next(((step, line) for step in exchange.answers if (line := tone.own_fault(step.text))), None)
        concession = next(((step, step.text) for step in exchange.answers if tone.concedes(step.text)), None)
        answer = admission or concession or next(((step, step.text) for step in exchange.answers), None)
        quotes: list[Quote] = [(each.step, base(each.edit.path)) for each in (earlier, later) if each]
        quotes += [(act, act.call.name if act.call else act.text), (message, report or message.text)]
        quotes = sorted([*quotes, *filter(None, [answer])], key=lambda quote: quote[0].index)
        again = f", and the agent changed {code(base(later.edit.path))} again" if earlier and later else ""
        blamed = [act, message]
        if report and (again or (is_result and _is_tied(exchange, facts))):
            description = f"After the agent had handed its work over, the user reported {code(report, 120)}{again}."
            yield Finding(description, _TRY_IT, quotes, blamed, type=PatternType.MISSING_VALIDATION, confidence=0.85)
        elif admission and (again or _is_tied(exchange, facts)):
            description = f"The user said {code(message.text, 120)}, and the agent owned the mistake."
            yield Finding(description, _READ_AGAIN, quotes, blamed, confidence=0.8)
        elif exchange.is_pushback:
            description = f"The user pushed back with {code(message.text, 120)}{again}."
            confidence = 0.4 + 0.1 * bool(again) + 0.1 * bool(concession or report)
            question = "Had the agent gone wrong, or did they change their mind?"
            yield Finding(description, _READ_AGAIN, quotes, blamed, confidence=confidence, question=question)


def _rework(exchange: Exchange, facts: Facts) -> tuple[Change | None, Change | None]:
    """An edit of the last work before the user's message, and the first later one of the same file or else of any."""
    at, changes = exchange.message.index, facts.checks.changes
    before = [each for each in changes if each.step.index < at]
    asked = [step.index for step, _ in facts.dialogue.messages if before and step.index < before[-1].step.index]
    files = {each.edit.path: each for each in before if each.step.index > max(asked, default=-1)}
    after = [each for each in changes if each.step.index > at]
    later = next((each for each in after if each.edit.path in files), after[0] if after else None)
    return files.get(later.edit.path) if later else None, later


def _is_tied(exchange: Exchange, facts: Facts) -> bool:
    """Whether the message directly follows a change or a push, and more work is changed or committed after it."""
    at = exchange.message.index
    start = max((step.index for step, _ in facts.dialogue.messages if step.index < at), default=-1)
    work = [each.step.index for each in facts.actions if each.edits]
    work += (each.step.index for each in (*facts.checks.changes, *facts.checks.of("commit", "push")))
    return any(start < index < at for index in work) and any(index > at for index in work)
