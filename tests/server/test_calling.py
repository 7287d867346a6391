import json

import pytest
from mcp import Client

from rto_mcp.core.access import Access
from rto_mcp.core.settings import load_settings
from rto_mcp.server import calling
from rto_mcp.server.app import Options, Server
from tests.guard.session import Session

pytestmark = pytest.mark.anyio


@pytest.fixture
def sessions(home, monkeypatch):
    """Two sessions in one folder. The server was started by the second."""
    monkeypatch.setattr(calling, "PATIENCE_SECONDS", 0.3)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "second")
    folder = home / ".claude/projects/-srv-app"
    folder.mkdir(parents=True)
    return Session(folder / "first.jsonl").user(), Session(folder / "second.jsonl").user()


async def analyze(meta, **options):
    async with Client(Server(Options(load_settings(), **options))) as client:
        return await client.call_tool("analyze_trace", {}, meta=meta)


@pytest.mark.parametrize("from_subagent", [False, True])
async def test_the_session_that_made_the_call_is_analysed_not_a_newer_one_that_mentions_it(sessions, from_subagent):
    first, second = sessions
    call_id = (first.subagent() if from_subagent else first).call("analyze_trace", {})
    second.call("Bash", {"command": "cat first.jsonl"}, json.dumps({"id": call_id}))
    result = await analyze({"claudecode/toolUseId": call_id})
    assert result.structured_content["source"] == str(first.path)


@pytest.mark.parametrize("meta", [None, {"claudecode/toolUseId": "toolu_unsaved"}, {"threadId": "0123456789"}])
async def test_where_the_caller_cannot_be_known_nothing_is_analysed(sessions, meta):
    result = await analyze(meta)
    assert result.is_error
    assert "cannot tell which session" in result.content[0].text


async def test_a_remote_client_does_not_reach_a_session_outside_the_allowed_folders(sessions):
    result = await analyze({"claudecode/toolUseId": sessions[0].call("analyze_trace", {})}, access=Access.for_remote())
    assert result.is_error
    assert "overall_score" not in result.content[0].text


async def test_codex_names_its_thread(home):
    thread = "01a2acf9-8127-7390-a929-c62fe486407c"
    path = home / f".codex/sessions/2026/11/03/rollout-2026-11-03T09-00-00-{thread}.jsonl"
    path.parent.mkdir(parents=True)
    message = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hi"}]}
    records = [{"type": "session_meta", "payload": {"id": thread}}, {"type": "response_item", "payload": message}]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    assert (await analyze({"threadId": thread})).structured_content["source"] == str(path)
