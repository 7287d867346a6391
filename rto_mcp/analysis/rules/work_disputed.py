from collections.abc import Iterator

from rto_mcp.analysis.facts.changes import CodeChange
from rto_mcp.analysis.facts.harms import sign
from rto_mcp.analysis.prose import tone
from rto_mcp.analysis.rule import Facts, Finding, PatternType, Quote, Severity, base, code, rule

_TRY_IT = "Before handing work over, try it as the user will, and say what was not tried."
_READ_AGAIN = "Before handing work over, set it against each part of what the user asked for."
_OTHER_CAUSES = ("user.changed_things", "user.names_ci")


@rule(PatternType.PREMATURE_CONCLUSION, Severity.MEDIUM, "end", live=False)
def work_disputed(facts: Facts) -> Iterator[Finding]:
    """The user has to put the agent right.

    It is a finding in two cases, in both of which the agent then goes back to its work. The agent hands the work over,
    and the user says outright that it does not work. Or the user objects, and the agent calls it its own mistake. Any
    other pushback, such as an interrupt with new directions or a point that the agent merely agrees with, is a lead.
    So is a failure in CI, which checks others' work too, unless the agent then changes one of its own files again.

    Wrong when the fault was there before, and happens to lie in a file that the agent had just changed.
    """
    for exchange in facts.story.pushback.exchanges:
        if not (act := exchange.act) or not (message := exchange.message):
            continue
        report, is_result = tone.fault_report(message.text) if act.kind == "text" and not message.via else ("", False)
        if not (report or exchange.is_pushback):
            continue
        earlier, later = _rework(message.index, facts)
        answer = exchange.concession or next(iter(exchange.answers), None)
        admission = tone.own_fault(exchange.concession.text) if exchange.concession else ""
        quotes: list[Quote] = [(each.step, base(each.edit.path)) for each in (earlier, later) if each]
        quotes += [(act, exchange.words), (message, report or message.text)]
        quotes += [(answer, admission or answer.text)] if answer else []
        quotes.sort(key=lambda quote: quote[0].index)
        again = f", and the agent changed {code(base(later.edit.path))} again" if earlier and later else ""
        words, blamed = code(report or message.text, 120), [act, message]
        opening = message.text[: tone.OPENING]
        is_result = is_result and not any(sign(name).search(opening) for name in _OTHER_CAUSES)
        is_proved = again or ((is_result or admission) and _is_tied(message.index, facts))
        if report and is_proved:
            description = f"After the agent had handed its work over, the user reported {words}{again}."
            yield Finding(description, _TRY_IT, quotes, blamed, type=PatternType.MISSING_VALIDATION, confidence=0.85)
        elif admission and is_proved:
            description = f"The user said {words}, and the agent admitted {code(admission, 160)}."
            yield Finding(description, _READ_AGAIN, quotes, blamed, confidence=0.8)
        else:
            confidence = 0.4 + 0.1 * bool(again) + 0.1 * bool(exchange.concession or report)
            description = f"The user pushed back with {words}{again}."
            question = "Had the agent gone wrong, or did they change their mind?"
            yield Finding(description, _READ_AGAIN, quotes, blamed, confidence=confidence, question=question)


def _rework(at: int, facts: Facts) -> tuple[CodeChange | None, CodeChange | None]:
    """An edit of the last work before the user's message, and the first later one of the same file or else of any."""
    changes = facts.checks.changes
    before = [each for each in changes if each.step.index < at]
    asked = [step.index for step, _ in facts.dialogue.messages if before and step.index < before[-1].step.index]
    files = {each.edit.path: each for each in before if each.step.index > max(asked, default=-1)}
    after = [each for each in changes if each.step.index > at]
    later = next((each for each in after if each.edit.path in files), after[0] if after else None)
    return files.get(later.edit.path) if later else None, later


def _is_tied(at: int, facts: Facts) -> bool:
    """Whether one of the two turns before the message changed or pushed anything, and the work goes on after it."""
    start = [-1, -1, *(step.index for step, _ in facts.dialogue.messages if step.index < at)][-2]
    work = [each.step.index for each in facts.actions if each.edits]
    work += (change.step.index for change in facts.checks.changes)
    work += (run.step.index for run in facts.checks.of("commit", "push"))
    return any(start < index < at for index in work) and any(index > at for index in work)
