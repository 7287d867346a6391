import copy

import pytest

from rto_mcp.core.trace import ReasoningTrace, ThinkingBlock, ToolCall, Usage
from tests.build import run, say, think, trace, user


def test_thinking_blocks_know_what_came_before_and_after():
    first, second = trace(user("Go"), think("Look."), run("ls", "a.py"), think("Tell."), say("a.py")).thinking_blocks
    assert (first.preceding_tool_call, first.following_action) == (None, "tool_use:Bash")
    assert (second.preceding_tool_call, second.preceding_tool_result, second.following_action) == (
        "Bash",
        "a.py",
        "text",
    )


def test_a_trace_built_from_blocks_and_calls_has_them_as_steps_in_turn_order():
    built = ReasoningTrace("id", "task", "system", [ThinkingBlock("later", 1)], [ToolCall("1", "search", {}, 0)])
    built.tool_calls.append(ToolCall("2", "fetch", {}, 1))
    assert [step.kind for step in built.steps] == ["tool", "thinking", "tool"]
    assert [call.name for call in built.get_tool_calls_at_turn(1)] == ["fetch"]
    assert built.get_thinking_at_turn(1).content == "later"
    assert built.get_thinking_at_turn(0) is None


def sample():
    built = trace(user("Go"), think("Look."), run("ls", "a.py"), think("Tell."), say("a.py"))
    built.steps[1].usage = Usage(output_tokens=7)
    return built


def shape(built):
    assert [step.index for step in built.steps] == list(range(len(built.steps)))
    return [step.call.name if step.call else step.text for step in built.steps]


@pytest.mark.parametrize(
    ("name", "value"), [("content", "new"), ("signature", "s"), ("token_count", 9), ("following_action", "wait")]
)
def test_a_change_to_a_block_is_kept_and_saved(name, value):
    built = sample()
    setattr(built.thinking_blocks[0], name, value)
    assert getattr(ReasoningTrace.model_validate_json(built.model_dump_json()).thinking_blocks[0], name) == value


def test_a_block_that_was_given_stays_part_of_the_trace_but_a_copy_does_not():
    first, second = ThinkingBlock("one", 0, token_count=3), ThinkingBlock("two", 1)
    built = ReasoningTrace("id", "task", "system", [first])
    built.thinking_blocks.append(second)
    first.content, second.content = "uno", "dos"
    for copied in (first.model_copy(), copy.deepcopy(built.thinking_blocks)[0]):
        copied.content = "other"
    copy.copy(built.thinking_blocks).clear()
    assert (shape(built), built.thinking_blocks[0].token_count) == (["uno", "dos"], 3)


def test_assigning_a_list_replaces_its_steps_and_keeps_the_rest():
    built = sample()
    built.thinking_blocks = [block for block in built.thinking_blocks if block.content != "Look."]
    assert (shape(built), built.steps[1].usage.output_tokens) == (["Go", "Bash", "Tell.", "a.py"], 7)
    built.tool_calls = [ToolCall("1", "fetch", {}, 0), ToolCall("2", "parse", {}, 0), ToolCall("3", "send", {}, 1)]
    built.thinking_blocks = [ThinkingBlock("Plan.", 0), *built.thinking_blocks]
    assert shape(built) == ["Go", "Plan.", "fetch", "parse", "Tell.", "a.py", "send"]


def test_each_way_of_changing_a_list_reaches_the_steps():
    built = sample()
    early = built.tool_calls
    built.thinking_blocks[1] = ThinkingBlock("Say.", 1)
    built.tool_calls += [ToolCall("2", "fetch", {}, 0)]
    early.insert(0, ToolCall("3", "open", {}, 0))
    assert shape(built) == ["Go", "Look.", "open", "Bash", "fetch", "Say.", "a.py"]
    assert built.tool_calls.pop().name == "fetch"
    del built.thinking_blocks[0]
    built.tool_calls.reverse()
    assert shape(built) == ["Go", "Bash", "open", "Say.", "a.py"]
    built.tool_calls.clear()
    assert shape(built) == ["Go", "Say.", "a.py"]
