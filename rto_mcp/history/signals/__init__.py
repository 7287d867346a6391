"""Signals: each reads the calls or messages of a run and yields what would be a lesson if it recurred.

The wording of a lesson may hold rto's own words, the agent's calls and the user's words. A tool's output only
decides which wording is used, and is kept as evidence.
"""

from collections.abc import Callable, Iterator

from rto_mcp.history.digest import Incident
from rto_mcp.history.events import Call
from rto_mcp.history.signals.checks import lint_faults, rejected_commits
from rto_mcp.history.signals.commands import failing_commands, slow_commands, wrong_branches
from rto_mcp.history.signals.edits import failing_edits
from rto_mcp.history.signals.paths import wrong_paths
from rto_mcp.history.signals.tools import failing_tools, refused_calls

Signal = Callable[[list[Call]], Iterator[Incident]]

CALL_SIGNALS: tuple[Signal, ...] = (
    failing_commands,
    slow_commands,
    wrong_branches,
    lint_faults,
    rejected_commits,
    wrong_paths,
    failing_edits,
    failing_tools,
    refused_calls,
)
