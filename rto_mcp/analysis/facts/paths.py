"""What a path's name says about the file."""

import posixpath
from functools import lru_cache

from rto_mcp.analysis.facts.pattern import Lazy

_TEST = Lazy(
    r"(?:^|/)(?:tests|specs?|__tests__|e2e|[\w.]{1,60}\.Tests?)/"
    r"|(?:^|/)test/(?!.{0,300}\.py$)"  # not a package, like django/test/client.py
    r"|(?:^|/)(?:test[_-][^/]{1,200}|tests?\.(?:py|[jt]s|rs|rb)|conftest\.py)$"
    r"|[._-](?:tests?|spec|cy)\.\w+$|[a-z0-9](?:Tests?|Spec|IT)\.\w+$|\.bats$",
    flags=0,
)
_PROSE = (".md", ".mdx", ".rst", ".txt", ".adoc", "readme", "license", "changelog", "authors", "notice")
_NOT_PROSE = ("cmakelists.txt", "requirements.txt", "requirements-dev.txt", "constraints.txt")
_SCRATCH = ("/tmp/", "/var/tmp/", "/var/folders/", "/private/tmp/", "/private/var/", "/dev/", "$TMP", "${TMP")
_ASSISTANT = ("/.claude/plans/", "/.claude/projects/", "/.claude/todos/")


@lru_cache(maxsize=1024)
def normal(path: str, folder: str = "") -> str:
    """With forward slashes and no `.` or `..`, and joined to `folder` if it is relative."""
    path = path.strip().replace("\\", "/")
    if folder and path[1:2] != ":" and not path.startswith(("~", "$")):
        path = posixpath.join(folder.replace("\\", "/"), path)
    return posixpath.normpath(path)


def base(path: str) -> str:
    return path.rpartition("/")[2]


def relative(path: str, cwd: str) -> str:
    return path.removeprefix(normal(cwd).rstrip("/") + "/") if cwd else path


def same_file(one: str, other: str) -> bool:
    """Whether two paths, of which one may be relative, can name the same file."""
    return one == other or one.endswith("/" + other) or other.endswith("/" + one)


@lru_cache(maxsize=512)
def is_test(path: str) -> bool:
    return not is_prose(path) and bool(_TEST.search(path[-300:] if "." in base(path) else path[-300:] + "/"))


def is_prose(path: str) -> bool:
    """Documentation, which no test run depends on."""
    lower = path.lower()
    return lower.endswith(_PROSE) and not lower.endswith(_NOT_PROSE)


@lru_cache(maxsize=512)
def is_scratch(path: str, cwd: str = "") -> bool:
    """A temporary file or one of the assistant's own notes: no part of the project at `cwd`."""
    if any(folder in path for folder in _ASSISTANT):
        return True
    return (path + "/").startswith(_SCRATCH) and not (len(cwd) > 5 and path.startswith(cwd))
