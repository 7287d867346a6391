"""What the object of a prohibition refers to: paths, kinds of file, commands."""

import re

from rto_mcp.analysis.instructions.model import Ban
from rto_mcp.analysis.regex import Regex, word_set

_FILLERS = word_set(
    "the any a an my our your its their this that these those existing all of in under inside within anything "
    "everything file files folder folders directory directories dir code codebase generated vendored either both to "
    "into from contents ever at please directly manually by hand yourself yet now again whatsoever though for here "
    "repo repository project thing"
)
_BARE_FILES = word_set("Makefile Dockerfile Gemfile Jenkinsfile Procfile LICENSE README CHANGELOG")
_KINDS = {
    "<tests>": "test, tests, test suite, unit tests, specs, spec, test cases, failing test, failing tests",
    "<docs>": "docs, documentation",
    "<lock>": "lockfile, lockfiles, lock",
    "<ci>": "ci, ci config, ci configuration, ci workflow, ci workflows, workflows, ci pipeline",
    "migrations/": "migrations, migration, database migrations, db migrations, applied migrations",
    "*.yaml": "yaml",
    "*.json": "json",
    "*.sql": "sql",
    "*.css": "css",
    "*.tf": "terraform",
    "*.snap": "snapshot, snapshots",
    "README": "readme",
    "CHANGELOG": "changelog",
}
_WHOLES = word_set("config configuration settings schema client fixtures data snapshots source sources stuff library")
"""What "the ... in PATH" may be while still meaning all of the path."""
_PARTS = word_set(
    "api interface signature signatures imports exports behaviour behavior logic format how what way is are"
)
_KIND_OF = {words: kind for kind, phrases in _KINDS.items() for words in phrases.split(", ")}
_PATH = Regex(
    r"(?:[A-Za-z]:)?[\w.*~@/\\-]{0,200}(?:[/\\]\**|[\w*]\.[A-Za-z][A-Za-z0-9]{0,9})"
    r"|(?:[A-Za-z]:)?[\w.~-]{0,100}[/\\][\w.*/\\-]{1,200}|\.\w[\w.-]{1,40}"
)
_LIST = Regex(r",(?: or | and | nor )?| or | and | nor |[()]")
_TAIL = Regex(
    r" (?:because|since|as|while|during|so|which|it's|it is|they|in this|for this|under any"
    r"|no matter|in any way|today|right now|this time|themselves|itself)\b"
)
_SOME_FILES = Regex(r"\b(?:generated|vendored|these|those|that|this file|by hand|manually|directly)\b")

PROGRAMS = word_set(
    "npm npx yarn pnpm bun pip pip3 uv poetry conda pipenv sudo docker podman curl wget make cargo go git gh grep "
    "sed awk find rm python python3 node pytest jest vitest mocha black ruff flake8 eslint prettier mvn gradle "
    "kubectl helm terraform brew apt apt-get psql mysql ssh rails rake alembic prisma aws gcloud docker-compose"
)
RIVALS = (("npm", "yarn", "pnpm", "bun"), ("pip", "uv", "poetry", "conda", "pipenv"))
INSTALLS = (
    *(f"{manager} install <operand>" for manager in ("npm", "pnpm", "bun", "pip", "gem", "brew", "apt", "apt-get")),
    *(f"{manager} add <operand>" for manager in ("npm", "yarn", "pnpm", "bun", "uv", "poetry", "cargo", "bundle")),
    *(f"{command} <operand>" for command in ("npm i", "go get", "composer require")),
)


def paths_in(phrase: str) -> tuple[str, ...]:
    """The paths and kinds of file that a list such as "the tests or `setup.cfg`" starts with.

    The list ends at the first item that is something else, so "the API of cart.py" names no path.
    """
    aside = re.match(r"([\w ]{1,60}) \(`?([^`() ]{1,200})`?\)", phrase)
    if aside and is_path(aside[2]) and _PARTS.isdisjoint(aside[1].lower().split()):
        return (aside[2],)
    found: list[str] = []
    for item in filter(str.strip, _LIST.split(_TAIL.split(phrase)[0])):
        if not (target := _path(item.strip(), is_first=not found)):
            break
        found.append(target)
    return tuple(found)


def named_part(phrase: str) -> str:
    """The word in "the frontend" or "the schema", which may be the name of a folder or a file."""
    words = content_words(first_item(phrase).lower())
    return words[0] if phrase.startswith("the ") and len(words) == 1 and words[0] not in _PARTS else ""


def names_nothing(phrase: str) -> bool:
    """Whether the phrase, up to its first comma, is only words like "any files in this repo"."""
    head = _TAIL.split(phrase.partition(",")[0])[0]
    return not content_words(head) and not _SOME_FILES.search(head)


def first_item(phrase: str) -> str:
    """The phrase up to its first comma, conjunction or reason."""
    return _LIST.split(_TAIL.split(" " + phrase)[0])[0]


def ban_on_using(name: str) -> tuple[Ban, tuple[str, ...]]:
    return "command" if " " in name and name.split()[0] in PROGRAMS else "use", (name,)


def content_words(phrase: str) -> list[str]:
    words = (word.strip("`'\"“”‘’,:;!?()").rstrip(".") for word in phrase.split())
    return [word for word in words if word and word.lower() not in _FILLERS]


def is_path(word: str) -> bool:
    return word in _BARE_FILES or (bool(_PATH.fullmatch(word)) and word.lower() not in ("e.g", "i.e", "and/or"))


def command_in(phrase: str) -> str:
    """The command that a phrase starts with: one in backticks, or a known program with its subcommand and flags."""
    if quoted := re.match(r"(?:the )?`([^`]{1,80})`", phrase):
        return quoted[1].strip()
    words = content_words(first_item(phrase).partition(" to edit")[0])
    if words and words[-1] in ("command", "commands", "flag", "tool"):
        words.pop()
    is_command = words and (words[0] in PROGRAMS or words[0].startswith(("--", "./")) or words[0].endswith(".sh"))
    return " ".join(words) if is_command and len(words) <= 4 else ""


def _path(item: str, is_first: bool) -> str:
    words = content_words(item)
    if kind := _KIND_OF.get(" ".join(words).lower()):
        return kind
    if not words:
        return "<generated>" if "generated" in item else "vendor/" if "vendored" in item else ""
    if path := next(filter(is_path, words), ""):
        return path if len(words) == 1 or _is_only_described(path, item, is_first) else ""
    is_folder = len(words) == 1 and re.search(r"\b(?:folder|director(?:y|ies)|dir)\b", item)
    return words[0] + "/" if is_folder or words[1:] in (["module"], ["package"]) else ""


def _is_only_described(path: str, item: str, is_first: bool) -> bool:
    """ "The legacy src/old/" is that path. "The imports in cart.py" is part of one, and "edit cart.py" a new clause."""
    before, _, after = item.lower().partition(path.lower())
    if not _PARTS.isdisjoint([*before.split(), *after.split()[:1]]) or len(content_words(before)) > 3:
        return False
    if holder := re.search(r"(\w+) (?:of|in|from|inside|for|to|with|about|that|which)\b", before):
        noun = holder[1]
        return noun in _FILLERS or noun in _WHOLES or noun in _KIND_OF or noun in path.lower()
    return is_first or (before.startswith(("the ", "any ")) and not content_words(after))
