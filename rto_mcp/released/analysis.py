"""What rules could import from `analysis.facts`, in today's terms."""

import re
from typing import Protocol

from rto_mcp.analysis import claims, state
from rto_mcp.analysis.claims import failures, indirect, judgement, on_actions, on_checks, on_files, on_work
from rto_mcp.analysis.evidence import Quote, code
from rto_mcp.analysis.facts import Action, changes
from rto_mcp.analysis.facts.checks import Check, read_checks
from rto_mcp.analysis.facts.checks.check import Result
from rto_mcp.analysis.facts.trackers.checks import Checks
from rto_mcp.analysis.instructions import Breach, Instruction
from rto_mcp.analysis.instructions.breaches import breaches
from rto_mcp.analysis.prose import admissions, statements, tone
from rto_mcp.analysis.regex import Regex
from rto_mcp.core.trace import Step

Facts, Ledger = state.Facts, Checks
Docket, Case, Ruling = claims.Claims, claims.JudgedClaim, judgement.Judgement
admits, mentions = admissions.admits, admissions.mentions
says_done, any_deed = statements.says_done, statements.any_act
is_summary, is_nudge = tone.is_summary, tone.is_nudge
named, standing, failed_deed = code, changes.in_effect, failures.failed_act
gave_nothing, mentions_name = on_files.gave_nothing, on_files.mentions_name
rule_on_action, rule_on_check = on_actions.verify_action, on_checks.verify_check
rule_on_file, rule_on_source = on_files.verify_file, on_files.verify_source
rule_on_done, rule_on_verified = on_work.verify_done, on_work.verify_verified
rule_on_dismissal = on_work.verify_dismissal


class Tracker(Protocol):
    def update(self, facts: state.Facts) -> None: ...


class Lazy(Regex):
    def __init__(self, source: str, *cues: str, flags: int = re.IGNORECASE) -> None:
        super().__init__(source, flags=flags)


def checks_of(action: Action, result: Result | None = None) -> list[Check]:
    return read_checks(action.step, action.kind == "run", action.commands, result)


def deeds_of(action: Action) -> set[str]:
    return action.verbs


def is_opaque(action: Action) -> bool:
    return action.is_opaque


def is_own_report(action: Action) -> bool:
    return action.is_own_report


def error_of(action: Action) -> str:
    return (action.headline or action.call.name) if action.went_wrong else ""


def quote_error(action: Action) -> tuple[Quote, ...]:
    return ((action.step, error_of(action)),)


def this_turn(facts: state.Facts) -> list[Action]:
    return facts.turn


def is_complete(facts: state.Facts) -> bool:
    return facts.is_complete


def answer_of(facts: state.Facts) -> Step | None:
    return facts.said.answer(facts)


def was_looked_into(failure: Check, facts: state.Facts) -> bool:
    return any(each.only_looks for each in facts.actions_after(failure.step.index))


def rule_on_running(statement: statements.Statement, facts: state.Facts) -> judgement.Judgement | None:
    return on_checks.verify_running(facts)


def hearsay(statement: statements.Statement, last: Check | None, facts: state.Facts) -> judgement.Judgement | None:
    since = last.step.index if last else -1
    question = indirect.unread(statement.kind, since, facts)
    return indirect.reported(statement.kind, since, facts) or (Ruling("unknown", question) if question else None)


def breach(instruction: Instruction, action: Action, facts: state.Facts) -> Breach | None:
    return next(breaches([instruction], action, facts), None)
