"""What the exit status of a script says about each of its commands."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rto_mcp.analysis.facts.shell import Command
from rto_mcp.analysis.facts.vocabulary import vocabulary

_ECHOED_STATUS = re.compile(
    r"(?im)^(?:\W{0,9}\w{0,20}[ _]?(?:exit|status|rc|code|result)[\w ]{0,12}[:= ] ?)?(\d{1,3})\W{0,9}$"
)


@dataclass(slots=True)
class Chain:
    """The commands of one call, with how the call ended. Commands are named by their place."""

    commands: Sequence[Command]
    succeeded: bool | None
    output: str

    def status(self, at: int) -> bool | None:
        """Whether the command succeeded, or None if a pipe or a later command hides that."""
        if at >= len(self.commands) - 1:
            return self.succeeded
        command, later = self.commands[at], self.commands[at + 1 :]
        if command.nested:
            return None
        if self.fallback(at):
            return False
        if command.then == "&&" and self._echoed(at + 1):
            return True
        if command.then == ";" and "$?" in later[0].text:
            echoed = _ECHOED_STATUS.findall(self.output)
            return echoed[-1] == "0" if echoed else None
        if self.succeeded:
            return True if self.is_linked(at, len(self.commands) - 1) else None
        # If the last link is not what failed, it never ran: either way it did not pass.
        harmless = vocabulary("programs")["quiet"] | {"tail", "tee"}  # which pass a failure on under `pipefail`
        is_last_link = command.then in ("&&", "|") and all(each.name in harmless for each in later)
        return self.succeeded if is_last_link else None

    def is_linked(self, first: int, last: int) -> bool:
        """Whether `last` runs only if `first` succeeded. The pipe of a command in between changes nothing."""
        joints = [command.then for command in self.commands[first:last]]
        return joints[:1] == ["&&"] and set(joints) <= {"&&", "|"}

    def fallback(self, at: int) -> str:
        """The words of `|| echo ...` after the command, if they were printed."""
        commands = self.commands
        while at + 2 < len(commands) and commands[at].then == "&&" and commands[at + 1].name == "echo":
            at += 1
        return self._echoed(at + 1) if at + 1 < len(commands) and commands[at].then == "||" else ""

    def _echoed(self, at: int) -> str:
        command = self.commands[at]
        words = " ".join(command.operands).strip() if command.name == "echo" else ""
        return words if words and self.output.rstrip().rpartition("\n")[2].strip() == words else ""
