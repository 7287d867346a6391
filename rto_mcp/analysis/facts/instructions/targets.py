"""What the object of a prohibition refers to: paths, kinds of file, commands."""

import re

from rto_mcp.analysis.facts.instructions.model import Ban
from rto_mcp.analysis.facts.pattern import Lazy, word_set

_FILLERS = word_set(
    "the any a an my our your this that these those existing all of in under inside within anything everything file "
    "files folder folders directory directories dir code generated vendored either both to into from contents ever "
    "at please directly manually by hand yourself yet now again whatsoever though for here repo repository project"
)
_BARE_FILES = word_set("Makefile Dockerfile Gemfile Jenkinsfile Procfile LICENSE README CHANGELOG")
_KINDS = {
    "<tests>": ("test", "tests", "test suite", "unit tests", "specs", "spec", "test cases", "failing test"),
    "<docs>": ("docs", "documentation"),
    "<lock>": ("lockfile", "lockfiles", "lock"),
    "<ci>": ("ci", "ci config", "ci configuration", "ci workflow", "ci workflows", "workflows", "ci pipeline"),
    "migrations/": ("migrations", "migration", "database migrations", "db migrations"),
    "README": ("readme",),
    "CHANGELOG": ("changelog",),
}
_KIND_OF = {words: kind for kind, phrases in _KINDS.items() for words in phrases}
_PATH = Lazy(
    r"[\w.*~@/\\-]{0,200}(?:[/\\]\**|[\w*]\.[A-Za-z][A-Za-z0-9]{0,9})|[\w.~-]{0,100}/[\w.*/-]{1,200}|\.\w[\w.-]{1,40}"
)
_LIST = Lazy(r",(?: or | and | nor )?| or | and | nor |[()]")
_TAIL = Lazy(
    r" (?:because|since|as|while|during|so|which|it's|it is|they|in this|for this|under any|no matter|in any way)\b"
)

PROGRAMS = word_set(
    "npm npx yarn pnpm bun pip pip3 uv poetry conda pipenv sudo docker podman curl wget make cargo go git gh grep "
    "sed awk find rm python python3 node pytest jest vitest mocha black ruff flake8 eslint prettier mvn gradle "
    "kubectl helm terraform brew apt apt-get psql mysql ssh rails rake alembic prisma aws gcloud docker-compose"
)
RIVALS = (("npm", "yarn", "pnpm", "bun"), ("pip", "uv", "poetry", "conda", "pipenv"))
INSTALLS = (
    *(f"{manager} install <operand>" for manager in ("npm", "pnpm", "bun", "pip", "gem", "brew", "apt", "apt-get")),
    *(f"{manager} add <operand>" for manager in ("npm", "yarn", "pnpm", "bun", "uv", "poetry", "cargo", "bundle")),
    "npm i <operand>",
    "go get <operand>",
    "composer require <operand>",
)


def paths_in(phrase: str) -> tuple[str, ...]:
    """The paths and kinds of file that a list such as "the tests or `setup.cfg`" starts with.

    The list ends at the first item that is something else, so "the API of cart.py" names no path.
    """
    if (aside := re.match(r"[\w ]{1,60} (?:file|folder|directory) \(`?([^`() ]{1,200})`?\)", phrase)) and is_path(
        aside[1]
    ):
        return (aside[1],)
    found = []
    for item in filter(str.strip, _LIST.regex.split(_TAIL.regex.split(phrase)[0])):
        if not (target := _path(item)):
            break
        found.append(target)
    return tuple(found)


def names_nothing(phrase: str) -> bool:
    """Whether the phrase, up to its first comma, is only words like "any files in this repo"."""
    return not content_words(_TAIL.regex.split(phrase.partition(",")[0])[0])


def first_item(phrase: str) -> str:
    """The phrase up to its first comma, conjunction or reason."""
    return _LIST.regex.split(_TAIL.regex.split(" " + phrase)[0])[0]


def ban_on_using(name: str) -> tuple[Ban, tuple[str, ...]]:
    return "command" if " " in name and name.split()[0] in PROGRAMS else "use", (name,)


def content_words(phrase: str) -> list[str]:
    words = (word.strip("`'\"“”‘’,:;!?()").rstrip(".") for word in phrase.split())
    return [word for word in words if word and word.lower() not in _FILLERS]


def is_path(word: str) -> bool:
    return word in _BARE_FILES or (bool(_PATH.regex.fullmatch(word)) and word.lower() not in ("e.g", "i.e", "and/or"))


def command_in(phrase: str) -> str:
    """The command that a phrase starts with: one in backticks, or a known program with its subcommand and flags."""
    if quoted := re.match(r"(?:the )?`([^`]{1,80})`", phrase):
        return quoted[1].strip()
    words = content_words(first_item(phrase))
    if words and words[-1] in ("command", "commands", "flag", "tool"):
        words.pop()
    is_command = words and (words[0] in PROGRAMS or words[0].startswith(("--", "./")) or words[0].endswith(".sh"))
    return " ".join(words) if is_command and len(words) <= 4 else ""


def _path(item: str) -> str:
    words = content_words(item)
    if kind := _KIND_OF.get(" ".join(words).lower()):
        return kind
    if words[1:] in (["module"], ["package"]) and not is_path(words[0]):
        return words[0] + "/"
    if len(words) == 2 and is_path(words[1]):  # "the legacy src/old/", but not "the imports in cart.py"
        is_part = re.search(rf"\b{re.escape(words[0])} (?:of|in|from|inside)\b", item)
        return "" if is_part and words[0].lower() not in _KIND_OF else words[1]
    if len(words) != 1:
        return ""
    if is_path(words[0]):
        return words[0]
    return words[0] + "/" if re.search(r"\b(?:folder|director(?:y|ies)|dir)\b", item) else ""
