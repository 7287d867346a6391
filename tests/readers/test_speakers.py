"""Whose words a message holds, and when they were typed."""

import pytest

from rto_mcp.readers import read_data
from tests.readers.sessions import attachment, outline, prompt, reply, result, session, use

NOTIFICATION = "<task-notification>b1</task-notification>"


def queue(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "content": content}


def said(trace):
    return [(step.marker or step.via or step.kind, step.agent, step.text) for step in trace.steps if not step.call]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (
            prompt('<teammate-message teammate_id="ana" color="red">Done</teammate-message>'),
            [("message", "ana", "Done")],
        ),
        (
            prompt('Another Claude session sent a message:\n<agent-message from="bo">Hi</agent-message>\nTake care.'),
            [("message", "bo", "Hi\nTake care.")],
        ),
        (prompt("<ci-monitor-event>Lint failed</ci-monitor-event>"), [("message", "ci-monitor-event", "Lint failed")]),
        (prompt("<deploy_event>Up</deploy_event>"), [("message", "deploy_event", "Up")]),
        (prompt("Rebase", origin={"kind": "peer", "from": "x1", "name": "cy"}), [("message", "cy", "Rebase")]),
        (prompt("Also the docs", origin={"kind": "coordinator"}), [("brief", "", "Also the docs")]),
        (prompt("The limit has reset.", promptSource="system"), [("notice", "", "The limit has reset.")]),
        (
            attachment("queued_command", prompt="Hi", origin={"kind": "channel", "server": "ci"}),
            [("message", "ci", "Hi")],
        ),
        (attachment("teammate_mailbox", messages=[{"from": "ana", "text": "Done"}]), [("message", "ana", "Done")]),
        (
            prompt("<system_instruction>A</system_instruction>\nGo\n<system-instruction>B</system-instruction>"),
            [("notice", "", "A"), ("notice", "", "B"), ("user", "", "Go")],
        ),
        (
            prompt("# Context from my IDE setup:\n\n## Active file: a.py\n\n## My request for Codex:\nGo\n"),
            [("attachment", "", "# Context from my IDE setup:\n\n## Active file: a.py"), ("user", "", "Go")],
        ),
        (prompt("<task>Go</task>"), [("user", "", "<task>Go</task>")]),
        (prompt("<event>Go</event>"), [("user", "", "<event>Go</event>")]),
        (attachment("file", filename="a.md", content={"file": {"content": "Tax"}}), [("attachment", "", "a.md\nTax")]),
        (attachment("plan_file_reference", planFilePath="p.md", planContent="1."), [("attachment", "", "p.md\n1.")]),
        (attachment("hook_success", hookEvent="SessionStart", content="Use uv"), [("notice", "", "Use uv")]),
        (attachment("hook_success", hookEvent="PostToolUse", content="logged"), []),
        (
            {"type": "system", "content": "A hook said no", "preventContinuation": True},
            [("notice", "", "A hook said no")],
        ),
    ],
)
def test_each_message_has_its_speaker(record, expected):
    assert said(session(prompt("Hi"), reply("Yes?"), record))[2:] == expected


def test_files_that_a_compaction_reads_again_were_not_attached():
    file = attachment("file", filename="a.md", content={"file": {"content": "Tax"}})
    trace = session(prompt("Go"), {"type": "system", "subtype": "compact_boundary"}, file, prompt("See"), file)
    assert [kind for kind, _ in outline(trace)] == ["user", "compaction", "user", "attachment"]


def test_a_subagent_is_briefed_and_a_teammate_has_a_task():
    assert said(session(prompt("Look", isSidechain=True, agentId="1"))) == [("brief", "", "Look")]
    assert session(prompt('<teammate-message teammate_id="lead">Look</teammate-message>')).task == "Look"


@pytest.mark.parametrize(
    ("tool", "text", "details"),
    [
        (
            "AskUserQuestion",
            "",
            {"answers": {"Push?": "No", "Why?": "(notes only)"}, "annotations": {"Why?": {"notes": "Late"}}},
        ),
        ("AskUserQuestion", 'User has answered your questions: "Push?"="No", "Why?"="Late". You can go on.', None),
        ("mcp__host__AskUserQuestion", "User responses:\nNo\nLate", None),
    ],
)
def test_an_answer_is_the_users_and_the_question_is_not(tool, text, details):
    assert said(session(reply(use("a", tool)), result("a", text, toolUseResult=details))) == [
        ("answer", "", "No\nLate")
    ]


def test_a_queued_message_passes_the_reports_that_wait_and_says_when_it_was_typed():
    waiting = [queue("enqueue", NOTIFICATION), queue("enqueue", "Wait")]
    trace = session(
        prompt("Go"), reply("A"), *waiting, reply("B"), queue("remove"), queue("dequeue"), prompt(NOTIFICATION)
    )
    assert outline(trace)[2:] == [("text", "B"), ("user", "Wait"), ("task_result", "b1")]
    assert [step.typed_after for step in trace.steps] == [None, None, None, 1, None]


def test_a_message_that_a_closed_session_left_in_the_queue_is_never_delivered():
    later = [prompt("Again"), reply("B"), queue("enqueue", "Wait"), queue("remove")]
    trace = session(prompt("Go"), reply("A"), queue("enqueue", "Stale"), *later)
    assert [step.text for step in trace.steps] == ["Go", "A", "Again", "B", "Wait"]


def test_a_prompt_that_a_compaction_swallowed_is_kept():
    trace = session(queue("enqueue", "Go"), queue("dequeue"), prompt("So far", isCompactSummary=True), reply("A"))
    assert outline(trace) == [("compaction", "So far"), ("user", "Go"), ("text", "A")]


def test_a_subagents_messages_may_be_written_after_it_has_returned():
    late = [
        {"type": "progress", "parentToolUseID": "a", "data": {"type": "agent_progress", "message": record}}
        for record in (prompt("Look"), reply(use("x")), result("x", "3 passed"))
    ]
    trace = session(reply(use("a", "Task")), result("a"), reply("Done"), *late)
    subagent = trace.steps[0].subagent
    assert (subagent.steps[0].via, subagent.tool_calls[0].result, trace.warnings) == ("brief", "3 passed", [])


def test_a_terminal_speaks_for_itself_and_an_order_keeps_its_addressee():
    history = [
        {"role": "Coder", "content": "```sh\nmake\n```"},
        {"role": "Orchestrator (-> ComputerTerminal)", "content": "Run it."},
        {"role": "ComputerTerminal", "content": "exitcode: 2 (execution failed)\nCode output: no"},
        {"role": "ComputerTerminal", "content": "There is no code."},
    ]
    [trace] = read_data({"question": "Build it", "history": history})
    assert [(step.origin, step.agent, step.to) for step in trace.steps[1:]] == [
        (0, "Coder", ""),
        (1, "Orchestrator", "ComputerTerminal"),
        (2, "ComputerTerminal", ""),
        (3, "ComputerTerminal", ""),
    ]
