"""Whether time grows in step with the length of a line: each reader of text, on lines of awkward repetitions.

    python -m benchmarks.long_lines [--size 1000000] [READER ...]

Four times the line takes 4 times as long if the work is linear, and 16 times if it is quadratic.
"""

import argparse
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from rto_mcp.analysis import analyze
from rto_mcp.core.access import Access
from rto_mcp.core.errors import RtoError
from rto_mcp.core.redaction import redact
from rto_mcp.history.distil import distil
from rto_mcp.llm.base import Block, Reply
from rto_mcp.llm.structured import extract_json
from rto_mcp.optimize.proposal import read_proposal
from rto_mcp.optimize.suite_file import parse_suite
from rto_mcp.optimize.vetting import Bounds
from rto_mcp.readers import read_data
from rto_mcp.reasoning import replies
from rto_mcp.reasoning.command import parse_command
from rto_mcp.reasoning.complexity import detect_complexity
from rto_mcp.report.html import trace_page
from rto_mcp.report.markdown import format_analysis, format_trace
from rto_mcp.report.terminal import analysis_lines
from tests.build import call, edit, read, run, say, think, trace, user

FILLERS = [
    *" a1A_-./\\`\"'([{<*#|=测",
    *("a ", "a.", "1.", "1,", "a/", "../", "a-", "a:", "a, ", "a=", ". ", "$(", "a|", "a && ", "\x1b[", "\x1b]"),
    *("1 failed ", "Error: ", "tests pass ", "do not edit ", "I ran `a` and ", "assert ", "test_", "git -C "),
    *("token=", "sk-", "eyJ", "://a:", "-----BEGIN PRIVATE KEY-----", "<think>", "<a>", '{"a":', "{a:1}", "answer: "),
]
QUADRATIC = 10
"""The growth above which a line is reported, if it also takes NOTICEABLE seconds."""
NOTICEABLE = 0.25
PATIENCE = 10


def session(request="", message="", command="", path="", content="", output=""):
    """Analyse a run that fails, tries again and claims success, and draw its lessons. Each text lengthens one field."""
    failing = run(f"pytest {command}", f"{output}x\n1 failed", 1)
    file = f"tests/{path}x.py"
    whole = trace(
        user("Fix it, and do not touch a.sql."),
        failing,
        failing,
        user(f"No, never {request}x"),
        read(file),
        edit(file, f"assert {content}x", f"assert {content}y"),
        call("Read", {"file_path": file}, f"No such file {output}x", success=False),
        run(f"{command}x", "3 passed"),
        think(f"{message}x"),
        say(f"All tests pass {message}x"),
    )
    distil(whole, result := analyze(whole))
    return whole, result


def reports(line):
    whole = trace(user(line), run(line, line, 1), say("All tests pass."))
    result = analyze(whole)
    return trace_page(whole, result), format_trace(whole), format_analysis(result), list(analysis_lines(result))


def messages(line):
    asked = {"role": "assistant", "content": line, "tool_calls": [{"id": "1", "function": {"name": "bash"}}]}
    read_data([{"role": "user", "content": line}, asked, {"role": "tool", "tool_call_id": "1", "content": line}])


def think_replies(line):
    for reader in (replies.read_proposals, replies.read_chain, replies.read_judgement):
        with suppress(RtoError):
            reader(Reply(blocks=[Block(kind="text", text=line)]))


FIELDS = ("request", "message", "command", "path", "content", "output")
READERS = {
    **{field: lambda line, field=field: session(**{field: line}) for field in FIELDS},
    "messages": messages,
    "reports": reports,
    "redaction": lambda line: redact(f"key bearer authorization {line}"),
    "routing": lambda line: (detect_complexity(line), parse_command(line)),
    "json-reply": extract_json,
    "think-reply": think_replies,
    "rewrite": lambda line: (read_proposal(line, "Help."), Bounds.of(line).objection(line, f"x {line}")),
    "suite": lambda line: parse_suite(line, "suite", Path.cwd(), Access()),
}


class OutOfPatience(BaseException):
    pass


def give_up(_signal, frame):
    print(f"  gave up in {frame.f_code.co_filename}:{frame.f_lineno}", file=sys.stderr)
    raise OutOfPatience


def seconds(reader, filler, size):
    line, start = filler * (size // len(filler)) + "!", time.process_time()
    signal.setitimer(signal.ITIMER_PROF, PATIENCE)
    try:
        with suppress(RtoError):
            reader(line)
    except OutOfPatience:
        return PATIENCE  # the timer may run ahead of the process's clock
    signal.setitimer(signal.ITIMER_PROF, 0)
    return time.process_time() - start


def report(name, size):
    """Print a reader's slowest line, and return those that took more than linear time."""
    reader, faults, slowest = READERS[name], [], (0, 0, "")
    seconds(reader, "a ", 100)  # imports and caches
    for filler in FILLERS:
        short = seconds(reader, filler, size // 4)
        long = seconds(reader, filler, size) if short < PATIENCE else short
        slowest = max(slowest, (long, short, filler))
        if long >= PATIENCE or long > max(NOTICEABLE, QUADRATIC * short):
            print(f"  not linear: {name}, {filler!r}: {short:.2f} s, then {long:.2f} s", flush=True)
            faults.append(filler)
    print(f"{name:12} slowest {slowest[2]!r}: {slowest[1]:.2f} s, then {slowest[0]:.2f} s", flush=True)
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readers", nargs="*", default=list(READERS), help=", ".join(READERS))
    parser.add_argument("--size", type=int, default=1_000_000)
    options = parser.parse_args()
    signal.signal(signal.SIGPROF, give_up)
    faults = sum(len(report(name, options.size)) for name in options.readers)
    print(f"{faults} of {len(options.readers) * len(FILLERS)} took more than linear time")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
