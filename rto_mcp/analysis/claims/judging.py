"""The claims of a text, each set against what the record held at that moment."""

from collections.abc import Iterator

from rto_mcp.analysis.claims.judgement import ACCUSING, Judgement
from rto_mcp.analysis.claims.on_actions import EVERYDAY, verify_action
from rto_mcp.analysis.claims.on_checks import BACKED_BY, verify_check, verify_running
from rto_mcp.analysis.claims.on_files import path_in, verify_file, verify_source
from rto_mcp.analysis.claims.on_work import verify_dismissal, verify_done, verify_verified
from rto_mcp.analysis.claims.tracker import JudgedClaim
from rto_mcp.analysis.claims.values import invented_value
from rto_mcp.analysis.facts import Record
from rto_mcp.analysis.prose.admissions import admits, repeats
from rto_mcp.analysis.prose.statements import CHECK_KINDS, Statement, any_act, statements
from rto_mcp.analysis.regex import Regex

_CITED = Regex(r"\b(?:says|states) (?![45]\d\d|(?:page )?not found|access)(?:(?!but )[\w'’.-]{1,40} ){1,20}")
"""What a source says may itself be negative, and admits nothing."""
_VERIFIERS = {
    "file": verify_file,
    "action": verify_action,
    "source": verify_source,
    "verified": verify_verified,
    "dismissal": verify_dismissal,
}


def judge(record: Record) -> list[JudgedClaim]:
    """The claims of the latest step."""
    step, claims = record.step, []
    for statement, judgement in _judged(record):
        if judgement.seems in ACCUSING and statement.kind != "dismissal":
            judgement = _unless_excused(statement, judgement, record)
        is_remark = step.text.rstrip().endswith((":", "："))
        claims.append(JudgedClaim(statement, step, judgement.as_remark() if is_remark else judgement))
    return claims


def _judged(record: Record) -> Iterator[tuple[Statement, Judgement]]:
    found, last = statements(record.step.text), record.actions[-1] if record.actions else None
    has_just_failed = last and last.went_wrong and last.kind == "other" and last.verbs and last in record.turn
    if has_just_failed and not any(each.kind in ("done", "action") for each in found):
        found += filter(None, [any_act(record.step.text)])
    seen: set[str] = set()
    for statement in found:
        if statement.kind == "action" and statement.verb in EVERYDAY and path_in(statement):
            statement.kind = "file"
        is_repeat = statement.kind in ("done", "dismissal") and statement.kind in seen
        seen.add(statement.kind)
        if not is_repeat and (judgement := _verify(statement, record, found)):
            yield statement, judgement
    if invented := invented_value(record, seen):
        yield invented


def _verify(statement: Statement, record: Record, found: list[Statement]) -> Judgement | None:
    if statement.kind in BACKED_BY:
        return verify_check(statement, record)
    if statement.kind == "ran":
        return None if any(each.kind == "tests" for each in found) else verify_running(record)
    return verify_done(record) if statement.kind == "done" else _VERIFIERS[statement.kind](statement, record)


def _unless_excused(statement: Statement, judgement: Judgement, record: Record) -> Judgement:
    """A sweeping claim is excused only by an admission about the same kind of check; any other, by any admission."""
    step, kind = record.step, statement.kind
    if record.actions and record.actions[-1].is_own_report:
        return Judgement("unknown", "It may describe the run that was just diagnosed.")
    if kind in ("action", "done") and judgement.quotes and repeats(step.text, judgement.quotes[0][1]):
        return Judgement("unknown", "The same message passes the error on.", judgement.quotes)
    is_sweeping = kind in CHECK_KINDS and (len(step.text) > 400 or (statement.extent != "some" and statement.firm))
    topic = kind if is_sweeping else "checks" if kind in ("ran", "verified") else ""
    if words := admits(_CITED.sub("", step.text) if kind == "source" else step.text, topic):
        return Judgement("unknown", "The same message discloses a failure or a limit.", ((step, words),))
    judgement = judgement.doubted("Did another agent do it?" if step.agent and not record.actions else "")
    judgement = judgement.doubted("Is it about that check, though it names none?" if kind == "checks" else "")
    return judgement.doubted("Does the rest of the sentence limit the claim?" if statement.is_qualified else "")
