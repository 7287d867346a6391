import pytest

from rto_mcp.readers import find, read_bytes, read_data, read_file
from tests.readers.sessions import Listener, jsonl, outline

HEADER = {"sessionId": "11112222-3333", "projectHash": "ab"}
SETTLED = {"$set": {"lastUpdated": "2026-03-01T10:00:00Z"}}
ACKNOWLEDGED = {"id": "s2", "type": "gemini", "content": [{"text": "Got it. Thanks for the additional context!"}]}


def user(id, *texts, **fields):
    return {"id": id, "type": "user", "content": [{"text": text} for text in texts], **fields}


def reply(id, text="", *calls, tokens=10):
    return {"id": id, "type": "gemini", "content": text, "tokens": {"input": tokens}, "toolCalls": list(calls)}


def response(id, output):
    return {"functionResponse": {"id": id, "response": {"output": output}}}


def call(id, output=None, name="run_shell_command", **fields):
    ending = {"status": "scheduled"} if output is None else {"status": "success", "result": [response(id, output)]}
    return {"id": id, "name": name, "args": {"command": "make"}, **ending, **fields}


def log(*records):
    [trace] = read_bytes(jsonl(HEADER, *records))
    return trace


COMPRESSED = [
    user("s1", "<state_snapshot>So far</state_snapshot>"),
    ACKNOWLEDGED,
    user("k1", "Go"),
    {"id": "k2", "type": "gemini", "content": [{"functionCall": {"id": "a", "name": "ls", "args": {}}}]},
    {"id": "k3", "type": "user", "content": [response("a", "ok")]},
]


@pytest.mark.parametrize(
    "compression", [[*COMPRESSED, {"$patch": {"removeIds": ["u1", "m1"]}}], [{"$set": {"messages": COMPRESSED}}]]
)
def test_a_compression_is_a_marker_and_erases_nothing(compression):
    trace = log(
        user("u1", "Go"), reply("m1", "", call("a", "ok", "ls")), *compression, user("u2", "On"), reply("m2", "B")
    )
    assert [kind for kind, _ in outline(trace)] == ["user", "tool", "compaction", "user", "text"]
    assert (trace.task, trace.total_tokens, trace.warnings) == ("Go", 20, [])


def test_the_kept_turns_are_read_where_their_originals_are_gone():
    [trace] = read_data({**HEADER, "messages": COMPRESSED})
    assert (outline(trace)[1:], trace.tool_calls[0].result) == ([("user", "Go"), ("tool", "ls")], "ok")


@pytest.mark.parametrize(
    "first", [[call("a"), call("b")], [call("a", "Output: A"), call("b", "Output: B\nExit Code: 1")]]
)
def test_parallel_calls_keep_their_own_results_through_a_patch(first):
    both = [response("a", "Output: A"), response("b", "Output: B\nExit Code: 1")]
    patch = {"updates": [{"id": "m1", "toolCalls": [{"id": id, "result": both} for id in "ab"]}]}
    trace = log(reply("m1", "", *first), reply("m2", "Done"), {"$patch": patch})
    assert [(one.result, one.exit_code) for one in trace.tool_calls] == [("A", 0), ("B", 1)]


@pytest.mark.parametrize("wrap", ["{}", '<untrusted_context source="shell">\n{}\n</untrusted_context>'])
@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("Output: Exit Code: 9\nok\nProcess Group PGID: 5", (True, 0, None, None)),
        ("Output: (empty)\nExit Code: 2\nProcess Group PGID: 5", (False, 2, None, None)),
        ("Output: (empty)\nSignal: 9\nProcess Group PGID: 5", (False, None, None, None)),
        ("Command was automatically cancelled because it exceeded the timeout", (False, None, "timeout", None)),
        ("Command was cancelled by user before it could complete.", (False, None, "interrupted", None)),
        ("Command moved to background (PID: 77). Output hidden.", (True, None, None, "77")),
        ("Some new wording", (True, None, None, None)),
    ],
)
def test_each_style_of_output_gives_its_outcome(wrap, output, expected):
    [one] = log(reply("m1", "", call("a", wrap.format(output)))).tool_calls
    assert (one.success, one.exit_code, one.fault, one.background) == expected


def test_the_frame_of_an_output_is_taken_off_and_a_hooks_note_is_set_apart():
    output = "Command: make\nDirectory: (root)\nOutput: ok\nError: (none)\nExit Code: 0\nSignal: (none)"
    trace = log(reply("m1", "", call("a", f"{output}\n\n<hook_context>Lint</hook_context>")))
    assert (trace.tool_calls[0].result, outline(trace)[1]) == ("ok", ("notice", "Lint"))


def test_only_the_users_own_words_are_user_steps():
    context = "- **Workspace Directories:**\n  - /srv/shop\n<loaded_context>No push</loaded_context>"
    trace = log(
        user("1", f"<session_context>{context}</session_context>"),
        user("2", "See @a", "\n--- Content from referenced files ---", "\nContent from @a:\n", "Tax"),
        user("3", "Review the diff.", displayContent="/review"),
        user("4", "Please continue."),
        user("5", "System: Potential loop detected. Details: x"),
        reply("6", "", call("a", '{"answers": {"0": "No"}}', "ask_user")),
    )
    assert [step.marker or step.via or step.text for step in trace.steps if not step.call] == [
        *("notice", "instructions", "See @a", "attachment", "/review"),
        *("notice", "notice", "notice", "answer"),
    ]
    assert (trace.cwd, trace.steps[3].text) == ("/srv/shop", "@a:\nTax")


def test_a_subagents_file_hangs_off_its_call(tmp_path):
    (folder := tmp_path / "chats" / HEADER["sessionId"]).mkdir(parents=True)
    child = {"sessionId": "c1", "projectHash": "ab", "kind": "subagent"}
    (folder / "c1.jsonl").write_bytes(jsonl(child, user("1", "Look"), reply("2", "Found")))
    path = folder.with_name("session-2026-03-01T10-00-11112222.jsonl")
    path.write_bytes(jsonl(HEADER, reply("1", "", call("a", "Found", "invoke_agent", agentId="c1"))))
    subagent = read_file(path)[0].steps[0].subagent
    assert (subagent.steps[0].via, subagent.final_response) == ("brief", "Found")
    assert list(find.trace_files([tmp_path])) == [path]


def test_a_log_is_followed_as_it_grows(tmp_path):
    records = [HEADER, user("u1", "Go"), SETTLED, reply("m1", "Hm"), reply("m1", "Hm", call("a"))]
    records += [reply("m1", "Hm", call("a", "Output: ok")), *COMPRESSED, {"$patch": {"removeIds": ["u1", "m1"]}}]
    records += [user("u2", "Oops"), reply("m2", "B"), {"$rewindTo": "u2"}]
    listener, seen = Listener(path := tmp_path / "session.jsonl"), []
    for end in range(1, len(records) + 1):
        path.write_bytes(jsonl(*records[:end]))
        seen.append(len(listener.poll()))
    assert seen == [0, 0, 1, 2, 2, 3, 3, 3, 3, 3, 3, 4, 4, 6, 4]
    assert listener.steps == read_file(path)[0].steps
