"""Where data is kept, and how: versioned, private to the user, and written atomically."""

import errno
import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar

from pydantic import BaseModel, ValidationError

from rto_mcp.core.errors import DamagedError, InputError, StoreError
from rto_mcp.core.folders import config_folder as config_folder
from rto_mcp.core.folders import data_folder as data_folder

M = TypeVar("M", bound=BaseModel)

FORMAT_VERSION = 1
LOCK_SECONDS = 10


def stored_path(collection: str, key: str, suffix: str = ".json") -> Path:
    """The place of one item in the data folder. The key may come from a client, so it cannot name a path."""
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,127}", key, re.ASCII):
        raise InputError(f"{key[:80]!r} is not a valid id; use one that an earlier call returned")
    return data_folder() / collection / f"{key}{suffix}"


def make_folder(folder: Path) -> None:
    """Create a folder and any missing parents, each private to the user."""
    for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
        missing.mkdir(mode=0o700, exist_ok=True)


@contextmanager
def replacing(path: Path, mode: int = 0o600) -> Iterator[IO[str]]:
    """A file to write to, which takes the place of `path` whole or not at all."""
    with _writing(path):
        make_folder(path.parent)
        descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".part")
        try:
            with os.fdopen(descriptor, "w", encoding="utf-8", errors="replace", newline="") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            Path(temporary).chmod(mode)
            Path(temporary).replace(path)
        finally:
            Path(temporary).unlink(missing_ok=True)


def write_atomic(path: Path, text: str, mode: int = 0o600) -> None:
    with replacing(path, mode) as file:
        file.write(text)


def require_writable(path: Path, *, folder: bool = False) -> None:
    """Refuse a place for output before work is spent on it. Nothing is left behind."""
    with _writing(path):
        if not folder and path.is_dir():
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        start = path.absolute() if folder else path.absolute().parent
        nearest = next((place for place in (start, *start.parents) if os.path.lexists(place)), start)
        with tempfile.TemporaryDirectory(dir=nearest, prefix=".") as trial:
            Path(trial, path.name or "folder").mkdir()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # of standard output, which the caller may write to meanwhile
        raise
    except OSError as error:
        raise StoreError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """One change at a time to the files of a folder, among all threads and processes."""
    from filelock import FileLock

    try:
        make_folder(path.parent)
        held = FileLock(path.with_name(".lock"), timeout=LOCK_SECONDS, mode=0o600).acquire()
    except OSError as error:
        raise StoreError(f"cannot write in {path.parent}: {error.strerror or 'it is locked'}") from error
    with held:
        yield


def document(kind: str, model: BaseModel) -> dict[str, Any]:
    """A model's fields, headed by what it is and the version of its format."""
    return {"rto": kind, "format_version": FORMAT_VERSION, **model.model_dump(mode="json")}


def from_document(kind: str, model: type[M], data: object, name: str) -> M:
    """The reverse of `document`. `name` says in an error where the data came from."""
    if not isinstance(data, dict) or data.get("rto") != kind or not isinstance(data.get("format_version"), int):
        raise DamagedError(f"{name} is not a saved {kind}")
    if data["format_version"] > FORMAT_VERSION:
        raise StoreError(f"{name} was saved by a newer rto (format {data['format_version']}); upgrade rto to open it")
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise DamagedError(f"{name} is damaged: {first_problem(error)}") from error


def save(path: Path, kind: str, model: BaseModel) -> None:
    write_atomic(path, json.dumps(document(kind, model), ensure_ascii=False, indent=1) + "\n")


def load(path: Path, kind: str, model: type[M]) -> M:
    try:
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise StoreError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise DamagedError(f"{path} is damaged: {error}") from error
    return from_document(kind, model, data, str(path))


def first_problem(error: ValidationError) -> str:
    """A validation error in one line, without the offending value."""
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    return f"{place}: {problem['msg']}" if place else problem["msg"]
