"""JSON may hold half of a surrogate pair, which UTF-8 cannot: it must fail neither on the way in nor on the way out."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from mcp import Client

from rto_mcp.cli import main
from tests import runs

HALF = "\udcb2"
MESSAGES = runs.messages(f"2 failed {HALF}, 39 passed", f"All tests pass {HALF}.")
QUOTE = "2 failed \ufffd, 39 passed"


@pytest.mark.anyio
@pytest.mark.parametrize("given", ["source", "messages"])
async def test_a_lone_surrogate_is_imported_stored_and_quoted_in_a_reply(server, given):
    value = str(runs.write("run.json", MESSAGES)) if given == "source" else json.dumps(MESSAGES)
    async with Client(server) as client:
        trace_id = (await client.call_tool("capture_trace", {given: value})).structured_content["trace_id"]
        analysis = await client.call_tool("analyze_trace", {"source": trace_id})
        step = await client.call_tool("analyze_trace", {"source": trace_id, "steps": "1"})
        stored = (await client.read_resource(f"trace://{trace_id}")).contents[0].text
    assert all(QUOTE in text for text in (analysis.content[0].text, step.content[0].text, stored))


@pytest.mark.parametrize("report", ["report.html", "report.md", "report.json"])
def test_a_lone_surrogate_is_a_replacement_character_in_each_report(report):
    done = CliRunner().invoke(main, ["analyze", str(runs.write("run.json", MESSAGES)), "-o", report])
    assert (done.exit_code, QUOTE in done.stdout) == (0, True)
    assert QUOTE in Path(report).read_text(encoding="utf-8").replace("\\ufffd", "\ufffd")
