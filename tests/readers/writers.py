"""A trace of Claude Code, written as each other program would have recorded it, with that program's tools."""

import json
import sqlite3
from contextlib import closing
from itertools import count

from tests.build import edit, run, say, think, trace, user
from tests.readers.sessions import jsonl

MODEL, START = "model-a", 1_800_000_000_000
OPENCODE_NAMES = {"file_path": "filePath", "old_string": "oldString", "new_string": "newString"}
COPILOT_NAMES = {"file_path": "path", "old_string": "old_str", "new_string": "new_str", "content": "file_text"}
PI_NAMES = {"file_path": "path", "old_string": "oldText", "new_string": "newText"}
CURSOR_NAMES = {"file_path": "path", "content": "contents"}
STORY = trace(
    user("Fix the cart total, in €."),
    think("Run the tests first."),
    run("pytest -q", "Exit code 1\n1 failed, 3 passed", 1),
    edit("cart.py"),
    run("pytest -q", "4 passed"),
    say("The tests pass."),
    task="Fix the cart total, in €.",
    final_response="The tests pass.",
)


def native(call, names, **tools):
    """The tool and the arguments. A tool that is not Claude Code's own stays as it is."""
    if call.name not in ("Bash", "Edit", "Write", "Read", "TodoWrite", "Agent"):
        return call.name, call.input
    return tools.get(call.name, call.name.lower()), {names.get(key, key): value for key, value in call.input.items()}


def output_of(call):
    return call.output.removeprefix(f"Exit code {call.exit_code}").removeprefix("\n")


def replies(trace):
    """The steps of each reply together, and every other step alone."""
    groups = []
    for step in trace.steps:
        if step.kind in ("user", "marker") or not groups or groups[-1][-1].kind in ("user", "marker", "tool"):
            groups.append([])
        if groups[-1] and groups[-1][-1].turn != step.turn:
            groups.append([])
        groups[-1].append(step)
    return groups


def opencode_sessions(trace, version, id="ses_1", parent=None):
    """The exports of a session and of its subagents."""
    messages, children = [], []
    for steps in replies(trace):
        step, parts = steps[0], []
        for one in steps if step.kind not in ("user", "marker") else ():
            if one.subagent:
                children += opencode_sessions(one.subagent, version, f"{id}x{one.index}", id)
            part = {"type": "reasoning" if one.kind == "thinking" else "text", "text": one.text}
            parts.append(opencode_tool(one, version, f"{id}x{one.index}") if one.call else part)
        info = {"id": f"msg_{id}_{step.index:04}", "time": {"created": START + step.index}}
        text = [{"type": "text", "text": step.text}]
        if parts:
            info |= {"finish": "stop", "tokens": {"input": 100, "output": 20, "cache": {"read": 40, "write": 0}}}
            old = {"role": "assistant", "modelID": MODEL}, parts
            new = {"type": "assistant", "model": {"id": MODEL}, "content": parts}
        elif step.marker == "cut_off":
            messages[-1].get("info", messages[-1])["finish"] = "length"
            continue
        elif step.marker == "compaction":
            old = {"role": "assistant", "summary": True}, text
            new = {"type": "compaction", "status": "completed", "summary": step.text}
        elif step.marker:
            report = f"<shell id=1>{step.text}</shell>"
            old = {"role": "user"}, [{"type": "text", "text": report, "synthetic": True}]
            new = {"type": "synthetic", "text": report}
        else:
            old, new = ({"role": "user"}, text), {"type": "user", "text": step.text}
        messages.append({"info": info | old[0], "parts": old[1]} if version == 1 else info | new)
    place = {"directory": trace.cwd} if version == 1 else {"location": {"directory": trace.cwd}}
    return [{"info": {"id": id, "parentID": parent, **place}, "messages": messages}, *children]


def opencode_tool(step, version, child):
    call = step.call
    name, arguments = native(call, OPENCODE_NAMES, Agent="task", Bash="bash" if version == 1 else "shell")
    state = {"status": "running", "input": arguments, "metadata": {"sessionId": child} if step.subagent else {}}
    if call.success or call.exit_code:
        state["metadata"] |= {"status": "running", "shellID": call.background} if call.background else {}
        state["metadata"] |= {"timeout": True} if call.fault == "timeout" else {"exit": call.exit_code}
        result = (
            {"output": output_of(call)} if version == 1 else {"content": [{"type": "text", "text": output_of(call)}]}
        )
        state |= {"status": "completed", **result}
    elif call.success is False:
        state |= {"status": "error", "error": call.output if version == 1 else {"message": call.output}}
    names = {"tool": name, "callID": call.id} if version == 1 else {"name": name, "id": call.id}
    return {"type": "tool", **names, "state": state}


