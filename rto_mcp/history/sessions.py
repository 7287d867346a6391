"""The sessions that a scan covers. A session is a trace with its resumed and forked copies and its subagents' files."""

import os
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from itertools import groupby
from pathlib import Path

from rto_mcp.core.findings import READER
from rto_mcp.core.outcomes import Grade
from rto_mcp.core.text import well_formed
from rto_mcp.history.digest import Digest, DigestFinding, Incident, Mark
from rto_mcp.history.index import Index
from rto_mcp.history.outcomes.table import Table
from rto_mcp.history.summary import Failure, Filters, Row

MAX_CHAIN = 50
"""How many times over a session can be resumed from a part of itself and still be known as one."""

_SELECT = """
CREATE TEMP TABLE member AS
SELECT traces.id AS trace, origin, origin AS family, chosen.path, source, size_rank, project, started
FROM chosen CROSS JOIN files ON files.path = chosen.path AND setup = :setup
    CROSS JOIN (SELECT *, -size AS size_rank FROM traces) AS traces ON file = files.id
WHERE (:since IS NULL OR substr(started, 1, 10) >= :since) AND (:until IS NULL OR substr(started, 1, 10) <= :until)
    AND (:model = '' OR instr(lower(model), lower(:model)))
    AND (:project = '' OR instr(lower(project), lower(:project)) OR instr(lower(cwd), lower(:project)))
"""
_JOIN_FAMILIES = """
UPDATE member SET family = whole.family FROM (
    SELECT part.trace, min(whole.family) AS family
    FROM member AS part CROSS JOIN anchors ON anchors.id = part.origin
        CROSS JOIN member AS whole ON whole.trace = anchors.trace
    GROUP BY part.trace
) AS whole WHERE whole.trace = member.trace AND whole.family != member.family
"""
_FULLEST_FIRST = "origin != family, size_rank, path, trace"


@dataclass
class Session:
    """Its trace, source, project and score are those of its fullest file."""

    source: str
    path: Path
    project: str
    started: datetime | None
    digest: Digest
    traces: int = 0
    reviewed: bool = False
    marks: list[Mark] = field(default_factory=list)
    findings: list[DigestFinding] = field(default_factory=list)
    incidents: list[tuple[int, Incident]] = field(default_factory=list)
    """Each with the index's number for the trace that holds it."""

    @property
    def day(self) -> date | None:
        return self.started and self.started.date()

    def add(self, trace: int, digest: Digest) -> None:
        """Take from a file what no fuller one had. Its review may be of steps that they share."""
        self.traces += 1
        self.reviewed |= digest.reviewed
        seen = {mark.id for mark in self.marks}
        read = {finding.mark for finding in self.findings if finding.rule == READER}

        def is_new(found: DigestFinding | Incident) -> bool:
            return found.mark not in (read if found.rule == READER else seen)

        self.marks += [mark for mark in digest.marks if mark.id not in seen]
        self.findings += filter(is_new, digest.findings)
        self.incidents += [(trace, incident) for incident in digest.incidents if is_new(incident)]


class SessionSet:
    """The chosen files' traces that pass the filters on date, project and model."""

    def __init__(self, index: Index, filters: Filters, table: Table | None = None) -> None:
        self.db: sqlite3.Connection = index.db
        self._setup, self._table = index.setup, table or Table()
        self.has_outcomes = bool(self._table.rows)
        """Known once the sessions have been gone through."""
        self.db.execute(_SELECT, {**filters.model_dump(mode="json"), "setup": index.setup})
        self.db.execute("CREATE UNIQUE INDEX temp.member_by_trace ON member (trace)")
        for _ in range(MAX_CHAIN):
            if not self.db.execute(_JOIN_FAMILIES).rowcount:
                break
        self.db.execute(f"CREATE INDEX temp.member_by_family ON member (family, {_FULLEST_FIRST})")

    def sessions(self) -> Iterator[Session]:
        members = self.db.execute(
            "SELECT family, trace, source, path, project, started, (SELECT digest FROM traces WHERE id = trace)"
            f" FROM member ORDER BY family, {_FULLEST_FIRST}"
        )
        for _, family in groupby(members, key=lambda member: member[0]):
            session = None
            for _, trace, source, path, project, started, text in family:
                digest = Digest.model_validate_json(text)
                digest.grade = self._table.grade(os.fsdecode(path), digest.number, digest.grade)
                digest.doubt = digest.doubt and digest.doubt.given(digest.grade.passed)
                self.has_outcomes |= digest.grade.passed is not None
                began = datetime.fromisoformat(started) if started else None
                session = session or Session(source, Path(os.fsdecode(path)), project, began, digest)
                session.add(trace, digest)
            if session and session.marks:  # a file can hold nothing but a title
                yield session

    def rows(self) -> Iterator[Row]:
        """Every trace, in the order of the files' paths."""
        fullest = f"SELECT source FROM member WHERE family = this.family ORDER BY {_FULLEST_FIRST} LIMIT 1"
        order = self.db.execute(f"SELECT trace, path, project, ({fullest}) FROM member AS this ORDER BY path, trace")
        for trace, path, project, first in order:
            query = "SELECT row, json_extract(digest, '$.grade') FROM traces WHERE id = ?"
            text, own = self.db.execute(query, (trace,)).fetchone()
            row = Row.model_validate_json(text)
            grade = self._table.grade(os.fsdecode(path), row.number, Grade.model_validate_json(own or "{}"))
            row.outcome = None if grade.passed is None else grade
            row.project, row.copy_of = project, "" if first == row.source else first
            yield row

    def total(self) -> int:
        """The traces of the chosen files that have steps, whatever the filters."""
        query = "SELECT count() FROM chosen CROSS JOIN files USING (path) CROSS JOIN traces ON file = files.id"
        return int(self.db.execute(f"{query} WHERE setup = ? AND traces.size", (self._setup,)).fetchone()[0])

    def failures(self) -> Iterator[Failure]:
        query = (
            "SELECT path, error FROM chosen CROSS JOIN files USING (path) WHERE setup = ? AND error != '' ORDER BY path"
        )
        for path, error in self.db.execute(query, (self._setup,)):
            yield Failure(source=well_formed(os.fsdecode(path)), error=error)

    def about(self, trace: int) -> tuple[str, str, str, str]:
        """A trace's source, id, working folder, and the standing instructions that it records."""
        query = "SELECT source, json_extract(digest, '$.trace_id'), cwd, instructions FROM traces WHERE id = ?"
        source, trace_id, cwd, instructions = self.db.execute(query, (trace,)).fetchone()
        return source, trace_id or "", cwd, instructions


Selection = SessionSet  # its name in 0.1.0
