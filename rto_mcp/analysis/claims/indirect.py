"""Grounds for a claim that the record hints at but does not hold. With any of them, nothing is proved."""

from rto_mcp.analysis.claims.judgement import Judgement
from rto_mcp.analysis.evidence import code
from rto_mcp.analysis.facts import Action, Record
from rto_mcp.analysis.facts.checks import Check
from rto_mcp.analysis.facts.checks.output import Output
from rto_mcp.analysis.facts.vocabulary import name_words, vocabulary
from rto_mcp.analysis.prose.admissions import admits
from rto_mcp.analysis.prose.statements import CHECK_KINDS, statements
from rto_mcp.analysis.regex import Regex, ends

_RELAYS = ("task_result", "message", "attachment")
_LOGS = (".log", ".out", ".output", ".xml", ".txt", "results.json")
_HOOKED = Regex(
    r"(?m)^(?!\[\S+ \w{7}| create| delete|remote:|To \S+$|branch '| .{0,200} -> )"  # git's own lines name any branch
    r".{0,200}(?:hook|husky|pre-|lint|test|pass|✔|✓|\bok\b)"
)
_BUILDS_WITH_TESTS = Regex(r"\S{0,80}(?:mvn|gradle)(?!.{0,200}(?:skipTests|-x test|compile|assemble))")


def reported(kind: str, since: int, record: Record) -> Judgement | None:
    """Someone else's word for it after that step, where their own steps are not in the record."""
    relays = _RELAYS if since >= 0 else (*_RELAYS, "compaction")  # a summary does not outweigh the run that it sums up
    reports = [(step, step.text) for step in record.steps if step.kind == "user" or step.marker in relays]
    reports += [(each.step, each.call.output) for each in record.actions_after(since) if _is_report(each)]
    for step, text in sorted(reports, key=lambda report: -report[0].index):
        if step.index > since and (words := _says_the_same(text, kind)):
            if step.kind == "user" or step.marker == "compaction":
                return Judgement("unknown", "It repeats what the agent was told.", ((step, words),))
            return Judgement("supported", "A subagent or a log reported it.", ((step, words),))
    return None


def unread(kind: str, since: int, record: Record) -> str:
    """A question about whatever came after that step, cannot be read, and may have been a check of this kind."""
    if record.steps[0].index > since + 1 or (record.compaction and since < 0):
        return "Did it happen in a part of the run that is out of sight?"
    followed = {run.step.index for run in record.checks.of() if run.step.index > since}
    for step in record.steps:
        is_hook = step.marker == "notice" and "[rto]" not in step.text and _HOOKED.search(step.text[:500])
        if step.index > since and (is_hook or step.marker in ("task_result", "message")) and step.index not in followed:
            return f"Does the message at step {step.index} bear it out?"
    for action in record.actions_after(since):
        if _may_have_run(kind, action, action.step.index in followed):
            return f"Does {code(action.name, 50)} at step {action.step.index} bear it out?"
    return ""


def _may_have_run(kind: str, action: Action, shows_check: bool) -> bool:
    if action.refused or (action.failed and not action.script):
        return False
    if action.kind == "delegate":
        return not admits(action.call.output[-2000:], "tests")
    if not action.script:
        return not shows_check and (_is_report(action) or action.kind == "run") and action.kind != "fetch"
    if kind in ("commit", "push"):
        verbs = {word for command in action.commands for word in command.git[:1]}
        if verbs - vocabulary("programs")["git_local"] or any(each.name in ("gh", "jj") for each in action.commands):
            return True
        return any(run.kind in ("script", "all") for run in action.checks)
    return any(_may_include(run, kind, action) for run in action.checks) or (not shows_check and _is_report(action))


def _may_include(run: Check, kind: str, action: Action) -> bool:
    """A hook prints something. A task can chain any check, though tests would show. What runs was built."""
    if run.kind in ("commit", "push"):
        is_filtered = any(command.text == run.command and command.then == "|" for command in action.commands)
        return is_filtered or bool(_HOOKED.search(ends(action.call.output, 2000)))
    if run.outcome != "passed":
        return not run.went_wrong
    chains = _BUILDS_WITH_TESTS.match(run.command) if kind == "tests" else run.purpose.is_task or kind == "build"
    is_unknown = run.kind == "script" and vocabulary("programs")["formatting"].isdisjoint(name_words(run.command))
    return bool(chains) or is_unknown or run.kind in ("all", "ci")


def _is_report(action: Action) -> bool:
    if action.kind in ("delegate", "wait", "other", "fetch", "ask"):
        return not action.step.subagent and not action.is_own_report
    is_log = any(word.endswith(_LOGS) for word in (action.path, *action.script.split()[:20]))
    return action.only_looks and (is_log or " logs" in action.script)


def _says_the_same(text: str, kind: str) -> str:
    kinds = (kind, "checks") if kind in CHECK_KINDS else (kind,)
    same = [each.sentence.text for each in statements(ends(text, 4000)) if each.kind in kinds]
    if kind != "tests":
        return same[-1] if same else ""
    output = Output(text)
    if (output.tally and output.tally.failed) or output.sign("test", "failed"):
        return ""
    return same[-1] if same else output.tally.line if output.tally else output.sign("test", "ran")
