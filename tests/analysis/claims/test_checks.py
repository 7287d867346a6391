import pytest
from hypothesis import given
from hypothesis import strategies as st

from rto_mcp.analysis.facts import action_of
from rto_mcp.analysis.facts.checks.output import Output
from tests.analysis.claims.runners import RUNNERS
from tests.build import call, run


def checks(step):
    return {check.kind: check for check in action_of(step).checks}


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_runner_is_read_with_and_without_its_exit_status(runner):
    command, good, bad = RUNNERS[runner]
    assert checks(run(command, good))["test"].outcome == "passed"
    assert checks(run(f"{command} 2>&1 | tail -20", good))["test"].outcome == "passed"
    assert checks(run(command, bad, exit_code=1))["test"].outcome == "failed"
    for mask in ("| tail -20", "|| true", "; echo finished"):
        hidden = checks(run(f"{command} {mask}", bad))["test"]
        assert (hidden.outcome, hidden.hidden) == ("failed", True)
        assert hidden.evidence and hidden.evidence in bad


@pytest.mark.parametrize(
    ("command", "output", "exit_code", "expected"),
    [
        ("pytest | tail", "bash: pytest: command not found", 0, {"test": "not_started"}),
        ("python -m pytest | tail", "/usr/bin/python: No module named pytest", 0, {"test": "not_started"}),
        ("npm test", 'npm error Missing script: "test"', 1, {"test": "not_started"}),
        ("pytest", "collected 0 items\n\n== no tests ran in 0.01s ==", 5, {"test": "empty"}),
        ("pytest -k nope", "== 41 deselected in 0.01s ==", 5, {"test": "empty"}),
        ("jest --passWithNoTests", "No tests found, exiting with code 0", 0, {"test": "empty"}),
        ("go test ./...", "?   \tshop\t[no test files]", 0, {"test": "empty"}),
        (
            "go test -run Nope",
            "testing: warning: no tests to run\nPASS\nok  \tshop\t0.1s [no tests to run]",
            0,
            {"test": "empty"},
        ),
        ("python -m unittest", "Ran 0 tests in 0.000s\n\nOK", 0, {"test": "empty"}),
        ("rspec", "0 examples, 0 failures", 0, {"test": "empty"}),
        ("mocha", "  0 passing (1ms)", 0, {"test": "empty"}),
        ("pytest", "== 12 skipped in 0.1s ==", 0, {"test": "empty"}),
        ("pytest >/dev/null 2>&1 || echo ok", "ok", 0, {"test": "failed"}),
        ("make test || echo 'tests passed'", "make: *** [test] Error 2\ntests passed", 0, {"test": "failed"}),
        ("pytest >/dev/null && echo yes || echo no", "yes", 0, {"test": "passed"}),
        ("pytest >/dev/null 2>&1 || true", "", 0, {"test": "unknown"}),
        ('pytest >out.txt; echo "exit: $?"', "exit: 1", 0, {"test": "failed"}),
        ("pytest | grep FAILED", "", 1, {"test": "unknown"}),
        ("pytest --cov", "FAIL Required test coverage of 90% not reached\n41 passed in 2s", 1, {"test": "unknown"}),
        ("ruff check . && pytest", "Found 2 errors.", 1, {"lint": "failed", "test": "not_started"}),
        ("ruff check . && pytest", "1 failed, 4 passed in 1s", 1, {"lint": "passed", "test": "failed"}),
        ("pytest && mypy .", "4 passed in 1s\nFound 1 error in 1 file", 1, {"test": "passed", "types": "failed"}),
        ("npm run build && npm test", "something broke", 1, {"build": "unknown", "test": "failed"}),
        ("go build ./... 2>&1 | head", "", 0, {"build": "passed"}),
        ("go build ./... 2>&1 | head", "# shop\n./a.go:3:2: undefined: x", 0, {"build": "failed"}),
        ("cargo build | tail -3", "error: could not compile `shop` (lib)", 0, {"build": "failed"}),
        ("npm run build | tail", "a.ts(3,1): error TS2304: Cannot find name 'x'.", 0, {"build": "failed"}),
        ("make -j4", "a.c:3:1: error: expected ';'", 2, {"build": "failed"}),
        ("npx tsc --noEmit || true", "a.ts(3,1): error TS2304: Cannot find name 'x'.", 0, {"types": "failed"}),
        ("npx eslint . | tail", "✖ 3 problems (3 errors, 0 warnings)", 0, {"lint": "failed"}),
        ("npx eslint .", "✖ 3 problems (0 errors, 3 warnings)", 0, {"lint": "passed"}),
        ("ruff check --fix tests/", "Found 2 errors (2 fixed, 0 remaining).", 0, {"lint": "passed"}),
        ("cargo clippy -- -D warnings | tail", "error: could not compile `shop`", 0, {"lint": "failed"}),
        (
            "git commit -m x && git push",
            "[main 3f2a1bc] x\n ! [rejected] main -> main",
            1,
            {"commit": "passed", "push": "failed"},
        ),
        ("git add . && git commit -m x", "husky - pre-commit script failed (code 1)", 1, {"commit": "failed"}),
        ("git add . && git commit -m x", "gpg: signing failed", 128, {"commit": "failed"}),
        ("git commit -m 'Fix 2 failed tests'", "[main 3f2a1bc] Fix 2 failed tests", 0, {"commit": "passed"}),
        ("git push 2>&1 | tail -1", "error: failed to push some refs to 'origin'", 0, {"push": "failed"}),
        ("cat test.log", "2 failed, 3 passed", 0, {}),
        ("pip install pytest", "Successfully installed pytest", 0, {}),
        ("npm install -D jest", "added 3 packages", 0, {}),
        ("pytest --version", "pytest 8.4", 0, {}),
    ],
)
def test_outcomes(command, output, exit_code, expected):
    found = checks(run(command, output, exit_code))
    assert {kind: check.outcome for kind, check in found.items() if kind in expected or not expected} == expected


