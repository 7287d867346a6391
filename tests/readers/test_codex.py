import json

import pytest

from rto_mcp.readers import read_bytes
from tests.readers.rollouts import call, event, header, item, message, rollout
from tests.readers.sessions import jsonl, outline


def test_write_stdin_leads_from_a_started_command_to_its_exit_status():
    running = "Wall time: 10 seconds\nProcess running with session ID 71\nOutput:\n.."
    trace = rollout(
        *call("exec_command", running, "a", cmd="make test"),
        *call("write_stdin", running, "b", session_id=71),
        *call("write_stdin", "Wall time: 1 seconds\nProcess exited with code 2\nOutput:\n1 failed", "c", session_id=71),
    )
    assert [(one.background, one.exit_code, one.success, one.result) for one in trace.tool_calls] == [
        ("71", None, True, ".."),
        ("71", None, True, ".."),
        (None, 2, False, "1 failed"),
    ]


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ('{"output": "no\\n", "metadata": {"exit_code": 1}}', (False, 1, None)),
        ("Exit code: 0\nWall time: 1 seconds\nOutput:\nProcess exited with code 9", (True, 0, None)),
        ("Exit code: 124\nWall time: 9 seconds\nOutput:\ncommand timed out after 9000 ms", (False, 124, "timeout")),
        ("apply_patch verification failed: Failed to find expected lines", (False, None, None)),
        ("exec command rejected by user", (False, None, "rejected")),
        ("Wall time: 3.1 seconds\naborted by user", (False, None, "interrupted")),
        ("unsupported call: frobnicate", (False, None, "unknown_tool")),
        ("failed to parse function arguments: missing field `cmd`", (False, None, "invalid_input")),
        ("Plan updated", (True, None, None)),
    ],
)
def test_each_style_of_output_gives_its_outcome(output, expected):
    [one] = rollout(*call("shell", output)).tool_calls
    assert (one.success, one.exit_code, one.fault) == expected


def test_an_mcp_error_is_taken_from_its_event():
    asked, answered = call("find", "Wall time: 1 seconds\nOutput:\nno such page")
    asked["payload"]["namespace"] = "mcp__wiki"
    [one] = rollout(asked, event("mcp_tool_call_end", call_id="c", result={"Err": "no"}), answered).tool_calls
    assert (one.name, one.success) == ("mcp__wiki__find", False)


def test_context_from_the_harness_is_not_the_user():
    agents = "# AGENTS.md instructions for /srv\n\nNo push"
    trace = rollout(
        message("developer", "Be brief"),
        message("user", agents, "<environment_context>zsh</environment_context>"),
        message("user", "Go"),
        message("user", "<turn_aborted>The user interrupted</turn_aborted>"),
        event("turn_aborted"),
        {"type": "compacted", "payload": {"message": "So far"}},
    )
    assert [kind for kind, _ in outline(trace)] == [
        "notice",
        "instructions",
        "notice",
        "user",
        "interrupt",
        "compaction",
    ]
    assert trace.task == "Go"


def test_a_rolled_back_turn_is_left_out():
    turns = [message(role, text) for role, text in zip(["user", "assistant"] * 2, "1A2B", strict=True)]
    trace = rollout(*turns, event("thread_rolled_back", num_turns=1), message("user", "3"))
    assert [step.text for step in trace.steps] == ["1", "A", "3"]


def test_messages_that_exist_only_as_events_are_kept():
    records = [event("user_message", message="Go"), *call("shell", "ok"), event("agent_message", message="Done")]
    assert outline(rollout(*records, event("task_complete"))) == [("user", "Go"), ("tool", "shell"), ("text", "Done")]


def test_the_first_versions_wrote_bare_items():
    header = {"id": "s1", "timestamp": "2025-06-01T10:00:00Z", "instructions": None}
    items = [record["payload"] for record in (message("user", "Go"), *call("shell", "ok"))]
    [trace] = read_bytes(jsonl(header, {"record_type": "state"}, *items))
    assert (trace.session_id, outline(trace), trace.warnings) == ("s1", [("user", "Go"), ("tool", "shell")], [])


def test_exec_events_name_patches_and_plans_as_a_rollout_does():
    items = [
        {"id": "1", "type": "file_change", "changes": [{"path": "a.py", "kind": "add"}], "status": "completed"},
        {"id": "2", "type": "todo_list", "items": [{"text": "Test", "completed": False}]},
    ]
    events = [{"type": "item.completed", "item": one} for one in items]
    [trace] = read_bytes(jsonl(*events, {"type": "turn.failed", "error": {"message": "Quota"}}))
    assert [(one.name, one.input) for one in trace.tool_calls] == [
        ("apply_patch", {"input": "*** Begin Patch\n*** Add File: a.py\n*** End Patch"}),
        ("update_plan", {"plan": [{"step": "Test", "status": "pending"}]}),
    ]
    assert (trace.success, trace.error) == (False, "Quota")


def test_the_newer_records_are_known():
    kinds = "token_usage_record retained_context security_risk_score realtime_item inter_agent_communication_metadata"
    usage = {"input_tokens": 1000, "cached_input_tokens": 200, "cache_write_input_tokens": 700}
    tools = [{"type": "namespace", "name": "app", "tools": [{"name": "remind", "description": "Set a reminder."}]}]
    records = [
        header(git={"branch": "fix"}),
        *({"type": kind, "payload": {}} for kind in kinds.split()),
        {"type": "dynamic_tools_updated", "payload": {"tools": tools}},
        {"type": "turn_context", "payload": {"model": "m"}},
        item("configuration_update"),
        message("assistant", "Hi"),
        event("token_count", info={"total_token_usage": usage}),
    ]
    [trace] = read_bytes(jsonl(*records))
    assert (trace.warnings, trace.branch, trace.steps[0].model) == ([], "fix", "m")
    assert (trace.tools, [tool.name for tool in trace.tool_definitions]) == ([], ["remind"])
    assert (trace.usage.input_tokens, trace.usage.cache_write_tokens, trace.total_tokens) == (100, 700, 1000)


def test_answers_are_the_users_and_other_agents_are_not():
    def from_tester(kind, words):
        text = f"Message Type: {kind}\nSender: /root/t\nPayload:\n{words}"
        return item(
            "agent_message", author="/root/t", recipient="/root", content=[{"type": "input_text", "text": text}]
        )

    tag = "send_user_message_question_reply"
    trace = rollout(
        *call("request_user_input", json.dumps({"answers": {"q": {"answers": ["No", "user_note: Later"]}}})),
        message("user", f'<{tag}>[{{"question": "Push?", "answer": "Yes"}}]</{tag}>'),
        from_tester("MESSAGE", "Half way"),
        from_tester("FINAL_ANSWER", "4 passed"),
        *call("send_message_to_user_async", "{}", message="It works."),
    )
    assert [(step.marker or step.via or step.kind, step.agent, step.text) for step in trace.steps if step.text] == [
        ("answer", "", "No\nLater"),
        ("answer", "", "Yes"),
        ("message", "/root/t", "Half way"),
        ("task_result", "/root/t", "4 passed"),
        ("text", "", "It works."),
    ]
