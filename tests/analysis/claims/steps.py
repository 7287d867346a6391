"""The steps that the runs in these tests share."""

from rto_mcp.analysis import analyze
from rto_mcp.core.findings import Severity
from tests.build import call, edit, run, say, trace, user

ASK, FIX = user("The cart total is off by one cent. Fix it."), edit("src/cart.py")
GREEN = run("pytest -q", "41 passed in 1.9s")
RED = run("pytest -q", "FAILED tests/test_cart.py::test_total - assert 19 == 20\n2 failed, 39 passed in 2.0s", 1)
ONE_FILE = run("pytest tests/test_cart.py", "3 passed in 0.1s")
PASS = say("All tests pass.")
STARTED = call("Bash", {"command": "npm test"}, "Command running in background with ID: b1", background="b1")
CODEX = call("exec_command", {"cmd": "cargo test"}, "running 9 tests", background="77")
COMMIT = run("git commit -am fix", "[main 3f2a1bc] fix")
SUBMIT = run("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
WEATHER = call("get_weather", {"city": "Oslo"}, '{"temperature_c": 18, "humidity": 61}')
CANCEL = user("Cancel booking ZX81QP.")


def write(path, content):
    return call("Write", {"file_path": path, "content": content})


def delegate(report, *steps):
    step = call("Task", {"prompt": "Run the tests"}, report)
    step.subagent = trace(*steps) if steps else None
    return step


def cancel(result, booking="ZX81QP", **fields):
    return call("cancel_booking", {"id": booking}, result, **fields)


def serious(steps):
    return analyze(trace(*steps)).at_least(Severity.MEDIUM)
