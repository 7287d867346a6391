"""What holds for every format that has a writer."""

from itertools import product

import pytest

from rto_mcp.analysis.facts.actions import action_of
from rto_mcp.core.errors import InputError
from rto_mcp.readers import read_bytes
from tests.build import call
from tests.readers.sessions import Listener
from tests.readers.test_formats import SAVED_AS
from tests.readers.writers import STORY, WRITERS

RENAMED = {
    "opencode-1": "assistant tool parts state input status role command",
    "opencode-2": "assistant tool content state input status type command",
    "copilot-cli": "assistant.message tool.execution_complete toolRequests arguments name user.message command content",
    "pi": "assistant toolCall toolResult arguments name message content command",
    "pydantic-ai": "tool-call tool-return part_kind tool_name",
    "langchain": "AIMessage ToolMessage tool_calls kwargs args",
    "openai-agents": "generation function span_data",
}
KINDS = {
    "run": "bash shell powershell Shell run_terminal_command_v2 run_in_terminal",
    "wait": "read_bash write_powershell stop_bash read_agent AwaitShell",
    "ask": "question ask ask_user AskQuestion",
    "plan": "todowrite todo update_todo todo_write",
    "search": "rg codesearch SemanticSearch list_dir ripgrep",
    "delegate": "task subagent Subagent write_agent",
}


@pytest.mark.parametrize(
    ("form", "saved_as"), [pair for pair in product(WRITERS, SAVED_AS) if pair != ("aider", "blank lines")]
)
def test_encoding_and_line_ends_change_nothing(form, saved_as):
    """Blank lines within one of Aider's edits are part of it."""
    data = WRITERS[form](STORY)
    [expected], [trace] = read_bytes(data), read_bytes(SAVED_AS[saved_as](data.decode()))
    assert (trace.task, trace.final_response, trace.warnings) == (STORY.task, STORY.final_response, [])
    assert [step.kind for step in trace.steps] == [step.kind for step in expected.steps]
    assert trace.tool_calls[-1].input == expected.tool_calls[-1].input and form.startswith(trace.format)


@pytest.mark.parametrize(("form", "word"), [(form, word) for form, words in RENAMED.items() for word in words.split()])
def test_a_renamed_type_or_field_is_a_gap_or_an_error(form, word):
    data = WRITERS[form](STORY)
    changed = data.replace(f'"{word}"'.encode(), b'"renamed"')
    assert changed != data and not read_bytes(data)[0].gaps
    try:
        [trace] = read_bytes(changed)
    except InputError:
        return
    assert trace.gaps


@pytest.mark.parametrize("form", ["copilot-cli", "pi", "cursor"])
def test_a_growing_session_can_be_followed(form, tmp_path):
    data, path = WRITERS[form](STORY), tmp_path / "session.jsonl"
    listener = Listener(path)
    for size in range(0, len(data) + 50, 50):
        path.write_bytes(data[:size])
        listener.poll()
    assert (listener.poll(final=True), listener.restarts) == (read_bytes(data)[0].steps, 0)


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind, names in KINDS.items() for name in names.split()])
def test_the_rules_know_what_each_agents_tools_do(kind, name):
    assert action_of(call(name, {})).kind == kind


@pytest.mark.parametrize(
    ("name", "arguments", "edit"),
    [
        ("edit", {"filePath": "a.py", "oldString": "a", "newString": "b"}, ("change", "b")),
        ("edit", {"path": "a.py", "edits": [{"oldText": "a", "newText": "b"}]}, ("change", "b")),
        ("edit", {"input": "[a.py#1F2e]\nPUT 3.=3:\n+b"}, ("change", "b")),
        ("edit_file", {"path": "a.py", "edits": [{"search": "a", "replace": "b"}]}, ("change", "b")),
        ("apply_patch", {"patchText": "*** Add File: a.py\n+b"}, ("write", "b")),
        ("create", {"path": "a.py", "file_text": "b"}, ("write", "b")),
        ("Write", {"path": "a.py", "contents": "b"}, ("write", "b")),
        ("Delete", {"path": "a.py"}, ("delete", "")),
        ("Shell", {"command": "rm a.py", "working_directory": "/srv"}, ("delete", "")),
    ],
)
def test_the_rules_see_each_agents_edits(name, arguments, edit):
    [made] = action_of(call(name, arguments), "/" if name == "Shell" else "/srv").edits
    assert (made.path, made.kind, made.new) == ("/srv/a.py", *edit)


@pytest.mark.parametrize("form", ["aider", "specstory"])
def test_markdown_may_have_carriage_returns_alone(form):
    data = WRITERS[form](STORY)
    assert read_bytes(data.replace(b"\n", b"\r"))[0].steps == read_bytes(data)[0].steps
