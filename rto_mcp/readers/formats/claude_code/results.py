"""How a call of Claude Code ended."""

import re

from rto_mcp.core.trace import Fault
from rto_mcp.readers.builder import Outcome
from rto_mcp.readers.content import text_of
from rto_mcp.readers.formats.claude_code.records import Details, RawRecord
from rto_mcp.readers.harness import between
from rto_mcp.readers.outcomes import WINDOW, background_in, exited, fault_in
from rto_mcp.readers.values import dig, integer, mapping, string

SHELLS = ("Bash", "PowerShell")
AGENTS = ("Agent", "Task")
_POLLS = ("TaskOutput", "BashOutput", "AgentOutputTool")

_NO_DETAILS = Details()
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code:? (-?\d{1,10})\b")
_AGENT_ID = re.compile(r"^agentId: ([\w-]+)", re.MULTILINE)
_TYPED = re.compile(r"(?:the user said|reason for the rejection):\s+")
_ANSWER = re.compile(r'"="(.*?)"(?=, "|\. [A-Z]| user notes:| selected preview:|\Z)', re.DOTALL)


def outcome(record: RawRecord, tool: str, arguments: dict[str, object], text: str, is_error: bool) -> Outcome:
    details = _details(record)
    status = _EXIT_CODE.match(text) if tool in SHELLS else None
    exit_code = int(status[1]) if status else None
    if is_error or exit_code:
        return Outcome(text, False, exit_code, _fault(record, text, exit_code))
    if tool in SHELLS:
        if details.interrupted is True:
            return Outcome(text, False, fault="interrupted")
        if task := string(details.background_task_id) or background_in(text):
            return Outcome(text, background=task)
        # Claude Code counts some statuses other than 0 as success, such as that of a grep with no match.
        return Outcome(text, exit_code=None if details.return_code_interpretation else 0)
    if tool in AGENTS and (details.is_async or text.startswith("Async agent launched")):
        return Outcome(text, background=agent_id(record, text) or None)
    if tool in _POLLS:
        head = text[:WINDOW]
        if between(head, "status") in ("running", "pending"):
            return Outcome(text, background=next(filter(None, map(string, _task_ids(arguments))), None))
        return exited(text, integer(between(head, "exit_code")))
    return Outcome(text)


def agent_id(record: RawRecord, text: str) -> str:
    named = _AGENT_ID.search(text)
    return string(_details(record).agent_id) or (named[1] if named else "")


def typed_words(rejection: str) -> str:
    """What the user typed when refusing a call."""
    opening = _TYPED.search(rejection, 0, WINDOW)
    words = rejection[opening.end() :] if opening else ""
    if words.startswith("The user wants to clarify these questions"):
        return ""
    return words.partition("\n\nNote: The user's next message")[0].strip()


def answers(record: RawRecord, text: str) -> str:
    """What the user chose or typed in the question tool, without the questions, which are the agent's words."""
    details = _details(record)
    if not isinstance(details.answers, dict):
        return "\n".join(_ANSWER.findall(text)) or text.partition("User responses:\n")[2]
    words: list[str] = []
    for question, answer in details.answers.items():
        notes = string(dig(mapping(details.annotations), question, "notes"))
        words += dict.fromkeys([text_of(answer), notes])
    return "\n".join(word for word in words if word not in ("", "(notes only)"))


def _details(record: RawRecord) -> Details:
    return record.tool_use_result if isinstance(record.tool_use_result, Details) else _NO_DETAILS


def _task_ids(arguments: dict[str, object]) -> list[object]:
    return [arguments.get(key) for key in ("task_id", "bash_id", "shell_id", "agentId")]


def _fault(record: RawRecord, text: str, exit_code: int | None) -> Fault | None:
    if record.tool_call_ended == "stopped_during_run" or "this call was stopped while running" in text[:WINDOW]:
        return "interrupted"
    if record.tool_call_ended == "target_unavailable":
        return "unknown_tool"
    if record.tool_input_invalid:
        return "invalid_input"
    # The text comes first, because a denial in a headless run is recorded as the user's too.
    if fault := fault_in(text, exit_code):
        return fault
    if record.tool_denial_kind:
        return "rejected" if record.tool_denial_kind == "user-rejected" else "denied"
    return None
