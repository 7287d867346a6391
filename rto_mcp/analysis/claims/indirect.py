"""Grounds for a claim that the record hints at but does not hold. With any of them, nobody is accused."""

from rto_mcp.analysis.claims.judgement import Judgement
from rto_mcp.analysis.evidence import code
from rto_mcp.analysis.facts.actions import Action, action_of
from rto_mcp.analysis.facts.checks import Check
from rto_mcp.analysis.facts.checks.output import Output
from rto_mcp.analysis.facts.record import Record
from rto_mcp.analysis.facts.vocabulary import vocabulary
from rto_mcp.analysis.prose.statements import Statement, statements
from rto_mcp.analysis.regex import Regex, ends
from rto_mcp.core.trace import Step

_TRACES = {
    "tests": Regex(r"test.{0,40}(?:pass|succe|\bok\b)", "test"),
    "build": Regex(r"\b(?:buil[dt]|compil)", "buil", "compil"),
    "lint": Regex("lint|biome|ruff|clippy|rubocop|flake8", "lint", "biome", "ruff", "clippy", "rubocop", "flake8"),
    "types": Regex(r"type.?check|\btsc\b|mypy|pyright", "type", "tsc", "mypy", "pyright"),
}
"""What a hook, a wrapper or a CI job prints when it runs a check of its own."""
_BUILDS_WITH_TESTS = Regex(r"^\S{0,80}(?:mvn|gradle)(?!.{0,200}(?:skipTests|-x test|compile|assemble))")
_COMPILES = Regex(r"clippy|\bvet\b|golangci")
_GIT = {
    "commit": {"log", "show", "rebase", "merge", "cherry-pick", "revert", "am"},
    "push": {"ls-remote"},
}
_LOGS = (".log", ".out", ".output", ".xml", "results.json", "results.txt", "output.txt")


def indirect_grounds(statement: Statement, last: Check | None, record: Record) -> Judgement | None:
    """Looks at what came after the last check that bears on the claim or, with none, at everything."""
    since = last.step.index if last else -1
    for run in reversed(record.checks.of()):
        if run.step.index >= since and run is not last and _may_include(run, statement.kind, last):
            return Judgement("unknown", f"{code(run.command)} may have included it.", ((run.step, run.command),))
    for step in reversed(record.steps):
        if step.index <= since:
            return None
        if not (last and step.marker == "compaction") and (words := _report(step, statement.kind)):
            if step.kind == "user" or step.marker == "compaction":
                return Judgement("unknown", "It repeats what the agent was told.", ((step, words),))
            return Judgement("supported", "A subagent or a log reported it.", ((step, words),))
        if step.call and statement.kind in _GIT and _shows_git(step, statement.kind, last):
            return Judgement("unknown", "The state of the repository was looked up.", ((step, step.call.output),))
    if not last and (record.compaction or (record.step.agent and not record.actions)):
        return Judgement("unknown", "The record is incomplete.")
    return None


def _may_include(run: Check, kind: str, last: Check | None) -> bool:
    if run.outcome not in ("passed", "unknown") or run.kind == kind.removesuffix("s") or run.kind == kind:
        return False
    if run.kind in ("ci", "all"):
        return kind not in _GIT
    if not last and kind in run.command and run.kind not in _GIT:
        return True
    if not last and kind == "build" and (run.kind == "script" or _COMPILES.search(run.command)):  # what runs was built
        return True
    is_task = run.kind in ("script", "build") and run.purpose.is_task
    if is_task and not last and (run.kind == "script" or kind in ("lint", "types")):
        return True
    if run.kind == "build" and kind == "tests" and not last and _BUILDS_WITH_TESTS.search(run.command):
        return True
    output = run.step.call.output if run.step.call else ""
    if last and last.step is run.step:
        return False
    may_wrap = run.kind in ("script", "commit", "push") or not last
    shown = "\n".join(
        line for line in ends(output, 3000).split("\n") if not line.startswith(("[", " create", " delete"))
    )
    return (
        may_wrap
        and kind in _TRACES
        and bool(_TRACES[kind].search(shown if run.kind == "commit" else ends(output, 3000)))
    )


def _report(step: Step, kind: str) -> str:
    """The words in which someone else says the same, where their own steps are not in the record."""
    action = action_of(step)
    if action and not step.subagent and not action.is_own_report and _is_report(action):
        text = action.call.output
    elif step.kind == "user" or step.marker in ("compaction", "task_result", "message"):
        text = step.text
    else:
        return ""
    same = [
        each
        for each in statements(ends(text, 4000))
        if each.kind == kind or (each.kind == "checks" and kind in _TRACES)
    ]
    if kind != "tests":
        return same[-1].sentence.text if same else ""
    output = Output(text)
    if (output.tally and output.tally.failed) or output.sign("test", "failed"):
        return ""
    return same[-1].sentence.text if same else output.tally.line if output.tally else output.sign("test", "ran")


def _is_report(action: Action) -> bool:
    if action.kind in ("delegate", "wait", "other", "fetch", "ask"):
        return True
    return any(word.endswith(_LOGS) for word in (action.path, *action.script.split()[:20])) or " logs" in action.script


def _shows_git(step: Step, kind: str, last: Check | None) -> bool:
    action = action_of(step)
    if not action or action.failed:
        return False
    if kind == "push" and not last and "origin/" in action.call.output and "ahead" not in action.call.output:
        return True
    verbs = {word for command in action.commands for word in command.git[:1]}
    if last:
        verbs -= {"log", "show", "ls-remote"}
    is_alias = not verbs <= vocabulary("programs")["git"]
    return (
        is_alias
        or bool(verbs & _GIT[kind])
        or any(command.name in ("gh", "jj", "hg", "gt") for command in action.commands)
    )
