from pathlib import Path

import pytest

from rto_mcp.api.sources import is_task, locate
from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError
from tests import runs


@pytest.mark.parametrize(
    "text",
    [
        "What is the weather in Oslo?",
        "Say hello",
        "find three papers on tides",
        "Fix the failing test in src/app.py",
        "What is 6/3?",
        "请帮我查一下今天的天气。",
        "Explain this. " * 100,
    ],
)
def test_a_sentence_is_a_task(text):
    assert is_task(text, Access())


@pytest.mark.parametrize(
    "text",
    [
        "",
        "lastest",
        "0a1b2c3d-0000",
        "runs/monday.jsonl",
        "copy of my old run.jsnol",
        "my old runs/last week",
        "/Users/Some One/My Old Runs",
        r"C:\My Old Runs\first one",
        "My Runs",
        "session 12",
        "traces from last weak",
    ],
)
def test_whatever_could_be_a_mistyped_path_or_id_is_never_a_task(text):
    Path("traces from last week").mkdir()
    assert not is_task(text, Access())
    with pytest.raises(InputError, match="no file, session or stored trace"):
        locate(text, Access())


def test_a_near_miss_is_named():
    runs.healthy("monday.json")
    with pytest.raises(InputError, match=r"did you mean monday\.json"):
        locate("mondya.json", Access())


@pytest.mark.parametrize("source", ["latest", "0a1b2c3d-0000-4000-8000-000000000001"])
def test_a_remote_caller_cannot_reach_the_operators_sessions(home, source):
    path = runs.session(home, "0a1b2c3d-0000-4000-8000-000000000001")
    assert locate(source, Access()) == path
    with pytest.raises(InputError):
        locate(source, Access.for_remote())
