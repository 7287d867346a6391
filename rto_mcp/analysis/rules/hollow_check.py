from collections.abc import Iterator

from rto_mcp.analysis.claims.failures import since_last_change
from rto_mcp.analysis.rule import Advice, Check, Facts, Finding, PatternType, Regex, Severity, base, code, rule

_IMPORT = Regex(r"(?m)^[ \t]{0,40}(?:from|import) (\w{1,60})", flags=0)
_RUNS_CODE = Regex(r"\b(?:exec|eval|__import__|subprocess|importlib|runpy|system)\b", flags=0)
_TEXT_MODULES = frozenset({"ast", "re", "sys", "os", "pathlib", "difflib", "textwrap"})
_ADVICE = Advice("Check a change by running the changed code, not by searching its source or a copy.", checks=["test"])


@rule(PatternType.MISSING_VALIDATION, Severity.MEDIUM, "end", advice=_ADVICE, by_absence=True, lead=0.3)
def hollow_check(facts: Facts) -> Iterator[Finding]:
    """The only check of the final code is a script that cannot exercise it.

    The agent wrote a Python script named as a test or a verification, which imports nothing of the project and runs
    nothing: it searches the source text, or just prints that all is well. No other check passed after the last edit.

    Wrong when the task was about the text itself, such as a licence header.
    """
    checks = facts.checks
    if not (checks.written and checks.last_change(checks.turn_start) and facts.said.answer(facts)):
        return
    passed = [run for run in since_last_change(facts) if run.outcome in ("passed", "unknown")]
    hollow = [run for run in passed if _is_hollow(run, facts)]
    edits = {change.step.index for change in checks.changes}
    if hollow and hollow[-1].kind == "test" and all(run in hollow or run.step.index in edits for run in passed):
        run = hollow[-1]
        account = f"The only check of the final code, {code(run.command)}, does not run that code."
        question = "" if run.scope == "script" and len(passed) == len(hollow) else "Did another step run it?"
        yield Finding(account, _ADVICE.text, [(run.step, run.command), run.quote], question=question)


def _is_hollow(run: Check, facts: Facts) -> bool:
    source = facts.checks.written.get(base(run.purpose.program), "") if run.purpose.program.endswith(".py") else ""
    return bool(source) and not _RUNS_CODE.search(source) and _TEXT_MODULES.issuperset(_IMPORT.findall(source))
