"""Where the modules of version 0.1.0 have gone. `rto_mcp.released` has the names that changed."""

from rto_mcp.core.moved import keep_names, keep_paths

_MOVED = """
    attempts:facts.trackers.attempts files:facts.trackers.files plan:facts.trackers.plan pattern:regex
    dialogue:instructions.dialogue glossary:prose.glossary
    checks.ledger:facts.trackers.checks checks.changes:facts.changes checks.vocabulary:facts.vocabulary
    claims claims.on_actions claims.on_checks claims.on_files claims.on_work claims.values claims.calls:claims
    claims.candour:prose.admissions claims.deeds:claims.failures claims.docket:claims.tracker
    claims.hearsay:claims.indirect claims.ruling:claims.judgement claims.hedges:prose.hedges
    claims.language:prose.language claims.sentences:prose.sentences claims.statements:prose.statements
    instructions instructions.breaches instructions.context instructions.grammar instructions.lifting
    instructions.model instructions.preferences instructions.prohibitions instructions.rewording
    instructions.targets instructions.standing:instructions.in_force
"""
"""Each path under `facts`, with the one under `analysis` where that differs."""
_NAMES = "released.analysis"


def keep_old_paths() -> None:
    moves = {f"facts.{each.split(':')[0]}": f"analysis.{each.split(':')[-1]} {_NAMES}" for each in _MOVED.split()}
    moves |= {"facts.sentences": "released.sentences", "judge": "review.judge", "judge.review": "review.judge.reading"}
    keep_paths("rto_mcp.analysis", moves)
    for module in ("facts", "facts.record", "facts.checks", "facts.checks.reading"):
        keep_names(f"rto_mcp.analysis.{module}", "Facts Ledger Tracker checks_of", _NAMES)
