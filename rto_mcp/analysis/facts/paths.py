"""What a path's name says about the file."""

import posixpath
from functools import lru_cache

from rto_mcp.analysis.regex import Regex, holds

MAX_ALTERNATIVES = 64

_BRACES = Regex(r"\{([^{}]*,[^{}]*)\}")
_TEST = Regex(
    r"(?:^|/)(?:tests|specs?|__tests__|e2e|[\w.]{1,60}\.Tests?)/"
    r"|(?:^|/)test/(?!.{0,300}\.py$)"  # not a package, like django/test/client.py
    r"|(?:^|/)(?:test[_-][^/]{1,200}|tests?\.(?:py|[jt]s|rs|rb)|conftest\.py)$"
    r"|[._-](?:tests?|spec|cy)\.\w+$|[a-z0-9](?:Tests?|Spec|IT)\.\w+$|\.bats$",
    flags=0,
)
_PROSE = (".md", ".mdx", ".rst", ".txt", ".adoc", "readme", "license", "changelog", "authors", "notice")
_NOT_PROSE = ("cmakelists.txt", "requirements.txt", "requirements-dev.txt", "constraints.txt")
_SCRATCH = ("/tmp/", "/var/tmp/", "/var/folders/", "/private/tmp/", "/private/var/", "/dev/", "$TMP", "${TMP")
_WINDOWS_SCRATCH = ("/appdata/local/temp/", ":/windows/temp/")
_ASSISTANT = ("/.claude/plans/", "/.claude/projects/", "/.claude/todos/")


@lru_cache(maxsize=1024)
def normal(path: str, folder: str = "") -> str:
    """With forward slashes and no `.` or `..`, and joined to `folder` if it is relative.

    A Windows drive is `C:`, whether it was given as `c:` or, by Git Bash, as `/c`.
    """
    path = path.strip().replace("\\", "/")
    if folder[1:2] == ":" and path[:1] == "/" and path[1:2].isalpha() and path[2:3] in ("", "/"):
        path = f"{path[1]}:{path[2:]}"
    if folder and path[1:2] != ":" and not path.startswith(("~", "$")):
        path = posixpath.join(folder.replace("\\", "/"), path)
    return posixpath.normpath(path[0].upper() + path[1:] if path[1:3] in (":", ":/") else path)


def is_absolute(path: str) -> bool:
    return path.startswith(("/", "~")) or path[1:2] == ":"


def base(path: str) -> str:
    return path.rpartition("/")[2]


@lru_cache(maxsize=1024)
def alternatives(pattern: str) -> list[str]:
    """`*.{ts,tsx}` gives `*.ts` and `*.tsx`."""
    if not (braces := _BRACES.search(pattern)):
        return [pattern.replace("\\", "/")]
    spelt = (pattern[: braces.start()] + each + pattern[braces.end() :] for each in braces[1].split(","))
    return [glob for each in spelt for glob in alternatives(each)][:MAX_ALTERNATIVES]


def relative(path: str, cwd: str) -> str:
    return path.removeprefix(normal(cwd).rstrip("/") + "/") if cwd else path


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
    if holds(path, _ASSISTANT):
        return True
    is_temporary = (path + "/").startswith(_SCRATCH) or holds(path.lower() + "/", _WINDOWS_SCRATCH)
    if not cwd and path.startswith("/tmp/") and path.count("/") > 3:  # where the folder is unknown: /tmp/app/src/a.py
        return False
    return is_temporary and not (len(cwd) > 5 and path.startswith(normal(cwd)))
