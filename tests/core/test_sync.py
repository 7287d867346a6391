import anyio
import pytest

from rto_mcp.core.sync import run_sync


async def half(number):
    await anyio.sleep(0)
    return 1 / number


@pytest.mark.anyio
async def test_works_inside_a_running_loop_and_raises_the_plain_error():
    assert run_sync(half, 2) == 0.5
    with pytest.raises(ZeroDivisionError):
        run_sync(half, 0)
