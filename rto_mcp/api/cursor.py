"""Where a long answer goes on. A cursor holds what was asked and how far the answer got, so nothing else is kept."""

import base64
import json
import re
from typing import Self

from pydantic import Field

from rto_mcp.core.errors import InputError
from rto_mcp.core.model import Data

NOT_A_CURSOR = "this is not a cursor that the tool returned; call it again without one"


class Cursor(Data):
    source: str = ""
    view: str = ""
    steps: str = ""
    find: str = ""
    outcomes: str = ""
    job: str = ""
    detail: float = Field(default=0, ge=0)
    """That of an outline's first page. The later ones keep it, though the session may grow."""
    step: int = -1
    offset: int = Field(default=0, ge=0)
    """How many items were sent or, of an outline, how many lines from `step` on."""

    def encode(self) -> str:
        """One that holds only an offset is that number."""
        fields = self.model_dump(exclude_defaults=True)
        if fields.keys() <= {"offset"}:
            return str(self.offset)
        return base64.urlsafe_b64encode(json.dumps(fields, separators=(",", ":")).encode()).decode().rstrip("=")

    @classmethod
    def decode(cls, text: str) -> Self:
        if re.fullmatch(r"[0-9]{0,9}", text := text.strip()):
            return cls(offset=int(text or 0))
        try:
            return cls.model_validate(json.loads(base64.urlsafe_b64decode(f"{text}==")))
        except (ValueError, RecursionError) as error:
            raise InputError(NOT_A_CURSOR) from error

    def at(self, offset: int, step: int = -1) -> str:
        return self.model_copy(update={"offset": offset, "step": step}).encode()
