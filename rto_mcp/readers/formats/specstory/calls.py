"""Takes a call back out of the Markdown that SpecStory made of it, which differs with the assistant and the tool."""

import html
import re
from typing import NamedTuple

from rto_mcp.readers.builder import Outcome
from rto_mcp.readers.formats.specstory.layout import FENCE
from rto_mcp.readers.outcomes import fault_in, infer
from rto_mcp.readers.values import Object, mapping, parsed

_TAG = re.compile(r'<tool-use data-tool-type="([^"\n]*)" data-tool-name="([^"\n]*)"[^>\n]*>')
_NAME = re.compile(r"Tool use: \*\*([^*\n]+)\*\*[ •]*")
_WRAPPERS = re.compile(r"</?details>|</tool-use>")
_PAIR = re.compile(r"^- ([\w.-]+): `(.*?)`$(?=\n- [\w.-]+: `|\n\n|\s*\Z)", re.MULTILINE | re.DOTALL)
_TODO = re.compile(r"^- \[(.)\] +(?:[^\w\s`]+ +)?(.+)", re.MULTILINE)
_FILE = re.compile(r"(?:Read|Edit|Delete|Create|Apply patch (?:for|to)) ?(?:file)?: +`?([^`\n]+)|\A\s*`([^`\n]+)`")
_WRITTEN = re.compile(r"The file (.+?) has been updated|File created successfully at: (.+?)(?: \(file state|$)", re.M)
_PATCHED = re.compile(r"\*\*(Add|Update|Modify|Delete): `(.+)`\*\*")
_RESULT = re.compile(r"\*{0,2}(?:Result|Error|Output):")
_SAID = re.compile(r"(?:the user said|reason for the rejection):\s+(.*?)(?:\n\nNote: |\Z)", re.DOTALL)
_ANSWER = re.compile(r'^\*\*Answer:\*\* (.*?)(?:"(?:\. [A-Z]| selected preview:| user notes:)|\Z)', re.M | re.DOTALL)
_STATUSES = {" ": "pending", "x": "completed", "X": "completed"}

# Older files give no type, and the oldest no name.
_SHELLS = ("Bash", "bash", "shell", "shell_command", "exec_command", "run_terminal_cmd", "run_in_terminal")
_EDITS = ("Edit", "MultiEdit", "Write", "write", "edit_file", "search_replace", "apply_patch", "delete_file")
_UNNAMED = {
    "Read file": "read_file", "Edit file": "edit_file", "Listed": "list_dir", "Searched codebase": "codebase_search",
    "Searched web": "web_search", "Searched files": "file_search", "Grep": "grep",
}  # fmt: skip


class ShownCall(NamedTuple):
    name: str
    arguments: Object | None
    outcome: Outcome | None
    said: str = ""
    """The user's answer, or the words typed into a rejection."""
    hides_change: bool = False


class _Fence(NamedTuple):
    label: str
    """The last line of text before it."""
    language: str
    text: str


def read_call(markdown: str) -> ShownCall:
    tag = _TAG.match(markdown)
    prose, fences = _split(markdown[tag.end() :] if tag else markdown)
    before, _, rest = _WRAPPERS.sub("", prose).partition("<summary>")
    summary, _, rest = rest.partition("</summary>")
    if " • " in summary or not tag:  # only Cursor's are escaped
        summary = html.unescape(summary)
        fences = [
            fence._replace(text=html.unescape(fence.text)) if fence.language in ("diff", "json") else fence
            for fence in fences
        ]
    named = _NAME.search(f"{before}\n{summary}")
    prose = _NAME.sub("", f"{before}\n{summary}\n{rest}").strip()
    name = tag[2] if tag else named[1] if named else _guessed_name(prose, fences)
    kind = "shell" if name in _SHELLS else "write" if name in _EDITS else tag[1] if tag else ""

    arguments = _listed(prose, fences)
    if arguments is None:
        arguments = _command(prose, fences) if kind == "shell" else _described(prose, fences, kind)
    outcome = _outcome(name, kind, prose, fences)
    if kind == "write" and outcome and (written := _WRITTEN.match(outcome.text)) and arguments is not None:
        arguments.setdefault("file_path", written[1] or written[2])
    said = _SAID.search(outcome.text) if outcome and outcome.fault == "rejected" else _ANSWER.search(prose)
    hides_change = kind == "write" and "delete" not in name and set(arguments or ()) <= {"file_path", "description"}
    return ShownCall(name, arguments, outcome, said[1].strip() if said else "", hides_change)


