"""What the user keeps having to type."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rto_mcp.analysis.instructions import parse_instructions
from rto_mcp.analysis.prose.sentences import sentences
from rto_mcp.core.findings import Correction
from rto_mcp.history.digest import Incident
from rto_mcp.history.events import Call, Event, code, excerpt, incident
from rto_mcp.history.phrases import stems

SHORT, LONG = 240, 1500
"""A short message counts as a whole. Of a longer one only the orders count, and beyond that it is a new task."""


class Chore(NamedTuple):
    name: str
    asked: str
    advice: str
    cues: list[list[str]]
    checks: tuple[str, ...] = ()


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
        checks=("test",),
    ),
    Chore(
        "run the linter",
        rf"{_START}(?:run|fix){_SOME} (?:lint|format)|^lint(?:ing|er)? (?:is )?fail",
        "Run the formatter and the linter after your last edit, without waiting to be asked.",
        [["lint", word] for word in ("before", "after", "always")],
        checks=("lint",),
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
)
_GO_AHEAD = re.compile(rf"{_START}(?:commit|push|(?:open|create){_SOME} (?:pr|pull request))\b")
"""Telling the agent to ship its work is the user's decision each time, and no fault of the agent's."""
_NEGATED = re.compile(r"\b(?:don'?t|do not|never|no need to|without|stop)\b")
_ORDER = re.compile(
    r"(?:^|[,:;—–-] ?|\b(?:no|please|again|and|but|also) )"  # at the start of a clause
    r"(?:always|never|don't|do not|stop|use|remember|make sure)\b(?! (?:worry|mind|know|think|have|want))"
    r"|\b(?:you (?:should|must|need to|have to|keep|forgot)|we (?:use|don't|do not|always|never)|i told you)\b"
    r"|\binstead of\b|\w, not (?!sure|yet|really)\w"
    r"|(?:^|[,:] )no (?:more )?(?!problem|worries|idea|need|rush|luck|change|difference)[\w()]{3,30}(?: please|[.!]|$)"
)
_BRIEF_ORDER = re.compile(r"\b(?:always|never|don't|do not|no|use) (?:use |more )?\w[\w.-]{0,30}\w")
"""An order of which one word carries the meaning: "use pnpm", "no emojis"."""
_IMPERATIVE = re.compile(r"(?:no, |please )?(?:always|never|don't|do not|use)\b")


def user_messages(events: list[Event], corrections: list[Correction]) -> Iterator[Incident]:
    """Only what answers the agent's work on a project counts.

    The opening request corrects nothing, and what a customer tells a support agent is about their own case.
    """
    corrected = {correction.step for correction in corrections}
    answered = edited = False
    rejected: Call | None = None
    for event in events:
        step = event.step
        if step.kind == "user" and answered and len(step.text) <= LONG and not step.text.startswith(("/", "<")):
            correcting = rejected is not None or (edited and step.index in corrected)
            yield from _message(event, edited, correcting, rejected)
        if isinstance(event, Call):
            answered = answered or bool(event.action.path or event.action.script or event.action.refused)
            edited = edited or bool(event.action.edits)
            rejected = event if event.action.call.fault == "rejected" else None
        elif step.kind != "marker":
            rejected = None


def _message(event: Event, edited: bool, correcting: bool, rejected: Call | None) -> Iterator[Incident]:
    text = event.step.text.strip()
    parts = [sentence.text for sentence in sentences(text)]
    orders = [part for part in parts if _ORDER.search(_plain(part)) or parse_instructions(part)]
    wishes = [_plain(part) for part in parts if edited and part not in orders and len(text) <= 2 * SHORT]
    chores = [chore for chore in _CHORES if any(_asks(wish, chore) for wish in wishes)]
    yield from (_asked(event, chore) for chore in chores)
    asking = edited and not _GO_AHEAD.search(_plain(text))
    if len(text) <= SHORT and len(orders) < 2 and not chores and (orders or correcting or asking):
        gist = text if not orders or len(stems(orders[0])) < 2 else orders[0]
        yield from _said(event, gist, bool(orders) or correcting, rejected)
    else:
        for order in orders[:5]:
            yield from _said(event, order, True, rejected)


def _plain(text: str) -> str:
    return " ".join(text.lower().replace("’", "'").split())


def _asks(sentence: str, chore: Chore) -> bool:
    return bool(re.search(chore.asked, sentence)) and not _NEGATED.search(sentence)


def _asked(event: Event, chore: Chore) -> Incident:
    return incident(
        "request",
        f"({chore.name})",
        event,
        quote=event.step.text,
        problem=f"After a change, the user has to ask the agent to {chore.name}.",
        advice=chore.advice,
        names_checks=chore.checks,
        cues=chore.cues,
    )


def _said(event: Event, text: str, correcting: bool, rejected: Call | None) -> Iterator[Incident]:
    words, plain = stems(text), _plain(text)
    brief = [order for order in _BRIEF_ORDER.findall(plain) if stems(order) == words] if _ORDER.search(plain) else []
    if len(words) < (1 if brief else 2) or len(text) > SHORT:
        return
    said, verb = excerpt(text, SHORT), "correcting" if correcting else "asking"
    tool = code(rejected.tool) if rejected and rejected.action.kind == "other" else ""
    yield incident(
        "correction" if correcting else "request",
        " ".join(words),
        event,
        quote=event.step.text,
        cost=[rejected] if rejected else [],
        problem=f"The user keeps {verb} the agent{tool and f' on {tool}'}: “{said}”",
        advice=f"{f'Before you call {tool}, heed' if tool else 'Heed'} what the user has had to repeat: “{said}”",
        remedied=bool(_IMPERATIVE.match(plain)),
        phrase=True,
        cues=[[order] for order in brief],
        needs=2 if correcting else 3,
    )
