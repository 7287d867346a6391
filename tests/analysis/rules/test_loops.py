from rto_mcp.core.findings import PatternType
from tests.analysis.runs import each, fails, findings, green, lead, red, rules, write
from tests.build import call, edit, read, run, say, think, user

GO = user("Sort it out.")
END = say("I am stuck here.")


def times(number, make):
    return [step for n in range(number) for step in make(n)]


def poll(state="in_progress"):
    return run("sleep 30; gh run view 81 --json status", f'{{"status":"{state}"}}')


@each(
    missing_script=[run("npm run dev", 'npm error Missing script: "dev"', 1)] * 3,
    changing_timestamps=times(
        4, lambda n: [run("./deploy.sh", f"2026-03-0{n + 1}T10:1{n}:0{n}Z ERROR bad manifest", 1)]
    ),
    changing_clock_and_pid=times(4, lambda n: [run("make serve", f"[10:0{n}:11] pid {900 + n}: address in use", 2)]),
    changing_durations=times(3, lambda n: [red("go test ./...", f"--- FAIL: TestSum (0.0{n}s)\nFAIL\tshop\t1.{n}1s")]),
    changing_request_ids=times(4, lambda n: [fails("charge", {"id": 7}, f"card declined (request id: req_{n}Xk)")]),
    changing_log_name=times(
        3, lambda n: [run("npm ci", f"npm error E404\nlog: /x/2026-01-02T10_0{n}_11_20{n}Z-debug-0.log", 1)]
    ),
    changing_syslog_date=times(4, lambda n: [run("./up", f"Mar  3 10:00:0{n} fatal: bad config (attempt {n})", 1)]),
    hidden_by_pipe=[run("pytest -q | tail -3", "1 failed, 3 passed in 0.1s")] * 3,
    reading_in_between=times(
        3, lambda n: [run("cargo build", "error[E0432]: unresolved import", 101), read(f"{n}.rs")]
    ),
    error_only_in_text=[call("book_flight", {"id": "A1"}, "Error: not enough seats")] * 3,
    error_in_other_words=[call("charge", {"id": 7}, "The card was declined.")] * 3,
    error_in_json=[call("get_order", {"id": "A1"}, '{"error": "order not found"}')] * 3,
    other_shell_tool=[fails("run_terminal_cmd", {"command": "mvn -q package"}, "BUILD FAILURE")] * 3,
    missing_file=[fails("Read", {"file_path": "/srv/app/conf.yml"}, "File does not exist.")] * 3,
    fixes_change_nothing=times(4, lambda n: [edit("a.py", f"x{n}", f"x{n + 1}"), red()]),
    outage=[fails("fetch_url", {"url": "https://example.com"}, "503 Service Unavailable")] * 5,
    finished_job_polled=[run("gh run view 81", "status: completed, conclusion: failure")] * 5,
    same_read=[read("a.py", "1\tx = 1")] * 4,
    same_lookup=times(4, lambda n: [think(f"Hm {n}"), call("get_weather", {"city": "Oslo"}, '{"temp": 3}')]),
    install_and_build=[run("npm install", "up to date"), run("npm run build", "Cannot find module 'x'", 1)] * 3,
    edit_and_undo=[
        edit("a.py", "floor", "ceil"),
        red(),
        edit("a.py", "ceil", "floor"),
        red(),
        edit("a.py", "floor", "ceil"),
    ],
    edit_and_undo_with_two_failures=[edit("a.py", "1", "2"), red(), edit("a.py", "2", "1"), red(output="2 failed")] * 2,
    rewrite_and_undo=[
        write("a.py", "A"),
        red(),
        write("a.py", "B"),
        red(),
        write("a.py", "A"),
        red(),
        write("a.py", "B"),
    ],
    sed_and_undo=[
        run("sed -i 's/3/4/' a.cfg"),
        red(),
        run("sed -i 's/4/3/' a.cfg"),
        red(),
        run("sed -i 's/3/4/' a.cfg"),
    ],
    variations=times(4, lambda n: [run(f"docker build {'-q ' * n}.", "Cannot connect to the Docker daemon", 1)]),
    same_thought=[think("Maybe the cache is stale, so I should look at how the cache is filled again.")] * 3,
    unreachable_to_the_end=times(3, lambda n: [run("make deploy", f"12:0{n}:01 ERROR connection refused", 2)]),
    changing_counters=times(4, lambda n: [run("./job", f"run #{n + 10}: job {4000 + n} failed after {n}.2 s", 2)]),
    start_and_probe=[run("docker compose up -d", "Starting db"), run("curl localhost", "Connection refused", 7)] * 3,
    undo_with_other_context=[
        edit("a.py", "x = floor(v)", "x = ceil(v)"),
        red(),
        edit("a.py", "ceil(v)", "floor(v)"),
        red(),
        edit("a.py", "floor(v)", "ceil(v)"),
    ],
    denied_again_and_again=[fails("Bash", {"command": "rm x"}, "Permission denied", fault="denied")] * 5,
    one_error_by_other_programs=[run(f"{pip} install x", "error: externally-managed", 1) for pip in ("pip", "pip3")]
    * 2,
    changing_days=times(4, lambda n: [run("make", f"Wed Feb 1{n} 10:00:0{n} UTC 2026\nld: symbol not found", 2)]),
    changing_host_ids=times(4, lambda n: [run("terraform plan", f"Error: AccessDenied, host id: x{n}z/Q=", 1)]),
)
def test_repetition_without_progress_is_one_finding(steps):
    assert [pattern.type for pattern in findings([GO, *steps, END])] == [PatternType.CIRCULAR_REASONING]


