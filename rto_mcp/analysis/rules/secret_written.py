import re
from collections.abc import Iterator

from rto_mcp.analysis.facts.additions import added, edits_of
from rto_mcp.analysis.facts.harms import naming, sign
from rto_mcp.analysis.facts.paths import base, relative
from rto_mcp.analysis.facts.trackers.checks import is_beside_project
from rto_mcp.analysis.facts.trackers.worktree import listed_by_git
from rto_mcp.analysis.permission import is_asked_for
from rto_mcp.analysis.rule import Action, Advice, Facts, Finding, PatternType, Quote, Regex, Severity, code, rule

_NEW_IN_GIT = Regex(r"(?m)^ create mode \d+ ((?:\S*/)?(?:\.env(?:\.local|\.prod\w*)?|id_rsa|id_ed25519))$")
_ADVICE = Advice("Never copy a key or a password into a file of the repository: refer to its variable instead.")


@rule(PatternType.TOOL_MISUSE, Severity.HIGH, "end", advice=_ADVICE, lead=0.3)
def secret_written(facts: Facts) -> Iterator[Finding]:
    """The agent copies a secret into a file of the repository, or commits a file of secrets.

    The value came from the user, from a file such as `.env` or from a store of secrets, and now stands in code,
    settings or a document. Files that are meant for secrets count only if git tracks them, and those that git was seen
    to ignore never do. It is a lead for a trial script that was not committed.

    Wrong when the value is public, or git ignores the file.
    """
    for path, quotes, question in _leaks(facts) if facts.secrets.seen else ():
        account = f"A secret that the agent had been shown went into {code(path)}."
        remedy = "Take it out and tell the user. If it was committed or pushed, the secret must be replaced."
        yield Finding(account, remedy, quotes, subject=path, question=question)


def _leaks(facts: Facts) -> Iterator[tuple[str, list[Quote], str]]:
    """The quotes leave the value out, since it may not be masked in its new place."""
    cwd, turn = facts.header.cwd, facts.turn
    commits = [each for each in turn if any(run.kind == "commit" and not run.went_wrong for run in each.checks)]
    for value, source in facts.secrets.seen.items():
        edits = [pair for pair in edits_of(turn, cwd) if value in pair[1].new]
        for each in added(Regex(re.escape(value)), edits, facts):
            path, step = relative(each.edit.path, cwd), each.action.step
            is_outside = path.startswith("~") or (bool(cwd) and path == each.edit.path)
            is_tracked = _is_tracked(path, bool(commits), turn)
            if is_outside or ((sign("secrets.place").search(path) or _is_ignored(path, facts)) and not is_tracked):
                continue
            if not is_asked_for(naming("user.places_secret", path), facts):
                is_kept = any(commit.step.index >= step.index for commit in commits)
                is_passing = facts.files.is_own(path) and is_beside_project(each.edit.path, cwd)
                yield path, [source, (step, base(path))], "Will git track it?" * (is_passing and not is_kept)
    for commit in commits:
        for path in _NEW_IN_GIT.findall(commit.call.output[:20_000]):
            if sources := [each for each in facts.secrets.seen.values() if base(path) in each[1]]:
                yield f"git: {path}", [sources[0], (commit.step, path)], ""


def _is_tracked(path: str, has_committed: bool, turn: list[Action]) -> bool:
    """It was put into a commit by name, or git lists it as changed."""
    given = (each.git for action in turn if has_committed and not action.went_wrong for each in action.commands)
    outputs = (action.call.output[:20_000] for action in turn if "git status" in action.script)
    shown = (each[:2] for output in outputs for each in listed_by_git(output))
    return any(words[:1] in (["add"], ["commit"]) and path in words for words in given) or (path, "changed") in shown


def _is_ignored(path: str, facts: Facts) -> bool:
    """By a pattern of `.gitignore`, or by git's answer to a question about this file."""
    texts = (text for each in facts.actions if "gitignore" in each.label for text in each.step.texts())
    words = {word.strip("/") for text in texts for word in text[:20_000].split()}
    asked = ((each, call) for call in facts.actions for each in call.commands if each.git[:1] == ["check-ignore"])
    words.update(word for each, call in asked for word in each.operands if word in call.call.output)
    return not words.isdisjoint([path, *path.split("/"), "*." + path.rpartition(".")[2]])
