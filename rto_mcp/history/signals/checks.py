"""What the project's linters and commit hook keep objecting to."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from rto_mcp.analysis.regex import Regex, line_at
from rto_mcp.history.digest import Incident
from rto_mcp.history.events import Call, code, incident

MAX_REPAIR = 10
"""A lint fault costs the calls up to the next run of the linter, if that comes within this many."""

_DIAGNOSTICS = tuple(
    (cue, Regex(pattern, flags=re.MULTILINE))
    for cue, pattern in (
        (")", r"\.\w{1,4}:\d{1,6}:.{1,400} \(([a-z0-9-]{3,40})\)$"),  # golangci-lint, pylint
        (":", r"\.\w{1,4}:\d{1,6}:\d{1,4}: ([A-Z]{1,4}\d{3,4})\b"),  # flake8, gosec
        ("-->", r"^([A-Z]{1,4}\d{3,4}) .{1,300}\n {0,8}-->"),  # ruff
        ("error", r"^ {1,8}\d{1,6}:\d{1,4} {1,8}error .{1,300}  (?:@?[\w-]{1,30}/)?([\w-]{3,50})$"),  # eslint
        ("━", r" (?:lint|assist)/\w{1,20}/(\w{3,50}) "),  # biome
        ("error TS", r"error (TS\d{4,5}):"),
        ("error:", r"\.pyi?:\d{1,6}:.{1,400}  \[([a-z-]{3,30})\]$"),  # mypy
        ("clippy", r"index\.html#(\w{3,50})"),
    )
)
_CODE = re.compile(r"(?!TS)[A-Z]{1,4}\d{3,4}")
"""A rule's number cannot carry words, so it may be repeated. A rule's name is, only if lint.toml lists it."""
_FILE = re.compile(r"(?<![\w.-])([\w.-]{1,100}\.\w{1,4})(?=[:(]\d|\n)")
_HOOK = Regex(r"(?:pre-commit|husky|lefthook|lint-staged)\b.{0,60}(?:fail|error|exit)|^- hook id: ", flags=re.I | re.M)


def lint_faults(calls: list[Call]) -> Iterator[Incident]:
    """Only faults in files that the agent had edited are its own."""
    edited: set[str] = set()
    for at, call in enumerate(calls):
        edited.update(edit.path.rpartition("/")[2] for edit in call.action.edits)
        runs = [run for run in call.runs if run.purpose in ("lint", "types", "fix") or run.head.endswith("check")]
        if not runs:
            continue
        run = next((run for run in runs if run.purpose != "fix"), runs[0])
        faults = _faults(call.output.text, edited)
        following = calls[at + 1 : at + 1 + MAX_REPAIR]
        rerun = next((n for n, c in enumerate(following, 1) if run.head in (r.head for r in c.runs)), 0)
        for number, (name, line) in enumerate(faults.items()):
            habit = _advice().get(name)
            yield incident(
                "check",
                "lint",
                call,
                quote=line,
                cost=[call, *following[: max(rerun - 1, 0)]][number :: len(faults)],
                problem=f"New code keeps failing {code(run.head)}.",
                advice="Write code that passes {commands} the first time: {details}.",
                detail=f"{habit[0].lower()}{habit[1:]}" if habit else f"satisfy rule {name}",
                chances=[run.chance],
                unit="run",
            )


def rejected_commits(calls: list[Call]) -> Iterator[Incident]:
    for call in calls:
        commits = any(run.head == "git commit" for run in call.runs)
        if commits and call.action.failed and (match := _HOOK.search(call.output.text)):
            yield incident(
                "check",
                "commit hook",
                call,
                quote=line_at(call.output.text, match.start()),
                problem="The pre-commit hook rejects the commit.",
                advice="Before you commit, run the checks: a pre-commit hook rejects a commit that fails them.",
                names_checks=["test", "lint", "types"],
                chances=["run:git commit"],
                unit="commit",
                cues=[["pre-commit"], ["before committing"], ["before", "commit", "run"]],
            )


def _faults(text: str, edited: set[str]) -> dict[str, str]:
    """The first line that reports each rule. Some linters name the file on that line, others on one nearby."""
    faults: dict[str, tuple[str, str]] = {}
    for cue, pattern in _DIAGNOSTICS:
        for match in pattern.finditer(text) if cue in text else ():
            name, line = match[1], line_at(text, match.start())
            known = name in _advice() or _CODE.fullmatch(name)
            if known and edited.intersection(_FILE.findall(line)[:1] or _FILE.findall(text)):
                faults.setdefault(_advice().get(name, name), (name, line))
    return dict(faults.values())


@cache
def _advice() -> dict[str, str]:
    table = tomllib.loads(Path(__file__).with_name("lint.toml").read_text(encoding="utf-8"))
    return {name: advice for names, advice in table.items() for name in names.split()}