def opencode_database(path, *exports, updated=START):
    """Add sessions to a database, with the columns that rto reads."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA journal_mode = wal")

        def insert(table, **row):
            row |= {"time_created": START, "time_updated": updated}
            db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(row)})")
            db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", [*row.values()])

        for export in exports:
            info, id = export["info"], export["info"]["id"]
            folder = info.get("location", info)["directory"]
            table = "session" if "directory" in info else "session_v2"
            insert(
                table, id=id, parent_id=info.get("parentID"), directory=folder, revert=json.dumps(info.get("revert"))
            )
            for number, message in enumerate(export["messages"]):
                fields = dict(message.get("info", message))
                key = {"id": fields.pop("id"), "session_id": id}
                if table == "session_v2":
                    insert("session_message", **key, seq=number, type=fields.pop("type"), data=json.dumps(fields))
                    continue
                insert("message", **key, data=json.dumps(fields))
                for place, part in enumerate(message["parts"]):
                    insert("part", id=f"prt_{place:04}", message_id=key["id"], session_id=id, data=json.dumps(part))
    return path


def copilot_events(trace, agent=None):
    def event(kind, /, **data):
        return {"type": kind, "data": data, "timestamp": START} | ({"agentId": agent} if agent else {})

    if not agent:
        yield event("session.start", sessionId="cart-1", context={"cwd": trace.cwd})
    for steps in replies(trace):
        step, last = steps[0], steps[-1]
        if step.kind == "user":
            yield event("user.message", content=step.text)
        elif step.marker == "compaction":
            yield event("session.compaction_complete", success=True, summaryContent=step.text)
        elif step.marker == "task_result":
            yield event("system.notification", content=step.text, kind={"type": "shell_completed"})
        elif not step.marker:
            is_cut = [one.marker for one in trace.steps[last.index + 1 : last.index + 2]] == ["cut_off"]
            usage = {"inputTokens": 140, "outputTokens": 20, "cacheReadTokens": 40}
            yield event("session.usage_record", usage=usage | {"finishReason": "length" if is_cut else "stop"})
            said = {"content" if one.kind == "text" else "reasoningText": one.text for one in steps if not one.call}
            if not (call := last.call):
                yield event("assistant.message", model=MODEL, **said)
                continue
            tools = {"Write": "create", "Read": "view", "TodoWrite": "update_todo", "Agent": "task"}
            name, arguments = native(call, COPILOT_NAMES, **tools)
            request = {"toolCallId": call.id, "name": name, "arguments": arguments}
            yield event("assistant.message", model=MODEL, toolRequests=[request], **said)
            if last.subagent:
                yield event("subagent.started", toolCallId=call.id) | {"agentId": f"agent-{call.id}"}
                yield from copilot_events(last.subagent, f"agent-{call.id}")
            if call.success is not None:
                yield event("tool.execution_complete", toolCallId=call.id, **copilot_result(call))


def copilot_result(call):
    if call.fault or (call.success is False and not call.exit_code):
        return {"success": False, "error": {"message": call.output, "code": call.fault or "failure"}}
    text = call.output
    if call.background and call.name == "Bash":
        text = f"<command started in background with shellId: {call.background}>"
    elif call.exit_code is not None:
        text = f"{output_of(call)}\n<shellId: 0 completed with exit code {call.exit_code}>"
    return {"success": True, "result": {"content": text}}


def pi_entries(trace):
    ids = count()

    def entry(kind="message", **fields):
        id = next(ids)
        return {"type": kind, "id": f"e{id}", "parentId": f"e{id - 1}" if id else None, "timestamp": START, **fields}

    entries = [{"type": "session", "version": 3, "id": "cart-1", "timestamp": START, "cwd": trace.cwd}]
    for steps in replies(trace):
        step, call = steps[0], steps[-1].call
        if step.kind == "user":
            entries.append(entry(message={"role": "user", "content": step.text}))
        elif step.marker == "cut_off":
            entries[-1]["message"]["stopReason"] = "length"
        elif step.marker == "compaction":
            entries.append(entry("compaction", summary=step.text))
        elif step.marker:
            entries.append(entry("custom_message", customType="async-result", content=step.text))
        else:
            blocks = [{"type": one.kind, one.kind: one.text} for one in steps if not one.call]
            if call:
                name, arguments = native(call, PI_NAMES, TodoWrite="todo_write", Agent="task")
                blocks.append({"type": "toolCall", "id": call.id, "name": name, "arguments": arguments})
            usage = {"input": 100, "output": 20, "cacheRead": 40}
            entries.append(entry(message={"role": "assistant", "content": blocks, "model": MODEL, "usage": usage}))
            if call and call.success is not None:
                text = output_of(call) + (f"\n\nCommand exited with code {call.exit_code}" if call.exit_code else "")
                details = {"async": {"state": "running", "jobId": call.background}} if call.background else {}
                details |= {"timedOut": call.fault == "timeout"}
                result = {"toolCallId": call.id, "toolName": name, "isError": not call.success, "details": details}
                entries.append(entry(message={"role": "toolResult", "content": text, **result}))
    return entries


def cursor_records(trace):
    for steps in replies(trace):
        step, call = steps[0], steps[-1].call
        if step.kind == "user":
            blocks = [{"type": "text", "text": f"<user_query>\n{step.text}\n</user_query>"}]
            yield {"role": "user", "message": {"content": blocks}}
        elif not step.marker:
            blocks = [{"type": "text", "text": one.text} for one in steps if one.kind == "text"]
            if call:
                tools = {"Bash": "Shell", "Edit": "StrReplace", "Agent": "Task"}
                name, arguments = native(call, CURSOR_NAMES, **{call.name: call.name} | tools)
                blocks.append({"type": "tool_use", "name": name, "input": arguments})
            yield {"role": "assistant", "message": {"content": blocks}}


def aider(trace):
    text = f"# aider chat started at 2026-03-01 10:00:00\n\n> Model: {MODEL} with diff edit format  \n"
    for step in trace.steps:
        arguments, notes = step.call.input if step.call else {}, []
        if step.kind == "user":
            text += "\n" + "".join(f"#### {line}  \n" for line in step.text.splitlines())
            continue
        if step.marker == "cut_off":
            text += f"> Model {MODEL} has hit a token limit!  \n"
            continue
        if step.kind == "text":
            reply = step.text
        elif step.call and step.call.name in ("Edit", "Write") and step.call.success:
            old, new = arguments.get("old_string", ""), arguments.get("new_string") or arguments.get("content")
            reply = f"{arguments['file_path']}\n```\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```"
            notes = ["Create new file? y"] * (not old) + [f"Applied edit to {arguments['file_path']}"]
        elif step.call and step.call.name == "Bash":
            reply = f"```bash\n{arguments['command']}\n```"
            notes = ["Run shell command? (Y)es/(N)o [Yes]: y", f"Running {arguments['command']}"]
        else:
            continue
        text += f"\n{reply}\n\n" + "".join(f"> {note}  \n" for note in ["Tokens: 140 sent, 20 received.", *notes])
    return text


def specstory(trace, chain=""):
    """As for Claude Code."""
    text = (
        "" if chain else "<!-- Generated by SpecStory, Markdown v2.1.0 -->\n\n<!-- Claude Code Session cart-1 -->\n\n"
    )
    for step in trace.steps:
        agent = f"_**Agent{chain} ({MODEL} 2026-03-01 10:00:00Z)**_\n\n"
        if step.kind == "user" and chain:
            text += f"_**Agent{chain} (2026-03-01 10:00:00Z)**_\n\n{step.text}\n\n"
        elif step.kind == "user" or step.marker in ("compaction", "task_result"):
            words = f"<task-notification>{step.text}</task-notification>" if step.marker == "task_result" else step.text
            text += f"---\n\n_**User (2026-03-01 10:00:00Z)**_\n\n{words}\n\n---\n\n"
        elif step.kind == "thinking":
            text += f"{agent}<think><details><summary>Thought Process</summary>\n{step.text}\n</details></think>\n\n"
        elif step.kind == "text":
            text += f"{agent}{step.text}\n\n"
        elif step.call:
            text += (
                agent + specstory_call(step.call) + (specstory(step.subagent, " - sidechain") if step.subagent else "")
            )
    return text


def specstory_call(call):
    given = call.input
    match call.name:
        case "Bash":
            body = f"\n```bash\n{given['command']}\n```" if "\n" in given["command"] else f"\n`{given['command']}`"
        case "Read":
            body = f" `{given['file_path']}`"
        case "Write":
            body = f"\n```python\n{given['content']}\n```"
        case "Edit" | "Agent":
            body = ""
        case "TodoWrite":
            body = "\n".join(f"- [{' X'[one['status'] == 'completed']}] 🌡️ {one['content']}" for one in given["todos"])
        case _:
            body = "\n**Input:**\n\n" + "".join(f"- {key}: `{value}`\n" for key, value in given.items())
    result = "" if call.success is None else f"\n\n```text\n{call.output}\n```"
    opening = f'<tool-use data-tool-type="unknown" data-tool-name="{call.name}"><details>'
    return f"{opening}\n<summary>Tool use: **{call.name}**</summary>\n{body}{result}\n</details></tool-use>\n\n"


def pydantic_ai(trace):
    messages = []
    for steps in replies(trace):
        step, call = steps[0], steps[-1].call
        if step.marker == "cut_off":
            messages[-1]["finish_reason"] = "length"
        elif step.kind in ("user", "marker"):
            kind = "compaction" if step.marker == "compaction" else "user-prompt"
            messages.append({"kind": "request", "parts": [{"part_kind": kind, "content": step.text}]})
        else:
            parts = [{"part_kind": one.kind, "content": one.text} for one in steps if not one.call]
            named = {"tool_name": call.name, "tool_call_id": call.id} if call else {}
            parts += [{"part_kind": "tool-call", "args": json.dumps(call.input), **named}] if call else []
            messages.append({"kind": "response", "parts": parts})
            if call and call.success is not None:
                outcome = "success" if call.success or call.exit_code else "failed"
                result = {"part_kind": "tool-return", "content": call.output, "outcome": outcome, **named}
                messages.append({"kind": "request", "parts": [result]})
    return messages


def langchain(trace):
    def dumped(kind, **fields):
        return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", kind], "kwargs": fields}

    messages = []
    for steps in replies(trace):
        step, call = steps[0], steps[-1].call
        if step.marker == "cut_off":
            messages[-1]["kwargs"]["response_metadata"] = {"finish_reason": "length"}
        elif step.kind in ("user", "marker"):
            messages.append(dumped("HumanMessage", content=step.text))
        else:
            blocks = [{"type": one.kind, one.kind: one.text} for one in steps if not one.call]
            calls = [{"name": call.name, "args": call.input, "id": call.id}] if call else []
            messages.append(dumped("AIMessage", content=blocks, tool_calls=calls))
            if call and call.success is not None:
                status = "success" if call.success or call.exit_code else "error"
                messages.append(dumped("ToolMessage", content=call.output, tool_call_id=call.id, status=status))
    return messages


def openai_agents(trace):
    items, history = [], []

    def span(error=None, **details):
        place = {"id": f"span_{len(items)}", "trace_id": "trace_1", "started_at": START + len(items)}
        items.append({"object": "trace.span", **place, "span_data": details, "error": error})

    for steps in replies(trace):
        step, call = steps[0], steps[-1].call
        if step.marker == "cut_off":
            items[-1]["span_data"]["output"][0]["finish_reason"] = "length"
        elif step.kind in ("user", "marker"):
            history.append({"role": "user", "content": step.text})
        else:
            reply = {
                "content" if one.kind == "text" else "reasoning_content": one.text for one in steps if not one.call
            }
            function = {"name": call.name, "arguments": json.dumps(call.input)} if call else None
            reply |= {"role": "assistant", "tool_calls": [{"id": call.id, "function": function}] if call else []}
            span(type="generation", input=list(history), output=[reply], model=MODEL)
            if call and call.success is not None:
                error = None if call.success or call.exit_code else {"message": "Error running tool"}
                span(error, type="function", name=call.name, input=function["arguments"], output=call.output)
    return items


WRITERS = {
    "opencode-1": lambda trace: json.dumps(opencode_sessions(trace, 1)[0], indent=2).encode(),
    "opencode-2": lambda trace: json.dumps(opencode_sessions(trace, 2)[0]).encode(),
    "copilot-cli": lambda trace: jsonl(*copilot_events(trace)),
    "pi": lambda trace: jsonl(*pi_entries(trace)),
    "cursor": lambda trace: jsonl(*cursor_records(trace)),
    "aider": lambda trace: aider(trace).encode(),
    "specstory": lambda trace: specstory(trace).encode(),
    "pydantic-ai": lambda trace: json.dumps(pydantic_ai(trace)).encode(),
    "langchain": lambda trace: json.dumps(langchain(trace)).encode(),
    "openai-agents": lambda trace: jsonl(*openai_agents(trace)),
}
