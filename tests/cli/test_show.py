import json

import pytest

from tests import runs


def test_the_outline_and_the_places_of_some_words_are_printed(rto):
    path = runs.faulty()
    assert "[2] agent says: All tests pass.\n! finding" in rto("show", path, "--outline").stdout
    assert "[1] bash\n> 2 failed, 39 passed" in rto("show", path, "--find", "39 PASSED").stdout
    assert "Get the tests" not in rto("show", path, "--outline", "--steps", "1-2").stdout


def test_steps_are_picked_by_a_list(rto):
    path = runs.write("run.json", [{"role": "system", "content": "Never guess."}, *runs.messages()])
    shown = rto("show", path, "--steps", "system,user,2").stdout
    assert ["Never guess." in shown, "Get the" in shown, "pytest" in shown, "All tests" in shown] == [1, 1, 0, 1]
    saved = json.loads(rto("show", path, "--steps", "0,2", "--json").stdout)
    assert "39 passed" not in json.dumps(saved)


@pytest.mark.parametrize("flags", [("--find", " "), ("--outline", "--json"), ("--outline", "--steps", "7")])
def test_a_request_that_cannot_be_met_is_an_error(rto, flags):
    assert rto("show", runs.faulty(), *flags).exit_code != 0