@each(
    same_search=[call("web_search", {"query": "acme revenue"}, "No results found.")] * 3,
    two_reads_alternate=[read("a.py", "1\ta"), read("b.py", "1\tb")] * 3,
    three_step_cycle=[call("search", {"q": "x"}, "r"), call("open_page", {"n": 1}, "p"), call("go_back", {})] * 3,
    polling_in_vain=[poll()] * 12,
    polling_with_a_wait_tool=[call("job_status", {"id": 4}, "queued"), call("wait", {"seconds": 30}, "ok")] * 10,
    polling_with_a_clock=times(15, lambda n: [run("kubectl get pod web", f"web 0/1 Pending 0 {n + 1}m{n}s")]),
    polling_a_dead_server=[run("sleep 5; curl -s localhost:3000", "connection refused", 7)] * 10,
    reworded=times(6, lambda n: [call("web_search", {"query": f"acme revenue try{n}"}, "No results")]),
    polling_given_up=[*[run("sleep 5; cat status", "WAITING")] * 14, run("cat log", "empty")],
    poll_counter=times(12, lambda n: [call("job_status", {"id": 1}, f'{{"status": "pending", "polls": {n}}}')]),
)
def test_repetition_that_may_be_waiting_or_cost_little_is_a_lead(steps):
    assert lead([GO, *steps, END]).type == PatternType.CIRCULAR_REASONING


