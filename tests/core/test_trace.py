from rto_mcp.core.trace import ReasoningTrace, ThinkingBlock, ToolCall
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
