"""The briefs and the scorer with which a caller is measured with `think` and alone."""

import json
import subprocess
from pathlib import Path

import pytest

from benchmarks import thinking, thinking_problems


@pytest.mark.parametrize("name", ["tour-9", "knapsack-14", "code-8", "extensions-10", "seating-9", "trace-25"])
def test_the_checker_agrees_with_a_second_method_and_refuses_a_wrong_answer(name):
    solution = thinking_problems.build(name)[1]()
    assert thinking_problems.is_confirmed(name) and thinking_problems.is_right(name, str(solution))
    assert not any(thinking_problems.is_right(name, wrong) for wrong in ("", str(solution[1:]), "1, 1"))


def test_a_search_goes_on_between_shell_calls_and_both_arms_are_scored(capsys):
    thinking.main(["give", "arms"])
    deep, alone = Path("arms/deep/seating-9"), Path("arms/alone/seating-9")
    [right] = map(str, thinking_problems.build("seating-9")[1]())
    assert "`think`" not in (alone / "brief.md").read_text() and "round table" in (deep / "brief.md").read_text()

    def call(**arguments):
        return json.loads(subprocess.check_output([deep / "think"], input=json.dumps(arguments), text=True))

    first = call(problem="Count them", mode="deep", candidates=[{"answer": "1", "rating": 0.6}])
    assert call(search_id=first["search_id"], candidates=[{"answer": right, "rating": 0.9}], stop=True)["success"]
    (deep / "answer.txt").write_text(right)
    (alone / "answer.txt").write_text("1")
    thinking.main(["score", "arms"])
    shown = capsys.readouterr().out
    assert "deep: solved 1 of 20 (1 answered); for an answer, 3.0 round trips" in shown
    assert "alone: solved 0 of 20 (1 answered); for an answer, 1.0 round trips" in shown
    assert "wrong first answer: seating-9" in shown and "finished deep search: none" in shown
