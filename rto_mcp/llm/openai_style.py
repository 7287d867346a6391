"""What Chat Completions and the Responses API have in common."""

from typing import Any, ClassVar

import httpx2

from rto_mcp.core import providers
from rto_mcp.core.trace import Usage
from rto_mcp.llm.base import Request, ToolResult
from rto_mcp.llm.events import Json
from rto_mcp.llm.http import HttpModel

EFFORT_CUE = "effort|reasoning(?!.?(?:content|details|split|summar))|thinking mode"
SCHEMA_CUE = "(?:response|text).format|schema|grammar|strict"


class OpenAiStyleModel(HttpModel):
    route: ClassVar[str]

    def _address(self) -> tuple[httpx2.URL, dict[str, str]]:
        url, key = httpx2.URL(self.settings.base_url), self.settings.api_key
        path = url.path.rstrip("/").removesuffix(self.route) or "/v1"
        return url.copy_with(path=path + self.route), {"Authorization": f"Bearer {key}"} if key else {}

    def _efforts(self, request: Request) -> list[str]:
        """The levels of reasoning to try in turn. The newest hosted models refuse `none`, which is Ollama's off."""
        chosen = self.settings.limits.effort
        if request.thinking:
            return [chosen] if chosen else []
        if providers.never_reasons(self.name):
            return []
        return ["none", "low"] if self.self_hosted or chosen == "none" else ["low"]


def schema_forms(schema: Json) -> dict[str, Json]:
    """By name, the forms of a schema to try in turn. Only a strict one is enforced by OpenAI."""
    loose = {"structured output": {"name": "reply", "schema": schema}}
    try:
        return {"strict structured output": {"name": "reply", "schema": _strict(schema), "strict": True}} | loose
    except ValueError:
        return loose


def _strict(schema: Any) -> Any:
    """Every property is required, there are no others, and none has a default."""
    if not isinstance(schema, dict):
        return [*map(_strict, schema)] if isinstance(schema, list) else schema
    strict = {name: value for name, value in schema.items() if name != "default"}
    for name in strict.keys() & {"properties", "$defs"}:
        strict[name] = {key: _strict(part) for key, part in strict[name].items()}
    for name in strict.keys() & {"items", "prefixItems", "anyOf"}:
        strict[name] = _strict(strict[name])
    if strict.get("type") != "object":
        return strict
    if "properties" not in strict or strict.get("additionalProperties"):
        raise ValueError("an object with keys of any name has no strict form")
    return strict | {"required": list(strict["properties"]), "additionalProperties": False}


def read_usage(usage: Json, prompt_name: str, output_name: str) -> Usage:
    """Cached tokens are counted inside the prompt's. xAI counts reasoning only in the total."""
    prompt, details = usage.get(prompt_name) or 0, usage.get(f"{prompt_name}_details") or {}
    read, written = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
    return Usage(
        input_tokens=max(0, prompt - read - written),
        output_tokens=max(usage.get(output_name) or 0, (usage.get("total_tokens") or 0) - prompt),
        cache_read_tokens=read,
        cache_write_tokens=written,
    )


def result_text(result: ToolResult) -> str:
    """These formats have no error flag, so the text has to say it."""
    unsaid = result.is_error and not result.content.lower().startswith("error")
    return f"Error: {result.content}" if unsaid else result.content
