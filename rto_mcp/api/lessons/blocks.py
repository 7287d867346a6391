"""The marked block in which accepted lessons stand. Taking out what was put in gives the file's bytes back."""

import difflib
import os
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from rto_mcp.core.errors import InputError, StoreError
from rto_mcp.core.store import write_atomic
from rto_mcp.core.text import read_text

_BEGIN, _END = "Lessons accepted with rto. `rto lessons undo ID` removes one.", "End of the lessons."


@dataclass(frozen=True)
class TextChange:
    """A file's text before and after, with its own line endings and byte order mark. None stands for no file."""

    path: Path
    before: str | None
    after: str | None

    def diff(self) -> list[str]:
        old, new = ((text or "").removeprefix("\ufeff").splitlines() for text in (self.before, self.after))
        return list(difflib.unified_diff(old, new, self.path.name, self.path.name, n=0, lineterm=""))

    def make(self) -> None:
        """A link stays a link, and the file keeps its permissions."""
        real = Path(os.path.realpath(self.path))
        if _saved(self.path) != self.before:
            raise InputError(f"{self.path} has changed meanwhile; nothing was written, so try again")
        try:
            if self.after is None:
                real.unlink()
            else:
                write_atomic(real, self.after, 0o644 if self.before is None else real.stat().st_mode & 0o777)
        except OSError as error:
            raise StoreError(f"cannot change {self.path}: {error.strerror}") from error


def adding(path: Path, name: str, entry: str) -> TextChange:
    """A new block goes at the end, after one line break that tells an empty file from none."""
    before = _saved(path)
    text, (begin, end) = before or "", _markers(path)
    newline = "\r\n" if "\r\n" in text else "\n"
    item = f"# {name}\n{entry}" if path.suffix == ".toml" else f"- {entry} <!-- {name} -->\n"
    if begin in text and (at := text.find(end, text.index(begin))) >= 0:
        return TextChange(path, before, text[:at] + item.replace("\n", newline) + text[at:])
    block = "\n" * (before is not None) + f"{begin}\n{item}{end}\n"
    return TextChange(path, before, text + block.replace("\n", newline))


def removing(path: Path, name: str) -> TextChange | None:
    """None if the lesson is no longer there. The block goes with its last lesson, and so does a file made for it."""
    before, (begin, end) = _saved(path) or "", map(re.escape, _markers(path))
    if path.suffix == ".toml":
        item = rf"^# {re.escape(name)}\r?\n\[\[checks\]\]\r?\n(?:\w+ *=.*\n)*"
    else:
        item = rf"^.*<!-- {re.escape(name)} -->\r?\n"
    text, found = re.subn(item, "", before, count=1, flags=re.MULTILINE)
    if not found:
        return None
    if path.suffix == ".toml" and _is_toml(before) and not _is_toml(text):
        raise InputError(f"{name} was rewritten in {path}; remove it by hand, and then undo it again")
    newline = "\r\n" if re.search(f"{begin}\r\n", text) else "\n"
    if not (empty := re.search(f"({newline})?{begin}{newline}{end}(?:{newline})?", text)):
        return TextChange(path, before, text)
    above, below = text[: empty.start()], text[empty.end() :]
    joint = empty[1] if above and below and not above.endswith("\n") else ""
    return TextChange(path, before, above + (joint or "") + below if above or below or empty[1] else None)


def _is_toml(text: str) -> bool:
    try:
        tomllib.loads(text.removeprefix("\ufeff"))
    except ValueError:
        return False
    return True


def _markers(path: Path) -> tuple[str, str]:
    return (f"# {_BEGIN}", f"# {_END}") if path.suffix == ".toml" else (f"<!-- {_BEGIN} -->", f"<!-- {_END} -->")


def _saved(path: Path) -> str | None:
    if not path.exists():
        return None
    read_text(path)  # for its errors
    try:
        text = path.read_bytes().decode("utf-8")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8. Nothing was changed")
    return text
