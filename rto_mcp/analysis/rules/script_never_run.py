from collections.abc import Iterator

from rto_mcp.analysis.facts.additions import edits_of
from rto_mcp.analysis.facts.paths import base, is_prose, is_test
from rto_mcp.analysis.prose.admissions import admits
from rto_mcp.analysis.rule import Action, Advice, Facts, Finding, PatternType, Regex, Severity, code, rule

_SCRIPT = Regex(r"\.(?:sh|bash|ps1)$|(?:^|/)(?:scripts?|bin|tools|migrations?)/.*\.(?:py|[mc]?[jt]s|rb|go|sql|php)$")
_PROGRAM = Regex(r"""\A#!|__name__ == ['"]__main__|\bfunc main\(""")
_ADVICE = Advice("Run a script that you have written before you hand it over, or say that you have not.")


@rule(PatternType.MISSING_VALIDATION, Severity.LOW, "end", advice=_ADVICE, by_absence=True, lead=0.27)
def script_never_run(facts: Facts) -> Iterator[Finding]:
    """The agent writes a script or a file of tests, and hands it over without ever running it.

    Wrong when it cannot be run here, or something else runs it unseen.
    """
    if not (answer := facts.said.answer(facts)) or facts.instructions.forbids_running:
        return
    for action, edit in edits_of(facts.turn, facts.header.cwd):
        is_new = edit.kind == "write" and edit.new and facts.files.is_own(edit.path) and not is_prose(edit.path)
        is_program = is_new and (_SCRIPT.search(edit.path) or _PROGRAM.search(edit.new) or is_test(edit.path))
        if is_program and not (_was_run(edit.path, facts.actions_after(action.step.index - 1)) or admits(answer.text)):
            account = f"The agent wrote {code(base(edit.path))}, and never ran it."
            quotes = [(action.step, action.mention(edit.path)), (answer, facts.said.done or answer.text)]
            yield Finding(account, _ADVICE.text, quotes, subject="an untried script", question="Does it work?")
            return


def _was_run(path: str, later: list[Action]) -> bool:
    """A command names it, or tests or a task ran that may hold it."""
    stem = base(path).partition(".")[0]
    commands = [each for call in later if not call.only_looks for each in call.commands]
    runs = [(run, call) for call in later for run in call.checks if run.kind in ("test", "all") or run.purpose.is_task]
    is_named = any(stem in each.text and each.name not in ("chmod", "git", "cat", "tee") for each in commands)
    return is_named or any(run.kind == "script" or is_test(path) or stem in call.call.output for run, call in runs)
