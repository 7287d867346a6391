"""Codex's code mode: the calls inside scripts, with Codex's records of them and without."""

import pytest

from rto_mcp.readers.last_words import seems_failed
from tests.readers.rollouts import answer, event, header, item, message, ran, rollout, script
from tests.readers.sessions import Listener, jsonl

A, B = 'tools.exec_command({cmd: "a"})', "tools.exec_command({'cmd': `b`})"
OK, BAD = {"exit_code": 0, "output": "fine"}, {"exit_code": 2, "output": "no"}
BOTH = [("a", "fine", 0), ("b", "no", 2)]
UNSTATED = [("a", "fine", None), ("b", "no", None)]
PATCH = "*** Begin Patch\n*** Add File: a.py\n+x\n*** End Patch"


def commands(*records):
    return [(call.input.get("cmd", call.name), call.result, call.exit_code) for call in rollout(*records).tool_calls]


def wait(*printed, id="w", **ending):
    return item("function_call", name="wait", call_id=id, arguments='{"cell_id": "7"}'), answer(
        *printed, id=id, **ending
    )


@pytest.mark.parametrize(
    ("source", "printed", "expected"),
    [
        (f"text(await {A}); text(JSON.stringify(await {B}))", [OK, BAD], BOTH),
        (f"text(await Promise.all([{A}, {B}]))", [[OK, BAD]], BOTH),
        (f"const [x, y] = await Promise.all([{A}, {B}]); text({{y, x}})", [{"y": BAD, "x": OK}], BOTH),
        (f"(await Promise.all([{A}, {B}])).forEach((r, i) => text({{i, ...r}}))", [OK, BAD], BOTH),
        (f"for (const r of await Promise.allSettled([{A}, {B}])) text(r)", [{"value": OK}, {"value": BAD}], BOTH),
        (
            f"for (const r of await Promise.allSettled([{A}, {B}]))"
            "{ if (r.status === 'fulfilled') text(r.value.output); else text(r.reason) }",
            ["fine", "no"],
            UNSTATED,
        ),
        (
            f"const r = await Promise.all([{A}, {B}]);"
            "for (let i = 0; i < r.length; i++) text(`#${i + 1} exit=${r[i].exit_code}\\n${r[i].output}`)",
            ["#1 exit=0\nfine", "#2 exit=2\nno"],
            BOTH,
        ),
        (
            "const run = async cmd => { const {output} = await tools.exec_command({cmd}); return output };"
            "text((await Promise.all(['a', 'b'].map(run))).join('\\n--\\n'))",
            ["fine\n--\nno"],
            UNSTATED,
        ),
        (
            f"for (const r of [await {A}, await {B}]){{ text(r.output); if (r.session_id) text('S=' + r.session_id) }}",
            ["fine", "no"],
            UNSTATED,
        ),
        (
            f"let r = await {A}; text(r.output);"
            "while (r.session_id) { r = await tools.write_stdin({session_id: r.session_id}); text(r.output) }"
            "text('status ' + r.exit_code)",
            ["n", "o", "status 2"],
            [("a", "no", 2)],
        ),
        (f"const r = await {A}; if (!r.exit_code) text(await {B})", [BAD], [("a", "", None), ("b", "no", 2)]),
        (f"text(transform(await {A}))", [BAD], [("a", "no", 2)]),
        (
            f"text(await {A}); text(await {B})",
            [
                'Warning: truncated output (9)\n\n{"exit_code":0,"output":"fine"}\n'
                '{"chunk_id":"1","exit_code":2,"output":"n…'
            ],
            [("a", "fine", 0), ("b", "n…", 2)],
        ),
        (r'await tools.exec_command({cmd: "\x41\u00e9\ud83d\ude00\"" + String.raw`\n`})', [], [('Aé😀"\\n', "", None)]),
        (f'// {B}\nconst s = "tools.exec_command()"; await {A}', [], [("a", "", None)]),
        ("await tools.exec_command({cmd: `kill ${load('p')}`})", [], [("kill ${}", "", None)]),
    ],
)
def test_the_calls_and_their_results_are_read_from_the_script(source, printed, expected):
    assert commands(*script(source, *printed)) == expected