def _split(text: str) -> tuple[str, list[_Fence]]:
    """The text outside the fences, and the fences."""
    prose: list[str] = []
    fences: list[_Fence] = []
    inside: list[str] = []
    mark = label = language = ""
    for line in [*text.split("\n"), None]:
        if mark and (line is None or line.rstrip() == mark):
            fences.append(_Fence(label, language, "\n".join(inside).replace("\\```", "```")))
            mark, label, inside = "", "", []
        elif line is None:
            break
        elif mark:
            inside.append(line)
        elif line.startswith("```") and (fence := FENCE.match(line)):
            mark, language = fence[1], fence[2].strip()
        else:
            prose.append(line)
            label = line.strip() or label
    return "\n".join(prose), fences


def _guessed_name(prose: str, fences: list[_Fence]) -> str:
    by_fence = {"bash": "run_terminal_cmd", "diff": "edit_file"}.get(fences[0].language, "") if fences else ""
    return next((name for opening, name in _UNNAMED.items() if prose.startswith(opening)), by_fence)


def _listed(prose: str, fences: list[_Fence]) -> Object | None:
    """The arguments of a tool for which SpecStory has no layout of its own."""
    if fences and fences[0].label in ("Parameters:", "**Input:**"):
        return mapping(parsed(fences.pop(0).text))
    return dict(_PAIR.findall(prose[:100_000])) or None if "**Input:**" in prose else None


def _command(prose: str, fences: list[_Fence]) -> Object | None:
    if fences and fences[0].language in ("bash", "sh", "shell", "powershell"):
        return {"command": fences.pop(0).text}
    for line in reversed(prose.split("\n")):
        if len(line := line.strip()) > 2 and line[0] == line[-1] == "`":
            return {"command": line[1:-1]}
    command = prose.partition("Run command: ")[2].partition("\n")[0]
    return {"command": command} if command else None


def _described(prose: str, fences: list[_Fence], kind: str) -> Object:
    if patched := _PATCHED.findall(prose):
        diffs = {fence.label: fence.text for fence in fences}
        fences[:] = [fence for fence in fences if fence.language != "diff"]
        files = (
            f"*** {verb.replace('Modify', 'Update')} File: {path}\n{diffs.get(f'**{verb}: `{path}`**', '')}"
            for verb, path in patched
        )
        return {"patch": "\n".join(files)}
    if kind not in ("read", "write", "search") and (todos := _TODO.findall(prose)):
        return {"todos": [{"content": text, "status": _STATUSES.get(mark, "in_progress")} for mark, text in todos]}
    arguments: Object = {}
    if (file := _FILE.search(prose)) and (file[1] or kind != "search"):
        arguments["file_path"] = (file[1] or file[2]).strip()
    elif description := prose.partition("\n|")[0].partition("**Answer:**")[0].strip():
        arguments["description"] = description
    if kind == "write" and (diffs_shown := [fence.text for fence in fences if fence.language == "diff"]):
        arguments["diff"] = "\n".join(diffs_shown)
        fences[:] = [fence for fence in fences if fence.language != "diff"]
    elif (
        kind == "write"
        and fences
        and (len(fences) > 1 or fences[0].language != "text")
        and not _RESULT.match(fences[0].label)
    ):
        arguments["content"] = fences.pop(0).text
    return arguments


def _outcome(name: str, kind: str, prose: str, fences: list[_Fence]) -> Outcome | None:
    """From the fences that the arguments left. Claude Code names a status that is not 0; Cursor names none."""
    text = "\n".join(fence.text for fence in fences if fence.label != "Additional data:")
    if "User decision: **rejected**" in prose:
        return Outcome(text, False, fault="rejected")
    if "Status: **cancelled**" in prose or prose.endswith("Cancelled"):
        return Outcome(text, False, fault="interrupted")
    failed = "Status: **error**" in prose or "**Error:**" in prose or bool(fault_in(text))
    if not fences:
        return None if kind == "shell" and not failed else Outcome(prose, not failed)
    outcome = infer(text, name, failed or None)
    if name == "Bash" and outcome.success and not outcome.background:
        return outcome._replace(exit_code=0)
    return outcome
