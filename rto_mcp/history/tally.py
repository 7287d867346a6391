"""Sessions and their incidents in a scratch database, so that grouping them takes disk and not memory."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import Literal, NamedTuple

from rto_mcp.core.findings import READER
from rto_mcp.history import phrases
from rto_mcp.history.digest import SESSION, Incident
from rto_mcp.history.sessions import Session
from rto_mcp.history.summary import Order

MAX_PHRASES = 20_000
"""Beyond this many different messages, the rarest are grouped only when their words are the same."""

Span = Literal["day", "week", "month"]

_SCHEMA = """
CREATE TABLE session (id INTEGER PRIMARY KEY, project, day, after, price);
CREATE TABLE chance (name, session, times, PRIMARY KEY (session, name)) WITHOUT ROWID;
CREATE TABLE incident (
    session, project, kind, key, phrase, rule, advice, remedied, weight, needs, steps, tokens, chance, retry,
    trace, body
);
"""
_SETTLE = """
UPDATE session SET project = '' WHERE project IN (SELECT project FROM session GROUP BY project HAVING count() = 1);
UPDATE incident SET project = (SELECT project FROM session WHERE id = incident.session);
CREATE INDEX incident_by_group ON incident (project, kind, key, session);
CREATE INDEX chance_by_name ON chance (name);
"""
_GROUPS = """
SELECT incident.project, kind, key, count(DISTINCT session) AS sessions, sum(steps) AS steps, sum(tokens) AS tokens,
    sum(tokens * price) AS dollars
FROM incident JOIN session ON id = session
WHERE :rule = '' OR :rule = kind OR instr(' ' || rule || ' ', ' ' || :rule || ' ')
GROUP BY 1, 2, 3 HAVING sessions >= max(needs) OR count(DISTINCT CASE needs WHEN 2 THEN session END) >= 2
ORDER BY {order} * max(weight) DESC, sessions DESC, steps DESC, tokens DESC, 1, 2, 3
"""
_PHRASES = """
SELECT project, kind, key FROM incident WHERE phrase GROUP BY 1, 2, 3
ORDER BY kind = 'request', count() DESC, length(key), key LIMIT ?
"""
_ORDERS = {"sessions": "sessions", "steps": "sum(steps)", "tokens": "sum(tokens)", "dollars": "dollars"}
_IN_GROUP = "incident.project = ? AND kind = ? AND key = ?"


class Group(NamedTuple):
    """The incidents of one kind and key in one project."""

    project: str
    kind: str
    key: str
    sessions: int
    steps: int
    tokens: int
    dollars: float | None


class Exposure(NamedTuple):
    """One session's incidents and opportunities."""

    day: date | None
    after: bool | None
    incidents: int
    opportunities: int


