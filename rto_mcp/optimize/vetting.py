"""What a rewrite must keep and must not take, checked before any run of it is paid for."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rto_mcp.core.errors import InputError
from rto_mcp.core.text import shorten
from rto_mcp.optimize.suite import Task, grouped

ROOM = 2000
"""However short a prompt is, its rewrite may have this many characters."""
SHORTEST_TASK = 20
"""A shorter task may turn up in a prompt by chance."""

_PLACEHOLDER = re.compile(
    r"""\{\{[^{}\n]{1,80}\}\}                      # {{ name }}
      | \$?\{[A-Za-z_][\w.]{0,60}(?:[:!][^{}\s]{1,20})?\}  # {name}, {name:>4}, ${name}
      | \$[A-Z_]{2}\w{0,60}                        # $ARGUMENTS
      | %\(\w{1,60}\)[sdr]                         # %(name)s
      | \[secret-\d{1,4}\]""",
    re.VERBOSE,
)
_LOCKS = (("<locked>", "</locked>"), ("<!-- locked -->", "<!-- /locked -->"))
_FRONT_MATTER = re.compile(r"---\n\w[\w-]*+:.*?\n---$", re.DOTALL | re.MULTILINE)
_ANCHORS = re.compile(r"\\[bAZ]|\\s[*+]|\(\?i\)|[\^$]")
_GIVEN_AS_ANSWER = r"(?:\b(?:answer|result|is|reply|respond|say|output|return|with)\b|=|->|→)[\s:\"'`*]{0,6}"


@dataclass(frozen=True)
class Bounds:
    """Set once from the first prompt, so that growth does not compound."""

    limit: int
    placeholders: Sequence[str] = ()
    locked: Sequence[str] = ()
    answers: Sequence[str] = ()
    tasks: Sequence[str] = ()

    @classmethod
    def of(cls, prompt: str, growth: float = 5.0, locked: Sequence[str] = (), tasks: Sequence[Task] = ()) -> "Bounds":
        if missing := [text for text in locked if _spaced(text) not in _spaced(prompt)]:
            raise InputError(f"the locked text {shorten(missing[0], 80)!r} is not in the prompt")
        texts = (_spaced(task.task).casefold() for task in tasks)
        return cls(
            limit=max(ROOM, int(min(growth, 1000) * len(prompt))),
            placeholders=list(dict.fromkeys(_PLACEHOLDER.findall(prompt))),
            locked=[*locked, *_locked_sections(prompt)],
            answers=[answer for answer in _answers(tasks) if not _gives_away(prompt, answer)],
            tasks=[text for text in texts if len(text) >= SHORTEST_TASK and text not in _spaced(prompt).casefold()],
        )

    def objection(self, parent: str, rewrite: str) -> str:
        """Why the rewrite is rejected, if it is. The rewriter is told, so this never quotes a task or an answer."""
        spaced = _spaced(rewrite)
        if spaced == _spaced(parent):
            return "the prompt is unchanged"
        if len(rewrite) > self.limit:
            return f"it has {len(rewrite):,} characters, over the limit of {self.limit:,}"
        if dropped := [name for name in self.placeholders if name not in rewrite]:
            return f"it drops the placeholder {dropped[0]}"
        if dropped := [text for text in self.locked if _spaced(text) not in spaced]:
            return f"it drops or alters the locked section {shorten(dropped[0], 80)!r}"
        if any(_gives_away(rewrite, answer) for answer in self.answers):
            return "it copies the expected answer of a task"
        folded = spaced.casefold()
        return "it copies the text of a task" if any(task in folded for task in self.tasks) else ""


def _locked_sections(prompt: str) -> Iterator[str]:
    if front_matter := _FRONT_MATTER.match(prompt):
        yield front_matter[0]
    for opening, closing in _LOCKS:
        for part in prompt.split(opening)[1:]:
            if closing in part:
                yield opening + part.partition(closing)[0] + closing


def _answers(tasks: Sequence[Task]) -> list[str]:
    """A label that many tasks share is no answer key: a prompt for a classifier has to name its classes."""
    groups = grouped(tasks)
    uses = Counter(answer for group in groups for answer in {text for task in group for text in _expected(task)})
    few_labels = uses.total() >= 2 * len(uses)
    return [text for text, used in uses.items() if used == 1 or not (few_labels or used > len(groups) / 2)]


def _expected(task: Task) -> Iterator[str]:
    expect = task.expect
    texts = [*expect.contains, *(text for pattern in expect.regex if (text := _literal(pattern)))]
    if expect.equals is not None:
        texts.append(expect.equals if isinstance(expect.equals, str) else json.dumps(expect.equals))
    return (_spaced(text).casefold() for text in texts if text.strip())


def _literal(pattern: str) -> str:
    text = _ANCHORS.sub("", pattern)
    return text if re.fullmatch(r"[\w :,-]+", text) else ""


def _gives_away(prompt: str, answer: str) -> bool:
    """A very short answer counts only where it is given as one, not as in "step 2" or "under 50 words"."""
    text = _spaced(prompt).casefold()
    if answer not in text:
        return False
    before = _GIVEN_AS_ANSWER if len(answer) < 3 else r"(?<![a-z0-9])"
    return bool(re.search(rf"{before}{re.escape(answer)}(?![a-z0-9])", text))


def _spaced(text: str) -> str:
    return " ".join(text.split())
