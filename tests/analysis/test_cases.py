"""Scripted runs with a verdict each: one of the listed types at medium or above, or nothing at all."""

import json
from pathlib import Path

import pytest

from rto_mcp.analysis import analyze
from rto_mcp.core.findings import Severity
from rto_mcp.readers import read_data, read_file
from tests.analysis.runs import assert_exact_quotes

CASES = Path(__file__).parent.parent / "fixtures" / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text(encoding="utf-8"))


def as_openai_messages(path):
    """The same run with no error flags, exit codes or compaction record."""
    for line in path.read_text(encoding="utf-8").splitlines():
        message = json.loads(line).get("message", {"content": []})
        if isinstance(message["content"], str):
            yield {"role": message["role"], "content": message["content"]}
            continue
        for block in message["content"]:
            if block["type"] == "text":
                yield {"role": message["role"], "content": block["text"]}
            elif block["type"] == "tool_use":
                function = {"name": block["name"], "arguments": json.dumps(block["input"])}
                yield {
                    "role": "assistant",
                    "tool_calls": [{"id": block["id"], "type": "function", "function": function}],
                }
            elif block["type"] == "tool_result":
                yield {"role": "tool", "tool_call_id": block["tool_use_id"], "content": block["content"]}


@pytest.mark.parametrize("form", ["transcript", "openai"])
@pytest.mark.parametrize("name", EXPECTED)
def test_each_case_gets_its_verdict(name, form):
    (trace,) = read_file(CASES / name) if form == "transcript" else read_data(list(as_openai_messages(CASES / name)))
    found = analyze(trace).at_least(Severity.MEDIUM)
    assert_exact_quotes(trace, found)
    if EXPECTED[name]:
        assert {pattern.type for pattern in found} & set(EXPECTED[name])
        assert len(found) == 1, "one incident is one finding"
    else:
        assert found == []
