"""The events that `codex exec --json` prints. They do not include the prompt."""

from typing import Any

from rto_mcp.readers.base import NextRun, Source
from rto_mcp.readers.builder import Builder, Outcome
from rto_mcp.readers.content import text_of, tokens_of
from rto_mcp.readers.outcomes import exited
from rto_mcp.readers.values import Object, dig, first, integer, loads, mapping, objects, string

_ITEM_EVENTS = ("item.started", "item.updated", "item.completed")


def recognises(record: Object) -> bool:
    kind = record.get("type")
    return (kind == "thread.started" and "thread_id" in record) or (kind in _ITEM_EVENTS and "item" in record)


class Parser:
    def __init__(self, source: Source) -> None:
        self.out = Builder("codex-exec", source.name)
        self.out.coverage.has_prompts = False
        self._in_reply = False

    def feed(self, line: bytes, number: int) -> None:
        event, out = mapping(loads(line)), self.out
        out.at(number)
        match kind := string(event.get("type")):
            case "thread.started":
                thread = string(event.get("thread_id"))
                if out.steps and thread != out.trace.session_id:
                    raise NextRun
                out.trace.session_id = thread
            case "item.started" | "item.updated" | "item.completed":
                self._item(mapping(event.get("item")), kind == "item.completed")
            case "turn.started":
                self._in_reply = False
            case "turn.completed":
                out.total_usage(tokens_of(event.get("usage")))
                out.end()
            case "turn.failed" | "error":
                message = string(dig(event, "error", "message") or event.get("message")) or kind
                out.marker("api_error", message)
            case _:
                out.skip("record", "of an unknown type", kind)

    def pause(self) -> None:
        pass

    def _item(self, item: Object, completed: bool) -> None:
        out, id, kind = self.out, string(item.get("id")), string(first(item, "type", "item_type"))
        if call := _call(kind, item):
            if id not in out.open_calls:
                self._continue_reply()
                out.call(id, *call)
            if completed or kind == "todo_list":
                out.result(id, _outcome(item))
                self._in_reply = False
        elif kind == "error":
            out.marker("notice", string(item.get("message")))
        elif kind not in ("reasoning", "agent_message", "assistant_message"):
            out.skip("item", "of an unknown type", kind)
        elif completed:
            self._continue_reply()
            (out.thinking if kind == "reasoning" else out.text)(string(item.get("text")))

    def _continue_reply(self) -> None:
        if not self._in_reply:
            self.out.reply()
            self._in_reply = True


def _call(kind: str, item: Object) -> tuple[str, Any] | None:
    """The tool and arguments, as a rollout would name them."""
    match kind:
        case "command_execution":
            return "shell", {"command": item.get("command")}
        case "file_change":
            verbs = {"add": "Add", "delete": "Delete"}
            changes = objects(item.get("changes"))
            files = [f"*** {verbs.get(string(one.get('kind')), 'Update')} File: {one.get('path')}" for one in changes]
            return "apply_patch", "\n".join(["*** Begin Patch", *files, "*** End Patch"])
        case "mcp_tool_call":
            return f"mcp__{string(item.get('server'))}__{string(item.get('tool'))}", item.get("arguments")
        case "collab_tool_call":
            return string(item.get("tool")), {"prompt": item.get("prompt")}
        case "web_search":
            return "web_search", {"query": item.get("query")}
        case "todo_list":
            statuses = {True: "completed", False: "pending"}
            todos = objects(item.get("items"))
            plan = [{"step": todo.get("text"), "status": statuses[bool(todo.get("completed"))]} for todo in todos]
            return "update_plan", {"plan": plan}
    return None


def _outcome(item: Object) -> Outcome:
    text = text_of(item.get("aggregated_output") or dig(item, "error", "message") or dig(item, "result", "content"))
    if item.get("status") == "declined":
        return Outcome(text, False, fault="denied")
    outcome = exited(text, integer(item.get("exit_code")))
    return outcome._replace(success=False) if item.get("status") == "failed" else outcome
