"""The known formats, imported only when they are needed."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any, cast

from rto_mcp.core.errors import InputError
from rto_mcp.readers.base import LineReader, Reader, TextReader

ENTRY_POINTS = "rto.readers"

_LINE_FORMATS = ("claude_code", "codex", "codex_exec", "gemini.parser", "copilot", "cursor", "pi")
_TEXT_FORMATS = ("aider", "specstory")
# The first that recognises a document reads it, so plain message lists come after all that contain one.
_DOCUMENT_FORMATS = (
    "saved", "tau2", "mini_swe_agent", "gemini", "atif", "inspect_log", "swe_agent", "openhands", "openhands_sdk",
    "opencode", "pydantic_ai", "langchain", "openai_agents", "otel",
)  # fmt: skip
_GENERAL_FORMATS = ("multi_agent", "messages")


def line_reader(record: Any) -> LineReader | None:
    if not isinstance(record, dict):
        return None
    readers = (cast(LineReader, _module(name)) for name in _LINE_FORMATS)
    return next((reader for reader in readers if reader.recognises(record)), None)


def text_reader(start: bytes) -> TextReader | None:
    if (start := start[:4096].lstrip()).startswith((b"{", b"[")):
        return None
    readers = (cast(TextReader, _module(name)) for name in _TEXT_FORMATS)
    return next((reader for reader in readers if reader.recognises(start.decode(errors="replace"))), None)


def document_reader(data: Any) -> Reader | None:
    return next((reader for reader in _document_readers() if reader.recognises(data)), None)


def _document_readers() -> Iterator[Reader]:
    yield from map(_module, _DOCUMENT_FORMATS)
    yield from installed_readers()
    yield from map(_module, _GENERAL_FORMATS)


@cache
def _module(name: str) -> Any:
    return import_module(f"rto_mcp.readers.formats.{name}")


@cache
def installed_readers() -> list[Reader]:
    """The readers that other packages add."""
    from importlib.metadata import entry_points

    readers = []
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            readers.append(entry.load())
        except Exception as error:
            raise InputError(f"the reader {entry.value} cannot be loaded ({error}); mend or uninstall it") from error
    return readers
