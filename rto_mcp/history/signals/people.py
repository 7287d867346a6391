"""Where the user had to put the agent right, or to ask for what should go without saying."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rto_mcp.analysis.instructions import parse_instructions
from rto_mcp.analysis.prose.sentences import sentences
from rto_mcp.analysis.regex import Regex
from rto_mcp.core.findings import AnalysisResult
from rto_mcp.history.costs import Rework
from rto_mcp.history.digest import Incident, short_hash
from rto_mcp.history.events import Call, Event, excerpt, incident
from rto_mcp.history.expressing import check_for
from rto_mcp.history.phrases import stems

SHORT, LONG = 240, 1500
"""The longest sentence that can be a lesson, and the longest message that is not a new task."""


class Chore(NamedTuple):
    name: str
    asked: str
    advice: str
    cues: list[list[str]]
    checks: tuple[str, ...] = ()
    before: str = ""


_START = r"(?:^|[.,;!?+] |\b(?:and|then|please|now|also|just|ok|yes|can you|can we|could you|let's) )"
_SOME = r"(?: [\w']{1,12}){0,3}"
_CHORES = (
    Chore(
        "add tests",
        rf"\b(?:add|write){_SOME} tests?\b|\b(?:do|did)(?:n't)? (?:we|you) have{_SOME} (?:tests|test coverage)",
        "When you change behaviour, add or update tests without waiting to be asked.",
        [[verb, noun] for verb in ("add", "write", "include") for noun in ("tests", "test")],
    ),
    Chore(
        "run the tests",
        rf"{_START}(?:re-?)?run{_SOME} tests\b|\bdid you run{_SOME} tests\b",
        "After your last edit, run the tests without waiting to be asked.",
        [["run", "tests", word] for word in ("before", "after", "always")],
        checks=("test",),
        before="stop",
    ),
    Chore(
        "run the linter",
        rf"{_START}(?:run|fix){_SOME} (?:lint|format)|^lint(?:ing|er)? (?:is )?fail",
        "After your last edit, run the formatter and the linter without waiting to be asked.",
        [["lint", word] for word in ("before", "after", "always")],
        checks=("lint",),
        before="stop",
    ),
    Chore(
        "mend what fails in CI",
        rf"\b(?:ci|github actions|pipeline)\b{_SOME} (?:fail|is red|broke)|\bfailing (?:ci|in{_SOME} ci)\b",
        "Before you push, run the checks that CI runs, and mend what fails.",
        [["before", word, check] for word in ("push", "pushing") for check in ("run", "lint", "tests")],
        checks=("lint", "types", "test"),
        before="git push",
    ),
    Chore(
        "update the changelog",
        rf"\b(?:update|add){_SOME} change ?log",
        "When you make a change that users will notice, add a changelog entry without waiting to be asked.",
        [["changelog"], ["changelog.md"]],
    ),
    Chore(
        "update the docs",
        rf"\bupdate{_SOME} @?(?:docs|documentation|readme)\b",
        "When a change affects the documentation, update it without waiting to be asked.",
        [["update", noun] for noun in ("docs", "documentation", "readme")],
    ),
)
_NEGATED = re.compile(r"\b(?:don'?t|do not|never|no need to|without|stop)\b")
_LEAD_IN = Regex(
    r"^(?:(?:no+|nope|wait|stop|again|hey|ok|okay|also|and|but|please|remember|from now on|in (?:the )?future"
    r"|as i said|i said|i(?:'ve| have)? (?:already )?told you(?: before| already)?)(?:[,:!.]+| [—–-]) ?"
    r"|(?:please|and|also|but|from now on|i said|i told you(?: to)?|you (?:should|must|need to|have to)) )+"
)
_ORDER = Regex(
    r"(?:always|never|don't|do not|use|make sure|remember to|stop \w+ing|we (?:use|don't|do not|always|never))\b"
    r"(?! (?:worry|mind|know|think|have|want|need|see|care))"
    r"|no (?:more )?(?!problem|worries|idea|need|rush|luck|change|difference|thanks)[\w()]{3,30}(?: please|[.!]|$)"
    r"|\w[\w .-]{0,30}, not (?!sure|yet|really)\w[\w.-]{0,30}[.!]?$"
)
_OF_THE_MOMENT = Regex(
    r"\b(?:this|that|these|those|it|them|yet|now|here)\b(?! (?:project|repo|repository|codebase|on))"
)
_LASTING = Regex(r"\b(?:always|never|ever|from now on|in (?:the )?future|told you)\b")


def user_messages(events: list[Event], result: AnalysisResult) -> Iterator[Incident]:
    """Only what answers the agent's work on a project counts.

    The opening request corrects nothing, and what a customer tells a support agent is about their own case.
    """
    corrections, rework = {each.step for each in result.corrections if each.text}, Rework(result)
    answered = edited = False
    objection: list[int] = []  # the step at which the user stopped the agent, until their words come
    for event in events:
        step = event.step
        objection = [step.index] if step.index in corrections else objection
        if step.kind == "user":
            if answered and len(step.text) <= LONG and not step.text.startswith(("/", "<")):
                yield from _chores(event, rework, objection or [step.index]) if edited else ()
                yield from _said(event, rework, objection)
            objection = []
        elif isinstance(event, Call):
            answered = answered or bool(event.action.path or event.action.script or event.action.refused)
            edited = edited or bool(event.action.edits)


def orders_in(text: str) -> list[str]:
    """The sentences of a message that would make sense as standing instructions, each worded as one."""
    orders = []
    for sentence in sentences(text[:LONG].replace("’", "'")):
        order = _LEAD_IN.sub("", sentence.text.strip("-*• "))
        order = re.sub(r"(?i)^(?:not to|never to) ", "Never ", order)
        is_order = (_ORDER.match(order) or parse_instructions(order)) and not sentence.is_question
        if is_order and len(order) <= SHORT and stems(order) and not _OF_THE_MOMENT.search(order):
            first = order[0].upper() if order.split()[0].isalpha() or "'" in order[:4] else order[0]
            orders.append(excerpt(f"{first}{order[1:].rstrip('.!')}.", SHORT))
    return orders


def _chores(event: Event, rework: Rework, steps: list[int]) -> Iterator[Incident]:
    """A chore is no fault, so the work that it took was not wasted; a failure in CI is one."""
    text = event.step.text
    wishes = [" ".join(each.text.lower().replace("’", "'").split()) for each in sentences(text)]
    for chore in _CHORES if len(text) <= 2 * SHORT else ():
        if any(re.search(chore.asked, wish) and not _NEGATED.search(wish) for wish in wishes):
            spent = rework.after(steps)
            yield incident(
                "request",
                f"({chore.name})",
                event,
                quote=text,
                problem=f"After a change, the user has to ask the agent to {chore.name}.",
                advice=chore.advice,
                names_checks=chore.checks,
                before=chore.before,
                cues=chore.cues,
                id=short_hash(event.mark, chore.name)[:10],
                **(spent if chore.before == "git push" else {"corrections": spent["corrections"]}),
            )


def _said(event: Event, rework: Rework, objection: list[int]) -> Iterator[Incident]:
    """An order is its own lesson. Other pushback says that something went wrong, and a reader must say what."""
    text = event.step.text
    orders = orders_in(text)[:5]
    for number, order in enumerate(orders or [""] * len(set(objection) - rework.charged)):
        is_for_good = _LASTING.search(order) or re.search(r"(?i)from now on|told you", text)
        yield incident(
            "correction",
            " ".join(stems(order or text)) or event.mark,
            event,
            quote=text,
            problem=f"The user had to say: “{excerpt(text, SHORT)}”",
            advice=order,
            check=check_for(order),
            phrase=True,
            cues=[[order.rstrip(".")]] if order else [],
            needs=1 if is_for_good and objection else 2,
            id=short_hash(event.mark, number)[:10],
            **rework.after(objection),
        )
