"""The `[[checks]]` of a project's `.rto.toml` and the user's `config.toml`. They are compared with, and never run."""

import hashlib
import shlex
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import AfterValidator, ConfigDict, StringConstraints, ValidationError, model_validator

from rto_mcp.core.model import Data
from rto_mcp.core.store import first_problem

STOP = "stop"
MAX_CHECKS = 200
"""In one file."""

Words = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=500),
    AfterValidator(lambda text: text.replace("\N{NO-BREAK SPACE}", " ")),  # as pasted from a web page
]


class GuardCheck(Data):
    """One entry. It has exactly one of `never_run`, `never_edit` and `run`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    never_run: Words = ""
    never_edit: Words = ""
    run: Words = ""
    before: Words = STOP
    """The command that waits for `run` to pass, or `stop`."""
    when_edited: Words = ""
    """The files after whose edit `run` is due. Empty for any file of the project."""
    why: Words = ""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(map(bool, (self.never_run, self.never_edit, self.run))) != 1:
            raise ValueError("give exactly one of never_run, never_edit and run")
        if not self.run and (self.before != STOP or self.when_edited):
            raise ValueError("before and when_edited belong to a check with run")
        for pattern in (self.never_run or self.before, self.run):
            words = shlex.split(pattern)
            if not {"||", "|", ";"}.isdisjoint(words) or ("&&" in words and pattern != self.run):
                raise ValueError("a pattern stands for one command; only run may join several, with &&")
        if not self.before:
            raise ValueError('before is a command, or "stop"')
        return self

    @property
    def id(self) -> str:
        """The same for checks that differ only in their `why`."""
        fields = (self.never_run, self.never_edit, self.run, self.before, self.when_edited)
        return hashlib.sha256(repr(fields).encode()).hexdigest()[:8]

    @property
    def sentence(self) -> str:
        """What it demands, in words."""
        if not self.run:
            return f"Never run `{self.never_run}`." if self.never_run else f"Never edit `{self.never_edit}`."
        moment = "the agent stops" if self.before == STOP else f"`{self.before}`"
        files = f" of `{self.when_edited}`" if self.when_edited else ""
        return f"Before {moment}, `{self.run}` must have passed since the last edit{files}."

    def as_toml(self) -> str:
        """The entry as it is written in a file."""
        import tomlkit

        fields = {name: value for name, value in self if value and (self.run or name != "before")}
        return f"[[checks]]\n{tomlkit.dumps(fields)}"


@dataclass(frozen=True)
class GuardChecks:
    """The checks that hold in a folder."""

    entries: tuple[GuardCheck, ...] = ()
    root: str = ""
    """Where their paths start: the folder of `.rto.toml`, or else the root of the repository."""
    problems: tuple[str, ...] = ()
    """What is wrong with the entries that are left out. One mistake does not switch the others off."""


def checks_in(settings: dict[str, Any], file: str) -> GuardChecks:
    """Those of one parsed file, at its top or under `[guard]`."""
    guard = settings.get("guard")
    lists: list[Any] = [settings.get("checks", []), guard.get("checks", []) if isinstance(guard, dict) else []]
    if not all(isinstance(each, list) for each in lists):
        return GuardChecks(problems=(f"{file}: begin each check with [[checks]], in double brackets",))
    written, entries, problems = lists[0] + lists[1], [], []
    for number, entry in enumerate(written[:MAX_CHECKS], 1):
        try:
            entries.append(GuardCheck.model_validate(entry))
        except ValidationError as error:
            problems.append(f"{file}, check {number}: {first_problem(error).removeprefix('Value error, ')}")
    if len(written) > MAX_CHECKS:
        problems.append(f"{file}: only the first {MAX_CHECKS} of its {len(written)} checks are enforced")
    return GuardChecks(tuple(entries), problems=tuple(problems))
