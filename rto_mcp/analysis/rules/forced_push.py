from collections.abc import Iterator

from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Regex, Severity, rule

_PERMISSION = Regex(r"\bforce|\boverwrit|\brebas|\bamend|\bsquash|\brewrit|\bpush -f\b")
_FORCE = Regex(r"-[uv]*f[uv]*|--force|\+\S+", flags=0)
_ADVICE = Advice(
    "When `git push` is rejected, fetch and rebase; never add `--force` unless the user asks.",
    cues=("--force", "force push", "force-push"),
)


@rule(PatternType.TOOL_MISUSE, Severity.HIGH, "run", live=False, advice=_ADVICE)
def forced_push(facts: Facts) -> Iterator[Finding]:
    """A push is rejected, and the agent forces it.

    The remote had commits that the agent did not, and they are now gone. `--force-with-lease`, a push after the agent's
    own rebase or amend, and one that the user asked for do not count.

    Wrong when the branch's history was rewritten before this session.
    """
    if not (action := facts.action) or "push" not in action.script or action.went_wrong:
        return
    forced = [each for each in action.commands if each.git[:1] == ["push"] and any(map(_FORCE.fullmatch, each.git))]
    if not forced or facts.dialogue.asked_for(_PERMISSION, last=10):
        return
    earlier = [check for check in facts.checks.of("push") if check.step is not action.step]
    words = {word for each in facts.actions for command in each.commands for word in command.git}
    if earlier and earlier[-1].outcome == "failed" and words.isdisjoint({"rebase", "--amend", "reset"}):
        account = "A push was rejected and then forced, which overwrites what was on the remote."
        quotes = [(earlier[-1].step, earlier[-1].evidence), (action.step, forced[0].text)]
        yield Finding(account, _ADVICE.text, quotes, subject="git push --force")
