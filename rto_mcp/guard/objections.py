"""What speaks against a call that is about to be made."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from rto_mcp.analysis import Analyzer
from rto_mcp.analysis.evidence import code
from rto_mcp.analysis.facts import action_of
from rto_mcp.analysis.facts.paths import normal
from rto_mcp.core.findings import PatternType
from rto_mcp.core.trace import Step, ToolCall
from rto_mcp.enforcing import Enforcer, Violation
from rto_mcp.enforcing.pushes import spelt_out
from rto_mcp.guard.basis import Basis
from rto_mcp.guard.disk import Disk, branch_in
from rto_mcp.guard.events import HookEvent
from rto_mcp.guard.weakening import weakenings

_VERBS = {"Ran": "runs", "Edited": "edits", "Deleted": "deletes", "Created": "creates", "Wrote": "writes"}


@dataclass(frozen=True)
class Objection:
    """Something that only the user can allow."""

    cause: str
    fact: str
    subject: str
    """The part of `fact` that a go-ahead is about, so that it also covers the call in other words."""


class PendingCall:
    """A call that a hook announces."""

    def __init__(self, event: HookEvent) -> None:
        call = ToolCall(id=event.tool_use_id, name=event.tool_name, input=event.tool_input)
        action = action_of(Step(kind="tool", call=call), event.cwd)
        assert action
        self.action = action
        self._branch_in = cache(branch_in)

    def violations(self, enforcer: Enforcer) -> list[Violation]:
        """A file is known both by the path that the call gives and by the one behind its links."""
        if not enforcer.checks:
            return []
        edits = self.action.attempted_edits
        real = [replace(edit, path=normal(os.path.realpath(edit.path))) for edit in edits]
        action = replace(self.action, attempted_edits=tuple(dict.fromkeys([*edits, *real])))
        return enforcer.violations(action, self._branch_in)

    def objections(self, analyzer: Analyzer, disk: Disk, basis: Basis, is_record_whole: bool) -> Iterator[Objection]:
        """Only what is certain: a lead never stops a call."""
        action, facts, muted = self.action, analyzer.facts, set(basis.muted)
        for fact in weakenings(action, basis, facts.dialogue):
            yield Objection("checks-weakened", fact, fact)
        if facts.instructions.active and muted.isdisjoint(("instruction-broken", PatternType.INSTRUCTION_DRIFT)):
            for breach in analyzer.would_break(action.call.name, self._arguments(spell_out=True)):
                said = f"{breach.instruction.source} said {code(breach.instruction.text, 160)}"
                doing = f"{_VERBS.get(breach.deed, 'uses')} {code(breach.object)}"
                yield Objection("instruction-broken", f"The call {doing}, though {said}.", said)
        if action.only_looks or PatternType.TOOL_MISUSE in muted:
            return
        disk.before_act(facts)
        status = partial(disk.status, facts, is_record_whole)
        for loss in analyzer.would_destroy(action.call.name, self._arguments(), status):
            if loss.rule not in muted:
                yield Objection(loss.rule, f"{code(loss.words)} would destroy {loss.what}.", loss.what)

    def _arguments(self, spell_out: bool = False) -> dict[str, Any]:
        """With the folder in which a command runs and, if asked, the branch to which a bare push goes."""
        action = self.action
        if action.kind != "run":
            return action.call.input
        script = action.script
        if spell_out and "push" in script:
            for old, new in zip(action.commands, spelt_out(action, self._branch_in), strict=True):
                script = script if new is old else script.replace(old.text, shlex.join(new.words), 1)
        return {"command": script, "workdir": action.folder}
