"""What optimising reads and writes besides its artifacts: prompts, reports, and suites drafted from sessions."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rto_mcp.api import sources
from rto_mcp.api.analyze import analyze_loaded
from rto_mcp.api.skills import skill_from_sessions
from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError
from rto_mcp.core.findings import Severity
from rto_mcp.core.project import INSTRUCTION_FILES
from rto_mcp.core.redaction import redact, redacted
from rto_mcp.core.store import write_atomic
from rto_mcp.core.text import read_text
from rto_mcp.optimize.advice import untested_edits
from rto_mcp.optimize.artifacts import SUMMARY
from rto_mcp.optimize.edits import with_addition
from rto_mcp.optimize.results import LoopResult, OptimizationResult
from rto_mcp.optimize.rewriter import Rewrite
from rto_mcp.optimize.vetting import Bounds


def read_prompt(path: Path) -> str:
    """A prompt's file, a CLAUDE.md, or a skill's file or folder."""
    return read_text(path / "SKILL.md" if path.is_dir() else path).strip()


def given_prompt(text: str) -> str:
    """The text itself, unless it names a file. A mistyped name is an error, not a prompt to pay for."""
    return read_prompt(Path(text)) if _names_a_file(text) else text


def given_rival(
    prompt: str, candidate: str | None, addition: str | None, growth: float, locked: Sequence[str]
) -> str | None:
    """The prompt with the `addition`, or else the `candidate`, which is vetted as any rewrite is."""
    if addition is not None:
        if not (lines := given_prompt(addition).strip()):
            raise InputError("there are no lines to add")
        return with_addition(prompt, lines)
    if candidate is None:
        return None
    result = Rewrite(prompt, [], Bounds.of(prompt, growth, locked)).read_candidate(given_prompt(candidate))
    if result.rejected:
        raise InputError(f"the candidate is rejected: {result.rejected}")
    return result.optimized_prompt


def lesson_line(name: str, sessions: Sequence[str], access: Access) -> str:
    """The lesson with this id, as a line of a prompt."""
    from rto_mcp.api.lessons import find_lesson

    return f"- {find_lesson(name, sessions, access)[0].advice}"


def is_instructions(text: str) -> bool:
    """Whether this names a file that an assistant reads beside its system prompt."""
    names = {"SKILL.md", "GEMINI.md", *INSTRUCTION_FILES}
    return _names_a_file(text) and (Path(text).name in names or Path(text).is_dir())


def _names_a_file(text: str) -> bool:
    exists = any(map(os.path.isfile, (text, f"{text}/SKILL.md")))
    return exists or (text.endswith((".md", ".txt")) and len(text.split()) == 1)


def summary(result: LoopResult) -> dict[str, Any]:
    """The result without its traces, with secrets masked."""
    return redacted(result).model_dump(mode="json", exclude={"iterations": {"__all__": {"trace", "analysis"}}})


def require_apart(output: Path, artifacts: Path, skill: Path | None) -> None:
    """Refuse a name for the result that the artifacts or the skill will need, as a file or as a folder."""
    taken = [artifacts / SUMMARY, artifacts / "iteration_1", *([skill / "SKILL.md"] if skill else [])]
    if any(Path(os.path.realpath(each)).is_relative_to(os.path.realpath(output)) for each in taken):
        raise InputError(f"{output} is needed for the artifacts or the skill; choose another name for the output")


def write_result(path: Path, result: LoopResult) -> None:
    """A page, JSON or, under any other name, the recommended prompt."""
    if path.suffix.lower() in (".html", ".htm"):
        from rto_mcp.report.html import optimization_page

        text = optimization_page(redacted(result))
    else:
        text = json.dumps(summary(result)) + "\n" if path.suffix.lower() == ".json" else redact(result.final_prompt)
    write_atomic(path, text)


def edits_from(names: Sequence[str], prompt: str, access: Access) -> OptimizationResult:
    """Untested edits from the findings of a run, or from what recurs in several."""
    return untested_edits(prompt, skill_from_sessions(names, access).findings)


def export_suite(names: Sequence[str], path: Path, access: Access) -> tuple[int, list[str]]:
    """Write the task of each session that has a finding. Gives their number, and why any file was passed over."""
    if os.path.lexists(path):
        raise InputError(f"{path} exists; choose another name for the draft")
    drafts: dict[str, dict[str, Any]] = {}
    problems = []
    for source in (source for name in names for source in sources.expand(name, access)):
        try:
            traces = sources.load_traces(source, access)
        except InputError as error:
            problems.append(str(error))
            continue
        for trace in traces:
            found = analyze_loaded(trace, access).at_least(Severity.MEDIUM)
            if found and (task := redact(trace.task).strip()):
                notes = sorted({pattern.rule or pattern.type for pattern in found})
                drafts.setdefault(task, {"task": task, "expect": {}, "source": trace.source, "findings": notes})
    if not drafts:
        raise InputError(problems[0] if problems else "none of these sessions has both a task and a finding")
    write_atomic(path, "".join(json.dumps(draft, ensure_ascii=False) + "\n" for draft in drafts.values()))
    return len(drafts), problems
