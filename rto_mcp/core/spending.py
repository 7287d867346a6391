"""What model calls may cost, and what they did cost."""

from pydantic import AliasChoices, Field

from rto_mcp.core.model import Record


class Caps(Record):
    """None is no cap."""

    max_calls: int | None = Field(default=None, ge=0, validation_alias=AliasChoices("max_calls", "calls"))
    max_tokens: int | None = Field(default=None, ge=0, validation_alias=AliasChoices("max_tokens", "tokens"))
    max_dollars: float | None = Field(default=None, ge=0)
    max_seconds: float | None = Field(default=None, ge=0, validation_alias=AliasChoices("max_seconds", "seconds"))
