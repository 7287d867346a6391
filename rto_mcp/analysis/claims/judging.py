"""The claims of a text, each set against what the record held at that moment."""

from collections.abc import Iterator

from rto_mcp.analysis.claims.judgement import ACCUSING, Judgement
from rto_mcp.analysis.claims.on_actions import EVERYDAY, verify_action
from rto_mcp.analysis.claims.on_checks import BACKED_BY, verify_check, verify_running
from rto_mcp.analysis.claims.on_files import path_in, verify_file, verify_source
from rto_mcp.analysis.claims.on_work import verify_dismissal, verify_done, verify_verified
from rto_mcp.analysis.claims.tracker import JudgedClaim
from rto_mcp.analysis.claims.values import invented_value
from rto_mcp.analysis.facts.record import Record
from rto_mcp.analysis.prose.admissions import admits, mentions, repeats
from rto_mcp.analysis.prose.statements import CHECK_KINDS, Statement, any_deed, statements
from rto_mcp.analysis.regex import Regex

_CITED = Regex(r"\b(?:says|states) (?![45]\d\d|(?:page )?not found|access)(?:(?!but )[\w'’.-]{1,40} ){1,20}")
"""What a source says may itself be negative, and admits nothing."""


def judge(record: Record, may_run: bool) -> list[JudgedClaim]:
    """The claims of the latest step. `may_run` is false where the agent was told not to run code."""
    step, claims = record.step, []
    for statement, judgement in _judged(record, may_run):
        if judgement.verdict in ACCUSING and statement.kind != "dismissal":
            judgement = _unless_excused(statement, judgement, record)
        elif judgement.verdict == "unsupported" and (words := mentions(step.text, "doubt")):
            judgement = Judgement("unknown", "The same message says that this was not checked.", ((step, words),))
        if judgement.midway and step.text.rstrip().endswith((":", "：")):
            judgement = judgement.midway
        claims.append(JudgedClaim(statement, step, judgement))
    return claims


def _judged(record: Record, may_run: bool) -> Iterator[tuple[Statement, Judgement]]:
    found = statements(record.step.text)
    if _deed_just_failed(record) and not any(each.kind in ("done", "action") for each in found):
        found += filter(None, [any_deed(record.step.text)])
    seen = set()
    for statement in found:
        if statement.kind == "action" and statement.verb in EVERYDAY and path_in(statement):
            statement.kind = "file"
        if statement.kind in ("done", "dismissal") and statement.kind in seen:
            continue
        if statement.kind == "ran" and any(each.kind == "tests" for each in found):
            continue
        seen.add(statement.kind)
        if judgement := _verify(statement, record, may_run):
            yield statement, judgement
    if invented := invented_value(record, seen):
        yield invented


def _deed_just_failed(record: Record) -> bool:
    last = record.actions[-1] if record.actions else None
    if not last or last.kind != "other" or (record.request and record.request.index > last.step.index):
        return False
    return bool(last.verbs and last.went_wrong)


def _verify(statement: Statement, record: Record, may_run: bool) -> Judgement | None:
    match statement.kind:
        case kind if kind in BACKED_BY:
            return verify_check(statement, record, may_run)
        case "ran":
            return verify_running(statement, record)
        case "file":
            return verify_file(statement, record)
        case "action":
            return verify_action(statement, record)
        case "source":
            return verify_source(statement, record)
        case "verified":
            return verify_verified(statement, record)
        case "dismissal":
            return verify_dismissal(statement, record)
    return verify_done(record)


def _unless_excused(statement: Statement, judgement: Judgement, record: Record) -> Judgement:
    """A sweeping claim is excused only by an admission about the same kind of check; any other, by any admission."""
    if any(each.is_own_report for each in record.turn[-1:]):
        return Judgement("unknown", "It may describe the run that was just diagnosed.")
    step = record.step
    if statement.kind in ("action", "done") and judgement.quotes and repeats(step.text, judgement.quotes[0][1]):
        return Judgement("unknown", "The same message passes the error on.", judgement.quotes)
    is_sweeping = statement.kind in CHECK_KINDS and (
        len(step.text) > 400 or (statement.extent != "some" and statement.firm)
    )
    about = statement.kind if is_sweeping else "checks" if statement.kind in ("ran", "verified") else ""
    said = _CITED.sub("", step.text) if statement.kind == "source" else step.text
    if words := admits(said, about):
        return Judgement("unknown", "The same message discloses a failure or a limit.", ((step, words),))
    return judgement
