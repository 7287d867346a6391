"""The changes that a call makes to files: by an editing tool, by a patch, or through the shell."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from rto_mcp.analysis.facts.paths import base, normal
from rto_mcp.analysis.facts.shell import Command
from rto_mcp.analysis.regex import Regex, word_set

_OLD = ("old_string", "old_str", "oldText", "old_text", "oldString", "old", "search", "find", "before", "old_content")
_NEW = ("new_string", "new_str", "newText", "new_text", "newString", "new", "replace", "replacement", "after")
_CONTENT = ("content", "file_text", "contents", "text", "new_content", "new_source", "code_edit", "code", "data")
_PATCH = ("patch", "input", "diff", "patchText")
_PATCH_FILE = ("*** Add File: ", "*** Update File: ", "*** Delete File: ")
_INTERPRETERS = ("python", "node", "ruby")
_WRITERS = (*_INTERPRETERS, *word_set("sed gsed perl rm unlink tee touch truncate mv cp git patch apply_patch"))

_HASHED_FILE = Regex(r"\[(.{1,500})#[0-9a-f]{4}\]$")  # how a patch of Oh My Pi names a file
_SUBSTITUTION = Regex(r"^[\d,$]{0,20}s([/|#@,])((?:\\.|(?!\1)[^\\]){1,500})\1((?:\\.|(?!\1)[^\\]){0,2000})\1", flags=0)
_SCRIPT_WRITE = Regex(
    r"""\bopen\(\s?([\w'"./-]{1,200}),\s?(?:mode=)?['"][wa]|\bwriteFileSync\(([\w'"./-]{1,200}),"""
    r"""|\bPath\(([\w'"./-]{1,200})\)\.write_text|\b(\w{1,40})\.write_text\(""",
    flags=0,
)
_SCRIPT_PATH = Regex(r"""\b(\w{1,40}) ?= ?(?:(?:pathlib\.)?Path\()?['"]([\w./-]{1,200}\.\w{1,8})['"]""", flags=0)


@dataclass(slots=True, frozen=True)
class Edit:
    """A change to one file. `old` and `new` are empty where the call does not show them."""

    path: str
    kind: Literal["change", "write", "delete", "restore"] = "change"
    """`write` replaces or creates the whole file; `restore` takes it back from git."""
    old: str = ""
    new: str = ""


def first_text(arguments: Mapping[str, Any], keys: Sequence[str]) -> str:
    for key in keys:
        if (value := arguments.get(key)) and isinstance(value, str):
            return value
    return ""


def tool_edits(path: str, arguments: Mapping[str, Any], folder: str) -> tuple[Edit, ...]:
    """The edits of a tool that is known to edit."""
    if path and (old := first_text(arguments, _OLD)):
        return (Edit(path, "change", old, first_text(arguments, _NEW + _CONTENT)),)
    if edits := tuple(patch_edits(first_text(arguments, _PATCH), folder, path)):
        return edits
    if isinstance(parts := arguments.get("edits") or arguments.get("changes"), list):
        parts = [part for part in parts if isinstance(part, dict)]
        named = ((normal(own, folder) if (own := first_text(part, ("path",))) else path, part) for part in parts)
        edited = (Edit(name, "change", first_text(part, _OLD), first_text(part, _NEW)) for name, part in named)
        return tuple(edit for edit in edited if edit.path)
    is_whole = "insert_line" not in arguments and any(key in arguments for key in _CONTENT)
    return (Edit(path, "write" if is_whole else "change", new=first_text(arguments, _CONTENT + _NEW)),) if path else ()


def patch_edits(patch: str, folder: str, path: str = "") -> Iterator[Edit]:
    """One edit for each file of a unified diff or an `apply_patch` text, with context lines on both sides."""
    files: list[tuple[Edit, list[str]]] = [(Edit(path), [])] if path and patch.startswith("@@") else []
    previous = ""
    for line in patch.splitlines():
        if line.startswith(_PATCH_FILE):
            edit = Edit(normal(line.partition(": ")[2], folder))
            files.append((replace(edit, kind="write" if line[4] == "A" else "delete") if line[4] != "U" else edit, []))
        elif line.startswith("[") and (hashed := _HASHED_FILE.match(line)):
            files.append((Edit(normal(hashed[1], folder)), []))
        elif line.startswith("+++ ") and previous.startswith("--- "):
            if files and files[-1][1]:
                files[-1][1].pop()
            before, after = (side[4:].split("\t")[0].removeprefix("a/").removeprefix("b/") for side in (previous, line))
            edit = Edit(normal(before if after == "/dev/null" else after, folder))
            files.append((replace(edit, kind="delete") if after == "/dev/null" else edit, []))
        elif files and line[:1] in ("+", "-", " "):
            files[-1][1].append(line)
        previous = line
    for edit, lines in files:
        old, new = ("\n".join(line[1:] for line in lines if line[0] != other) for other in "+-")
        yield replace(edit, old=old, new=new)


def shell_edits(commands: Sequence[Command], folder: str) -> Iterator[Edit]:
    """What the commands would change, following `cd`. Paths that are known only at run time are left out."""
    for command in commands:
        if command.name == "cd" and len(command.words) > 1:
            folder = normal(command.words[-1], folder)
        for edit in _command_edits(command) if command.writes or command.name.startswith(_WRITERS) else ():
            path = normal(edit.path, folder)
            if edit.path and "$" not in path and "{}" not in path and not path.startswith("/dev/"):
                yield replace(edit, path=path)


def _command_edits(command: Command) -> Iterator[Edit]:
    name = command.name
    for operator, path in command.writes:
        written = command.stdin or (" ".join(command.operands) if name in ("echo", "printf") else "")
        yield Edit(path, "change" if ">>" in operator else "write", new=written)
    if name in ("sed", "gsed", "perl"):
        yield from _in_place_edits(command)
    elif name in ("rm", "unlink"):
        yield from (Edit(path, "delete") for path in command.operands)
    elif name in ("tee", "touch", "truncate"):
        kind: Literal["change", "write"] = "change" if "-a" in command.words else "write"
        yield from (Edit(path, kind, new=command.stdin) for path in command.operands if not path.isdigit())
    elif name in ("mv", "cp"):
        yield from _copy_edits(command.operands, moved=name == "mv")
    elif name in ("apply_patch", "patch"):
        yield from patch_edits(command.stdin or command.words[-1], "")
    elif name == "git":
        yield from _git_edits(command)
    elif name.startswith(_INTERPRETERS):
        yield from _script_edits(command.stdin or command.words[-1])


def _in_place_edits(command: Command) -> Iterator[Edit]:
    options = [word for word in command.args if word.startswith("-")]
    if not any(word.startswith(("-i", "--in-place", "-pi", "-Ei", "-ri", "-0pi")) for word in options):
        return
    scripts = max(1, options.count("-e"))
    operands = [word for word in command.operands if word]
    swap = _SUBSTITUTION.match(operands[0]) if operands else None
    old, new = (swap[2], swap[3]) if swap else ("", operands[0] if operands else "")
    yield from (Edit(path, "change", old, new) for path in operands[scripts:])


def _copy_edits(operands: list[str], moved: bool) -> Iterator[Edit]:
    if len(operands) < 2:
        return
    *sources, target = operands
    for source in sources:
        yield Edit(f"{target}/{base(source)}" if len(sources) > 1 or target.endswith(("/", ".")) else target, "write")
        if moved:
            yield Edit(source, "delete")


def _git_edits(command: Command) -> Iterator[Edit]:
    verb, *words = command.git or [""]
    operands = [word for word in words if not word.startswith("-")]
    if verb == "rm" and "--cached" not in words:
        yield from (Edit(path, "delete") for path in operands)
    elif verb == "mv":
        yield from _copy_edits(operands, moved=True)
    elif verb == "apply" and "--check" not in words:
        yield from patch_edits(command.stdin, "")
    elif verb == "restore" and "--staged" not in words:
        yield from (Edit(path, "restore") for path in operands)
    elif verb == "checkout" and "-b" not in words:
        named = [word for word in operands if (base(word).rpartition(".")[2].isalpha() and "." in word) or word == "."]
        yield from (Edit(path, "restore") for path in (words[words.index("--") + 1 :] if "--" in words else named))


def _script_edits(code: str) -> Iterator[Edit]:
    """The files that an inline Python or JavaScript program writes, where it spells out their names."""
    targets = [match[match.lastindex or 0] for match in _SCRIPT_WRITE.finditer(code)]
    names = {match[1]: match[2] for match in _SCRIPT_PATH.finditer(code)} if targets else {}
    for target in dict.fromkeys(targets):
        yield Edit(target.strip("'\"") if target[0] in "'\"" else names.get(target, ""))
