"""What the pattern of a check matches: a command, or a path."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from rto_mcp.analysis.facts.checks.purpose import purpose_of, without_launchers
from rto_mcp.analysis.facts.paths import alternatives, base, is_absolute, normal, relative
from rto_mcp.analysis.facts.shell import Command, parse

_REHEARSALS = frozenset({"--dry-run", "--help"})
_SHORT_FORMS = {"--force": "-f", "--recursive": "-r"}
_WORKTREE = re.compile(r"^\.claude/worktrees/[^/]+/")


def names_command(pattern: str, command: Command) -> bool:
    """The pattern's words begin the command, in order, and its options stand anywhere. `*` is any number of words."""
    wanted = _words(pattern)
    if _REHEARSALS.intersection(command.words).difference(wanted):
        return False
    return any(_fits([*wanted, "*"], words) for words in _spellings(command))


def is_run_of(pattern: Command, command: Command) -> bool:
    """Whether the command is that run, and not a part of it: it may add options, but no targets."""
    wanted = [pattern.name, *pattern.args]
    if _REHEARSALS.intersection(command.words) or not any(_fits(wanted, words) for words in _spellings(command)):
        return False
    return "*" in wanted or purpose_of(command).scope == purpose_of(pattern).scope


def names_path(pattern: str, path: str, root: str, is_removed: bool = False) -> bool:
    """As in `.gitignore`: a name with no slash is found at any depth, and a folder stands for all that it holds.

    What `is_removed` may also be a folder above the pattern's files.
    """
    inside = _WORKTREE.sub("", relative(path, root))
    for glob in alternatives(pattern):
        if is_absolute(glob) and _covers(_whole(glob), _whole(path), is_removed):
            return True
        parts = normal(glob).strip("/").split("/")
        is_anchored = "/" in glob.rstrip("/")
        is_inside = not root or not is_absolute(inside)
        if is_inside and _covers(parts if is_anchored and root else ["**", *parts], inside.split("/"), is_removed):
            return True
    return False


@lru_cache(maxsize=1024)
def _words(pattern: str) -> list[str]:
    """Wrappers and variables stay, so that `sudo *` and `HUSKY=0 git commit` can be forbidden."""
    commands = parse(pattern)
    is_plain = len(commands) == 1 and pattern.split()[0] == commands[0].words[0]
    return [commands[0].name, *commands[0].args] if is_plain else pattern.split()


def _spellings(command: Command) -> Iterator[Sequence[str]]:
    """The command as it was typed, without its wrappers, without launchers such as `npx`, and as git reads it."""
    yield [command.name, *command.args]
    if not command.text.startswith(command.words[0]):
        yield command.text.split()
    program, *args = without_launchers(tuple(command.words))
    if len(args) < len(command.args):
        yield [base(program), *args]
    if command.git[:1] == ["push"]:
        yield ["git", *(word.rpartition(":")[2].lstrip("+").removeprefix("refs/heads/") for word in command.git)]


def _fits(wanted: Sequence[str], words: Sequence[str]) -> bool:
    """An option that the pattern does not name is passed over, and so may be the word after it, as its value."""
    plain = [word for word in wanted if not word.startswith("-")]
    places, previous = _past_stars({0}, plain, "*"), ""
    for word in words:
        if not word.startswith("-"):
            may_be_value = previous.startswith("-") and "=" not in previous
            places = _advance(places, plain, word, "*") | (places if may_be_value else set())
            if not places:
                return False
        previous = word
    return len(plain) in places and all(_has_option(word, words) for word in wanted if word.startswith("-"))


def _has_option(option: str, words: Sequence[str]) -> bool:
    """`-rf` is also `-fr`, `-r -f` and `--recursive --force`."""
    if any(fnmatchcase(each, option) for word in words for each in (word, word.partition("=")[0])):
        return True
    short = (_SHORT_FORMS.get(word, word) for word in words)
    letters = {letter for word in short if re.fullmatch("-[A-Za-z]{1,4}", word) for letter in word[1:]}
    option = _SHORT_FORMS.get(option, option)
    return option[1:].isalpha() and letters.issuperset(option[1:])


def _covers(glob: Sequence[str], parts: Sequence[str], is_removed: bool) -> bool:
    """The path of a shell command may be a glob itself, as in `rm *.lock`."""
    places = _past_stars({0}, glob, "**")
    for part in parts:
        by_its_glob = {at + 1 for at in places if at < len(glob) and "*" in part and fnmatchcase(glob[at], part)}
        places = _advance(places, glob, part, "**") | _past_stars(by_its_glob, glob, "**")
        if len(glob) in places:
            return True
    return is_removed and bool(places) and "**" not in glob[: len(parts) + 1]


def _advance(places: set[int], pattern: Sequence[str], word: str, star: str) -> set[int]:
    """Every place in the pattern that can be reached with one more word. A name with brackets matches itself."""
    ahead = [at for at in places if at < len(pattern) and (pattern[at] == word or fnmatchcase(word, pattern[at]))]
    return _past_stars({at + (pattern[at] != star) for at in ahead}, pattern, star)


def _past_stars(places: set[int], pattern: Sequence[str], star: str) -> set[int]:
    for at, word in enumerate(pattern):
        if word == star and at in places:
            places.add(at + 1)
    return places


def _whole(path: str) -> list[str]:
    return normal(os.path.expanduser(path)).split("/")  # noqa: PTH111
