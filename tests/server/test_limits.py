import httpx2
import pytest
from mcp import Client, MCPError

from rto_mcp.api.stored import save_trace
from rto_mcp.server import resources
from tests.build import trace, user


@pytest.mark.verify
def test_a_request_over_the_limit_is_refused_and_the_server_goes_on(serve_http):
    url, headers = serve_http(), {"Accept": "application/json, text/event-stream"}
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    for padding, status in ((4 * 2**20, 413), (0, 200)):
        body = ping | {"params": {"_meta": {"padding": "x" * padding}}}
        assert httpx2.post(url, json=body, headers=headers, timeout=60).status_code == status


@pytest.mark.anyio
async def test_a_trace_too_large_for_a_resource_is_refused_with_another_way_to_read_it(server):
    trace_id = save_trace(trace(user("x" * resources.MAX_BYTES)))
    async with Client(server) as client:
        with pytest.raises(MCPError, match="over 4 MB; read it with analyze_trace"):
            await client.read_resource(f"trace://{trace_id}")
