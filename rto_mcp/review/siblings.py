"""Set a failed run beside a passed run of the same task, and find where their actions part.

Two runs of one task nearly always look things up in another order, so the first call that differs says nothing. What
is compared is what each run changed, in any order. Only if that is the same are the other calls compared.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from rto_mcp.analysis.facts import Action, action_of
from rto_mcp.analysis.facts.edits import Edit
from rto_mcp.analysis.facts.paths import is_prose, is_scratch, is_test, relative
from rto_mcp.core.outcomes import Move, Sibling, run_name
from rto_mcp.core.redaction import redact, redact_value
from rto_mcp.core.text import shorten, well_formed
from rto_mcp.core.trace import Step, Trace

MAX_MOVES = 5
MAX_DIFFERENCES = 4
MAX_DEPTH = 6
MOVE_CHARACTERS = 500

_FREE_TEXT = re.compile(r"(?:\S+ +){9}")
"""An argument of ten words, such as a summary, is never worded twice alike."""


@dataclass(frozen=True)
class _Act:
    step: int
    subject: str
    """The tool, or the file."""
    details: Mapping[str, Any]
    key: str
    text: str


def beside(failed: Trace, passed: Iterable[Trace]) -> tuple[Trace, Sibling] | None:
    """The passed run that is most like the failed one, and how they differ."""
    own = _acts(failed)
    compared = ((other, *_compared(own, other)) for other in passed)
    nearest = min(compared, key=lambda each: each[1], default=None)
    return nearest and (nearest[0], nearest[2])


def _compared(own: tuple[list[_Act], list[_Act]], other: Trace) -> tuple[tuple[int, int], Sibling]:
    """How far apart they are, and the account of it."""
    changes, calls = _acts(other)
    here, there = _without_alike(_beyond(own[0], changes), _beyond(changes, own[0]))
    if same_changes := not (here or there):
        here, there = _beyond(own[1], calls), _beyond(calls, own[1])
    differences: list[str] = []
    if here and (alike := [act for act in there if act.subject == here[0].subject]):
        counterpart = min(alike, key=lambda act: len([*_differences(here[0].details, act.details)]))
        there = [counterpart, *(act for act in there if act is not counterpart)]
        differences = [*_differences(here[0].details, counterpart.details)]
        if (more := len(differences) - MAX_DIFFERENCES) > 1:
            differences[MAX_DIFFERENCES:] = [f"{more:,} more places"]
    sibling = Sibling(
        source=well_formed(run_name(other.source, other.number)),
        shared=len(own[same_changes]) - len(here),
        only_here=_moves(here),
        only_there=_moves(there),
        differences=differences,
        same_changes=same_changes,
    )
    return (not same_changes, len(here) + len(there)), sibling


def _acts(trace: Trace) -> tuple[list[_Act], list[_Act]]:
    """What the run changed, and all its calls. New files, tests and docs count only if it changed nothing else."""
    actions = [(step.index, action) for step in trace.steps for action in _actions(step, trace.cwd)]
    calls = [_call(step, action) for step, action in actions]
    acts = [
        act
        for act, (_, action) in zip(calls, actions, strict=True)
        if action.kind == "other" and not (action.only_looks or action.went_wrong or action.edits)
    ]
    edits = [(step, edit) for step, action in actions for edit in action.edits if not is_scratch(edit.path, trace.cwd)]
    first, last = ({edit.path: edit.kind for _, edit in order} for order in (reversed(edits), edits))
    edits = [(step, edit) for step, edit in edits if (first[edit.path], last[edit.path]) != ("write", "delete")]
    work = [
        (step, edit)
        for step, edit in edits
        if first[edit.path] == "change" and not (is_test(edit.path) or is_prose(edit.path))
    ]
    changed = [_edit(step, edit, trace.cwd) for step, edit in work or edits]
    return sorted([*acts, *changed], key=lambda act: act.step), calls


def _actions(step: Step, cwd: str) -> Iterator[Action]:
    if action := action_of(step, cwd):
        yield action
    for inner in step.subagent.steps if step.subagent else ():
        yield from _actions(inner, cwd)


def _call(step: int, action: Action) -> _Act:
    name, arguments = action.call.name, redact_value(action.call.input)
    is_own = action.kind == "other"
    exact = {key: value for key, value in arguments.items() if not (is_own and _is_free_text(value))}
    key = f"{name} {_json(exact, sort_keys=True)}"
    return _Act(step, name, exact, key, f"{name} {redact(action.script) or _json(arguments)}")


def _edit(step: int, edit: Edit, cwd: str) -> _Act:
    path, old, new = relative(edit.path, cwd), _lines(edit.old), _lines(edit.new)
    added, removed = [line for line in new if line not in old], [line for line in old if line not in new]
    changes = " ".join([*(f"+ {line}" for line in added), *(f"- {line}" for line in removed)])
    text = f"{'edit' if edit.kind == 'change' else edit.kind} {path}" + (changes and f": {changes}")
    return _Act(step, path, {}, text, redact(text))


def _lines(text: str) -> dict[str, None]:
    return dict.fromkeys(filter(None, map(str.strip, text.splitlines())))


def _beyond(mine: Sequence[_Act], theirs: Sequence[_Act]) -> list[_Act]:
    left, found = Counter(act.key for act in theirs), []
    for act in mine:
        left[act.key] -= 1
        found += [act] * (left[act.key] < 0)
    return found


def _without_alike(here: list[_Act], there: list[_Act]) -> tuple[list[_Act], list[_Act]]:
    """Leave out each pair of calls that differ only in that one spells out more arguments."""
    kept = []
    for act in here:
        twins = (each for each in there if each.subject == act.subject and _agree(act.details, each.details))
        if act.details and (twin := next(twins, None)):
            there = [each for each in there if each is not twin]
        else:
            kept.append(act)
    return kept, there


def _agree(mine: Any, theirs: Any) -> bool:
    if isinstance(mine, Mapping) and isinstance(theirs, Mapping):
        fewer, more = sorted((mine, theirs), key=len)
        return all(key in more and _agree(value, more[key]) for key, value in fewer.items())
    if isinstance(mine, list) and isinstance(theirs, list):
        return len(mine) == len(theirs) and all(map(_agree, mine, theirs))
    return bool(mine == theirs)


def _differences(mine: Any, theirs: Any, path: str = "", depth: int = 0) -> Iterator[str]:
    if depth < MAX_DEPTH and isinstance(mine, Mapping) and isinstance(theirs, Mapping):
        for key in {**mine, **theirs}:
            yield from _differences(mine.get(key), theirs.get(key), f"{path}.{key}".lstrip("."), depth + 1)
    elif depth < MAX_DEPTH and isinstance(mine, list) and isinstance(theirs, list):
        for number, (one, other) in enumerate(zip_longest(mine, theirs)):
            yield from _differences(one, other, f"{path}[{number}]", depth + 1)
    elif mine != theirs:
        one, other = ("nothing" if value is None else shorten(_json(value), 100) for value in (mine, theirs))
        yield f"{shorten(path, 80)}: {one} here, {other} there"


def _moves(acts: Sequence[_Act]) -> list[Move]:
    return [Move(step=act.step, text=shorten(act.text, MOVE_CHARACTERS)) for act in acts[:MAX_MOVES]]


def _is_free_text(value: object) -> bool:
    return isinstance(value, str) and bool(_FREE_TEXT.match(value[:1000]))


def _json(value: object, sort_keys: bool = False) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=sort_keys, default=str)
