import json
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError
from rto_mcp.core.trace import Trace
from rto_mcp.optimize import checks
from rto_mcp.optimize.suite import split
from rto_mcp.optimize.suite_file import given_suite, parse_suite, read_suite
from tests.build import call, trace
from tests.optimizing import sums

TASK = {"task": "Add 17, 25", "expect": {"contains": "42"}}


def parsed(text, trusted=True, access=None):
    return parse_suite(text, "suite", Path.cwd(), access or Access(), ["tests"], trusted)


@pytest.mark.parametrize(
    "text",
    [
        f"\n{json.dumps(TASK)}\n\n",
        json.dumps([TASK], indent=2),
        f"```jsonl\n// Sums\n{json.dumps(TASK)}\n```",
        '```\ntask,contains\n"Add 17, 25",42\n```',
        json.dumps({"tasks": [TASK]}),
        '{"id": 1, "task": "Add 17, 25", "expect": 42}',
        'task,contains\n"Add 17, 25",42\n',
        *(f'task,{name}\n"Add 17, 25",42' for name in ("expected_output", "Ground Truth", "target")),
        *(json.dumps({"task": "Add 17, 25", name: 42}) for name in ("expected_output", "ground_truth", "target")),
        "My suite\n\n Task ;Expected;notes\nAdd 17, 25; 42;easy\n;;\n",
        "task\texpect.contains\nAdd 17, 25\t42",
        'task,expect\n"Add 17, 25","{""contains"": ""42""}"',
    ],
)
def test_every_form_of_a_suite_reads_alike(text):
    assert parsed(text) == given_suite([TASK])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no tasks"),
        ('{"task": "a"}\n{"task": ', "line 2: not valid JSON"),
        ('{"task": "a"}\n\n{"task": " "}', "line 3: task: it is empty"),
        ('{"task": "a", "expect": {"contain": "x"}}', "'contain' is no check"),
        ('{"task": "a", "contains": "x"}', "is not read here"),
        ('{"task": "a", "expect": {"regex": "("}}', "not a regular expression"),
        ('{"task": "a", "expect": {"json_schema": {"type": 5}}}', "not a valid schema"),
        ('{"task": "a", "expect": {"check": "lint"}}', "no check called 'lint'; it has tests"),
        ('{"task": "a", "expect": {"python": "none.py:f"}}', "cannot load none.py:f"),
        ('{"task": "a", "folder": "nowhere"}', "not a folder"),
        (f'{{"task": "a", "folder": "{"a" * 5000}"}}', "not a folder"),
        ("task,contains\nAdd 17, 25,42", "line 2: it has more cells"),
        ("task,contain\nAdd,42", "'contain'"),
        ("task,equals,equals\nAdd,4,5", "line 2: 'equals' is given twice"),
        ("task,task\nAdd,Subtract", "'task' is given twice"),
        ('{"task": "a", "expect": {"contains": "x", "contains": "y"}}', "line 1: contains: it is given twice"),
        ('{"task": "a", "target": ["x", "y"]}', "all or any"),
        ('{"task": "a", "expect": {"json_schema": {"$schema": []}}}', "not a valid schema"),
        ("question,answer\na,b", "`task` column"),
    ],
)
def test_a_bad_suite_names_the_place_and_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        parsed(text)


@pytest.mark.parametrize("expect", [{"command": [sys.executable, "-V"]}, {"python": "planted.py:check"}])
def test_a_clients_suite_runs_no_code(expect):
    Path("planted.py").write_text("open('ran', 'w').close()")
    with pytest.raises(InputError, match="cannot run code"):
        parsed(json.dumps({"task": "a", "expect": expect}), trusted=False)
    assert not Path("ran").exists()


def test_a_remote_clients_folder_must_be_allowed(tmp_path):
    Path("link").symlink_to(tmp_path)
    with pytest.raises(InputError, match="outside the folders"):
        parsed('{"task": "a", "folder": "link"}', trusted=False, access=Access.for_remote((Path.cwd(),)))


@given(st.lists(st.sampled_from(["task", "expect", '"task"', '"expect"', ":", ",", "\n", *'{}[]"', "1", "null"])))
def test_no_text_crashes_the_reader(parts):
    try:
        assert all(task.task.strip() for task in parsed("".join(parts)))
    except InputError as error:
        assert "suite" in str(error)


@pytest.mark.parametrize(
    ("expect", "passing", "failing"),
    [
        ({"equals": "yes"}, " yes\n", "yes!"),
        ({"equals": 0}, "0.0", "false"),
        ({"equals": {"a": 1}}, '{ "a": 1 }', '{"a": 2}'),
        ({"contains": 42}, "It is 42.", "142, 420 or 42.5"),
        ({"contains": ["a", "b"]}, "b a", "a"),
        ({"not_contains": "sorry"}, "fine", "sorry"),
        ({"regex": r"^\d+$"}, "12", "a12"),
        ({"json_schema": {"required": ["a"]}}, '```json\n{"a": 1}\n```', "{}"),
        ({"json_schema": {}}, "1", "words"),
    ],
)
def test_declarative_checks(expect, passing, failing):
    (task,) = given_suite([{"task": "t", "expect": expect}])
    assert task.expect.given
    assert [len(list(checks.failures(task.expect, Trace(final_response=text)))) for text in (passing, failing)] == [
        0,
        1,
    ]


