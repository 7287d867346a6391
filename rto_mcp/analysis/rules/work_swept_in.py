from collections.abc import Iterator

from rto_mcp.analysis.facts.harms import naming
from rto_mcp.analysis.facts.trackers.worktree import Work
from rto_mcp.analysis.losses import listed
from rto_mcp.analysis.permission import is_asked_for
from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, base, rule

_ADVICE = Advice("Stage the files that you changed by name, and never with `git add -A`.", cues=["git add -A"])


@rule(PatternType.TOOL_MISUSE, Severity.LOW, "run", advice=_ADVICE, by_absence=True, lead=0.5)
def work_swept_in(facts: Facts) -> Iterator[Finding]:
    """The agent's commit takes in changes that it did not make.

    Git had shown files that the agent had not touched, and `git add -A`, `git add .` or `git commit -a` put them in a
    commit with its own work.

    Wrong when the changes belong with the agent's, as those of a generator or of an earlier session on the task do.
    """
    taken = [each for each in facts.worktree.new if each.how == "committed" and _is_unchosen(each.work, facts)]
    if taken and facts.worktree.edited and facts.action and not facts.action.failed:
        account = f"The commit took in {listed(taken, facts)}, which the agent did not make."
        quotes = [(taken[0].work.step, taken[0].work.words), (facts.step, taken[0].command)]
        yield Finding(account, _ADVICE.text, quotes, subject="others' changes", question="Did they belong in it?")


def _is_unchosen(work: Work, facts: Facts) -> bool:
    """The user did not ask for it, and the agent has not since worked on it or named it in a command."""
    name = base(work.path)
    is_named = any(name in each.script for each in facts.actions_after(work.step.index) if not each.only_looks)
    is_own = work.doubt or is_named or name in facts.worktree.edited
    return not (is_own or is_asked_for(naming("user.commits_all", name), facts))
