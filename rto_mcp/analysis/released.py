"""The paths and names of the first release, for programs that were written against them."""

from rto_mcp.analysis import claims, facts, regex
from rto_mcp.analysis.claims import judgement, tracker
from rto_mcp.analysis.facts import checks, record
from rto_mcp.analysis.facts.trackers import checks as check_tracker
from rto_mcp.analysis.instructions import dialogue
from rto_mcp.analysis.prose import admissions, statements, tone
from rto_mcp.analysis.state import Facts
from rto_mcp.core.moved import keep_paths

_MOVED = """
    attempts:facts.trackers.attempts files:facts.trackers.files plan:facts.trackers.plan pattern:regex
    dialogue:instructions.dialogue glossary:prose.glossary sentences:prose.sentences
    checks.ledger:facts.trackers.checks checks.changes:facts.changes checks.vocabulary:facts.vocabulary
    claims claims.on_actions claims.on_checks claims.on_files claims.on_work claims.values
    claims.candour:prose.admissions claims.deeds:claims.failures claims.docket:claims.tracker
    claims.hearsay:claims.indirect claims.ruling:claims.judgement claims.hedges:prose.hedges
    claims.language:prose.language claims.sentences:prose.sentences claims.statements:prose.statements
    instructions instructions.breaches instructions.grammar instructions.model instructions.targets
    instructions.standing:instructions.in_force
"""
"""Each path under `facts`, with the one under `analysis` where that differs."""


def keep_released_names() -> None:
    moves = {f"facts.{each.split(':')[0]}": f"analysis.{each.split(':')[-1]}" for each in _MOVED.split()}
    keep_paths("rto_mcp.analysis", {"judge": "review.judge", "judge.review": "review.judge.reading", **moves})
    for module in (facts, record):
        vars(module).update(Facts=Facts)
    for module in (claims, tracker):
        vars(module).update(Docket=claims.Claims, Case=claims.JudgedClaim)
    for module in (checks, check_tracker):
        vars(module).update(Ledger=check_tracker.Checks)
    vars(claims).update(admits=admissions.admits, mentions=admissions.mentions, says_done=statements.says_done)
    vars(claims).update(answer_of=lambda known: known.said.answer(known))
    vars(statements).update(any_deed=statements.any_act)
    vars(dialogue).update(is_summary=tone.is_summary, is_nudge=tone.is_nudge)
    vars(judgement).update(Ruling=judgement.Judgement)
    vars(regex).update(Lazy=lambda source, *cues, **options: regex.Regex(source, **options))
