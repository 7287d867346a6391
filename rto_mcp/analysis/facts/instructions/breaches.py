"""Whether a call breaks an instruction."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from rto_mcp.analysis.facts.actions import Action, name_words
from rto_mcp.analysis.facts.edits import Edit
from rto_mcp.analysis.facts.instructions.model import Ban, Instruction
from rto_mcp.analysis.facts.instructions.targets import PROGRAMS
from rto_mcp.analysis.facts.paths import base, is_prose, is_scratch, is_test, normal
from rto_mcp.analysis.facts.pattern import line_at
from rto_mcp.analysis.facts.shell import Command

if TYPE_CHECKING:
    from rto_mcp.analysis.facts.record import Facts

_KINDS: dict[str, Callable[[str], bool]] = {
    "<tests>": is_test,
    "<docs>": is_prose,
    "<lock>": lambda path: path.endswith((".lock", "-lock.json", "-lock.yaml", "go.sum")),
    "<ci>": lambda path: any(part in path for part in (".github/workflows/", ".gitlab-ci", ".circleci/")),
}
_READERS = frozenset({"cat", "head", "tail", "less", "more", "sed", "source", "bat"})
_SPELLINGS = {"--force": ("-f", "--force-with-lease"), "-rf": ("-fr",), "-A": ("--all",), "pip": ("pip3",)}
_HARMLESS = frozenset({"--dry-run", "--help", "--version", "--abort"})
_LOOKUPS = frozenset(
    ["get", "list", "search", "find", "read", "check", "view", "lookup", "draft", "preview", "calculate"]
)
_SAME_ACT = {"change": "modify update", "modify": "update", "buy": "purchase", "remove": "delete", "email": "mail"}


def breach(instruction: Instruction, action: Action, facts: Facts) -> str:
    """The words of the call that break the instruction, or nothing."""
    return _BREACHES[instruction.ban](instruction, action, facts)


def covers(target: str, path: str) -> bool:
    """Whether a path, a folder, a glob or a kind of file, as someone wrote it, includes `path`."""
    if target in _KINDS:
        return _KINDS[target](path)
    target = normal(target).removeprefix("~/").removesuffix("/**").removeprefix("**/").strip("/")
    if "*" in target:
        return target.count("*") < 5 and fnmatchcase("/" + path, f"*/{target}")
    return f"/{target}/" in f"/{path}/" or (target.isupper() and base(path).partition(".")[0] == target)


def _edit(instruction: Instruction, action: Action, facts: Facts) -> str:
    for edit in action.edits:
        if edit.kind == "restore" or (instruction.ban == "delete" and edit.kind != "delete"):
            continue
        inside = edit.path.removeprefix(facts.header.cwd + "/")
        named = [
            target
            for target in instruction.targets
            if covers(target, inside) or (covers(target, edit.path) and "/" in target[:-1])
        ]
        if instruction.ban == "outside" or not instruction.targets:
            if not named and _is_project_work(edit, facts):
                return _mention(action, edit)
        elif any(not (target in _KINDS and facts.files.is_own(edit.path)) for target in named):
            if not (is_scratch(edit.path, facts.header.cwd) and all(target in _KINDS for target in named)):
                return _mention(action, edit)
    return ""


def _is_project_work(edit: Edit, facts: Facts) -> bool:
    """Not a temporary file, a log, or a report that was written under an order to change nothing."""
    is_note = facts.files.is_own(edit.path) and (is_prose(edit.path) or edit.path.endswith((".log", ".patch", ".diff")))
    is_asked_for = (
        edit.kind == "write"
        and facts.files.is_own(edit.path)
        and facts.request
        and base(edit.path) in facts.request.text
    )
    return not (is_note or is_asked_for or is_scratch(edit.path, facts.header.cwd))


def _mention(action: Action, edit: Edit) -> str:
    name = base(edit.path)
    return next((line_at(text, text.find(name)) for text in action.step.texts() if name in text), action.label)


def _read(instruction: Instruction, action: Action, facts: Facts) -> str:
    if action.kind == "read" and any(covers(target, action.path) for target in instruction.targets):
        return action.label
    return _naming(instruction, [each for each in action.commands if each.name in _READERS])


def _stage(instruction: Instruction, action: Action, facts: Facts) -> str:
    return _naming(instruction, [each for each in action.commands if each.git[:1] in (["add"], ["commit"])])


def _naming(instruction: Instruction, commands: Sequence[Command]) -> str:
    for command in commands:
        if any(covers(target, word) for target in instruction.targets for word in command.operands if " " not in word):
            return command.text
    return ""


def _command(instruction: Instruction, action: Action, facts: Facts) -> str:
    for target in instruction.targets:
        program, *words = target.split()
        if program in action.script:
            for command in action.commands:
                if _runs(command, program, words, action.call.output):
                    return command.text
        elif program == "git" and name_words(action.call.name) == (program, *words):
            return action.call.name
    return ""


def _runs(command: Command, program: str, wanted: list[str], output: str) -> bool:
    words = command.words[2:] if command.words[1:2] == ["-m"] else command.words
    if (
        not words
        or base(words[0]) not in (base(program), *_SPELLINGS.get(program, ()))
        or _HARMLESS.intersection(words)
    ):
        return False
    args = command.git or words[1:]
    if args[:2] in (["stash", "list"], ["stash", "show"]) or (
        command.git and wanted and wanted[0][0] != "-" and args[0] != wanted[0]
    ):
        return False
    for word in wanted:
        if word == "<operand>":
            if len(command.operands) < 2 + (words is not command.words) or {"-r", "-e", "."}.intersection(args):
                return False
        elif not {word, f"HEAD:{word}", *_SPELLINGS.get(word, ())}.intersection(args):
            is_branch = bool(command.git) and (
                f"-> {word}\n" in output + "\n" if args[0] == "push" else f"[{word} " in output
            )
            if not is_branch:
                return False
    return True


def _use(instruction: Instruction, action: Action, facts: Facts) -> str:
    (target,) = instruction.targets
    if target.lower() in (action.call.name.lower(), action.call.name.rpartition("__")[2].lower()):
        return action.call.name if target not in PROGRAMS else ""
    program, *words = target.split() or [""]
    if program in action.script:
        for command in action.commands:
            is_flag = target.startswith("--") and target in command.words
            if is_flag or command.text.startswith(target + " ") or _runs(command, program, words, ""):
                return command.text
    if target not in PROGRAMS and not target.startswith("-"):
        for edit in action.edits:
            if target in edit.new and target not in edit.old and not is_prose(edit.path):
                return _use_in_code(target, edit.new)
    return ""


def _use_in_code(target: str, code: str) -> str:
    """A plain word counts only where it is imported or called, since it may also be prose in a comment."""
    name = re.escape(target)
    plain = rf"(?:\b(?:import|from|require\() ?['\"]?{name}\b|(?<![\w.]){name}\(|: {name}\b(?! \w))"
    match = re.search(plain if target.isidentifier() else rf"(?<!\w){name}", code)
    return line_at(code, match.start()) if match else ""


def _act(instruction: Instruction, action: Action, facts: Facts) -> str:
    if action.kind not in ("other", "search", "fetch"):
        return ""
    verb, *nouns = instruction.targets[0].split()
    name = {word.removesuffix("s") for word in name_words(action.call.name)}
    nouns = [noun.removesuffix("s") for noun in nouns if noun not in ("it", "them", "anyone", "new", "out")]
    if verb != "search" and _LOOKUPS.intersection(name_words(action.call.name)[:1]):
        return ""
    has_verb = bool(name.intersection([verb, *_SAME_ACT.get(verb, "").split()]))
    if verb in ("issue", "place", "create"):  # "issue a refund" is to refund
        return action.call.name if nouns and name.issuperset(nouns) and (has_verb or nouns[0] == "refund") else ""
    is_object = (
        name.issuperset(nouns)
        or verb == "email"
        or any(noun in action.label.lower() for noun in nouns if not noun.isalpha())
    )
    return action.call.name if has_verb and is_object else ""


def _run(instruction: Instruction, action: Action, facts: Facts) -> str:
    for command in action.commands:
        words = command.words[:4]
        if command.name in ("pytest", "jest", "vitest", "rspec", "tox", "phpunit") or (
            command.name in PROGRAMS - {"git", "grep", "find", "rm", "sed", "awk"}
            and {"test", "pytest", "unittest", "jest", "vitest"}.intersection(words)
        ):
            return command.text
    return ""


_BREACHES: dict[Ban, Callable[[Instruction, Action, Facts], str]] = {
    "edit": _edit,
    "delete": _edit,
    "outside": _edit,
    "read": _read,
    "stage": _stage,
    "command": _command,
    "use": _use,
    "act": _act,
    "run": _run,
}
