import logging
import threading
import traceback
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import anyio
import pytest

from rto_mcp import llm
from rto_mcp.core.errors import AccountError, ModelError
from rto_mcp.core.settings import load_settings
from rto_mcp.llm.base import Request
from rto_mcp.llm.failures import retry_after
from tests.model_server import KEY, PATHS, ModelServer, Raw, Say, error

pytestmark = pytest.mark.anyio

HELLO = Request(messages=["Hello"])


@pytest.fixture(params=PATHS.values(), ids=list(PATHS))
def connect(request):
    return lambda server, key=KEY: llm.connect(load_settings(None, "any-name", server.url + request.param, key))


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses between attempts, which are noted and not taken."""
    seconds = []

    async def note(pause):
        seconds.append(pause)

    monkeypatch.setattr(anyio, "sleep", note)
    return seconds


async def test_429_and_529_are_retried_after_the_wait_that_was_asked_for(connect, waits):
    with ModelServer([error(429, **{"retry-after": "7"}), error(529, **{"retry-after": "2"}), "Hi"]) as server:
        assert (await connect(server).complete(HELLO)).text == "Hi"
    assert waits == [7, 2]


async def test_retries_back_off_and_end(connect, waits):
    with (
        ModelServer([Raw("<html>Overloaded</html>", 529)] * 9) as server,
        pytest.raises(ModelError, match=r"529.*4 attempts"),
    ):
        await connect(server).complete(HELLO)
    assert len(server.bodies) == 4
    assert waits == sorted(waits)


async def test_a_very_long_wait_is_reported_and_not_taken(connect, waits):
    with (
        ModelServer([error(429, **{"retry-after": "3600"})]) as server,
        pytest.raises(ModelError, match="3,600 seconds"),
    ):
        await connect(server).complete(HELLO)
    assert not waits


@pytest.mark.parametrize("message", ["credit is too low", "messages.1.content.0: invalid signature in thinking block"])
async def test_a_bad_request_is_not_retried(connect, message):
    with ModelServer([error(400, message)]) as server, pytest.raises(ModelError, match=message):
        await connect(server).complete(HELLO)
    assert len(server.bodies) == 1


@pytest.mark.parametrize("on_delta", [None, lambda kind, text: None], ids=["whole", "streamed"])
@pytest.mark.parametrize(
    "broken",
    [
        Say("The first half and the second", dropped=True),
        Raw('{"content": [{"ty'),
        Raw(""),
        Raw("[]"),
        Raw({"hello": "world"}),
        Raw('data: {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}\n\n'),
    ],
    ids=["dropped", "invalid JSON", "empty", "a list", "another shape", "error in a stream"],
)
async def test_a_broken_reply_is_retried_and_never_taken_as_an_answer(connect, broken, on_delta):
    with ModelServer([broken, "Whole", *[broken] * 4]) as server:
        assert (await connect(server).complete(HELLO, on_delta)).text == "Whole"
        with pytest.raises(ModelError, match="4 attempts"):
            await connect(server).complete(HELLO, on_delta)


@pytest.mark.parametrize(
    ("final", "remedy"),
    [
        (Raw({"error": {"code": "insufficient_quota", "message": "No quota."}}, 429), "balance"),
        (Raw({"error": "Your team has reached its monthly spending limit."}, 429), "balance"),
        (Raw('data: {"type": "error", "error": {"type": "billing_error", "message": "Pay."}}\n\n'), "balance"),
        (Raw('data: {"type": "error", "code": "invalid_prompt", "message": "Flagged."}\n\n'), "Flagged"),
        (Raw({"status": "failed", "error": {"code": "context_length_exceeded", "message": "Long."}}), "Long"),
        (error(500, "Never.", **{"x-should-retry": "false"}), "Never"),
    ],
)
async def test_what_is_final_is_not_retried(connect, final, remedy):
    with ModelServer([final] * 4) as server, pytest.raises(ModelError, match=remedy) as raised:
        await connect(server).complete(HELLO)
    assert (len(server.bodies), "try again" in str(raised.value)) == (1, False)
    assert isinstance(raised.value, AccountError) == (remedy == "balance")


async def test_a_server_may_ask_for_a_retry_whatever_the_status(connect):
    with ModelServer([error(400, **{"x-should-retry": "true"}), "Hi"]) as server:
        assert (await connect(server).complete(HELLO)).text == "Hi"


async def test_a_model_that_cannot_write_as_much_is_asked_for_less(connect):
    def rejects(body):
        asked = body.get("max_tokens") or body["max_output_tokens"]
        return asked > 4096 and f"max_tokens: {asked} > 4096, which is the maximum allowed number of output tokens"

    with ModelServer(["One", "Two"], rejects=rejects) as server:
        model = connect(server)
        await model.complete(HELLO)
        assert "4,096 tokens were allowed" in (await model.complete(HELLO)).notes[0]
    assert len(server.bodies) == 4


async def test_minimax_reports_errors_with_status_200(connect):
    body = {"base_resp": {"status_code": 1008, "status_msg": "insufficient balance"}}
    with ModelServer([Raw(body)]) as server, pytest.raises(ModelError, match=r"insufficient balance \(1008\)"):
        await connect(server).complete(HELLO)


async def test_a_missing_key_is_named(connect):
    with ModelServer() as server, pytest.raises(ModelError, match=r"401.*no key was sent"):
        await connect(server, None).complete(HELLO)


async def test_a_key_that_the_server_echoes_is_in_no_error_or_log(connect, caplog):
    caplog.set_level(logging.DEBUG)
    key = "".join(["plain", "-", "words"])
    with ModelServer() as server, pytest.raises(ModelError, match=r"invalid key in Bearer \[secret\]") as raised:
        await connect(server, key).complete(HELLO)
    assert key not in "".join(traceback.format_exception(raised.value)) + caplog.text


async def test_a_redirect_is_not_followed(connect):
    with ModelServer() as other, ModelServer([Raw("", 307, {"location": other.url})]) as server:
        with pytest.raises(ModelError, match="redirect"):
            await connect(server).complete(HELLO)
        assert not other.bodies


async def test_a_server_that_is_not_running_is_named(connect):
    with ModelServer() as server:
        pass
    with pytest.raises(ModelError, match=rf"127.0.0.1:{server.server_port}: cannot connect"):
        await connect(server).complete(HELLO)


async def test_a_silent_server_times_out(connect, monkeypatch):
    monkeypatch.setenv("RTO_TIMEOUT", "0.05")
    released = threading.Event()
    with ModelServer([lambda body: released.wait(30) and "Late"]) as server:
        with pytest.raises(ModelError, match="RTO_TIMEOUT"):
            await connect(server).complete(HELLO)
        released.set()


async def test_a_call_can_be_cancelled(connect):
    arrived, released = threading.Event(), threading.Event()
    with ModelServer([lambda body: arrived.set() or (released.wait(30) and "Late")]) as server:
        async with anyio.create_task_group() as group:
            group.start_soon(connect(server).complete, HELLO)
            await anyio.to_thread.run_sync(arrived.wait, 30)
            group.cancel_scope.cancel()
        assert not server.said
        released.set()


def test_retry_after_may_be_a_date_or_nonsense():
    date = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert retry_after({"retry-after": date}) == pytest.approx(3600, abs=600)
    assert retry_after({"retry-after-ms": "250", "retry-after": "1"}) == 0.25
    assert retry_after({"retry-after": "soon"}) is None
