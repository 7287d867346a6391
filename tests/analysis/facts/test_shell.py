import subprocess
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


def test_no_character_crashes_the_parser():
    """In a process of its own, since a crash would take the tests with it."""
    program = r"""
from rto_mcp.analysis.facts.shell import parse
for script in ("echo {\U0010ffff", "\0" * 2800 + "[ ] " + "\ufffd" * 55 + "a <<-" + "\ufffd" * 39 + "'END'\na\nEND\n"):
    for padding in range(0, 1500, 7):
        parse("\0" * padding + script)
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_words_beyond_ascii_are_kept():
    first, second = parse("bash -c 'grep \"año\" café.txt' && cat > 名前.md <<END\nこんにちは\nEND\n")
    assert (first.words, second.writes, second.stdin) == (
        ["grep", "año", "café.txt"],
        [(">", "名前.md")],
        "こんにちは\n",
    )
