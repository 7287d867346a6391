"""Sessions and their incidents in a scratch database, so that grouping them takes disk and not memory."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Literal, NamedTuple

from rto_mcp.history import costs, phrases
from rto_mcp.history.book import KeptLesson
from rto_mcp.history.digest import FIRED, SAID, SESSION, Incident
from rto_mcp.history.lessons import Since
from rto_mcp.history.sessions import Session
from rto_mcp.history.summary import Order

MAX_PHRASES = 20_000
"""Beyond this many different messages, the rarest are grouped only when their words are the same."""
KEPT = "kept "
"""Begins the topic of the incidents that belong to a kept lesson; its id follows."""

Span = Literal["day", "week", "month"]

_REST = """session, name, time, rule, advice, remedied, needs, detail, weight, steps, tokens, dollars, corrections,
    seconds, cost, chance, retry, trace, body"""
_SCHEMA = f"""
CREATE TABLE session (id INTEGER PRIMARY KEY, project, day, after, started, reviewed);
CREATE TABLE chance (name, session, times, PRIMARY KEY (session, name)) WITHOUT ROWID;
CREATE TABLE incident (project, topic, {_REST});
CREATE TABLE claim (lesson, project, name, topic);
"""
_POOL = """
WITH alone AS (SELECT project FROM session GROUP BY project HAVING count() = 1)
UPDATE session SET project = '' WHERE project IN alone AND (SELECT count(DISTINCT project) FROM session) > 1;
UPDATE incident SET project = (SELECT project FROM session WHERE id = incident.session);
CREATE INDEX incident_by_group ON incident (project, topic, session);
CREATE INDEX chance_by_name ON chance (name);
"""
_CLAIM = f"""
CREATE TABLE claimed AS
    SELECT lesson, incident.rowid AS number, incident.project AS project FROM claim JOIN incident USING (name)
    UNION SELECT lesson, incident.rowid, incident.project FROM claim JOIN incident USING (topic)
        WHERE claim.project = incident.project OR '' IN (claim.project, incident.project);
INSERT INTO incident
    SELECT home, '{KEPT}' || lesson, {_REST} FROM claimed JOIN incident ON incident.rowid = number
    JOIN (SELECT lesson, iif(min(project) = max(project), project, '') AS home FROM claimed GROUP BY 1) USING (lesson);
DELETE FROM incident WHERE rowid IN (SELECT number FROM claimed);
"""
_GROUPS = f"""
SELECT project, topic, count(DISTINCT session) AS sessions, sum(steps) AS steps, sum(tokens) AS tokens,
    sum(dollars), sum(corrections), sum(seconds), sum(cost)
FROM incident WHERE :rule = '' OR instr(' ' || rule || ' ', ' ' || :rule || ' ')
GROUP BY 1, 2 HAVING topic GLOB '{KEPT}*' OR count(DISTINCT iif(advice = '', NULL, session)) >= min(needs)
ORDER BY topic GLOB '{KEPT}*' AND :order = 'cost' DESC, {{order}} * max(weight) DESC, sessions DESC, steps DESC,
    tokens DESC, 1, 2
"""
_PHRASES = f"""
SELECT project, topic, json_extract(body, '$.key') AS stems FROM incident WHERE json_extract(body, '$.phrase')
GROUP BY 1, 2, 3 ORDER BY topic GLOB '{SAID}*', max(advice) = '', count() DESC, length(stems), stems LIMIT ?
"""
_ORDERS = {"cost": "sum(cost)", "sessions": "sessions", "steps": "sum(steps)", "tokens": "sum(tokens)"}
_IN_GROUP = "incident.project = ? AND topic = ?"


class Group(NamedTuple):
    """The incidents on one topic in one project."""

    project: str
    topic: str
    sessions: int
    steps: int
    tokens: int
    dollars: float | None
    corrections: int
    seconds: float
    cost: float


class Exposure(NamedTuple):
    """One session's incidents and opportunities."""

    day: date | None
    after: bool | None
    incidents: int
    opportunities: int


