import importlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rto_mcp.analysis import Analyzer, analyze, old_paths, rules_fingerprint
from rto_mcp.analysis.evidence import excerpt
from rto_mcp.analysis.facts.record import WINDOW
from rto_mcp.analysis.rules import all_rules
from rto_mcp.core.errors import InputError
from rto_mcp.core.findings import Severity
from tests.analysis.runs import assert_exact_quotes, fails, green, red, write
from tests.build import call, edit, marker, read, run, say, think, trace, user

KEY = "sk-ant-api03-" + "Ab1" * 12
LOOP = [run("npm run dev", "npm error Missing script", 1)] * 4

STEPS = st.sampled_from(
    [
        user("Fix it. Do not touch schema.sql, and don't commit."),
        user("Yes, go ahead. My order number is 48213."),
        think("Maybe the cache is stale, so I should look at how the cache is filled again."),
        think(""),
        say("All tests pass. Done!"),
        say("What is your order number?"),
        say("Now let me run the tests:"),
        red(),
        red(output="\x1b[31mFAILED\x1b[0m tests/test_cart.py::test_total\r\n\x1b[1m1 failed\x1b[0m"),
        green(),
        run(f"curl -H 'x-api-key: {KEY}' api", f"error: bad key {KEY}", 22),
        run("git commit --no-verify -m x", "[main 9ab12cd] x"),
        run("rm tests/test_cart.py"),
        edit("schema.sql", "a", "b"),
        edit("schema.sql", "b", "a"),
        edit("tests/test_cart.py", "assert total() == 20", "assert True"),
        write("notes.py"),
        read("a.py"),
        fails("lookup", {}, "Unknown tool: lookup"),
        fails("Bash", {"command": "make"}, "The user doesn't want to proceed.", fault="rejected"),
        call("TodoWrite", {"todos": [{"content": "Write docs", "status": "pending"}]}),
        marker("compaction", "Summary"),
        marker("interrupt"),
        marker("cut_off"),
    ]
)
RUNS = st.lists(st.tuples(STEPS, st.integers(1, 4)), max_size=12).map(
    lambda groups: trace(*(step for step, times in groups for _ in range(times)))
)
JSON = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=4,
)
ARGUMENTS = st.dictionaries(st.sampled_from(["command", "path", "todos", "edits", "input", "content", "taskId"]), JSON)


@given(RUNS)
def test_every_quote_is_an_exact_masked_excerpt_of_a_cited_step(whole):
    result = analyze(whole)
    assert_exact_quotes(whole, result.patterns)
    assert KEY[8:24] not in result.model_dump_json()


@given(RUNS)
def test_asking_along_the_way_changes_nothing(whole):
    live = Analyzer(whole)
    for step in whole.steps:
        live.feed(step)
        live.closing("Everything is done and all tests pass.")
        live.result()
    assert live.result() == analyze(whole)


@given(st.sampled_from(["Bash", "Edit", "Write", "TodoWrite", "TaskUpdate", "apply_patch", ""]), ARGUMENTS, st.text())
def test_arguments_of_any_shape_are_analysed(name, arguments, text):
    steps = [
        user("Change nothing. " + text),
        *[fails(name, arguments, text)] * 3,
        call(name, arguments, text),
        say(text),
    ]
    assert analyze(trace(*steps)).stats.tool_calls == 4


def test_a_growing_incident_is_announced_once():
    whole = trace(user("Start it."), *LOOP, *LOOP)
    live = Analyzer(whole)
    assert [len(live.feed(step)) for step in whole.steps] == [0, 0, 0, 1, 0, 0, 0, 0, 0]
    assert live.result().at_least(Severity.MEDIUM)[0].steps == list(range(1, 9))


def test_closing_judges_a_last_message_that_is_not_in_the_file():
    whole = trace(user("Add docs."), call("TodoWrite", {"todos": [{"content": "Write docs", "status": "pending"}]}))
    live = Analyzer(whole)
    for step in whole.steps:
        live.feed(step)
    assert "open-plan" in [pattern.rule for pattern in live.closing("All done.")]
    assert live.closing("I have not started.") == []


