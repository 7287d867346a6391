from rto_mcp.readers import read_bytes, read_file
from tests.readers.sessions import jsonl, outline

ID = "0a1b2c3d-0000-4000-8000-000000000001"


def record(role, *blocks):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    return {"role": role, "message": {"content": content}}


def use(name, **arguments):
    return {"type": "tool_use", "name": name, "input": arguments}


def test_who_spoke_and_what_is_missing():
    time = "<timestamp>Sunday, Mar 1, 2026, 12:05 AM (UTC+5:30)</timestamp>"
    wake_up = "Briefly inform the user about the task result."
    [trace] = read_bytes(
        jsonl(
            record(
                "user", f"{time}\n<attached_files>a.py</attached_files>\n<user_query>\nFix <b>it</b>\n</user_query>"
            ),
            record("assistant", "Running.\n\n[REDACTED]", use("CallMcpTool", server="ci", toolName="run")),
            {"type": "turn_ended", "status": "error", "error": "User aborted request"},
            record("user", f"<system_notification>Done</system_notification>\n<user_query>{wake_up}</user_query>"),
            record("user", "<b>Plain</b> words"),
            {"type": "turn_ended", "status": "error", "error": "Over the limit"},
        )
    )
    assert outline(trace) == [
        ("attachment", "attached_files\na.py"), ("user", "Fix <b>it</b>"), ("thinking", ""), ("text", "Running."),
        ("tool", "mcp__ci__run"), ("interrupt", "User aborted request"), ("task_result", "Done"), ("notice", wake_up),
        ("user", "<b>Plain</b> words"), ("api_error", "Over the limit"),
    ]  # fmt: skip
    assert trace.started_at.isoformat() == "2026-02-28T18:35:00+00:00"
    assert (trace.tool_calls[0].success, trace.gaps) == (None, ["Cursor does not record the results of tool calls"])


def test_a_subagent_is_known_by_its_prompt(tmp_path):
    (tmp_path / ID / "subagents").mkdir(parents=True)
    for name in ("Count", "Look", "Stray"):
        child = jsonl(record("user", f"<user_query>{name}</user_query>"), record("assistant", f"{name}ed"))
        (tmp_path / ID / f"subagents/{name}.jsonl").write_bytes(child)
    tasks = record("assistant", use("Task", prompt="Look"), use("Task", prompt="Count"))
    (path := tmp_path / ID / f"{ID}.jsonl").write_bytes(jsonl(record("user", "Go"), tasks))
    [trace] = read_file(path)
    assert [step.subagent.final_response for step in trace.steps[1:]] == ["Looked", "Counted"]
    assert (trace.session_id, trace.warnings) == (ID, ["skipped 1 subagent with no matching call"])