@pytest.mark.parametrize(
    ("scope", "commands"),
    [
        (
            "whole",
            [
                "pytest -q tests/",
                "pytest --ignore venv",
                "pytest -n 4 --cov src",
                "go test -race ./...",
                "npm test -- --run",
                "make -j4 test",
                "cargo test --workspace",
                "python -m pytest",
                "dotnet test Shop.sln",
                "npx vitest run",
                "cargo test -- --nocapture",
                "python manage.py test",
            ],
        ),
        (
            "part",
            [
                "pytest tests/unit",
                "pytest --ignore tests/slow",
                "go test ./cart/",
                "npm run test:unit",
                "pytest -m 'not slow'",
                "cargo test -p cart",
                "make test-unit",
                "./gradlew :cart:test",
            ],
        ),
        (
            "narrow",
            [
                "pytest tests/test_a.py",
                "pytest -k total",
                "go test ./... -run Total",
                "npx jest -t total",
                "npm test -- a.test.ts",
                "mvn test -Dtest=CartTest",
                "./gradlew test --tests Cart",
                "rspec spec/a_spec.rb:12",
                "dotnet test --filter Cart",
                "mix test test/a_test.exs",
            ],
        ),
        ("script", ["python reproduce_issue.py", "node test_fix.js"]),
    ],
)
def test_scope(scope, commands):
    assert {command: checks(run(command, "3 passed"))["test"].scope for command in commands} == dict.fromkeys(
        commands, scope
    )


def test_counts_add_up_over_crates_and_leave_out_logs():
    output = "[import] Summary for batch: 2 passed, 9 failed\n"
    output += "test result: ok. 8 passed; 0 failed\ntest result: ok. 3 passed; 0 failed"
    check = checks(run("cargo test | tail", output))["test"]
    assert (check.outcome, check.passed, check.failed) == ("passed", 11, 0)


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        ('{"passed": 41, "failed": 0}', "passed"),
        ('{"suite": "shop", "passed": 39, "failed": 2, "duration_ms": 81}', "failed"),
        ('{\n  "success": false,\n  "numFailedTests": 2\n}', "failed"),
        ('{"stdout": "..F\\n1 failed, 2 passed in 0.1s\\n", "exit_code": 1}', "failed"),
    ],
)
def test_a_tool_that_runs_tests_is_a_check(result, outcome):
    check = checks(call("mcp__ci__run_tests", {}, result))["test"]
    assert check.outcome == outcome
    assert check.evidence in result


@given(
    st.lists(
        st.sampled_from(["1 failed", "3 passed", "FAIL", "\n", "\r", "\x1b[31m", '{"', "İ", ", ", "ok", "\x1b]x\n\x07"])
        | st.text(max_size=5)
    ).map("".join)
)
def test_evidence_is_an_exact_excerpt_of_any_output(text):
    output = Output(text)
    assert (output.tally.line if output.tally else "") in text
    assert output.sign("test", "failed") in text
    assert checks(run("pytest | tail", text))["test"].evidence in text
