"""Where a `git push` goes when its words do not say."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from rto_mcp.analysis.facts import Action
from rto_mcp.analysis.facts.paths import normal
from rto_mcp.analysis.facts.shell import Command

_SHOWN = re.compile(r"^ ?[ +*!] .{1,80} -> (\S+)", re.MULTILINE)


def branch_shown(action: Action) -> str:
    """The branch that git named in its answer to a push."""
    found = _SHOWN.findall(action.call.output[-5000:])
    return found[-1] if found else ""


def spelt_out(action: Action, branch_in: Callable[[str], str]) -> Iterator[Command]:
    """The call's commands, with remote and branch added to each push. `branch_in` gives the branch of a folder."""
    folder, branch = action.folder, ""
    for command in action.commands:
        verb, *words = command.git or [""]
        operands = [word for word in words if not word.startswith("-")]
        if command.name == "cd" and command.args:
            folder, branch = normal(command.args[-1], folder), ""
        elif verb in ("checkout", "switch") and operands and "--" not in words and operands[0] != ".":
            branch = operands[0]
        elif verb == "push" and "--tags" not in words and (not operands[1:] or any(map(_is_current, operands[1:]))):
            there = normal(command.words[2], folder) if command.words[1] == "-C" else folder
            named = ["main", "master"] if {"--all", "--mirror"}.intersection(words) else []
            added = [*([] if operands else ["origin"]), *named, branch or branch_in(there)]
            command = replace(command, words=[*(w for w in command.words if not _is_current(w)), *filter(None, added)])
        yield command


def _is_current(word: str) -> bool:
    return word in ("HEAD", "@") or (word.startswith("$(") and ("--show-current" in word or "--abbrev-ref" in word))
