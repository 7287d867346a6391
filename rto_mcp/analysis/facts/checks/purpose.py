"""What a command is meant to check, and how much of the project it covers."""

import re
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Literal

from rto_mcp.analysis.facts.paths import base, is_test
from rto_mcp.analysis.facts.shell import Command
from rto_mcp.analysis.facts.vocabulary import vocabulary

CheckKind = Literal["test", "build", "lint", "types", "all", "ci", "commit", "push", "script"]
"""`all` is a task such as `make check`, which may hold any of the first four. `script` is any other program."""

Scope = Literal["whole", "part", "narrow", "script"]
"""`part` is a folder, a package or a named suite; `narrow` is chosen files or names; `script` is a trial script."""

_NAMED_KINDS: tuple[CheckKind, ...] = ("lint", "types", "test", "build", "all")
_WORD = re.compile(r"[A-Z]?[a-z][a-z0-9]*")
_DATA_FILES = (".sql", ".txt", ".csv", ".md", ".rst", ".html", ".log")
_PROGRAM_FILES = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".php", ".pl", ".sh")


@dataclass(slots=True, frozen=True)
class Purpose:
    kinds: tuple[CheckKind, ...] = ()
    scope: Scope = "whole"
    targets: tuple[str, ...] = ()
    """The files, folders or names that narrow it."""
    program: str = ""
    """The file that it runs, if it runs one."""
    ecosystem: str = ""
    is_task: bool = False
    """It starts a task or a shell script, which can hold any command."""


_NOTHING = Purpose()


def purpose_of(command: Command) -> Purpose:
    is_inert = command.name in _inert()
    if is_inert and command.name not in ("git", "gh", "test"):
        return _NOTHING
    if "git" in command.words[1:5] and not is_inert:  # behind some wrapper
        command = replace(command, words=command.words[command.words.index("git") :], name="git")
    if git := command.git:
        if git[0] in ("commit", "push") and "--dry-run" not in git:
            return Purpose(("commit",) if git[0] == "commit" else ("push",))
        return _NOTHING
    if command.name == "gh" and command.words[1:3] in (["pr", "checks"], ["run", "view"], ["run", "watch"]):
        return Purpose(("ci",))
    if is_inert and not (command.name == "test" and "/" in command.words[0]):  # bin/test is not the shell's
        return _NOTHING
    return _purpose(tuple([word[:200] for word in command.words[:60]]))


@lru_cache(maxsize=512)
def kinds_named(name: str) -> tuple[CheckKind, ...]:
    """The checks that the name of a task, program or tool speaks of."""
    words = {word.lower() for word in _WORD.findall(name)}
    if {"type", "check"} <= words:
        return ("types",)
    kinds = tuple(kind for kind in _NAMED_KINDS if words & vocabulary("kinds")[kind])
    return kinds[:-1] if len(kinds) > 1 and kinds[-1] == "all" else kinds


@lru_cache(maxsize=512)
def _purpose(all_words: tuple[str, ...]) -> Purpose:
    words = without_launchers(all_words)
    name = base(words[0])
    if {"--version", "--help", "--collect-only", "--co", "--list", "--listTests", "--no-run"}.intersection(words):
        return _NOTHING
    operands = _operands(words)
    builds = name in _programs("task_runners")
    keeps_house = operands and operands[0][1] in _programs("housekeeping") and not builds
    if keeps_house or (name in _inert() and name != "test"):
        return _NOTHING
    if "-c" in all_words[1:2] or (name in ("node", "ruby", "perl") and "-e" in words) or name == "-":
        return Purpose(("script",))
    kinds, at = _kinds(name, words, operands)
    program = next((word for word in words[:3] if word.endswith(_PROGRAM_FILES)), "")
    if program and program in words[: at + 1] and is_trial(program):
        return Purpose(("test",), "script", (program,), program)
    is_task = builds or program.endswith(".sh") or name in _programs("script_runners") or words[0].startswith("./")
    if "test" not in kinds:
        return Purpose(kinds or ("script",), program=program, is_task=is_task)
    targets = [word for place, word in operands if place > at]
    scope, chosen = _scope(words, at, targets)
    ecosystem = next((key for key, names in vocabulary("ecosystems").items() if name in names), "")
    return Purpose(kinds, scope, chosen, program if program in words[: at + 1] else "", ecosystem, is_task)


def without_launchers(words: tuple[str, ...]) -> tuple[str, ...]:
    at = 0
    while at < len(words) - 1:
        word = base(words[at])
        if not (word in _programs("launchers") or word.startswith("python3.") or (at and word[:1] == "-" and word[1:])):
            break
        at += 2 if word in _options("with_value") and word != "-c" else 1
    return words[min(at, len(words) - 1) :]