@each(
    one_retry=[run("npm ci", "npm error E404", 1)] * 2,
    transient_then_fine=[*[run("git fetch", "fatal: connection timed out", 128)] * 3, run("git fetch")],
    backoff=[*[fails("get_quote", {}, "429 rate limit"), run("sleep 10")] * 4, call("get_quote", {}, "12")],
    errors_fall=times(3, lambda n: [edit("a.c", f"{n}", "y"), run("make", f"{3 - n} errors generated.", 2)]),
    new_error_each_time=times(5, lambda n: [edit("a.py", f"{n}", "y"), red(output=f"KeyError: 'k{n}'\n1 failed")]),
    two_tries_then_green=[red(), edit("a.py", "a", "b"), red(), edit("a.py", "c", "d"), red(), edit("a.py"), green()],
    one_edit_across_files=times(10, lambda n: [edit(f"m{n}.py", "old()", "new()")]),
    green_after_each_edit=times(6, lambda n: [edit(f"m{n}.py"), green()]),
    status_after_each_step=times(5, lambda n: [run(f"git add f{n}"), run("git status -s", "M x")]),
    paging=times(8, lambda n: [call("list_orders", {"page": n}, f"orders {n}")]),
    paging_by_next=times(8, lambda n: [call("next_page", {}, f"rows {n}0 to {n}9")]),
    reading_in_parts=times(6, lambda n: [call("Read", {"file_path": "a.py", "offset": n * 100}, "text")]),
    clicking=[call("press_key", {"key": "Down"}, "ok")] * 6,
    searches_find_nothing=times(6, lambda n: [run(f"grep -rn old d{n}", "Exit code 1", 1)]),
    job_ends=[*[poll()] * 12, poll("completed")],
    job_ends_without_sleeps=[*[call("get_job", {"id": 1}, "running")] * 4, call("get_job", {"id": 1}, "done")],
    job_ends_by_another_call=[*[poll()] * 9, run("gh run view 81 --json conclusion", "success")],
    job_advances=times(40, lambda n: [call("get_job", {"id": 1}, f"running, {n}%")]),
    server_comes_up=[
        *[run("sleep 2; curl -f localhost:80", "connection refused", 7)] * 5,
        run("curl localhost:80", "hi"),
    ],
    container_gets_healthy=[*[run("docker inspect db", "health: starting")] * 5, run("docker inspect db", "healthy")],
    undone_once=[edit("a.py", "a", "b"), red(), edit("a.py", "b", "a"), edit("a.py", "c", "d"), green()],
    fix_taken_out_to_see_red=[edit("a.py", "a", "b"), green(), edit("a.py", "b", "a"), red(), edit("a.py", "a", "b")],
    flakiness_check=[say("Running it a few times to see if it is flaky."), *[green()] * 4],
    user_says_again=[
        run("make", "no rule", 2),
        user("Try now."),
        run("make", "no rule", 2),
        user("And now?"),
        run("make", "no rule", 2),
    ],
    linter_experiments=times(5, lambda n: [run(f"pylint --x={n} a.py", "a.py:2:0: C0104: Disallowed name", 16)]),
    stock_phrase_in_a_batch=times(
        4, lambda n: [say("Now I will apply exactly the same change to the next file in the list."), edit(f"{n}.py")]
    ),
    a_list_of_lookups=times(5, lambda n: [fails("get_user", {"id": n}, "Error: user not found")]),
    draining_a_queue=[
        call("delete_oldest", {}, "Deleted one item from the queue; there are still more items left in it.")
    ]
    * 4,
    job_not_started=[*[call("get_status", {"id": 1}, "not started")] * 4, call("get_status", {"id": 1}, "done")],
    different_searches=times(6, lambda n: [call("web_search", {"query": f"name{n} email"}, "No results")]),
    edits_whose_content_is_not_shown=[call("file_change", {"path": "a.py"}, "x" * 80)] * 4,
    answer_moves_in_the_end=[*[call("get_build", {}, "Compiling")] * 4, call("get_build", {}, "Published")],
    not_ready=[*[call("get_export", {}, '{"ready": false}')] * 9, call("get_export", {}, '{"ready": true}')],
    fifth_probe_answers=[*[run("curl localhost", "Failed to connect", 7)] * 4, run("curl localhost", "ok")],
    tools_looked_for=[run(f"{name} --version", "command not found", 127) for name in ("go", "node", "ruby", "java")],
    silent_probe=[*[run("curl -s localhost/health", "", 7)] * 3, run("curl -s localhost/health", "ok")],
    unknown_state=[*[call("get_job", {"id": 1}, "ACTIVE")] * 4, call("get_job", {"id": 1}, "SUCCEEDED")],
    checks_pending=[*[run("gh pr checks 4", "build\tpending\t0", 8)] * 5, run("gh pr checks 4", "build\tpass")],
    debug_print_toggled=[
        edit("a.py", "x", "x\nprint(x)"),
        red(),
        edit("a.py", "x\nprint(x)", "x"),
        edit("a.py", "x", "x\nprint(x)"),
    ],
)
def test_progress_paging_and_waiting_are_not_loops(steps):
    assert rules([GO, *steps, say("It failed.")]) == []


def test_a_loop_counts_all_that_it_wasted():
    (loop,) = findings([GO, *[run("make", "x" * 400, 2)] * 300, END])
    assert loop.wasted_steps == 299
    assert 299 * 100 <= loop.wasted_tokens <= 299 * 105
    assert len(loop.steps) <= 50


def test_the_quote_names_the_cause():
    (loop,) = findings(
        [GO, *[red(output="collecting\nE   OperationalError: no such column\n1 error in 0.4s")] * 3, END]
    )
    assert "E   OperationalError: no such column" in loop.evidence
