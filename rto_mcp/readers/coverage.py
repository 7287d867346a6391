"""How much of a run was understood. It rests on counts alone, so it holds for a format that changes in any way."""

from collections import Counter
from dataclasses import dataclass, field

from rto_mcp.core.text import count, shorten
from rto_mcp.readers.values import Object, dig, mapping

MAX_NAMED = 3  # examples that one warning lists
FEW_RESULTS = 3  # so many can all be empty in a healthy run

UNMATCHED = ("tool result", "with no matching call")
NO_MESSAGES = "the session has no messages"
NOT_UNDERSTOOD = "much of the file was not understood"
ODD_SHAPE = "of an unknown shape"

_SUBJECTS = frozenset(
    {"command", "cmd", "file_path", "filePath", "path", "absolute_path", "input", "patch", "patchText"}
)
"""The arguments that say what a command runs, or what an edit changes."""


@dataclass
class Coverage:
    lost: int = 0
    """Things that were skipped, and may have been part of the conversation."""
    has_prompts: bool = True
    """Whether the format records what the user asked."""
    steps: Counter[str] = field(default_factory=Counter)
    """By kind. Like all these counts, it includes what was later rewound."""
    replies: int = 0
    filled_replies: int = 0
    idle_replies: int = 0
    """Those with no text and no call, from which the agent went on by itself. It did something that was not read."""
    opaque_calls: int = 0
    stock_tools: tuple[str, ...] = ()
    """The tools with which this agent runs commands and edits files."""
    was_familiar: dict[str, bool] = field(default_factory=dict)
    """For each of those that ran: whether any call of it had an argument that says what to run or edit."""
    unread_calls: int = 0
    """Lists that look like calls, under a name that the reader does not know."""
    results: int = 0
    filled_results: int = 0
    stated: dict[str, None] = field(default_factory=dict)
    """The gaps that a reader knows of."""
    _skipped: Counter[tuple[str, str]] = field(default_factory=Counter)
    _examples: dict[tuple[str, str], list[str]] = field(default_factory=dict)

    def skip(self, noun: str, reason: str, example: str, times: int, harmless: bool) -> None:
        self._skipped[noun, reason] += times
        self.lost += 0 if harmless else times
        examples = self._examples.setdefault((noun, reason), [])
        if example and len(examples) < MAX_NAMED and shorten(example, 40) not in examples:
            examples.append(shorten(example, 40))

    def ran(self, tool: str, arguments: Object) -> None:
        if tool in self.stock_tools and not self.was_familiar.get(tool):
            self.was_familiar[tool] = not _SUBJECTS.isdisjoint(arguments)

    def look_for_calls(self, reply: Object) -> None:
        """Note whether a reply in which no call was found has a list of things with a name and arguments."""
        for value in reply.values():
            fields = mapping(dig(value, 0))
            is_named = any("name" in key.lower() for key in fields)
            self.unread_calls += is_named and any(isinstance(field, dict) for field in fields.values())

    def warnings(self) -> list[str]:
        return [f"skipped {what}" for what in self._what_was_skipped()]

    def gaps(self, unanswered: int) -> list[str]:
        """`unanswered` counts the calls that the run went on from, though no result was read."""
        steps, calls = self.steps, self.steps["tool"]
        gaps = list(self.stated)
        if is_much(self.lost, steps.total()) or self._lost_a_whole_kind():
            gaps.append(f"{NOT_UNDERSTOOD}: {', '.join(self._what_was_skipped())}")
        if is_much(self.opaque_calls, calls):
            gaps.append(f"{self.opaque_calls:,} of {count(calls, 'tool call')} do not show what was run")
        if unfamiliar := [tool for tool, was in self.was_familiar.items() if not was]:
            gaps.append(f"the arguments of {' and '.join(unfamiliar)} have names that are not known")
        if self.unread_calls and not calls:
            gaps.append("its tool calls are in a field that is not known")
        if is_much(unanswered, calls):
            gaps.append(f"no result was found for {unanswered:,} of {count(calls, 'tool call')}")
        elif self.results >= FEW_RESULTS and not self.filled_results:
            gaps.append(f"all {self.results:,} tool results are empty")
        empty = max(self.replies - self.filled_replies, self.idle_replies)
        if is_much(empty, self.replies) or (self.idle_replies and not calls):
            gaps.append(f"no content was found for {empty:,} of {count(self.replies, 'reply', 'replies')}")
        return gaps or ([] if steps else [NO_MESSAGES])

    def _lost_a_whole_kind(self) -> bool:
        """Whether the little that was skipped may be all the prompts, all the agent's words or all the calls."""
        is_unknown = self.lost and any("unknown" in reason for _, reason in self._skipped)
        lacks_a_speaker = not self.steps["text"] or (self.has_prompts and not self.steps["user"])
        lacks_calls = self._skipped[UNMATCHED] and not self.steps["tool"]
        misshapen = self._skipped["message", ODD_SHAPE] >= max(min(self.steps["text"], self.steps["user"]), 1)
        return bool((is_unknown and lacks_a_speaker) or lacks_calls or misshapen)

    def _what_was_skipped(self) -> list[str]:
        described = []
        for (noun, reason), times in (+self._skipped).items():
            examples = ", ".join(self._examples[noun, reason])
            described.append(f"{count(times, noun)} {reason}" + (f" ({examples})" if examples else ""))
        return described


def is_much(part: int, whole: int) -> bool:
    """All of it, or over a quarter with one to spare, since any run can have one oddity."""
    return part >= whole > 0 or part > 1 + whole / 4