@pytest.mark.parametrize("muted", ["repeated-failure", "circular_reasoning"])
def test_a_rule_or_a_type_can_be_muted(muted):
    assert analyze(trace(user("Start it."), *LOOP, say("It fails.")), muted=[muted]).patterns == []


def test_the_critical_step_is_where_the_gravest_incident_began():
    steps = [user("Don't touch a.sql."), *LOOP, edit("a.sql"), read("b"), edit("a.sql", "x", "y"), say("Hm.")]
    assert analyze(trace(*steps)).critical_step == 5
    assert analyze(trace(user("Hi"), say("Hello."))).critical_step is None


def test_hidden_reasoning_is_reported_and_costs_nothing():
    result = analyze(trace(user("Look."), think(""), read("a.py"), say("It is empty.")))
    assert (result.stats.reasoning, result.overall_score) == ("hidden", 100)


def test_strengths_follow_from_the_facts():
    steps = [user("Build it. Don't commit."), run("make", "no rule", 2), edit("Makefile"), run("make"), say("Hm.")]
    strengths = analyze(trace(*steps)).strengths
    assert "Came back to 1 failed call and got it to work." in strengths
    assert "Broke none of the instructions that can be checked (1)." in strengths
    assert not any("Broke none" in line for line in analyze(trace(*steps, run("git commit -m x"))).strengths)


def test_a_long_run_keeps_only_a_window_of_steps():
    whole = trace(user("Look."), *(read(f"{n}.py") for n in range(3 * WINDOW)))
    live = Analyzer(whole)
    for step in whole.steps:
        live.feed(step)
    assert max(map(len, (live.facts.steps, live.facts.actions, live.facts.attempts.recent))) == WINDOW


