"""What is to be solved."""

from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field, ValidationError

from rto_mcp.core.errors import InputError, LimitError
from rto_mcp.core.model import Positional
from rto_mcp.core.store import first_problem

MAX_PROBLEM = 100_000

Lines = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value or [])]


class Example(Positional):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    input: str
    expected_output: str = Field(
        default="", validation_alias=AliasChoices("expected_output", "expectedOutput", "output")
    )
    explanation: str = ""

    def __str__(self) -> str:
        text = f"{self.input} -> {self.expected_output}" if self.expected_output else self.input
        return f"{text} ({self.explanation})" if self.explanation else text


def _examples(values: Any) -> Any:
    listed = values if isinstance(values, list | tuple) else [values] if values else []
    return [{"input": value} if isinstance(value, str) else value for value in listed]


class Problem(Positional):
    model_config = ConfigDict(extra="forbid")

    description: str
    context: str = ""
    constraints: Lines = Field(default_factory=list)
    success_criteria: Lines = Field(
        default_factory=list, validation_alias=AliasChoices("success_criteria", "successCriteria")
    )
    examples: Annotated[list[Example], BeforeValidator(_examples)] = Field(default_factory=list)

    def statement(self) -> str:
        """Everything that is known about the problem, as every prompt gives it."""
        parts = [self.description.strip()]
        if self.context.strip():
            parts.append(f"Context:\n{self.context.strip()}")
        examples = [str(example) for example in self.examples]
        lists = {"Constraints": self.constraints, "Success criteria": self.success_criteria, "Examples": examples}
        parts += [f"{title}:" + "".join(f"\n- {item}" for item in items) for title, items in lists.items() if items]
        return "\n\n".join(parts)

    @classmethod
    def of(cls, given: object) -> "Problem":
        """A problem that can be worked on, from itself, its description or its fields."""
        try:
            problem = cls.model_validate({"description": given} if isinstance(given, str) else given)
        except ValidationError as error:
            raise InputError(f"the problem cannot be read: {first_problem(error)}") from error
        if not problem.description.strip():
            raise InputError("the problem is empty; say what is to be solved")
        if len(problem.statement()) > MAX_PROBLEM:
            raise LimitError(f"the problem is over the limit of {MAX_PROBLEM:,} characters; shorten its context")
        return problem
