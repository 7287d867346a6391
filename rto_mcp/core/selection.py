"""Which steps of a run are asked for: `12`, `3,7,20-25`, `user`, `system`."""

import re
from dataclasses import dataclass

from rto_mcp.core.errors import InputError
from rto_mcp.core.text import count, shorten
from rto_mcp.core.trace import Step

MAX_PARTS = 200
OPEN_END = 10**9
"""Where a range such as `12-` ends."""

_WORDS = ("user", "system")


@dataclass(frozen=True)
class Selection:
    ranges: tuple[range, ...] = ()
    user: bool = False
    """All that the user said."""
    system: bool = False
    """The system prompt, the tools on offer, and the instructions that the harness loaded."""

    @classmethod
    def parse(cls, text: str) -> "Selection":
        parts = [part.strip().lower() for part in text.strip("[] ").split(",") if part.strip()] or [text]
        if len(parts) > MAX_PARTS:
            raise InputError(f"a list of steps has at most {MAX_PARTS} parts; use ranges such as 12-20")
        return cls(tuple(step_range(part) for part in parts if part not in _WORDS), "user" in parts, "system" in parts)

    def __contains__(self, step: Step) -> bool:
        by_kind = (self.user and step.kind == "user") or (self.system and step.marker == "instructions")
        return by_kind or any(step.index in each for each in self.ranges)

    def size(self, steps: int) -> int:
        """How many of a run's steps the numbers name, at most."""
        return sum(len(range(each.start, min(each.stop, steps))) for each in self.ranges)

    def check(self, steps: int) -> None:
        """Refuse a number that a run of this many steps does not have."""
        if beyond := [each.start for each in self.ranges if each.start >= steps]:
            raise InputError(f"there is no step {beyond[0]}: this run has {count(steps, 'step')}, numbered from 0")


def step_range(text: str) -> range:
    """`12`, `12-20`, `12-` or `-20`; both ends are included. `12.3`, a subagent's step, stands for `12`."""
    match = re.fullmatch(r"(\d{0,9})(?:\.\d{1,9})*(-|–|\.\.|:)?(\d{0,9})(?:\.\d{1,9})*", text.replace(" ", "")[:100])
    if not match or not (match[1] or match[3]) or (match[3] and not match[2]):
        raise InputError(f"{shorten(text, 40)!r} is not a range of steps; write 12, 12-20, 3,7,20-25, user or system")
    first = int(match[1] or 0)
    last = int(match[3] or OPEN_END) if match[2] else first
    if last < first:
        raise InputError(f"the range {text} ends before it starts")
    return range(first, last + 1)
