"""A command of each test runner, with its output when all is well and when a test fails."""

RUNNERS = {
    "pytest": (
        "uv run pytest -q",
        "....\n41 passed, 1 skipped in 1.9s",
        "FAILED tests/test_a.py::test_x\n2 failed, 39 passed in 2.0s",
    ),
    "pytest in colour": (
        "python -m pytest",
        "\x1b[32m\x1b[1m2 passed\x1b[0m in 0.1s",
        "\x1b[31m\x1b[1m1 failed\x1b[0m, \x1b[32m1 passed\x1b[0m in 0.1s",
    ),
    "pytest errors": ("pytest", "== 9 passed, 2 xfailed, 3 warnings in 61.0s (0:01:01) ==", "== 1 error in 0.12s =="),
    "unittest": (
        "python -m unittest discover",
        "Ran 12 tests in 0.1s\n\nOK (expected failures=2)",
        "Ran 12 tests in 0.1s\n\nFAILED (failures=1)",
    ),
    "tox": (
        "tox -e py311",
        "  py311: OK (3.1 seconds)\n  congratulations :) (3.2 seconds)",
        "  py311: FAIL code 1 (3.1 seconds)\n  evaluation failed :( (3.2 seconds)",
    ),
    "go": (
        "go test ./...",
        "?   \tshop/cmd\t[no test files]\nok  \tshop/cart\t0.2s",
        "--- FAIL: TestTotal (0.00s)\nFAIL\nFAIL\tshop/cart\t0.2s\nok  \tshop/auth\t0.1s",
    ),
    "gotestsum": ("gotestsum", "DONE 48 tests in 1.2s", "DONE 48 tests, 2 failures in 1.2s"),
    "cargo": (
        "cargo test",
        "test result: ok. 8 passed; 0 failed; 0 ignored; 0 filtered out; finished in 0.01s\n\nrunning 0 tests\n"
        "test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s",
        "test result: FAILED. 7 passed; 1 failed; 0 ignored; 0 filtered out; finished in 0.01s",
    ),
    "nextest": (
        "cargo nextest run",
        "Summary [   0.021s] 14 tests run: 14 passed, 0 skipped",
        "Summary [   0.021s] 14 tests run: 13 passed, 1 failed, 0 skipped",
    ),
    "jest": (
        "npm test",
        "Test Suites: 7 passed, 7 total\nTests:       59 passed, 59 total\nSnapshots:   0 total",
        "Test Suites: 1 failed, 6 passed, 7 total\nTests:       1 failed, 58 passed, 59 total",
    ),
    "jest suite": (
        "npx jest",
        "Tests: 5 passed, 5 total",
        "Test Suites: 1 failed, 6 passed, 7 total\nTests:       58 passed, 58 total",
    ),
    "vitest": (
        "pnpm vitest run",
        " Test Files  3 passed (3)\n      Tests  21 passed (21)",
        " Test Files  1 failed | 2 passed (3)\n      Tests  2 failed | 19 passed (21)",
    ),
    "mocha": (
        "yarn mocha",
        "  ✓ reports a failed login\n\n  14 passing (32ms)",
        "  13 passing (32ms)\n  1 failing\n\n  1) cart total:\n     AssertionError: expected 1 to equal 2",
    ),
    "bun": (
        "bun test",
        "[jobs] Task 2 failed\nerror: boom\n 31 pass\n 0 fail\nRan 31 tests across 4 files. [81.00ms]",
        " 30 pass\n 1 fail\nRan 31 tests across 4 files. [81.00ms]",
    ),
    "deno": (
        "deno test -A",
        "ok | 6 passed | 0 failed (12ms)",
        "FAILED | 5 passed | 1 failed (12ms)\n\nerror: Test failed",
    ),
    "node": (
        "node --test",
        "ℹ tests 4\nℹ pass 4\nℹ fail 0\nℹ cancelled 0",
        "# tests 4\n# pass 3\n# fail 1\n# cancelled 0",
    ),
    "playwright": (
        "npx playwright test",
        "  12 passed (8.1s)",
        "  1 failed\n    [chromium] › cart.spec.ts:3:5 › total\n  11 passed (8.1s)",
    ),
    "karma": (
        "ng test --watch=false",
        "Executed 9 of 9 SUCCESS (0.1 secs)",
        "Executed 9 of 9 (2 FAILED) (0.1 secs / 0.1 secs)",
    ),
    "jasmine": ("npx jasmine", "9 specs, 0 failures", "9 specs, 1 failure"),
    "prove": ("prove -l t", "All tests successful.\nResult: PASS", "Failed 1/4 subtests\nResult: FAIL"),
    "bats": ("bats test", "1..2\nok 1 adds\nok 2 reports a failure", "1..2\nnot ok 1 adds\nok 2 subtracts"),
    "rspec": (
        "bundle exec rspec",
        "Finished in 0.4 seconds\n24 examples, 0 failures, 1 pending",
        "24 examples, 2 failures",
    ),
    "minitest": (
        "bin/rails test",
        "10 runs, 22 assertions, 0 failures, 0 errors, 0 skips",
        "10 runs, 22 assertions, 0 failures, 1 errors, 0 skips",
    ),
    "phpunit": (
        "vendor/bin/phpunit",
        "OK (18 tests, 40 assertions)",
        "FAILURES!\nTests: 18, Assertions: 40, Failures: 1.",
    ),
    "phpunit errors": (
        "composer test",
        "OK (18 tests, 40 assertions)",
        "ERRORS!\nTests: 18, Assertions: 40, Errors: 2.",
    ),
    "pest": (
        "php artisan test",
        "Tests:    12 passed (30 assertions)",
        "Tests:    1 failed, 11 passed (30 assertions)",
    ),
    "maven": (
        "./mvnw -q verify",
        "[INFO] Tests run: 31, Failures: 0, Errors: 0, Skipped: 0\n[INFO] BUILD SUCCESS",
        "[ERROR] Tests run: 31, Failures: 2, Errors: 0, Skipped: 0\n[INFO] BUILD FAILURE",
    ),
    "gradle": (
        "./gradlew test",
        "BUILD SUCCESSFUL in 4s\n3 actionable tasks: 3 executed",
        "31 tests completed, 2 failed\n\nBUILD FAILED in 4s",
    ),
    "gradle tail": (
        "gradle clean test",
        "BUILD SUCCESSFUL in 4s",
        "BUILD FAILED in 4s\n3 actionable tasks: 3 executed",
    ),
    "sbt": (
        "sbt test",
        "[info] Tests: succeeded 8, failed 0, canceled 0, ignored 0, pending 0",
        "[info] Tests: succeeded 7, failed 1, canceled 0, ignored 0, pending 0",
    ),
    "dotnet": (
        "dotnet test",
        "Passed!  - Failed:     0, Passed:    27, Skipped:     0, Total:    27 - Shop.Tests.dll (net8.0)",
        "Failed!  - Failed:     3, Passed:    24, Skipped:     0, Total:    27 - Shop.Tests.dll (net8.0)",
    ),
    "ctest": (
        "ctest --test-dir build",
        "100% tests passed, 0 tests failed out of 12",
        "83% tests passed, 2 tests failed out of 12",
    ),
    "gtest": (
        "./build/unit_tests",
        "[==========] 5 tests ran.\n[  PASSED  ] 5 tests.",
        "[  PASSED  ] 4 tests.\n[  FAILED  ] 1 test, listed below:",
    ),
    "catch2": (
        "./build/tests",
        "All tests passed (12 assertions in 4 test cases)",
        "test cases: 4 | 3 passed | 1 failed\nassertions: 12 | 11 passed | 1 failed",
    ),
    "meson": (
        "meson test -C build",
        "Ok:                 5\nExpected Fail:      1\nFail:               0",
        "Ok:                 4\nFail:               1",
    ),
    "bazel": (
        "bazel test //...",
        "Executed 3 out of 3 tests: 3 tests pass.",
        "Executed 3 out of 3 tests: 2 tests pass and 1 fails locally.",
    ),
    "swift": (
        "swift test",
        "Executed 9 tests, with 0 failures (0 unexpected) in 0.1 (0.1) seconds",
        "Executed 9 tests, with 2 failures (0 unexpected) in 0.1 (0.1) seconds",
    ),
    "mix": ("mix test", "2 doctests, 14 tests, 0 failures", "2 doctests, 14 tests, 1 failure"),
    "dart": ("flutter test", "00:02 +14: All tests passed!", "00:02 +13 -1: Some tests failed."),
    "zig": ("zig build test", "All 7 tests passed.", "6 passed; 0 skipped; 1 failed."),
    "hspec": ("stack test", "12 examples, 0 failures", "12 examples, 1 failure"),
    "clojure": (
        "lein test",
        "Ran 4 tests containing 9 assertions.\n0 failures, 0 errors.",
        "Ran 4 tests containing 9 assertions.\n1 failures, 0 errors.",
    ),
    "testthat": (
        "Rscript -e 'devtools::test()'",
        "[ FAIL 0 | WARN 0 | SKIP 0 | PASS 12 ]",
        "[ FAIL 2 | WARN 0 | SKIP 0 | PASS 10 ]",
    ),
    "cucumber": ("bundle exec cucumber", "3 scenarios (3 passed)", "3 scenarios (1 failed, 2 passed)"),
    "mise": (
        "mise run test:ci",
        "[test] ok  \tshop/cart\t(cached)",
        "[test] FAIL\tshop/cart\t0.2s\n[test] ERROR task failed",
    ),
    "turbo": (
        "turbo run test",
        "web:test: Tests  4 passed (4)\n Tasks:    2 successful, 2 total",
        "web:test: Tests  1 failed | 3 passed (4)\n Tasks:    1 successful, 2 total",
    ),
    "nx": (
        "npx nx run-many -t test",
        "NX   Successfully ran target test for 3 projects",
        "NX   Running target test for 3 projects failed\n\nFailed tasks:\n- web:test",
    ),
    "make": ("make check", "41 passed in 1s", "1 failed, 40 passed in 1s\nmake: *** [Makefile:4: check] Error 1"),
    "just": ("just test", "ok  \tshop\t0.1s", "error: Recipe `test` failed on line 3 with exit code 1"),
    "docker": ("docker compose run --rm api pytest", "api-1  | 8 passed in 1s", "api-1  | 1 failed, 7 passed in 1s"),
    "own script": ("./scripts/smoke.sh", "Results: 12 passed, 0 failed", "Results: 9 passed, 3 failed"),
    "own share": ("bash run_tests.sh", "12/12 checks passed", "11/12 checks passed"),
    "own marks": ("./t/run-tests", "cart ... ok\nauth ... ok", "cart ... FAILED\nauth ... ok"),
}
