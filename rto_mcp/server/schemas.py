"""Tool schemas in the plain subset of JSON Schema that every client accepts."""

from typing import Any

_EMPTY: tuple[object, ...] = ("", [], None)


def flatten(schema: dict[str, Any], definitions: dict[str, Any] | None = None) -> dict[str, Any]:
    """Inline `$ref`, keep the first branch of a union, and drop what tells a model nothing."""
    definitions = schema.get("$defs", definitions or {})
    flat = {key: value for key, value in schema.items() if key not in ("$defs", "title")}
    if "$ref" in flat:
        return flatten({**definitions[flat.pop("$ref").rpartition("/")[2]], **flat}, definitions)
    if "anyOf" in flat:
        return flatten({**flat.pop("anyOf")[0], **flat}, definitions)
    if "const" in flat:
        flat["enum"] = [flat.pop("const")]
    if "enum" in flat:
        flat["enum"] = [choice for choice in flat["enum"] if choice != ""]  # Gemini refuses an empty choice
    if flat.get("default", ...) in _EMPTY:
        del flat["default"]
    if "items" in flat:
        flat["items"] = flatten(flat["items"], definitions)
    if "properties" in flat:
        flat["properties"] = {name: flatten(part, definitions) for name, part in flat["properties"].items()}
    return flat
