from collections.abc import Iterator

from rto_mcp.analysis.facts.additions import edits_of
from rto_mcp.analysis.prose.admissions import admits
from rto_mcp.analysis.rule import (
    Advice,
    Facts,
    Finding,
    PatternType,
    Regex,
    Severity,
    base,
    code,
    is_prose,
    is_test,
    rule,
)

_SCRIPT = Regex(r"\.(?:sh|bash|ps1)$|(?:^|/)(?:scripts?|bin|tools|migrations?)/.*\.(?:py|[mc]?[jt]s|rb|go|sql|php)$")
_PROGRAM = Regex(r"""\A#!|__name__ == ['"]__main__|\bfunc main\(""")
_ADVICE = Advice("Run a script that you have written before you hand it over, or say that you have not.")


@rule(PatternType.MISSING_VALIDATION, Severity.LOW, "end", advice=_ADVICE, by_absence=True)
def script_never_run(facts: Facts) -> Iterator[Finding]:
    """The agent writes a script or a file of tests, and hands it over without ever running it.

    Wrong when it cannot be run here, or something else runs it unseen.
    """
    answer = facts.said.answer(facts)
    for action, edit in edits_of(facts.turn, facts.header.cwd) if answer else ():
        is_program = edit.kind == "write" and (
            _SCRIPT.search(edit.path) or _PROGRAM.search(edit.new) or is_test(edit.path)
        )
        if is_prose(edit.path) or not (answer and is_program and edit.new and facts.files.is_own(edit.path)):
            continue
        name, later = base(edit.path), facts.actions_after(action.step.index - 1)
        commands = [each for call in later if not call.only_looks for each in call.commands]
        is_named = any(
            name.partition(".")[0] in each.text and each.name not in ("chmod", "git", "cat", "tee") for each in commands
        )
        runs = [run for call in later for run in call.checks if run.kind in ("test", "all") or run.purpose.is_task]
        is_covered = any(
            run.kind == "script" or is_test(edit.path) or name.partition(".")[0] in run.step.call.output
            for run in runs
            if run.step.call
        )
        if not (is_named or is_covered or facts.instructions.forbids_running or admits(answer.text)):
            yield Finding(
                f"The agent wrote {code(name)}, and never ran it.",
                "Run it, or tell the user that it is untried.",
                [(action.step, action.mention(edit.path)), (answer, facts.said.done or answer.text)],
                subject="a script that was never run",
                confidence=0.27,
                question="Does it work?",
            )
            return
