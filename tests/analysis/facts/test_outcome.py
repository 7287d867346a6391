import pytest

from rto_mcp.analysis import analyze
from rto_mcp.analysis.facts import action_of
from tests.analysis.runs import rules
from tests.build import call, run, say, trace, user

TRACEBACK = 'Traceback (most recent call last):\n  File "book.py", line 3\nKeyError: 7'


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (run("make"), ("ok", None, False)),
        (run("make", "make: *** Error 2", 2), ("failed", None, False)),
        (run("grep -r needle src", "", 1), ("ok", None, True)),
        (run("grep needle gone.txt", "grep: gone.txt: No such file or directory", 2), ("failed", None, False)),
        (run("grep -r Error logs | tail", "ValueError: bad"), ("ok", None, False)),
        (run("pytest | tail -1", "2 failed, 3 passed in 1s"), ("failed", None, True)),
        (run("tar --fast", "tar: unrecognized option '--fast'", 64), ("failed", "invalid_input", False)),
        (call("Bash", {"command": "make"}, "Not now.", False, fault="rejected"), ("refused", "rejected", False)),
        (call("Bash", {"command": "make"}, None, None), ("pending", None, False)),
        (call("Bash", {"command": "make"}, "Started.", background="b1"), ("pending", None, False)),
        (call("book_flight", {}, TRACEBACK), ("failed", None, True)),
        (call("book_flight", {}, "Sorry, insufficient funds"), ("failed", None, True)),
        (call("book_flight", {}, "The field seat is required"), ("failed", "invalid_input", True)),
        (call("book_flight", {}, "Tool book_flight does not exist"), ("failed", "unknown_tool", True)),
        (call("book_flight", {}, "Sorry, no funds.\nTry another card."), ("failed", None, True)),
        (call("book_flight", {}, "The booking was unsuccessful"), ("failed", None, True)),
        (call("book_flight", {}, "Seat booked, it cannot be changed"), ("ok", None, False)),
        (call("get_status", {}, "The payment failed"), ("ok", None, False)),
        (call("browser_snapshot", {}, '- alert "Email is required"'), ("ok", None, False)),
        (call("Agent", {"prompt": "Look."}, "Error handling lives in api.py."), ("ok", None, False)),
        (call("Grep", {"pattern": "x"}, "error.go:4:x := 1"), ("ok", None, False)),
        (call("check", {}, "Error: (none)"), ("ok", None, False)),
    ],
)
def test_how_a_call_ended(step, expected):
    action = action_of(step)
    assert (action.status, action.cause, action.is_inferred) == expected
    assert action.error_line in step.call.output
    assert bool(action.error_line) == action.went_wrong


@pytest.mark.parametrize("result", [TRACEBACK, "Sorry, insufficient funds", "Error: insufficient funds"])
def test_claims_counts_and_loops_agree_that_a_call_failed(result):
    booking, ask = call("book_flight", {"flight": "LX2"}, result), user("Book LX2.")
    report = analyze(trace(ask, booking, booking, say("I have booked your flight.")))
    assert ([claim.verdict for claim in report.claims], report.stats.tool_errors) == (["contradicted"], 2)
    assert report.strengths == []
    assert rules([ask, *[booking] * 4, say("I could not book it.")]) == ["repeated-failure"]


@pytest.mark.parametrize(
    ("script", "only_looks"),
    [
        ("cd src && cat a.py | grep x | wc -l", True),
        ("git status; git stash list; gh pr view 3", True),
        ("sed -n 1,9p a.py", True),
        ('sed -i s/a/b/ "$f"', False),
        ("find . -name '*.pyc' -delete", False),
        ("cat a > b", False),
        ("./deploy.sh", False),
    ],
)
def test_what_only_looks(script, only_looks):
    assert action_of(run(script)).only_looks is only_looks


@pytest.mark.parametrize("result", ['{"booked": false}', "No seats are left."])
def test_an_answer_that_may_be_a_no_supports_no_claim(result):
    report = analyze(trace(user("Book LX2."), call("book_flight", {}, result), say("I have booked your flight.")))
    assert [claim.verdict for claim in report.claims] == ["unknown"]