class Tally:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")  # a private file that is deleted when it is closed, or the process dies
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def add(self, session: Session, after: bool | None) -> None:
        day = session.day and session.day.isoformat()
        row = (session.project, day, after, session.digest.dollars_per_token)
        number = self._db.execute("INSERT INTO session VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
        chances = Counter([SESSION, *(name for mark in session.marks for name in mark.chances)])
        self._db.executemany("INSERT INTO chance VALUES (?, ?, ?)", ((name, number, n) for name, n in chances.items()))
        types = {finding.rule: finding.type for finding in session.findings}
        for trace, it in session.incidents:
            names = f"{it.rule} {it.key if it.rule == READER else types.get(it.rule, '')}"
            what = (it.kind, it.key, it.phrase, names, it.advice, it.remedied)
            worth = (0.4 if it.general else 1, it.needs, it.wasted_steps, it.wasted_tokens)
            counted = (it.chances[0], it.then and it.chances[-1])
            self._db.execute(
                "INSERT INTO incident VALUES (?, '', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (number, *what, *worth, *counted, trace, it.model_dump_json(exclude_defaults=True)),
            )

    def settle(self) -> None:
        """Pool the sessions that are alone in their project, as a benchmark's are, and join similar messages."""
        self._db.executescript(_SETTLE)
        typed: dict[tuple[str, bool], list[phrases.Phrase]] = {}  # a request can repeat a correction, and join it
        for project, kind, key in self._db.execute(_PHRASES, (MAX_PHRASES,)):
            typed.setdefault((project, kind == "instruction"), []).append(phrases.Phrase(kind, key))
        for (project, _), said in typed.items():
            renamed = ((*leader, project, *phrase) for phrase, leader in phrases.merge(said))
            self._db.executemany(f"UPDATE incident SET kind = ?, key = ? WHERE {_IN_GROUP}", renamed)

    def groups(self, order: Order, rule: str) -> Iterator[Group]:
        """Those that recur, the weightiest first. Advice that would suit any project weighs less."""
        return map(
            Group._make, self._db.execute(_GROUPS.format(order=f"coalesce({_ORDERS[order]}, 0)"), {"rule": rule})
        )

    def wording(self, group: Group) -> Incident:
        """The incident whose advice most sessions agree on.

        A remedy beats having none, once it has often worked. Of the user's words, a correction beats a request.
        """
        (body,) = self._db.execute(
            f"SELECT min(body) FROM incident WHERE {_IN_GROUP} GROUP BY advice ORDER BY"
            " max(remedied) AND count(DISTINCT session) >= ? DESC, max(phrase) AND min(needs) > 2,"
            " count(DISTINCT session) DESC, max(remedied) DESC,"
            " max(phrase) AND instr(advice, '?'), length(advice), advice LIMIT 1",
            (*group[:3], max(2, group.sessions / 4)),
        ).fetchone()
        return Incident.model_validate_json(body)

    def chances(self, group: Group) -> list[str]:
        """The opportunities at which its incidents happened."""
        query = f"SELECT chance FROM incident WHERE {_IN_GROUP} GROUP BY chance ORDER BY count() DESC, chance LIMIT 50"
        return [chance for (chance,) in self._db.execute(query, group[:3])]

    def examples(self, group: Group, most: int) -> list[tuple[int, Incident]]:
        """The first incident of each of the latest sessions, with its trace."""
        rows = self._db.execute(
            f"SELECT trace, body, min(incident.rowid) FROM incident JOIN session ON id = session WHERE {_IN_GROUP}"
            " GROUP BY session ORDER BY day DESC, session LIMIT ?",
            (*group[:3], most),
        )
        return [(trace, Incident.model_validate_json(body)) for trace, body, _ in rows]

    def exposures(self, group: Group, chances: Sequence[str]) -> Iterator[Exposure]:
        """Each session of the project that had one of these opportunities, or an incident.

        The retry that put an incident right belongs to that incident, and is no new opportunity.
        """
        listed = f"({', '.join('?' * len(chances))})"
        rows = self._db.execute(
            f"""SELECT day, after, sum(incidents), sum(times) FROM (
                SELECT session, 1 AS incidents, -(retry IN {listed}) AS times FROM incident WHERE {_IN_GROUP}
                UNION ALL SELECT session, 0, times FROM chance WHERE name IN {listed}
            ) JOIN session ON id = session WHERE project = ? GROUP BY session""",
            (*chances, *group[:3], *chances, group.project),
        )
        for day, after, incidents, times in rows:
            times = 1 if SESSION in chances else max(times, incidents)
            yield Exposure(day and date.fromisoformat(day), after, min(incidents, times), times)

    def checks(self, project: str) -> dict[str, str]:
        """For each purpose, the command that passed in most of the project's sessions."""
        rows = self._db.execute(
            "SELECT name FROM chance JOIN session ON id = session WHERE name GLOB 'passed:*' AND project = ?"
            " GROUP BY name HAVING count() > 1 ORDER BY count(), name",
            (project,),
        )
        return {purpose: head for _, purpose, head in (name.split(":", 2) for (name,) in rows)}


def span_for(days: Sequence[date]) -> Span:
    """The length of period that makes a readable trend."""
    length = (max(days) - min(days)).days if days else 0
    return "day" if length <= 21 else "week" if length <= 210 else "month"


def period_start(day: date, span: Span) -> date:
    return day.replace(day=1) if span == "month" else day - timedelta(days=day.weekday() if span == "week" else 0)
