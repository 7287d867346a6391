"""Tools whose results are written down beforehand, so that every run meets the same world."""

from collections.abc import Iterable
from typing import Any, Self

from pydantic import Field, model_validator

from rto_mcp.capture.tools import ToolReply, as_text, read_tool
from rto_mcp.core.model import Data
from rto_mcp.llm.base import Tool


class CannedResult(Data, extra="forbid"):
    when: dict[str, Any] = Field(default_factory=dict)
    """Arguments that the call must have. Case is ignored, and 51 is the same as "51"."""
    result: Any = None
    error: str | None = None

    @model_validator(mode="after")
    def _has_an_outcome(self) -> Self:
        if not self.model_fields_set & {"result", "error"}:
            raise ValueError("give `result` or `error`")
        return self

    def fits(self, arguments: dict[str, Any]) -> bool:
        return all(_folded(arguments.get(name)) == _folded(value) for name, value in self.when.items())


class CannedTool(Data):
    """A tool's definition with `results`, of which the first that fits is used, and then `result` or `error`."""

    tool: Tool
    results: list[CannedResult]

    @model_validator(mode="before")
    @classmethod
    def _from_file(cls, spec: Any) -> Any:
        tool = read_tool(spec)
        fallback = {name: spec[name] for name in ("result", "error") if name in spec}
        listed = spec.get("results", [])
        return {"tool": tool, "results": [*listed, fallback] if fallback and isinstance(listed, list) else listed}


class CannedTools:
    def __init__(self, canned: Iterable[CannedTool]) -> None:
        self._canned = list(canned)
        self.tools = [each.tool for each in self._canned]

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolReply:
        for canned in (result for each in self._canned if each.tool.name == name for result in each.results):
            if canned.fits(arguments):
                return ToolReply.of(canned.result) if canned.error is None else ToolReply.failure(canned.error)
        outcome = ToolReply.failure(f"{name} has no result for these arguments")
        outcome.notes.append("has no canned result that fits the call")
        return outcome


def _folded(value: Any) -> str:
    whole = isinstance(value, float) and value.is_integer()
    return as_text(int(value) if whole else value).casefold()
