"""What `generate_skill` answers: text to word lessons from, proposed lines, or a written skill."""

from dataclasses import dataclass
from typing import Any

from rto_mcp.api import skills
from rto_mcp.api.lessons import briefs, list_lessons, wording
from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError
from rto_mcp.core.redaction import redact
from rto_mcp.history.lessons import Lesson
from rto_mcp.report.lessons import history
from rto_mcp.report.scans import cost
from rto_mcp.server.pages import PAGE_BYTES, fitted
from rto_mcp.skills.folder import skill_folder, write_skill
from rto_mcp.skills.skill import Skill

WORD_THEM = 'For better lessons, call generate_skill with view="findings", and group and word them yourself.'
STORED = "The lessons are also stored as proposals; lines=true lists them with their ids and checks."


@dataclass(frozen=True)
class Asked:
    name: str
    run_id: str
    source: str
    output_dir: str
    lines: bool
    force: bool
    lessons: Any
    description: str
    view: str
    page: int

    @property
    def sources(self) -> list[str]:
        return [self.source] if self.source else []


def answer(asked: Asked, access: Access, text_bytes: int) -> dict[str, Any] | str:
    if asked.view and not asked.lessons:
        is_of_runs = asked.view == "findings"
        lines = briefs.findings_brief(asked.sources, access) if is_of_runs else briefs.instructions_brief(access)
        return _page([*map(redact, lines)], asked.page, text_bytes)
    worded = wording.parse_lessons(asked.lessons or [])
    writes = not asked.lines and bool(asked.name or not worded)
    if writes:
        skill_folder(asked.name, access.check(asked.output_dir), asked.force)
    lessons: list[Lesson] = []
    if asked.run_id:
        skill = skills.skill_from_run(asked.run_id, worded)
    elif worded:
        lessons, summary = wording.propose(worded, asked.sources, access)
        skill = skills.skill_from_lessons(lessons, summary.sessions, access, most=len(lessons))
    else:
        skill = skills.skill_from_sessions(asked.sources, access)
        lessons = [] if writes else list_lessons(asked.sources, access).lessons
    data: dict[str, Any] = {"proven": skill.proven, "benefit": skill.benefit}
    if writes:
        skill.left_out += _not_proposed(lessons)
        skill.description = asked.description.strip() or skill.description
        path = write_skill(skills.worth_writing(skill), asked.name, access.check(asked.output_dir), force=asked.force)
        practices = [each["line"] for each in skills.proposed_lines(skill)]
        data |= {"path": str(path), "description": skill.description, "practices": practices}
        data |= {"next": STORED} if lessons else {}
    else:
        data |= _proposals(skill, lessons, bool(worded))
    data |= {"left_out": skill.left_out} if skill.left_out else {}
    is_worded = worded or asked.run_id or any(lesson.worded for lesson in lessons)
    return _fitted(data | ({} if is_worded else {"hint": WORD_THEM}))


def _proposals(skill: Skill, lessons: list[Lesson], are_worded: bool) -> dict[str, Any]:
    settled = _not_proposed(lessons)
    if not (settled or are_worded):
        skills.worth_writing(skill)
    lines, by_advice = skills.proposed_lines(skill), {lesson.advice: lesson for lesson in lessons}
    for line, practice in zip(lines, skill.practices, strict=True):
        if lesson := by_advice.get(practice.text) or next((x for x in lessons if x.id == practice.lesson), None):
            line |= {"id": lesson.id, "because": cost(lesson) if are_worded else line["because"][:160]}
            line |= {"check": lesson.check.sentence} if lesson.check else {}
    then = f"run `{briefs.lessons_command()} accept ID` (or `reject ID`)" if lessons else "add to CLAUDE.md"
    data = {"lines": lines, "next": f"Show these to the user. Only for those that they choose, {then}."}
    return data | ({"not_proposed": settled} if settled else {})


def _not_proposed(lessons: list[Lesson]) -> list[str]:
    return [
        f"“{each.advice}”: {history(each) if each.decided else f'written already, as {each.written}'}"
        for each in lessons
        if each.status != "new"
    ]


def _fitted(data: dict[str, Any]) -> dict[str, Any]:
    """Whole lines are left off the end before any is cut."""
    for name in ("not_proposed", "left_out", "lines", "practices"):
        while "shortened" in fitted(data, PAGE_BYTES) and len(data.get(name, ())) > 2:
            data[name].pop()
            data[f"more_{name}"] = data.get(f"more_{name}", 0) + 1
    return fitted(data, PAGE_BYTES)


def _page(lines: list[str], number: int, limit: int) -> str:
    pages: list[list[str]] = [[]]
    room = limit - 100
    for line in lines:
        if (room := room - (size := len(line.encode(errors="replace")) + 1)) < 0:
            pages.append([])
            room = limit - 100 - size
        pages[-1].append(line)
    if not 1 <= number <= len(pages):
        raise InputError(f"there is no page {number}; the last is {len(pages)}")
    more = [f"# Page {number} of {len(pages)}. Read on with page={number + 1}."] if number < len(pages) else []
    return "\n".join([*pages[number - 1], *more])
