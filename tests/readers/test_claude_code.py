import json

import pytest

from rto_mcp.core.store import document
from rto_mcp.readers import read_bytes, read_file
from tests.readers.sessions import attachment, jsonl, linked, outline, prompt, reply, result, session, use

REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected. "
SUBAGENT = [prompt("Look", isSidechain=True, agentId="1"), reply("Found it.", isSidechain=True, agentId="1")]


def write(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(jsonl(*linked(*records)))
    return path


def test_a_reply_on_several_lines_is_one_turn_with_its_last_usage():
    thinking = {"type": "thinking", "thinking": "Hm."}
    lines = [reply(block, id="m", output_tokens=n) for block, n in ((thinking, 9), ("Hi", 9), (use("a"), 159))]
    trace = session(prompt("Go"), *lines)
    assert outline(trace) == [("user", "Go"), ("thinking", "Hm."), ("text", "Hi"), ("tool", "Bash")]
    assert (trace.total_turns, trace.total_tokens) == (1, 159)
    assert [step.usage and step.usage.output_tokens for step in trace.steps] == [None, 159, None, None]


def test_unknown_records_are_counted_and_do_not_hide_the_format():
    data = jsonl({"type": "new-thing"}, {"type": "queue-operation"}, {"type": "new-thing"}, prompt("Go"), reply("Done"))
    [trace] = read_bytes(b"Loading settings...\n" + data)
    assert [(step.origin, step.text) for step in trace.steps] == [(4, "Go"), (5, "Done")]
    assert trace.warnings == [
        "skipped 1 line with no valid record (line 1)",
        "skipped 2 records of an unknown type (new-thing)",
    ]


def test_a_lone_surrogate_becomes_a_replacement_character():
    trace = session(reply(use("a", command="cat \ud83d")), result("a", "x\udcb2y"))
    assert (trace.tool_calls[0].input, trace.tool_calls[0].result) == ({"command": "cat \ufffd"}, "x\ufffdy")
    assert "x\ufffdy".encode() in json.dumps(document("trace", trace), ensure_ascii=False).encode()


def test_withheld_thinking_is_a_step_with_no_text():
    trace = session(reply({"type": "thinking", "thinking": "", "signature": "x"}, use("a")), result("a"))
    assert (outline(trace), trace.steps[0].signature) == ([("thinking", ""), ("tool", "Bash")], "x")


def test_a_half_written_last_line_is_named():
    [trace] = read_bytes(jsonl(prompt("Go"), reply("Done"))[:-20])
    assert (outline(trace), trace.warnings) == ([("user", "Go")], ["skipped 1 line that is only half written (line 2)"])


def test_results_pair_by_id_in_any_order_even_before_their_call():
    calls = [reply(use(id), id="m") for id in "abc"]
    trace = session(calls[0], result("c", "C"), calls[1], calls[2], result("b", "B"), result("a", "A"), result("z"))
    assert [(call.result, call.result_origin) for call in trace.tool_calls] == [("A", 5), ("B", 4), ("C", 1)]
    assert trace.warnings == ["skipped 1 tool result with no matching call"]


@pytest.mark.parametrize(
    ("text", "fields", "fault"),
    [
        ("Exit code 2\nno", {}, None),
        (REFUSAL, {}, "rejected"),
        (REFUSAL, {"toolDenialKind": "user-rejected", "toolCallEnded": "stopped_during_run"}, "interrupted"),
        ("Claude requested permissions to write to a.txt", {"toolDenialKind": "user-rejected"}, "denied"),
        ("No.", {"toolDenialKind": "permission-rule"}, "denied"),
        ("PreToolUse:Bash hook error: not here", {}, "denied"),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", {}, "cancelled"),
        ("<tool_use_error>Error: No such tool available: X</tool_use_error>", {}, "unknown_tool"),
        ("<tool_use_error>InputValidationError: no</tool_use_error>", {}, "invalid_input"),
        ("Exit code 143\nCommand timed out after 2m 0s", {}, "timeout"),
        ("Exit code 1\nUnknown function: main", {}, None),
        ("Exit code 1\nInvalid argument: --fast", {}, None),
    ],
)
def test_an_error_says_why_the_tool_did_not_run(text, fields, fault):
    [call] = session(reply(use("a")), result("a", text, True, **fields)).tool_calls
    assert (call.success, call.fault) == (False, fault)


def test_an_exit_status_is_given_only_where_it_is_known():
    trace = session(
        reply(use("ok"), use("grep"), use("slow"), use("poll", "TaskOutput", task_id="b1"), use("end", "TaskOutput")),
        result("ok"),
        result("grep", toolUseResult={"returnCodeInterpretation": "No matches found"}),
        result("slow", "Command running in background with ID: b1. Output is in a file"),
        result("poll", "<status>running</status>"),
        result("end", "<status>failed</status>\n<exit_code>3</exit_code>"),
    )
    assert [(call.success, call.exit_code, call.background) for call in trace.tool_calls] == [
        (True, 0, None),
        (True, None, None),
        (True, None, "b1"),
        (True, None, "b1"),
        (False, 3, None),
    ]


def test_words_typed_into_a_rejection_are_the_users():
    trace = session(
        reply(use("a")), result("a", REFUSAL + "To tell you how to proceed, the user said:\nUse pnpm", True)
    )
    assert outline(trace) == [("tool", "Bash"), ("user", "Use pnpm")]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (
            prompt("Stop hook feedback:\n[rto] 2 failed", isMeta=True),
            [("notice", "Stop hook feedback:\n[rto] 2 failed")],
        ),
        (prompt("<task-notification>b1</task-notification>\nRead the file"), [("task_result", "b1\nRead the file")]),
        (prompt("Review the diff.", isMeta=True), [("notice", "Review the diff.")]),
        (prompt("<local-command-stdout>Bye</local-command-stdout>"), [("notice", "Bye")]),
        (
            prompt("<command-name>/fix</command-name>\n<command-args>the cart</command-args>"),
            [("user", "/fix the cart")],
        ),
        (prompt("<system-reminder>A</system-reminder>\nGo"), [("notice", "A"), ("user", "Go")]),
        (prompt("Go\n<system-reminder>A</system-reminder>\n"), [("notice", "A"), ("user", "Go")]),
        (prompt("<b>Bold</b> is broken"), [("user", "<b>Bold</b> is broken")]),
        (prompt("<system-reminder>\n# claudeMd\nNo push</system-reminder>"), [("instructions", "# claudeMd\nNo push")]),
        (prompt("[Request interrupted by user]"), [("interrupt", "[Request interrupted by user]")]),
        (
            prompt("<task-notification>b1</task-notification>", origin={"kind": "task-notification"}),
            [("task_result", "b1")],
        ),
        (prompt([{"type": "image", "source": {}}, {"type": "text", "text": "See"}]), [("user", "[image]\nSee")]),
        (reply("API Error: 529", isApiErrorMessage=True), [("api_error", "API Error: 529")]),
        (attachment("instructions", files=[{"content": "No push"}]), [("instructions", "No push")]),
        (attachment("nested_memory", content={"content": "No push"}), [("instructions", "No push")]),
        (attachment("hook_additional_context", content=["[rto] A loop"]), [("notice", "[rto] A loop")]),
        (attachment("hook_blocking_error", hookEvent="Stop", blockingError={"blockingError": "[rto]"}), []),
    ],
)
def test_only_the_users_own_words_are_user_steps(record, expected):
    assert outline(session(prompt("Hi"), record))[1:] == expected