class IncidentTable:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")  # a private file that is deleted when it is closed, or the process dies
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def add(self, session: Session, after: bool | None) -> None:
        day, started = session.day and session.day.isoformat(), _seconds(session.started)
        row = (session.project, day, after, started, session.reviewed)
        number = self._db.execute("INSERT INTO session VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
        chances = Counter([SESSION, *(name for mark in session.marks for name in mark.chances)])
        self._db.executemany("INSERT INTO chance VALUES (?, ?, ?)", ((name, number, n) for name, n in chances.items()))
        for trace, it in session.incidents:
            dollars = costs.dollars_of(it, session.digest.dollars_per_token)
            row_of_incident = (
                *("", it.topic, number, it.id, _seconds(it.time) or started, f"{it.kind} {it.rule} {it.type}"),
                *(it.advice, it.remedied, it.needs if it.advice else None, it.detail),
                *(costs.GENERAL if it.general else 1, it.wasted_steps, it.wasted_tokens, dollars),
                *(it.corrections, it.rework_seconds, costs.cost_of(it, dollars)),
                *(it.chances[0], it.then and it.chances[-1], trace, it.model_dump_json(exclude_defaults=True)),
            )
            self._db.execute(f"INSERT INTO incident VALUES ({_marks(row_of_incident)})", row_of_incident)

    def settle(self, kept: Sequence[KeptLesson]) -> None:
        """Pool the sessions that are alone in their project, as a benchmark's are, and group the incidents.

        Similar words become one topic, and each kept lesson takes the incidents that belong to it.
        """
        self._db.executescript(_POOL)
        known = {topic.removeprefix(SAID): topic for each in kept for topic in each.topics if topic.startswith(SAID)}
        said: dict[str, dict[str, str]] = defaultdict(known.copy)
        for project, topic, stems in self._db.execute(_PHRASES, (MAX_PHRASES,)):
            said[project].setdefault(stems, topic)
        for project, topics in said.items():
            leaders = {phrase: phrase for phrase in topics} | dict(phrases.merge(topics))
            renamed = ((topics[leader], project, SAID + phrase) for phrase, leader in leaders.items())
            self._db.executemany(f"UPDATE incident SET topic = ? WHERE {_IN_GROUP}", renamed)
        for each in kept:
            claims = [*((name, None) for name in each.findings), *((None, topic) for topic in each.topics)]
            self._db.executemany("INSERT INTO claim VALUES (?, ?, ?, ?)", ((each.id, each.project, *c) for c in claims))
        if kept:
            self._db.executescript(_CLAIM)

    def groups(self, order: Order, rule: str) -> Iterator[Group]:
        """Those that make a lesson, the weightiest first. Advice that would suit any project weighs less."""
        query = _GROUPS.format(order=f"coalesce({_ORDERS.get(order, 'sum(dollars)')}, 0)")
        return map(Group._make, self._db.execute(query, {"rule": rule, "order": order}))

    def wording(self, group: Group) -> tuple[int, Incident]:
        """The incident whose advice most sessions agree on, with its trace. A remedy wins once it has often worked."""
        (found,) = self._incidents(
            f"SELECT trace, body, max(cost) FROM incident WHERE {_IN_GROUP} GROUP BY advice ORDER BY advice = '',"
            " json_extract(body, '$.phrase') IS 1 AND json_extract(body, '$.check') IS NULL,"
            " max(remedied) AND count(DISTINCT session) >= ? DESC, count(DISTINCT session) DESC, max(remedied) DESC,"
            " max(cost) DESC, length(advice), advice LIMIT 1",
            (*group[:2], max(2, group.sessions / 4)),
        )
        return found

    def commonest(self, column: Literal["chance", "detail", "name"], group: Group, most: int) -> list[str]:
        """The opportunities, details or ids of its incidents."""
        query = (
            f"SELECT {column} FROM incident WHERE {_IN_GROUP} AND {column} != '' GROUP BY 1"
            " ORDER BY count(DISTINCT session) DESC, max(cost) DESC, 1 LIMIT ?"
        )
        return [value for (value,) in self._db.execute(query, (*group[:2], most))]

    def examples(self, group: Group, most: int) -> list[tuple[int, Incident]]:
        """The costliest incident of each of the latest sessions, with its trace."""
        return self._incidents(
            f"SELECT trace, body, max(cost) FROM incident JOIN session ON id = session WHERE {_IN_GROUP}"
            " GROUP BY session ORDER BY started DESC, session LIMIT ?",
            (*group[:2], most),
        )

    def unworded(self, most: int) -> list[tuple[int, Incident]]:
        """Findings of reviews, and then pushback, that no kept lesson holds; the costliest first."""
        return self._incidents(
            f"SELECT trace, body, max(cost) FROM incident WHERE topic NOT GLOB '{KEPT}*' AND name != ''"
            " AND (rule GLOB 'review *' OR corrections AND rule NOT GLOB 'request *') AND cost > 0"
            " GROUP BY name ORDER BY rule GLOB 'review *' DESC, max(cost) DESC, name LIMIT ?",
            (most,),
        )

    def since(self, lesson: KeptLesson, moment: datetime) -> Since:
        """What the project's sessions show after a moment."""
        sessions, reviewed, recurred = self._db.execute(
            """WITH again AS (SELECT session FROM incident WHERE topic = :topic AND time > :moment)
            SELECT count(), total(reviewed), total(id IN again) FROM session
            WHERE id IN again OR (started > :moment AND (project = :project OR '' IN (project, :project)))""",
            {"topic": KEPT + lesson.id, "moment": moment.timestamp(), "project": lesson.project},
        ).fetchone()
        query = "SELECT total(times) FROM chance WHERE name = ?"
        fired = self._db.execute(query, (FIRED + lesson.check.id,)).fetchone()[0] if lesson.check else None
        return Since(sessions=sessions, reviewed=reviewed, recurred=recurred, fired=fired)

    def exposures(self, group: Group, chances: Sequence[str]) -> Iterator[Exposure]:
        """Each session of the project that had one of these opportunities, or an incident.

        The retry that put an incident right belongs to that incident, and is no new opportunity.
        """
        listed = f"({_marks(chances)})"
        rows = self._db.execute(
            f"""SELECT day, after, sum(incidents), sum(times) FROM (
                SELECT session, 1 AS incidents, -(retry IN {listed}) AS times FROM incident WHERE {_IN_GROUP}
                UNION ALL SELECT session, 0, times FROM chance WHERE name IN {listed}
            ) JOIN session ON id = session GROUP BY session
            HAVING project = ? OR sum(incidents) OR (? = '' AND ? GLOB '{KEPT}*')""",
            (*chances, *group[:2], *chances, group.project, *group[:2]),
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

    def _incidents(self, query: str, values: Sequence[object]) -> list[tuple[int, Incident]]:
        return [(trace, Incident.model_validate_json(body)) for trace, body, _ in self._db.execute(query, values)]


def _marks(values: Iterable[object]) -> str:
    return ", ".join("?" for _ in values)


def _seconds(time: datetime | None) -> float | None:
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp() if time else None


def span_for(days: Sequence[date]) -> Span:
    """The length of period that makes a readable trend."""
    length = (max(days) - min(days)).days if days else 0
    return "day" if length <= 21 else "week" if length <= 210 else "month"


def period_start(day: date, span: Span) -> date:
    return day.replace(day=1) if span == "month" else day - timedelta(days=day.weekday() if span == "week" else 0)


Tally = IncidentTable  # its name in 0.1.0
