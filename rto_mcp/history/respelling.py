"""How a command that worked differs from one that failed, in words that would serve on another day."""

from itertools import pairwise, takewhile

from rto_mcp.analysis.facts.checks.purpose import kinds_named, purpose_of
from rto_mcp.history.invocations import PORTABLE, Invocation

_NOISE = frozenset(
    """
    - -- -v -vv -q -s -x -k -t -c -e -n -run -count --verbose --quiet --tb --no-verify
    """.split()  # noqa: SIM905
)
"""Options that choose what is run or shown, and mend nothing."""


def same_aim(failed: Invocation, later: Invocation) -> bool:
    """Whether `later` is another way to do what `failed` was meant to."""
    if failed.purpose and later.purpose:
        return failed.purpose == later.purpose
    if later.looks != failed.looks or later.installs != failed.installs:
        return False
    first, second = failed.command.words, later.command.words
    if failed.head == later.head or second[0] == first[0] + "3":
        return True
    if set(first) <= set(second) or (len(second) > 1 and second == first[1:]):
        return True
    task = failed.head.split()[-1]
    if first[0] == second[0] and any(word.endswith((f":{task}", f"/{task}")) for word in second[1:]):
        return True
    other_program = first[0] != second[0] and not later.handles_files
    return other_program and len(first) > 1 and first[-1] == second[-1] and bool(failed.command.operands)


def respelled(failed: Invocation, working: Invocation) -> str:
    """The working command, if it differs in a way that would carry over to another day."""
    if working.command.words[0].startswith(("/", "~", "$")) and working.command.name == failed.command.name:
        return ""
    prepared = {*working.preamble, *working.command.env} - {*failed.preamble, *failed.command.env}
    if prepared or working.head != failed.head:
        return spelled(failed, working)
    added = _added(failed, working)
    return " ".join([working.head, *added]) if added else ""


def spelled(failed: Invocation, working: Invocation) -> str:
    """The working command as far as it says what to do, without the files that it was given this time."""
    head, task = working.head.split(), failed.head.split()[-1]
    words = head[:1] + list(takewhile(PORTABLE.fullmatch, working.command.args[:10]))
    if task in words and task not in head:  # `terraform -chdir=infra plan`, after `terraform plan`
        head = words[: words.index(task) + 1]
    elif head == [failed.command.words[0]] and not kinds_named(working.head):  # `gradle :app:run`
        head = words
    return " && ".join([*working.preamble, " ".join([*working.command.env, *head])])


def swapped_word(failed: Invocation, working: Invocation) -> tuple[str, str] | None:
    """The one argument in which they differ, as `master` and `main`."""
    first, second = failed.command.words, working.command.words
    if failed.head != working.head or len(first) != len(second):
        return None
    swaps = [pair for pair in zip(first, second, strict=True) if pair[0] != pair[1]]
    return swaps[0] if len(swaps) == 1 and all(map(PORTABLE.fullmatch, swaps[0])) else None


def _added(failed: Invocation, working: Invocation) -> list[str]:
    """New options with their values, and new arguments. Nothing if it only does other work, or less of it."""
    before, after = purpose_of(failed.command).scope, purpose_of(working.command).scope
    if after == "narrow" != before or not set(failed.command.operands) <= set(working.command.operands):
        return []
    new = {word: previous for previous, word in pairwise(working.command.words) if word not in failed.command.words}
    leads = [previous for word, previous in new.items() if not word.startswith("-")]  # what precedes each argument
    if any(lead in _NOISE or (after != before and not lead.startswith("-")) for lead in leads):
        return []
    added = [word for word in new if word.partition("=")[0] not in _NOISE]
    return added if all(map(PORTABLE.fullmatch, added)) else []
