"""The bases of the one family of models that the library, the JSON output and the server share."""

from typing import Any

from pydantic import BaseModel, ConfigDict


class Data(BaseModel):
    """A model whose validator is built on first use, which keeps start-up quick."""

    model_config = ConfigDict(defer_build=True)


class Positional(Data):
    """A model that, like a dataclass, also takes its fields by position."""

    def __init__(self, /, *values: Any, **fields: Any) -> None:
        if values:
            names = list(type(self).model_fields)
            if len(values) > len(names):
                raise TypeError(f"{type(self).__name__} takes at most {len(names)} positional arguments")
            fields = dict(**dict(zip(names, values, strict=False)), **fields)
        super().__init__(**fields)


Record = Positional  # its name in 0.1.0