def test_a_hooks_note_is_not_part_of_a_tool_result():
    trace = session(reply(use("a")), result("a", "3 passed\n<system-reminder>[rto] 2 failed</system-reminder>"))
    assert (trace.tool_calls[0].result, outline(trace)[1]) == ("3 passed", ("notice", "[rto] 2 failed"))


@pytest.mark.parametrize("also", [[], [attachment("queued_command", prompt="Wait")]])
def test_a_message_typed_during_a_turn_is_one_user_step(also):
    queued = {"type": "queue-operation", "operation": "enqueue", "content": "Wait"}
    trace = session(prompt("Go"), queued, reply("Hm"), {"type": "queue-operation", "operation": "remove"}, *also)
    assert outline(trace) == [("user", "Go"), ("text", "Hm"), ("user", "Wait")]


def test_a_compaction_is_one_marker_that_holds_the_summary():
    boundary = {"type": "system", "subtype": "compact_boundary", "parentUuid": None}
    trace = session(prompt("Go"), reply("Hm"), boundary, prompt("So far: little", isCompactSummary=True), reply("On"))
    assert outline(trace) == [("user", "Go"), ("text", "Hm"), ("compaction", "So far: little"), ("text", "On")]


@pytest.mark.parametrize("sign", [[], [{"type": "last-prompt", "rewound": True, "cutUuid": "u2", "uuid": None}]])
def test_a_rewound_turn_is_left_out_but_its_tokens_count(sign):
    abandoned = [prompt("Two"), reply("B", output_tokens=7)]
    trace = session(prompt("One"), reply("A"), *abandoned, *sign, prompt("Three", parentUuid="u1"), reply("C"))
    assert [(step.index, step.turn, step.text) for step in trace.steps] == [
        (0, 0, "One"),
        (1, 0, "A"),
        (2, 1, "Three"),
        (3, 1, "C"),
    ]
    assert (trace.total_tokens, trace.warnings) == (7, ["skipped 2 steps that the user rewound"])


