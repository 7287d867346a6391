"""SWE-agent's `.traj` files. Origins count the entries of `trajectory`; `history` adds the prompts and tool calls."""

from collections.abc import Iterator
from typing import Any

from rto_mcp.core.trace import Trace
from rto_mcp.readers.base import Source
from rto_mcp.readers.builder import Builder
from rto_mcp.readers.content import add_grade, add_prose, text_of
from rto_mcp.readers.coverage import ODD_SHAPE
from rto_mcp.readers.outcomes import infer
from rto_mcp.readers.values import Object, dig, integer, mapping, objects, parsed, sequence, string

# Commands of SWE-agent's own, which its older versions write as if they were programs.
_TOOLS = frozenset({
    "open", "goto", "scroll_up", "scroll_down", "create", "edit", "insert", "search_dir", "search_file", "find_file",
    "submit", "str_replace_editor", "filemap",
})  # fmt: skip


def recognises(data: Any) -> bool:
    is_run = mapping(data).keys() >= {"environment", "history", "info"}
    return is_run or mapping(dig(data, "trajectory", 0)).keys() >= {"action", "observation"}


def read(data: Any, source: Source) -> Iterator[Trace]:
    out = Builder("swe-agent", source.name)
    history = [message for message in objects(data.get("history")) if not message.get("is_demo")]
    out.trace.model = string(dig(parsed(data.get("replay_config")), "agent", "model", "name"))
    out.trace.cwd = string(dig(parsed(dig(data, "trajectory", 0, "state")), "working_dir"))
    out.trace.system_prompt = _first_from(history, "system")
    add_grade(
        out.trace,
        data,
        data.get("info"),
        {"instance_id": dig(parsed(data.get("replay_config")), "problem_statement", "id")},
    )
    out.user(_first_from(history, "user"))
    calls = {string(message.get("action")).strip(): dig(message, "tool_calls", 0) for message in history}
    for index, entry in enumerate(sequence(data.get("trajectory"))):
        out.at(index)
        if not mapping(entry).keys() >= {"action", "observation", "thought"}:
            out.skip("entry", ODD_SHAPE)
        _add_entry(out, mapping(entry), calls)
    if not (out.turns and out.trace.task):
        out.gap("it lacks the task or the agent's steps")
    stats = mapping(dig(data, "info", "model_stats"))
    out.total_usage((integer(stats.get("tokens_sent")) or 0, integer(stats.get("tokens_received")) or 0, 0, 0))
    if status := string(dig(data, "info", "exit_status")):
        if any(limit in status for limit in ("exit_cost", "exit_context", "execution_time")):
            out.marker("cut_off", f"The run reached a limit ({status}).")
        out.end(None if status == "submitted" else status)
    yield out.finish()


def _first_from(history: list[Object], role: str) -> str:
    return next((text_of(message.get("content")) for message in history if message.get("role") == role), "")


def _add_entry(out: Builder, entry: Object, calls: dict[str, Any]) -> None:
    action, observation = string(entry.get("action")).strip(), text_of(entry.get("observation"))
    out.reply()
    for block in objects(entry.get("thinking_blocks")):
        out.thinking(string(block.get("thinking")))
    add_prose(out, string(entry.get("thought")))
    if not action:
        if observation:
            out.marker("notice", observation)
        return
    if function := mapping(dig(calls.get(action), "function")):
        name, arguments = string(function.get("name")), function.get("arguments")
    else:
        program = action.split(maxsplit=1)[0]
        name, arguments = program if program in _TOOLS else "bash", {"command": action}
    outcome = infer(observation, name)
    if observation.startswith("The command '") and "was cancelled because it took more than" in observation:
        outcome = outcome._replace(success=False, fault="timeout")
    out.result(out.call("", name, arguments), outcome)
