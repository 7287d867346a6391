import json

import pytest
from mcp import Client

from rto_mcp.api.analyze import DEMO, analyze_source
from tests import runs

pytestmark = pytest.mark.anyio


async def pages(client, **arguments):
    while True:
        result = await client.call_tool("analyze_trace", arguments)
        assert not result.is_error, result.content
        assert len(json.dumps(result.model_dump(mode="json"))) < 12_000
        assert json.loads(result.content[0].text) == result.structured_content
        yield result.structured_content
        if not (cursor := result.structured_content.get("cursor")):
            return
        arguments = {"cursor": cursor}


async def error_of(server, tool, **arguments):
    async with Client(server) as client:
        result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


async def test_imported_messages_are_stored_analysed_and_offered_as_a_resource(server):
    key = "ghp_" + "Zq7" * 12
    async with Client(server) as client:
        imported = await client.call_tool("capture_trace", {"messages": runs.messages(f"2 failed\n{key} \ufffd")})
        trace_id = imported.structured_content["trace_id"]
        [analysis] = [page async for page in pages(client, source=trace_id)]
        [resource] = (await client.list_resources()).resources
        stored = (await client.read_resource(resource.uri)).contents[0].text
    assert (analysis["trace_id"], analysis["patterns"][0]["type"]) == (trace_id, "hallucination")
    assert json.loads(stored)["session_id"] == trace_id
    assert key not in stored


async def test_messages_may_come_as_a_json_string_and_a_file_may_be_imported(server):
    async with Client(server) as client:
        for arguments in ({"messages": json.dumps(runs.messages())}, {"source": str(runs.faulty())}):
            assert (await client.call_tool("capture_trace", arguments)).structured_content["tool_calls"] == 1


async def test_a_run_of_5000_steps_gives_short_replies_that_together_hold_everything(server):
    turns = (runs.messages(f"{n} failed" if n % 50 == 1 else f"{n} passed") for n in range(1, 1668))
    path = str(runs.write("long.json", [message for turn in turns for message in turn]))
    [whole] = analyze_source(path)
    async with Client(server) as client:
        replies = pages(client, source=path)
        first, second = await anext(replies), await anext(replies)
    assert first["stats"]["steps"] > 5000
    assert len(first["patterns"]) + first["left_out"]["patterns"] == len(whole.patterns) > 30
    assert second["left_out"]["patterns"] == first["left_out"]["patterns"] - len(second["patterns"])
    assert not any(pattern in first["patterns"] for pattern in second["patterns"])


async def test_one_step_is_read_whole_and_a_range_is_shortened(server):
    output = "\n".join(f'{number} "行" \\' for number in range(2000))
    path = str(runs.write("run.json", runs.messages(output)))
    async with Client(server) as client:
        whole = "".join(
            [step["text"] async for page in pages(client, source=path, steps="1") for step in page["steps"]]
        )
        [several] = [page async for page in pages(client, source=path, steps="0-2")]
    assert whole.endswith(output)
    assert [step["step"] for step in several["steps"]] == [0, 1, 2]
    assert "characters left out" in several["steps"][1]["text"]


async def test_a_folder_gives_a_summary(server):
    runs.faulty("runs/a.json"), runs.healthy("runs/b.json")
    async with Client(server) as client:
        [summary] = [page async for page in pages(client, source="runs")]
    assert "claim-contradicted" in json.dumps(summary)


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("analyze_trace", {}, "Pass `source`"),
        ("analyze_trace", {"source": "-"}, "capture_trace"),
        ("analyze_trace", {"source": "missing.jsonl"}, "no file, session or stored trace"),
        ("analyze_trace", {"sorce": "latest"}, "unknown argument sorce; analyze_trace takes source"),
        ("analyze_trace", {"cursor": "nonsense"}, "call it again without one"),
        ("analyze_trace", {"source": str(DEMO), "steps": "900"}, "numbered from 0"),
        ("analyze_trace", {"source": str(DEMO), "judge": "perhaps"}, "judge: "),
        ("analyze_trace", {"source": str(DEMO), "judge": True}, "ANTHROPIC_API_KEY"),
        ("analyze_trace", {"source": "why did that go wrong?"}, "reads as a sentence"),
        ("capture_trace", {}, "give one of"),
        ("capture_trace", {"task": "Add 2 and 2"}, "ANTHROPIC_API_KEY"),
        ("capture_trace", {"run_id": "capture-0"}, "no capture has this run_id"),
    ],
)
async def test_an_error_says_what_to_do_next(server, tool, arguments, advice):
    assert advice in await error_of(server, tool, **arguments)
