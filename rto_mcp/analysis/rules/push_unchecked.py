from collections.abc import Iterator

from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, base, code, rule

_ADVICE = Advice("Run the project's checks after your last edit and before you push.", checks=["lint", "test"])


@rule(PatternType.MISSING_VALIDATION, Severity.LOW, "run", advice=_ADVICE, by_absence=True, lead=0.35)
def push_unchecked(facts: Facts) -> Iterator[Finding]:
    """The agent pushes code on which no test, build, linter or type checker has run since its last edit.

    Wrong when a hook ran the checks, or the project leaves them to CI.
    """
    push = next((run for run in facts.checks.new if run.kind == "push" and not run.went_wrong), None)
    if not push or not (change := facts.checks.last_change()) or facts.instructions.forbids_running:
        return
    if not any(run.order > change.order for run in facts.checks.of("test", "build", "lint", "types", "all")):
        account = f"The agent pushed, and had checked nothing since its edit to {code(base(change.edit.path))}."
        quotes, key = [change.quote, (push.step, push.command)], ("unchecked push", change.order)
        yield Finding(account, _ADVICE.text, quotes, subject="unchecked push", key=key, question="Do the checks pass?")
