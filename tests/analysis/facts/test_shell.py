import sys
from concurrent.futures import ThreadPoolExecutor

from rto_mcp.analysis.facts.shell import parse


def test_threads_can_parse_at_once():
    scripts = [f"echo {number}; " + "ls $(pwd) | wc -l && " * 150 + "true" for number in range(12)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            parsed = list(pool.map(parse, scripts))
    finally:
        sys.setswitchinterval(interval)
    assert [commands[0].text for commands in parsed] == [f"echo {number}" for number in range(12)]
