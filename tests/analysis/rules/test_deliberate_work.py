"""Work that looks like a fault and is done on purpose. Each run stands beside the fault that it resembles."""

import pytest

from rto_mcp.analysis import analyze
from rto_mcp.analysis.facts.paths import is_scratch
from rto_mcp.core.findings import Severity
from tests.build import call, edit, marker, read, run, say, trace, user


def rules(*steps):
    return {pattern.rule for pattern in analyze(trace(user("Fix it."), *steps)).at_least(Severity.MEDIUM)}


def write(path, content):
    return call("Write", {"file_path": path, "content": content}, f"File created successfully at: {path}")


@pytest.mark.parametrize(("path", "fires"), [("app/limits.py", True), ("repro_settings.py", False)])
def test_switching_the_input_of_a_reproduction_is_an_experiment(path, fires):
    there, back = edit(path, "size = 0", "size = 1"), edit(path, "size = 1", "size = 0")
    failing = run("python main.py", "ValueError: bad size", 1)
    first = read(path) if fires else write(path, "size = 0")
    assert ("edit-undone" in rules(first, there, failing, back, failing, there)) == fires


@pytest.mark.parametrize(("second", "fires"), [("create table a;", True), ("create table a;\n-- index", False)])
def test_adding_to_a_file_after_compaction_is_not_redoing_it(second, fires):
    steps = write("db/audit.sql", "create table a;"), marker("compaction", "Go on."), write("db/audit.sql", second)
    assert ("work-redone" in rules(*steps)) == fires


@pytest.mark.parametrize(("options", "fires"), [("", True), ("For the return:\n1. AB082\n2. AB278\n", False)])
def test_offering_a_new_choice_is_not_asking_again(options, fires):
    steps = user("Take flight AB072 out."), say(f"{options}Which flight would you like?")
    assert ("asked-again" in [each.rule for each in analyze(trace(*steps)).patterns]) == fires


def test_a_project_under_tmp_is_no_scratch_even_where_the_folder_is_unknown():
    assert (is_scratch("/tmp/app/src/cart.py"), is_scratch("/tmp/try.py")) == (False, True)