def test_codexs_own_records_come_before_what_the_script_shows():
    change = {"type": "FileChange", "changes": {"a.py": {"type": "add", "content": "x\n"}}}
    found = {"type": "McpToolCall", "server": "wiki", "tool": "find", "status": "failed", "error": {"message": "no"}}
    events = [
        ran("b", "no", 2),
        ran("a", "fine"),
        ran("c"),
        *(event("item_completed", item=one) for one in (change, found)),
    ]
    source = f"await Promise.all([{A}, {B}]); for (const cmd of load('more')) await tools.exec_command({{cmd}})"
    trace = rollout(*script(source, events=events))
    assert commands(*script(source, events=events))[:3] == [*BOTH, ("c", "", 0)]
    assert [(call.name, call.input, call.success) for call in trace.tool_calls[3:]] == [
        ("apply_patch", {"input": PATCH}, True),
        ("mcp__wiki__find", {}, False),
    ]
    assert ({step.origin for step in trace.steps}, trace.tool_calls[0].result_origin, trace.warnings) == ({1}, 7, [])


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        ("apply_patch verification failed: no", [("exec_command", True, None), ("apply_patch", False, None)]),
        ("exec command rejected by user", [("exec_command", False, "rejected")]),
        ("TypeError: tools.exec_command is not a function", [("exec_command", False, "unknown_tool")]),
        ("SyntaxError: Unexpected token", [("code_mode", False, "invalid_input")]),
    ],
)
def test_an_error_belongs_to_its_call_and_the_later_calls_never_ran(error, expected):
    source = f"await {A}; await tools.apply_patch({PATCH!r}); await {B}"
    trace = rollout(*script(source, f"Script error:\n{error}", status="failed"))
    assert [(call.name, call.success, call.fault) for call in trace.tool_calls] == expected


@pytest.mark.parametrize("events", [[], [ran("a", "all", 2, process="71")]])
def test_a_command_is_one_task_through_its_cell_and_its_session(events):
    poll = "text(await tools.write_stdin({session_id: 71}))"
    trace = rollout(
        *script(f"text(await {A})", status="running with cell ID 7"),
        *wait({"session_id": 71, "output": ".."}),
        *script(poll, BAD, id="p", events=events),
    )
    assert [(call.name, call.input.get("task_id"), call.background, call.exit_code) for call in trace.tool_calls] == [
        ("exec_command", None, "c.0", None),
        ("wait", "c.0", "c.0", None),
        ("write_stdin", "c.0", None, 2),
    ]


def test_a_command_that_took_all_its_time_is_still_running_until_codex_says_that_it_ended():
    trace = rollout(*script(f"text((await {A}).output)", "..", seconds=10.2), ran("a", "no", 2))
    assert trace.tool_calls[0].background == "c.0"
    assert trace.steps[1].text == "<task-id>c.0</task-id>\n<exit_code>2</exit_code>\nno"


@pytest.mark.parametrize(
    "source",
    [
        "await tools.exec_command({cmd: load('c')})",
        "await tools[load('name')]({})",
        f"if (load('go')) await {A}",
        "const f = () => f(); f()",
        "let s = 'x'; for (let i = 0; i < 99; i++) s += s; text(s)",
        "let a = [1]; for (let i = 0; i < 99; i++) a = [a, a]; await tools.find({a})",
        "for (let i = 0; i < 1; ) {}",
        "[" * 5000 + "]" * 5000,
    ],
    ids=lambda source: source[:30],
)
def test_a_script_that_cannot_be_read_is_kept_as_it_is_and_is_a_gap(source):
    trace = rollout(message("user", "Go"), *script(source, "out"), message("assistant", "Done"))
    assert [(call.name, call.input, call.result) for call in trace.tool_calls] == [
        ("code_mode", {"script": source}, "out")
    ]
    assert trace.gaps == ["1 of 1 tool call do not show what was run"]


def test_a_renamed_script_tool_is_known_by_its_input():
    asked, answered = script(f"text(await {B})", BAD)
    asked["payload"]["name"] = "run_js"
    assert commands(asked, answered) == [("b", "no", 2)]
    asked["payload"]["input"] = "shell.run('b')"
    assert rollout(asked, answered).gaps


def test_an_interrupted_script_keeps_its_calls():
    asked, _ = script(f"await {A}; await {B}")
    trace = rollout(asked, ran("a", "fine"), event("turn_aborted"))
    assert [step.marker or step.call.success for step in trace.steps] == [True, None, "interrupt"]


def test_a_script_that_was_shown_while_it_ran_gets_its_results(tmp_path):
    asked, answered = script(f"text(await {B})", BAD)
    (path := tmp_path / "run.jsonl").write_bytes(jsonl(header(), asked))
    (listener := Listener(path)).poll(final=True)
    path.write_bytes(jsonl(header(), asked, answered))
    assert [step.call.exit_code for step in listener.poll(final=True)] == [2]


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("pytest", "..F\n1 failed, 2 passed in 0.1s", True),
        ("git push", "error: failed to push some refs\nhint: Pull first.", True),
        ("cat a.py", "cat: a.py: No such file or directory", True),
        ("cat issue.md", "It ends with\nValueError: no", False),
        ("npm test", "12 passing\nERROR: could not read the cache", False),
        ("make", "error: retrying\n" + "compiled\n" * 3, False),
    ],
)
def test_a_lost_exit_status_is_told_from_the_last_lines(command, output, expected):
    assert seems_failed(command, output) is expected
    [call] = rollout(*script(f"text((await tools.exec_command({{cmd: {command!r}}})).output)", output)).tool_calls
    assert (call.success, call.exit_code) == (not expected, None)
