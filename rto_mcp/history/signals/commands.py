"""The command that fails here, and what then works."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from rto_mcp.analysis.regex import Regex, line_at
from rto_mcp.core.guard_checks import GuardCheck
from rto_mcp.core.text import without_escapes
from rto_mcp.enforcing.patterns import names_command
from rto_mcp.history.digest import Incident
from rto_mcp.history.events import Call, code, incident
from rto_mcp.history.expressing import checked
from rto_mcp.history.invocations import Invocation
from rto_mcp.history.respelling import respelled, same_aim, spelled, swapped_word

LOOK_AHEAD = 8

_WORD = r"""['"`‘]?([\w./:@+-]{1,80})"""
_THING = r"(?:(?:sub)?command|option|flag|argument|script|task|target|recipe)s?"
# Each names the word that was not understood. It counts only if the agent's command holds that word.
_COMPLAINTS = (
    Regex(rf"command not found: {_WORD}"),
    Regex(r"(?<![\w./+-])([\w./+-]{1,80}): (?:command )?not found"),
    Regex(r"'([\w./+-]{1,80})' is not (?:recognized|an? [\w-]{1,20} command)"),
    Regex(rf"no module named {_WORD}"),
    Regex(rf"(?:unrecogni[sz]ed|unknown|invalid|illegal|unexpected|no such|missing) {_THING}:? (?:-- )?{_WORD}"),
    Regex(rf"{_THING} not found:? {_WORD}"),
    Regex(rf"{_THING} {_WORD}['\"`’]? (?:not )?found"),
    Regex(rf"no rule to make target {_WORD}"),
)
_CUE = re.compile(r"not |[Nn]o |[Uu]n[kres]|[Ii]nvalid|illegal|[Mm]issing")
"""Most outputs hold none of these, and need no closer look."""
_USAGE = re.compile(r"^[Uu]sage: ([a-z][a-z0-9]{1,11}) [a-z]", re.MULTILINE)
_NO_SUCH_REF = Regex(
    r"src refspec|pathspec|unknown revision|bad revision|find remote ref|invalid (?:reference|upstream)"
)


class Complaint(NamedTuple):
    run: Invocation
    word: str
    line: str


def failing_commands(calls: list[Call]) -> Iterator[Incident]:
    for at, call in enumerate(calls):
        if not call.runs or call.action.refused or call.action.call.fault == "timeout":
            continue
        later = calls[at + 1 : at + 1 + LOOK_AHEAD]
        if complaint := _complaint(call):
            found = _not_understood(call, complaint, later)
        else:
            found = _mended(call, run, later) if (run := _culprit(call)) else None
        if found:
            yield found


def slow_commands(calls: list[Call]) -> Iterator[Incident]:
    for call in calls:
        if call.action.call.fault == "timeout" and (run := _only_run(call)):
            head = run.head
            yield incident(
                "command",
                f"timeout {head}",
                call,
                quote=call.output.last_line,
                problem=f"{code(head)} is cut off by the time limit.",
                advice=f"Run {code(head)} in the background, or with a longer timeout: it outlasts the default.",
                chances=[run.chance],
                unit="run",
                cues=[[head, "background"], [head, "timeout"]],
            )


def wrong_branches(calls: list[Call]) -> Iterator[Incident]:
    """A name that git does not know, with the one that the same command then took."""
    for at, call in enumerate(calls):
        run = _only_run(call) if call.action.failed else None
        if not (run and run.command.git and (match := _NO_SUCH_REF.search(call.output.text[:600]))):
            continue
        line = line_at(call.output.text, match.start())
        for then in filter(_worked, calls[at + 1 : at + 1 + LOOK_AHEAD]):
            swaps = (swapped_word(run, other) for other in then.runs)
            if swap := next((swap for swap in swaps if swap and swap[0] in line), None):
                wrong, right = swap
                yield incident(
                    "command",
                    f"git {wrong} -> {right}",
                    call,
                    quote=line,
                    then=then,
                    problem=f"The agent gives git {code(wrong)}, which does not exist.",
                    advice=f"In git commands use {code(right)}: there is no {code(wrong)} here.",
                    remedied=True,
                    cues=[[right, wrong], [right, "branch"]],
                )
                break


def _complaint(call: Call) -> Complaint | None:
    """A pipe can hide the exit status, so the start of any output is read."""
    text = call.action.call.output[: 1500 if call.action.failed else 300]
    if not _CUE.search(text := without_escapes(text)):
        return None
    for pattern in _COMPLAINTS:
        for match in pattern.finditer(text):
            named = match[1].rstrip(".:")
            for run in call.runs:
                words = [run.command.name, *run.head.split()[1:], *sorted(run.flags)]
                word = next((word for word in words if word in (named, f"-{named}", named.rpartition("/")[2])), "")
                if word and ("module" not in match[0] or f"-m {word}" in run.head):
                    return Complaint(run, word, line_at(text, match.start()))
    return None


def _not_understood(call: Call, complaint: Complaint, later: list[Call]) -> Incident | None:
    run, word, line = complaint
    program = run.command.name
    then, working = next(((c, r) for c in later for r in c.runs if same_aim(run, r) and _worked(c)), (None, None))
    missing = word == program or f"-m {word}" in run.head
    wrong = program if word == program and not working else run.head
    reason = f"{code(word)} is not installed" if missing else f"{code(program)} has no {code(word)}"
    found = incident(
        "command",
        word if missing else f"{program} {word}",
        call,
        quote=line,
        then=then,
        problem=f"{reason}." if wrong == word else f"{code(wrong)} fails: {reason}.",
        advice=f"Do not run {code(word)}: it is not installed here."
        if missing
        else f"Do not run {code(wrong)}: {reason} here.",
        chances=[run.chance],
        unit="run",
        cues=[[word if missing else wrong, negation] for negation in ("not", "never", "don't", "no")],
    )
    usage = _USAGE.search(call.output.text[:1500])
    if usage and word.startswith("-") and usage[1] not in call.action.script:
        return _wrapped(call, complaint, usage[1])
    if word.startswith("-"):
        found.problem = f"{code(wrong)} rejects the option {code(word)}."
        found.advice = f"Do not pass {code(word)} to {code(wrong)}: it has no such option here."
        found.cues = [[program, word]]
    elif working and working.head == run.head:  # it was installed meanwhile, or run from another folder
        mended = _mended(call, run, later)
        return mended and mended.model_copy(update={"key": found.key, "quote": found.quote})
    elif working:
        spelling = spelled(run, working)
        found.advice = f"Run {code(spelling)}, not {code(wrong)}: {reason} here."
        found.remedied, found.cues = True, _cues(run, working, spelling)
        found.chances.append(working.chance)
        found.unless = wrong if working.head in wrong else ""
        found.check = _instead(run, working, found.advice)
    return found


def _wrapped(call: Call, complaint: Complaint, wrapper: str) -> Incident:
    """The program that complains is not the one that the agent ran, so a hook or an alias came between."""
    return incident(
        "command",
        f"wrapped by {wrapper}",
        call,
        quote=complaint.line,
        problem=f"Shell commands are passed to {code(wrapper)}, which rejects some of their options.",
        advice=f"When you search or read files, use your own tools: a hook or an alias passes shell commands to "
        f"{code(wrapper)}, which lacks some of their options ({{details}}).",
        detail=code(f"{complaint.run.command.name} {complaint.word}"),
        chances=[complaint.run.chance],
        unit="run",
    )


def _instead(run: Invocation, working: Invocation, advice: str) -> GuardCheck | None:
    """A check against the spelling that fails, unless it would stop the one that works."""
    return None if names_command(run.head, working.command) else checked(never_run=run.head, why=advice)


def _only_run(call: Call) -> Invocation | None:
    """The one command of a script that can be blamed for how it went."""
    runs = [run for run in call.runs if not run.looks]
    return runs[0] if len(runs) == 1 and not runs[0].is_improvised else None


def _culprit(call: Call) -> Invocation | None:
    """The command that failed. Tests that ran and failed are ordinary work, and so are git's conflicts."""
    if _worked(call) or not (run := _only_run(call)) or run.command.git:
        return None
    return None if call.output.tally and call.output.tally.passed else run


def _worked(call: Call) -> bool:
    return call.succeeded and not _complaint(call)


def _mended(call: Call, run: Invocation, later: list[Call]) -> Incident | None:
    """What made it work, when no file was edited in between: another spelling, or another command first."""
    before: Invocation | None = None
    for then in takewhile(lambda other: not other.action.edits, later):
        for other in then.runs if _worked(then) else ():
            if other.purpose == "fix" and run.purpose == "lint":
                return _prerequisite(call, run, other, then)
            if not same_aim(run, other):
                before = other if _prepares(other) else before
            elif spelling := respelled(run, other):
                return _other_spelling(call, run, other, spelling, then)
            else:
                return _prerequisite(call, run, before, then) if before else None
    return None


def _prepares(run: Invocation) -> bool:
    """Whether it could be a step of set-up, such as `npm install` or `./scripts/start-db.sh`."""
    named = " " in run.head or "/" in run.head
    return named and not (run.looks or run.command.git or run.is_improvised or run.purpose in ("test", "lint", "types"))


def _other_spelling(call: Call, run: Invocation, other: Invocation, spelling: str, then: Call) -> Incident:
    renamed = other.head != run.head
    return incident(
        "command",
        f"{run.head} -> {spelling}",
        call,
        quote=call.action.error_line,
        then=then,
        problem=f"{code(run.head)} fails, and {code(spelling)} then works.",
        advice=f"Run {code(spelling)}, not {'' if renamed else 'plain '}{code(run.head)}, which fails here.",
        remedied=True,
        chances=[run.chance, other.chance],
        unit="run",
        usual=renamed,
        cues=_cues(run, other, spelling) if renamed else [[spelling], [spelling.removesuffix(f" && {run.head}")]],
        unless=run.head if renamed and spelling in run.head else "",
    )


def _prerequisite(call: Call, run: Invocation, first: Invocation, then: Call) -> Incident:
    spelling, fixes = first.act, first.purpose == "fix"
    return incident(
        "command",
        f"{spelling} && {run.head}",
        call,
        quote=call.action.error_line,
        then=then,
        problem=f"{code(run.head)} fails {'on faults that' if fixes else 'until'} {code(spelling)} "
        + ("then mends." if fixes else "has run."),
        advice=f"{'After editing, run' if fixes else 'Run'} {code(spelling)} before {code(run.head)}.",
        remedied=True,
        chances=[run.chance],
        unit="run",
        cues=[[spelling, word] for word in ("before", "first", "after", "then", "always")],
    )


def _cues(run: Invocation, working: Invocation, spelling: str) -> list[list[str]]:
    programs = [run.command.name, working.command.name]
    swapped = programs[1] not in run.head.split() and programs[0] not in working.head.split()
    return [[working.head if spelling.endswith(working.head) else spelling], *([programs] if swapped else [])]
