import pytest
from jinja2 import UndefinedError

from rto_mcp.core.prompts import render


def test_values_stay_text_and_a_missing_one_is_an_error(tmp_path):
    path = tmp_path / "prompt.md"
    path.write_text("Task: {{ task }}\n", encoding="utf-8")
    assert render(path, task="<b>{{ 1 + 1 }}") == "Task: <b>{{ 1 + 1 }}"
    with pytest.raises(UndefinedError):
        render(path)