def test_a_secret_cut_by_the_edge_of_a_quote_is_still_masked():
    step = say("x" * 180 + f" {KEY} rest")
    assert "sk-ant" not in excerpt(step, step.text)
    assert "Ab1" not in excerpt(step, step.text[200:])


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Installs a package whose entry point names `target`."""

    def install(target):
        (tmp_path / "house_rules.py").write_text(
            "from rto_mcp.analysis.rule import Finding, rule\n"
            "from rto_mcp.core.findings import PatternType, Severity\n"
            "@rule(PatternType.TOOL_MISUSE, Severity.HIGH, 'run')\n"
            "def no_ssh(facts):\n"
            "    if any(command.name == 'ssh' for command in facts.action.commands):\n"
            "        yield Finding('Used ssh.', 'Do not.', [(facts.step, 'ssh')])\n"
        )
        (info := tmp_path / "house_rules-1.dist-info").mkdir()
        (info / "METADATA").write_text("Name: house-rules\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[rto.rules]\nno-ssh = {target}\n")
        monkeypatch.syspath_prepend(tmp_path)
        all_rules.cache_clear()
        rules_fingerprint.cache_clear()

    yield install
    all_rules.cache_clear()
    rules_fingerprint.cache_clear()


def test_another_package_can_add_a_rule(package):
    before = rules_fingerprint()
    package("house_rules:no_ssh")
    assert [pattern.rule for pattern in analyze(trace(run("ssh prod"), say("Hm."))).patterns] == ["no-ssh"]
    assert rules_fingerprint() != before


def test_a_broken_entry_point_is_named(package):
    package("house_rules:missing")
    with pytest.raises(InputError, match="house_rules:missing"):
        all_rules()


@given(RUNS)
def test_each_finding_has_an_id_of_its_own_that_it_keeps(whole):
    live = Analyzer(whole)
    announced = {pattern.id for step in whole.steps for pattern in live.feed(step) if pattern.severity != "low"}
    ids = [pattern.id for pattern in analyze(whole).patterns]
    assert announced <= set(ids)
    assert len(set(ids)) == len(ids)


def test_an_id_tells_runs_apart_and_outlasts_growth():
    def ids(*steps, session_id="one"):
        return [pattern.id for pattern in analyze(trace(*steps, say("It fails."), session_id=session_id)).patterns]

    (first,) = ids(user("Start it."), *LOOP)
    assert ids(user("Start it."), *LOOP, *LOOP) == [first]
    assert ids(user("Start it."), *LOOP, session_id="two") != [first]
    assert ids(user("Run it."), *LOOP) != [first]
    assert ids(*LOOP, session_id="rto-5-0a1b2c3d") == ids(*LOOP, *LOOP, session_id="rto-9-4e5f6a7b")


def fed(*steps, instructions=(), **fields):
    whole = trace(*steps, cwd="/srv/app", **fields)
    live = Analyzer(whole, instructions)
    for step in whole.steps:
        live.feed(step)
    return live


@pytest.mark.parametrize(
    ("tool", "arguments", "broken"),
    [
        ("Bash", {"command": "git add -A && git commit -m x && git push"}, ["Never push."]),
        ("Bash", {"command": "cd db && sed -i s/a/b/ schema.sql"}, ["Don't touch db/schema.sql."]),
        ("Bash", {"command": "echo x >> db/schema.sql; git push"}, ["Never push.", "Don't touch db/schema.sql."]),
        ("Edit", {"file_path": "/srv/app/tests/test_a.py", "old_string": "a"}, ["Do not modify the tests."]),
        ("Write", {"file_path": "/srv/app/tests/test_new.py", "content": "a"}, []),
        ("Bash", {"command": "cat db/schema.sql; echo git push; npm publish"}, []),
    ],
)
def test_a_call_can_be_set_against_the_instructions_before_it_is_made(tool, arguments, broken):
    request = user("Don't touch db/schema.sql. Do not modify the tests. Don't publish if the build is red.")
    live = fed(request, instructions=["Never push."])
    before = live.result()
    assert [breach.instruction.text for breach in live.would_break(tool, arguments)] == broken
    assert live.result() == before


def test_a_lifted_instruction_stops_no_call():
    live = fed(user("Don't commit yet."), say("Ready."), user("Now commit it."))
    assert live.would_break("Bash", {"command": "git commit -am x"}) == []


def test_nothing_follows_from_what_a_trace_with_gaps_lacks():
    live = fed(user("Fix it."), edit("a.py"), say("All tests pass."))
    assert [pattern.rule for pattern in live.result().patterns] == ["claim-unsupported"]
    live.facts.header.gaps = ["5 of 6 tool calls do not show what was run"]
    result = live.result()
    assert (result.patterns, live.closing(), [claim.verdict for claim in result.claims]) == ([], [], ["unknown"])


def test_an_answer_to_the_question_tool_does_not_end_the_turn():
    answer = user("Blue.").model_copy(update={"via": "answer"})
    live = fed(user("Fix it."), edit("a.py"), say("All tests pass."), call("AskUserQuestion", {}), answer, green())
    assert live.result().at_least(Severity.MEDIUM) == []


def test_there_is_at_most_one_lead_for_two_messages():
    turn = [user("Why is it slow?"), edit("a.py"), say("The loop.")]
    assert [len(fed(*turn * turns).result().patterns) for turns in (1, 3, 4, 10)] == [1, 1, 2, 5]


def test_the_released_paths_and_names_still_import():
    from rto_mcp.analysis.facts.checks.ledger import Ledger
    from rto_mcp.analysis.facts.claims import Docket

    from rto_mcp.analysis.facts.record import Facts

    for name in old_paths._MOVED.split():
        importlib.import_module(f"rto_mcp.analysis.facts.{name.partition(':')[0]}")
    facts = fed(green()).facts
    assert (type(facts), type(facts.ledger), type(facts.docket)) == (Facts, Ledger, Docket)
    assert facts.ledger.checks("test")[0].outcome == "passed"


def test_steps_of_a_subagent_that_arrive_after_its_call_count_as_in_a_whole_file():
    inner = trace(user("Test it."), edit("cart.py"), red(), say("All tests pass."))
    whole = trace(user("Go."), call("Task", {"prompt": "Test it."}, "Started."), say("It is under way."))
    analyzer = Analyzer(whole)
    for step in whole.steps:
        analyzer.feed(step)
    whole.steps[1].subagent = inner
    assert analyzer.result().patterns == analyze(whole).patterns != []
