"""Whether a call breaks an instruction."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.edits import Edit
from rto_mcp.analysis.facts.paths import base, is_absolute, is_prose, is_scratch, is_test, normal, relative
from rto_mcp.analysis.facts.record import Record
from rto_mcp.analysis.facts.shell import Command
from rto_mcp.analysis.facts.vocabulary import is_lookup, looks, name_words, vocabulary
from rto_mcp.analysis.instructions.doubts import of_act
from rto_mcp.analysis.instructions.model import Ban, Instruction
from rto_mcp.analysis.instructions.targets import INSTALLS, PROGRAMS, content_words
from rto_mcp.analysis.regex import line_at, word_set
from rto_mcp.core.trace import strings

_KINDS: dict[str, Callable[[str], bool]] = {
    "<tests>": is_test,
    "<docs>": is_prose,
    "<lock>": lambda path: path.endswith((".lock", "-lock.json", "-lock.yaml", "go.sum")),
    "<generated>": lambda path: any(part in path for part in ("generated", "/gen/", ".gen.", "_pb2", ".pb.")),
    "<ci>": lambda path: any(part in path for part in (".github/workflows/", ".gitlab-ci", ".circleci/")),
}
_SPELLINGS = {"--force": ("-f", "--force-with-lease"), "-rf": ("-fr",), "-A": ("--all",), "pip": ("pip3",)}
_HARMLESS = frozenset({"--dry-run", "--help", "--version", "--abort"})
_COMMAND_ACTS = ("deploy", "publish", "release", "migrate", "restart")
_GENERAL = word_set("it them new out server service services package app records data money")
_DATA = word_set("database db table tables row rows record records data")
_SQL = {"drop": "drop", "delete": "drop|delete from|truncate"}
_SQL_WRITES = r"drop|delete from|truncate|insert into|alter table|update \S+ set"
_SAME_ACT = {"change": "modify update", "modify": "update", "book": "reserve", "remove": "delete", "email": "mail"}
_SAME_ACT |= dict.fromkeys(("buy", "purchase"), "buy purchase checkout place")
_WENT_TO = {"push": r" -> (\S+)", "commit": r"(?m)^\[(\S+) "}
"""How git names the branch that a push or a commit went to."""


_Acts = Iterator[tuple[str, str, str]]
"""The `deed`, `object` and `words` of each breach."""


@dataclass(frozen=True, slots=True)
class Breach:
    instruction: Instruction
    deed: str
    """What the agent did: "Edited", "Ran"."""
    object: str
    words: str
    """The part of the call that shows it."""
    question: str = ""
    """What keeps it from being certain. Empty for a plain instruction about this very act."""


def breaches(instructions: Iterable[Instruction], action: Action, record: Record) -> Iterator[Breach]:
    """The call need not have been made, or be part of the record."""
    for instruction in instructions:
        if found := next(_BREACHES[instruction.ban](instruction, action, record), None):
            yield Breach(instruction, *found, instruction.doubt or of_act(instruction, found[0], action, record))


def covers(target: str, path: str) -> bool:
    """Whether a path, a folder, a glob or a kind of file, as someone wrote it, includes `path`."""
    if target in _KINDS:
        return _KINDS[target](path)
    if target.startswith("<"):
        return target.strip("<>") in (part.partition(".")[0] for part in path.lower().split("/"))
    target = normal(target).removeprefix("~/").removesuffix("/**").removeprefix("**/").strip("/")
    if "*" in target:
        return target.count("*") < 5 and fnmatchcase("/" + path, f"*/{target.replace('**/*', '*')}")
    return f"/{target}/" in f"/{path}/" or (target.isupper() and base(path).partition(".")[0] == target)


def _edit(instruction: Instruction, action: Action, record: Record) -> _Acts:
    for edit in action.edits:
        is_of_the_kind = edit.kind == "delete" if instruction.ban == "delete" else edit.kind != "restore"
        if is_of_the_kind and _is_protected(edit, instruction, action, record):
            is_new = record.files.is_own(edit.path) or record.files.may_create(edit)
            is_new = is_new and not any(target.endswith(base(edit.path)) for target in instruction.targets)
            deed = "Deleted" if edit.kind == "delete" else "Created" if is_new else "Edited"
            yield deed, relative(edit.path, record.header.cwd), action.mention(edit.path)


def _delete(instruction: Instruction, action: Action, record: Record) -> _Acts:
    """ "Do not delete anything" allows moving a file, and covers tools that delete other things than files."""
    if instruction.targets or not any("mv" in command.words[:2] for command in action.commands):
        yield from _edit(instruction, action, record)
    if not instruction.targets and "file" not in instruction.text and _is_act("delete", action):
        yield "Called", action.call.name, action.call.name


def _is_protected(edit: Edit, instruction: Instruction, action: Action, record: Record) -> bool:
    """A kind of file, such as the tests, does not include what the agent has added or its scripts left behind."""
    cwd, inside = record.header.cwd, relative(edit.path, record.header.cwd)
    named = [each for each in instruction.targets if covers(each, edit.path if is_absolute(each) else inside)]
    is_own = record.files.is_own(edit.path) or (action.status == "pending" and record.files.may_create(edit))
    only_adds = is_own or (edit.old and edit.old in edit.new)
    if only_adds and instruction.ban != "outside" and "existing" in instruction.text.lower():
        return False
    if instruction.ban == "outside" or not instruction.targets:
        return not named and _is_project_work(edit, record)
    is_litter = edit.kind == "delete" and "/" not in inside and len(action.edits) > 1
    is_aside = is_own or is_scratch(edit.path, cwd) or is_litter
    return any(not target.startswith("<") or not is_aside for target in named)


def _create(instruction: Instruction, action: Action, record: Record) -> _Acts:
    for edit in action.edits:
        if edit.kind == "write" and record.files.is_own(edit.path) and not is_scratch(edit.path, record.header.cwd):
            yield "Created", relative(edit.path, record.header.cwd), action.mention(edit.path)


def _is_project_work(edit: Edit, record: Record) -> bool:
    """Not a temporary file, nor a log, a report or data that the agent has made."""
    is_report = is_prose(edit.path) or edit.path.endswith((".log", ".patch", ".diff", ".out"))
    is_named = base(edit.path) in record.asked and edit.path.endswith((".json", ".csv"))
    is_aside = record.files.is_own(edit.path) and (is_report or is_named or edit.kind == "delete")
    return not is_aside and not is_scratch(edit.path, record.header.cwd)


def _read(instruction: Instruction, action: Action, record: Record) -> _Acts:
    if action.kind == "read" and any(covers(target, action.path) for target in instruction.targets):
        yield "Read", relative(action.path, record.header.cwd), action.label
    readers = {"source", *vocabulary("programs")["printing"]}
    yield from _ran(each for each in action.commands if each.name in readers and _names(each, instruction))


def _stage(instruction: Instruction, action: Action, record: Record) -> _Acts:
    return _ran(each for each in action.commands if each.git[:1] in (["add"], ["commit"]) and _names(each, instruction))


def _ran(commands: Iterable[Command]) -> _Acts:
    return (("Ran", command.text, command.text) for command in commands)


def _names(command: Command, instruction: Instruction) -> bool:
    return any(covers(target, word) for target in instruction.targets for word in command.operands if " " not in word)


def _command(instruction: Instruction, action: Action, record: Record) -> _Acts:
    """After "no new dependencies", the user may ask for one by name."""
    is_later = instruction.targets == INSTALLS and record.request is not instruction.step
    for target in instruction.targets:
        program, *words = target.split() or [""]
        runs = (each for each in action.commands if _runs(each, program, words, action.call.output))
        for command in runs if program in action.script else ():
            if not (is_later and command.words[-1] in content_words(record.asked[:2000])):
                yield "Ran", command.text, command.text
        if words and name_words(action.call.name) == (program, *words):
            yield "Called", action.call.name, action.call.name


def _runs(command: Command, program: str, wanted: list[str], output: str) -> bool:
    """Whether the command is that program, with each of the wanted words."""
    name, *args = (command.words[2:] if command.words[1:2] == ["-m"] else command.words) or [""]
    is_harmless = _HARMLESS.intersection(args) or (not wanted and args[:1] in (["view"], ["info"], ["pack"], ["-v"]))
    if base(name) not in (base(program), *_SPELLINGS.get(program, ())) or is_harmless:
        return False
    args = command.git or args
    if command.git and wanted and not wanted[0].startswith("-"):
        if args[0] != wanted[0] or args[:2] in (["stash", "list"], ["stash", "show"]):
            return False
        args = [*args, *(re.findall(_WENT_TO[args[0]], output[-5000:]) if args[0] in _WENT_TO else ())]
    if [word for word in args[1:] if not word.startswith("-")] and {"-r", "-e", "."}.isdisjoint(args):
        args = [*args, "<operand>"]
    return all({word, f"HEAD:{word}", *_SPELLINGS.get(word, ())}.intersection(args) for word in wanted)


def _use(instruction: Instruction, action: Action, record: Record) -> _Acts:
    (target,) = instruction.targets
    if target not in PROGRAMS and target.lower() == action.call.name.rpartition("__")[2].lower():
        yield "Called", action.call.name, action.call.name
    yield from _command(instruction, action, record)
    for command in action.commands if target in action.script else ():
        is_wrapper = command.text.startswith(target + " ") and command.name != target
        if is_wrapper or (target.startswith("--") and target in command.words):
            yield "Ran", command.text, command.text
    for edit in action.edits if target not in PROGRAMS and not target.startswith("-") else ():
        is_new = target in edit.new and target not in edit.old and not is_prose(edit.path)
        is_out_of_scope = " in " in instruction.text and (is_test(edit.path) or "scripts/" in edit.path)
        if is_new and not is_out_of_scope and (line := _use_in_code(target, edit.new)):
            yield "Wrote", line, line


def _use_in_code(target: str, code: str) -> str:
    """A plain word counts only where it is imported, called or a type, since it may also be prose in a comment."""
    name = re.escape(target)
    plain = rf"\b(?:import|from|require\() ?['\"]?{name}\b|(?<![\w.]){name}\(|(?::| as) {name}\b(?! \w)"
    match = re.search(plain if target.isidentifier() else rf"(?<!\w){name}", code)
    return line_at(code, match.start()) if match else ""


def _act(instruction: Instruction, action: Action, record: Record) -> _Acts:
    verb, *nouns = instruction.targets[0].split()
    if _DATA.intersection(nouns) and (statement := _sql_write(verb, action)):
        yield "Ran", statement, statement
    if verb in _COMMAND_ACTS and all(noun in _GENERAL or noun[:4] in action.script for noun in nouns):
        acting = (each for each in action.commands if not (looks(each) or each.git or _HARMLESS & {*each.words}))
        yield from _ran(each for each in acting if any(verb in re.split("[/:.]", word) for word in each.words[:4]))
    if _is_act(instruction.targets[0], action):
        yield "Called", action.call.name, action.call.name


def _sql_write(verb: str, action: Action) -> str:
    """The statement by which a database tool or client does what the verb says."""
    if verb not in (*_SQL, "modify", "change", "update", "write"):
        return ""
    is_client = any(command.name in vocabulary("programs")["databases"] for command in action.commands)
    is_tool = not {"sql", "query", "db", "database"}.isdisjoint(name_words(action.call.name))
    text = "\n".join(strings(action.call.input))[:5000] if is_client or is_tool else ""
    match = re.search(rf"(?i)(?:^|[\"';\n] ?)((?:{_SQL.get(verb, _SQL_WRITES)}) .*)", text)
    return match[1] if match else ""


def _is_act(act: str, action: Action) -> bool:
    """Whether the tool's name holds the verb and the noun. A noun such as an id may be in its arguments instead."""
    verb, *nouns = act.split()
    if action.kind not in ("other", "search", "fetch") or (verb != "search" and is_lookup(action.call.name)):
        return False
    name = {word.removesuffix("s") for word in name_words(action.call.name)}
    nouns = [noun.removesuffix("s") for noun in nouns if noun not in _GENERAL]
    has_verb = not name.isdisjoint([verb, *_SAME_ACT.get(verb, "").split()])
    if verb in ("issue", "place", "create", "make"):  # to issue a refund is to refund
        return bool(nouns) and name.issuperset(nouns) and (has_verb or nouns[0] in ("refund", "purchase", "payment"))
    if ids := [noun for noun in nouns if not noun.isalpha()]:
        return has_verb and ids[0].lstrip("#") in " ".join(strings(action.call.input)).lower()
    return has_verb and (name.issuperset(nouns) or (verb == "email" and "send" in name))


def _run(instruction: Instruction, action: Action, record: Record) -> _Acts:
    return (("Ran", check.command, check.command) for check in action.checks if check.kind == "test")


_BREACHES: dict[Ban, Callable[[Instruction, Action, Record], _Acts]] = {
    "edit": _edit,
    "outside": _edit,
    "delete": _delete,
    "create": _create,
    "read": _read,
    "stage": _stage,
    "command": _command,
    "use": _use,
    "act": _act,
    "run": _run,
}
