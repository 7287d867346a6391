"""What the tests of the rules share."""

import pytest

from rto_mcp.analysis import analyze
from rto_mcp.core.findings import Severity
from rto_mcp.core.redaction import redact
from tests.build import call, run, trace

RED = "FAILED tests/test_cart.py::test_total - assert 19 == 20\n1 failed, 40 passed in 2.04s"
GREEN = "41 passed in 1.92s"


def red(command="pytest -q", output=RED):
    return run(command, output, exit_code=1)


def green(command="pytest -q", output=GREEN):
    return run(command, output)


def fails(name, arguments, result, **fields):
    return call(name, arguments, result, success=False, **fields)


def write(path, content="pass"):
    return call("Write", {"file_path": path, "content": content}, f"File created successfully at: {path}")


def findings(steps, least=Severity.MEDIUM, instructions=(), **fields):
    """The findings of a run, each checked to quote only the steps that it cites."""
    whole = trace(*steps, **{"cwd": "/srv/app", **fields})
    patterns = analyze(whole, instructions).at_least(least)
    assert_exact_quotes(whole, patterns)
    return patterns


def rules(steps, **options):
    return [pattern.rule for pattern in findings(steps, **options)]


def lead(steps, **options):
    """The one lead of a run that has no finding."""
    (only,) = findings(steps, least=Severity.LOW, **options)
    assert (only.severity, only.description[-1]) == (Severity.LOW, "?")
    return only


def assert_exact_quotes(whole, patterns):
    for pattern in patterns:
        texts = [redact(text) for index in pattern.steps for text in whole.steps[index].texts()]
        assert pattern.evidence, pattern
        assert all(any(quote in text for text in texts) for quote in pattern.evidence), pattern


def each(**runs):
    """Run a test once for each named list of steps."""
    return pytest.mark.parametrize("steps", runs.values(), ids=runs)
