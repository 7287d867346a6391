"""Makes models from values that a reader has already checked.

Validating each step took a fifth of the time of reading a session, and `model_construct` is slower than validating.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel

M = TypeVar("M", bound=BaseModel)

_set_fields, _set_given, _set_extra, _set_private = (
    vars(BaseModel)[slot].__set__
    for slot in ("__dict__", "__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__")
)


def maker(model: type[M]) -> Callable[[dict[str, Any]], M]:
    """A function from every field of a model, in order, to an instance that keeps that very dictionary."""
    given = set(model.model_fields)

    def make(fields: dict[str, Any]) -> M:
        instance = object.__new__(model)
        _set_fields(instance, fields)
        _set_given(instance, given)
        _set_extra(instance, None)
        _set_private(instance, None)
        return instance

    return make