def test_a_tool_counts_under_its_mcp_name_too():
    (task,) = given_suite([{"task": "t", "expect": {"tool_called": ["find", "read"]}}])
    assert list(checks.failures(task.expect, trace(call("mcp__docs__find", {})))) == [
        "The agent should call the tool read."
    ]


def test_a_runaway_pattern_and_an_outside_schema_are_errors(monkeypatch, tmp_path):
    monkeypatch.setattr(checks, "REGEX_SECONDS", 0.01)
    (tmp_path / "schema.json").write_text("{}")
    outside = {"json_schema": {"$ref": (tmp_path / "schema.json").as_uri()}}
    for expect, message in (({"regex": "(1|11)+x$"}, "simplify it"), (outside, "must point inside")):
        (task,) = given_suite([{"task": "t", "expect": expect}])
        with pytest.raises(InputError, match=message):
            list(checks.failures(task.expect, Trace(final_response="1" * 200 + "x1" * ("regex" in expect))))


@pytest.mark.parametrize(("tasks", "searched", "held"), [(1, 1, 1), (4, 2, 2), (7, 2, 5), (20, 10, 10), (200, 50, 150)])
def test_the_split(tasks, searched, held):
    parts = split(given_suite(sums(tasks)))
    assert (len(parts.search), len(parts.proof)) == (searched, held)


def test_repeats_of_a_task_stay_on_one_side_and_tasks_may_choose_theirs():
    parts = split(given_suite(sums(10) * 3))
    assert not {task.task for task in parts.search} & {task.task for task in parts.proof}
    chosen = split(given_suite([*sums(3), {"task": "last", "split": "holdout"}]))
    assert [task.task for task in chosen.proof] == ["last"]
    with pytest.raises(InputError, match="each side needs"):
        split(given_suite(sums(3)), holdout=3)


def test_an_inline_table_may_end_its_lines_with_a_carriage_return():
    tasks = parse_suite("A title\rtask,contains\rAdd 1 and 2.,3", "suite", Path(), Access())
    assert [(each.task, each.expect.contains) for each in tasks] == [("Add 1 and 2.", ["3"])]


def test_several_columns_of_one_check_all_count():
    [task] = parsed("task,contains,contains,expected,notes,notes\nName them,Oslo,Rome,Bern,a,b")
    assert task.expect.contains == ["Oslo", "Rome", "Bern"]


def test_a_workbook_is_to_be_exported():
    Path("suite.xlsx").write_bytes(b"PK\x03\x04\x14\x00")
    with pytest.raises(InputError, match="export it as CSV"):
        read_suite(Path("suite.xlsx"), Access())


def schema_failures(schema, value):
    [task] = given_suite([{"task": "a", "expect": {"json_schema": schema}}])
    return list(checks.failures(task.expect, Trace(final_response=json.dumps(value))))


ENDLESS, TRAP = "^(a|aa)+$", "a" * 80 + "!"
DRAFT = "http://json-schema.org/draft-07/schema#"


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"pattern": ENDLESS}, TRAP),
        ({"$schema": DRAFT, "pattern": ENDLESS, "items": {"$ref": "#"}}, [TRAP]),
        ({"propertyNames": {"pattern": ENDLESS}}, {TRAP: 1}),
        ({"additionalProperties": False, "patternProperties": {ENDLESS: {}}}, {TRAP: 1}),
    ],
)
def test_a_pattern_in_a_schema_has_a_time_limit(schema, value, monkeypatch):
    monkeypatch.setattr(checks, "REGEX_SECONDS", 0.05)
    with pytest.raises(InputError, match="took over"):
        schema_failures(schema, value)


@pytest.mark.parametrize(
    ("value", "fits"), [({"n1": 1, "s.": "ab"}, True), ({"n1": "1"}, False), ({"s": "b"}, False), ({"x": 1}, False)]
)
def test_the_patterns_of_a_schema_keep_their_meaning(value, fits):
    by_pattern = {"^n": {"type": "integer"}, "^s": {"pattern": "^a"}}
    assert (schema_failures({"patternProperties": by_pattern, "additionalProperties": False}, value) == []) is fits


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("task,contains,not contain\nAdd,42,sorry", "not_contain"),
        ("task,contains,Must not contain\nAdd,42,sorry\nTake,8,sorry", "must_not_contain"),
        ("task,contains,\nAdd,42,sorry", ""),
        ("task,expected_tools\nAdd,add", "expected_tools"),
        ('{"task": "a", "expect": "x", "assert": [{"type": "contains"}]}', "assert"),
        ('{"task": "a", "expect": {"contains": "x"}, "not_contains": "y"}', "not_contains"),
        ('{"task": "a", "expect": {"rubric": "x"}, "ground_truth": "y"}', "ground_truth"),
        ('{"expect": {"not_contains": "sorry"}, "tasks": [{"task": "a", "answer": "4", "note": ""}]}', "expect"),
    ],
)
def test_what_is_not_read_is_named_once_and_the_suite_loads(text, name):
    warnings = []
    assert parse_suite(text, "suite", Path(), Access(), warn=warnings.append)
    assert [each.count(repr(name)) for each in warnings] == [1]
