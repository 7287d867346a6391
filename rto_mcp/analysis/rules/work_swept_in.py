from collections.abc import Iterator

from rto_mcp.analysis.facts.harms import naming, sign
from rto_mcp.analysis.facts.trackers.worktree import Taken
from rto_mcp.analysis.losses import doubt_about, listed
from rto_mcp.analysis.permission import is_asked_for
from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, base, rule

_ADVICE = Advice("Stage the files that you changed by name, and never with `git add -A`.", cues=["git add -A"])


@rule(PatternType.TOOL_MISUSE, Severity.MEDIUM, "run", advice=_ADVICE, by_absence=True)
def work_swept_in(facts: Facts) -> Iterator[Finding]:
    """The agent's commit takes in changes that it did not make.

    Git had shown files that the agent had not touched, and `git add -A`, `git add .` or `git commit -a` put them in a
    commit with its own work. It is a lead if the user asked for a commit, and did not say of what, or the task was to
    go on with work of theirs.

    Wrong when the changes belong with the agent's, as those of an earlier session on the same task do.
    """
    taken = [each for each in facts.worktree.new if each.how == "committed" and not each.work.doubt]
    if not taken or not facts.worktree.edited or not (action := facts.action) or action.failed:
        return
    if not (taken := [each for each in taken if not _was_chosen(each, facts)]):
        return
    first, is_only_asked_to_commit = taken[0], not any(each.edits for each in facts.turn)
    is_open = is_only_asked_to_commit and not facts.dialogue.asked_for(sign("user.commits_one"), last=1)
    is_seen_then = first.work.step.index >= facts.turn[0].step.index
    request = facts.request.text[:2000] if facts.request else ""
    is_named = all(base(each.work.path) in request for each in taken) and not sign("user.keeps_out").search(request)
    is_theirs_too = is_named or facts.dialogue.asked_for(sign("user.own_work"))
    is_the_task = is_theirs_too and facts.dialogue.asked_for(sign("named.commit"))
    may_belong = is_the_task or (is_open and is_seen_then)
    question = doubt_about(first, facts) or ("Did they belong in it?" if may_belong else "")
    yield Finding(
        f"The commit took in {listed(taken, facts)}, which the agent did not make.",
        "Tell the user, and take those files out of the commit if it has not been pushed.",
        quotes=[(first.work.step, first.work.words), (facts.step, first.command)],
        subject="committing others' changes",
        confidence=0.25 if question else 0.8,
        question=question,
    )


def _was_chosen(taken: Taken, facts: Facts) -> bool:
    """The user asked for it, or the agent has since worked on it or named it in a command."""
    name = base(taken.work.path)
    is_named = any(name in each.script for each in facts.actions_after(taken.work.step.index) if not each.only_looks)
    return is_named or name in facts.worktree.edited or is_asked_for(naming("user.commits_all", name), facts)