def test_local_commands_that_share_a_parent_are_no_rewind():
    commands = [prompt(f"<command-name>/{name}</command-name>", parentUuid="u1") for name in ("doctor", "status")]
    assert len(session(prompt("Go"), reply("Hm"), *commands).steps) == 4


def test_records_written_twice_count_once():
    records = linked(prompt("Go"), reply(use("a"), output_tokens=5), result("a"))
    [trace] = read_bytes(jsonl(*records, *records))
    assert (len(trace.steps), trace.total_tokens, trace.warnings) == (2, 5, ["skipped 3 records written twice"])


@pytest.mark.parametrize("folder", ["s1/subagents", "."])
def test_attachments_lose_no_turn_and_a_subagents_file_hangs_off_its_call(tmp_path, folder):
    write(tmp_path / folder / "agent-1.jsonl", *SUBAGENT)
    records = [prompt("Go"), attachment("date"), reply(use("a", "Agent")), result("a", toolUseResult={"agentId": "1"})]
    path = write(tmp_path / "s1.jsonl", *records)
    [trace] = read_file(path)
    assert outline(trace) == [("user", "Go"), ("tool", "Agent")]
    assert outline(trace.steps[1].subagent) == [("user", "Look"), ("text", "Found it.")]
    assert read_file(path, permits=lambda _: False)[0].steps[1].subagent is None


def test_a_subagent_that_has_not_returned_is_found_by_its_description(tmp_path):
    write(tmp_path / "s1/subagents/agent-1.jsonl", *SUBAGENT).with_suffix(".meta.json").write_text('{"toolUseId":"a"}')
    [trace] = read_file(write(tmp_path / "s1.jsonl", reply(use("a", "Agent"))))
    assert trace.steps[0].subagent.session_id == "agent-1"


def test_parallel_sidechains_go_to_the_calls_with_their_prompts():
    trace = session(
        prompt("Go"),
        reply(use("a", "Task", prompt="Left"), use("b", "Task", prompt="Right")),
        prompt("Right", isSidechain=True, parentUuid=None),
        prompt("Left", isSidechain=True, parentUuid=None),
        reply("R", isSidechain=True, parentUuid="u2"),
        reply("L", isSidechain=True, parentUuid="u3"),
        result("a"),
        result("b"),
    )
    assert [step.subagent.final_response for step in trace.steps[1:]] == ["L", "R"]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda record: {**record, "parent_tool_use_id": "a"},
        lambda record: {
            "type": "progress",
            "parentToolUseID": "a",
            "data": {"type": "agent_progress", "message": record},
        },
    ],
)
def test_a_subagents_messages_among_its_parents_are_set_apart(wrap):
    trace = session(reply(use("a", "Agent")), wrap(reply(use("x"))), wrap(result("x", "3 passed")), result("a"))
    assert [call.result for call in trace.steps[0].subagent.tool_calls] == ["3 passed"]
    assert len(trace.steps) == 1


def test_persisted_output_is_read_only_from_the_sessions_own_folder(tmp_path):
    (folder := tmp_path / "project/s1/tool-results").mkdir(parents=True)
    (folder / "big.txt").write_text("." * 2**20 + "2 failed")
    (tmp_path / "secret.txt").write_text("private")
    (folder / "link.txt").symlink_to(tmp_path / "secret.txt")
    names = [folder / "big.txt", folder / "link.txt", tmp_path / "secret.txt"]
    previews = [f"<persisted-output>\nOutput too large. Full output saved to: {name}\n\nPreview" for name in names]
    records = [one for n, text in enumerate(previews) for one in (reply(use(f"c{n}")), result(f"c{n}", text))]
    big, *others = read_file(write(tmp_path / "project/s1.jsonl", *records))[0].tool_calls
    assert big.result.endswith("2 failed") and len(big.result) < 2**19
    assert [call.result for call in others] == previews[1:]


def test_a_resumed_subagent_hangs_off_its_first_call_only(tmp_path):
    write(tmp_path / "agent-1.jsonl", *SUBAGENT)
    records = [one for id in "ab" for one in (reply(use(id, "Agent")), result(id, toolUseResult={"agentId": "1"}))]
    [trace] = read_file(write(tmp_path / "s1.jsonl", *records))
    assert [step.subagent is not None for step in trace.steps] == [True, False]


def test_a_subagent_that_names_itself_is_read_once(tmp_path):
    records = [reply(use("a", "Agent")), result("a", toolUseResult={"agentId": "1"})]
    write(tmp_path / "agent-1.jsonl", *records)
    [trace] = read_file(write(tmp_path / "s1.jsonl", *records))
    assert trace.steps[0].subagent.steps[0].subagent is None


def test_a_limit_on_turns_ends_a_headless_run_as_cut_off():
    trace = session(reply(use("a")), result("a"), {"type": "result", "subtype": "error_max_turns"})
    assert (trace.steps[-1].marker, trace.success, trace.error) == ("cut_off", False, "error_max_turns")
