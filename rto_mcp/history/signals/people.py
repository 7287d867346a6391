"""What the user keeps having to type."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rto_mcp.core.findings import Correction
from rto_mcp.history.digest import Incident
from rto_mcp.history.events import Call, Event, excerpt, incident
from rto_mcp.history.phrases import stems

MAX_MESSAGE = 400
"""A longer message is a new task or a pasted log."""


class Chore(NamedTuple):
    name: str
    asked: str
    advice: str
    cues: list[list[str]]


_START = r"(?:^|[.,;!?+] |\b(?:and|then|please|now|also|just|ok|yes|can you|can we|could you|let's) )"
_SOME = r"(?: [\w']{1,12}){0,3}"
_CHORES = (
    Chore(
        "add tests",
        rf"\b(?:add|write){_SOME} tests?\b|\b(?:do|did)(?:n't)? (?:we|you) have{_SOME} (?:tests|test coverage)",
        "Add or update tests with every change in behaviour, without waiting to be asked.",
        [[verb, noun] for verb in ("add", "write", "include") for noun in ("tests", "test")],
    ),
    Chore(
        "run the tests",
        rf"{_START}(?:re-?)?run{_SOME} tests\b|\bdid you run{_SOME} tests\b",
        "Run the tests after your last edit, without waiting to be asked.",
        [["run", "tests", word] for word in ("before", "after", "always")],
    ),
    Chore(
        "run the linter",
        rf"{_START}(?:run|fix){_SOME} (?:lint|format)|^lint(?:ing|er)? (?:is )?fail",
        "Run the formatter and the linter after your last edit, without waiting to be asked.",
        [["lint", word] for word in ("before", "after", "always")],
    ),
    Chore(
        "update the changelog",
        rf"\b(?:update|add){_SOME} change ?log",
        "Add a changelog entry with each change that users will notice, without waiting to be asked.",
        [["changelog"], ["changelog.md"]],
    ),
    Chore(
        "update the docs",
        rf"\bupdate{_SOME} @?(?:docs|documentation|readme)\b",
        "Update the documentation that a change affects, without waiting to be asked.",
        [["update", noun] for noun in ("docs", "documentation", "readme")],
    ),
    Chore(
        "commit",
        rf"{_START}commit(?:$|[,.!?]| (?:this|it|that|the|these|your|and|then|please|all|both|everything)\b)",
        "When a change is finished and its checks pass, offer to commit it.",
        [["commit", word] for word in ("when", "after", "unless", "ask", "asked", "never")],
    ),
)
_NEGATED = re.compile(r"\b(?:don'?t|do not|never|no need to|without|stop)\b")
_DIRECTIVE = re.compile(r"\b(?:always|never|don'?t|do not|stop|instead|not|remember|make sure|should|must|only)\b")


def user_messages(events: list[Event], corrections: list[Correction]) -> Iterator[Incident]:
    """Only what follows some work counts: the opening request corrects nothing."""
    corrected = {correction.step: correction.text for correction in corrections if correction.text}
    worked = edited = False
    for event in events:
        text = event.step.text.strip()
        if isinstance(event, Call):
            worked, edited = True, edited or bool(event.action.edits)
            if event.step.index in corrected:
                yield from _said(event, corrected[event.step.index], correcting=True)
        elif event.step.kind == "user" and (worked or event.step.index in corrected) and len(text) <= MAX_MESSAGE:
            lower = " ".join(text.lower().replace("’", "'").split())
            chores = [] if _NEGATED.search(lower) else [chore for chore in _CHORES if re.search(chore.asked, lower)]
            if chores and edited:
                yield from (_asked(event, chore) for chore in chores)
            elif event.step.index in corrected or (edited and not chores):
                yield from _said(
                    event, text, correcting=event.step.index in corrected or bool(_DIRECTIVE.search(lower))
                )


def _asked(event: Event, chore: Chore) -> Incident:
    return incident(
        "request",
        f"({chore.name})",
        event,
        quote=event.step.text,
        problem=f"After a change, the user has to ask the agent to {chore.name}.",
        advice=chore.advice,
        names_checks=chore.name.startswith("run"),
        cues=chore.cues,
        needs=3 if chore.name == "commit" else 2,
    )


def _said(event: Event, text: str, correcting: bool) -> Iterator[Incident]:
    words = stems(text)
    if len(words) < 2 or len(text) > MAX_MESSAGE or text.startswith(("/", "<")):
        return
    said = excerpt(text, 240)
    where = (
        f" when it calls `{excerpt(event.tool, 60)}`"
        if isinstance(event, Call) and event.action.kind == "other"
        else ""
    )
    yield incident(
        "correction" if correcting else "request",
        " ".join(words),
        event,
        quote=text,
        problem=f"The user keeps {'correcting' if correcting else 'asking'} the agent{where}: “{said}”",
        advice=f"Follow this without being told{where.replace('it calls', 'you call')}: “{said}”",
        phrase=True,
        needs=2 if correcting else 3,
    )
