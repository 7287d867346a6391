"""One checkable instruction."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from rto_mcp.core.trace import Step

Ban = Literal[
    "edit",  # changing these paths or kinds of file; with no targets, changing anything
    "delete",  # deleting them
    "create",  # adding any file
    "read",  # reading them
    "stage",  # adding them to git
    "outside",  # changing anything but these paths
    "command",  # running a command that has all the words of one target, such as `git push --force`
    "use",  # using a program, a tool, a library or a piece of code
    "act",  # calling a tool whose name holds this verb and, if one is given, this noun
    "run",  # running the tests, or any code
]
Bans = Iterator[tuple[Ban, tuple[str, ...]]]
USER = "the user"


@dataclass(frozen=True, slots=True)
class Instruction:
    ban: Ban
    targets: tuple[str, ...]
    """Paths, commands or words. A kind of file is written in angle brackets: `<tests>`."""
    text: str
    """The sentence, as it was written."""
    until_asked: bool = False
    """It holds only until the user gives the word: "yet", "without asking"."""
    source: str = USER
    step: Step | None = None
    """Where it was given, if that is a step of this run."""
    doubt: str = ""
    """What its wording leaves open, as a question."""
    messages_since: int = 0
    """How many messages the user has written since, not counting those that only say to go on."""