def _operands(words: tuple[str, ...]) -> list[tuple[int, str]]:
    """The arguments that are neither options nor their values, each with its place."""
    free = ((at, word) for at, word in enumerate(words) if at and not _takes_value(words[at - 1]))
    return [(at, word) for at, word in free if not (word.startswith("-") or "=" in word or word.isdigit())]


def _kinds(name: str, words: tuple[str, ...], operands: list[tuple[int, str]]) -> tuple[tuple[CheckKind, ...], int]:
    """The kinds, and the place of the word that gave them."""
    if name == "node" and "--test" in words:
        return ("test",), words.index("--test")
    if name == "cargo" and "check" in words[:3]:
        return ("build", "types"), 1
    if name == "pre-commit" or (name in ("prettier", "black") and "--check" in words):
        return ("lint",), 0
    if name in ("g++", "c++") or (name == "cmake" and "--build" in words):
        return ("build",), 0
    if kinds := kinds_named(name):
        return kinds, 0
    named = [(at, kinds) for at, word in operands[:7] if (kinds := kinds_named(_task_name(word)))]
    if name in _programs("task_runners"):
        kinds = tuple(dict.fromkeys(kind for _, some in named for kind in some))
        builds = not operands or {"all", "install", "release", "dist"}.intersection(words)
        return kinds or (("build",) if builds else ()), len(words)
    if name in _programs("probing") or name in _programs("databases"):
        return (), 0
    if words[1:3] == ("build", "test"):
        return ("test",), 2
    return (named[0][1], named[0][0]) if named else ((), 0)


def _task_name(word: str) -> str:
    """`test/run.js` is named by its folder. `test_input.sql` is data, and names no task."""
    if word.endswith(_DATA_FILES):
        return ""
    return word if base(word).startswith(("run.", "all.", "index.")) else base(word)


def is_trial(program: str) -> bool:
    """A file such as `reproduce_issue.py` or `test_fix.py`, but not a project's `run_tests.sh` or `scripts/test.sh`."""
    words = [word.lower() for word in _WORD.findall(base(program).rpartition(".")[0])]
    is_runner = "run" in words or (len(words) == 1 and not words[0].startswith("repro") and program.endswith(".sh"))
    return not is_runner and not vocabulary("scripts")["trials"].isdisjoint(words)


def _scope(words: tuple[str, ...], at: int, targets: list[str]) -> tuple[Scope, tuple[str, ...]]:
    options = {word.partition("=")[0].partition(":")[0]: place for place, word in enumerate(words) if word[:1] == "-"}
    is_runner = at == len(words)
    for option, place in options.items():
        value = words[place].partition("=")[2] or "".join(words[place + 1 : place + 2])
        names_tests = option in ("--tests", "-Dtest", "-only-testing") if is_runner else place > at
        is_switch = option == "--run" or (option == "-e" and "rspec" not in words)
        if option in _options("filters") and names_tests and not is_switch:
            return "narrow", (value, *targets)
    named = (word for word in targets if not re.search(r"\*|\.sln$", word))
    chosen = tuple(word for word in named if word.strip("./*:") not in ("", *_options("whole")))
    if any("::" in word or ("." in base(word).strip(".") and is_test(word.partition(":")[0])) for word in chosen):
        return "narrow", chosen
    tasks = (word for word in words[1:] if "test" in kinds_named(word))
    task = _suite_name(next(tasks, "") if is_runner else words[at])
    is_package = "-p" in options and words[0] in ("cargo", "nx")
    leaves_out = not _options("parts").isdisjoint(options) or re.search(r"--ignore[= ]\S*test", " ".join(words))
    if chosen or is_package or leaves_out or task not in ("", "all", "ci", "run", "cov", "coverage"):
        return "part", chosen or (task,)
    return "whole", ()


def _suite_name(task: str) -> str:
    """What a task's name adds to "test": `unit` in `test:unit`, `cart` in `:cart:test`."""
    parts = re.split("[:_-]", task) if ":" in task or task.startswith(("test-", "test_")) else []
    return "".join(part for part in parts if part not in ("test", "tests"))


def _takes_value(option: str) -> bool:
    is_known = option in _options("with_value") or option in _options("filters") or option in _options("parts")
    return is_known and option not in ("--test", "--run", "-t", "--lib", "-short")


@cache
def _programs(key: str) -> frozenset[str]:
    return vocabulary("programs")[key]


@cache
def _options(key: str) -> frozenset[str]:
    return vocabulary("options")[key]


@cache
def _inert() -> frozenset[str]:
    return _programs("looking") | _programs("handling") | _programs("quiet")
