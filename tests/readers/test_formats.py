"""Each sample file records the same short run, so all must give the same steps."""

import gzip
import json
import re

import pytest

from rto_mcp.core.errors import StoreError
from rto_mcp.core.store import document
from rto_mcp.readers import read_bytes, read_data, read_file
from tests.readers.sessions import FIXTURES, SAMPLES, jsonl, outline

each_sample = pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)

SAVED_AS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no BOM": lambda text: text.encode("utf-16-be"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzipped UTF-16": lambda text: gzip.compress(text.encode("utf-16")),
    "blank lines": lambda text: ("\n \n" + text.replace("\n", "\n\n")).encode(),
    "no last line break": lambda text: text.rstrip().encode(),
}


@each_sample
def test_a_sample_gives_the_run_that_it_records(path):
    [trace] = read_file(path)
    [call] = trace.tool_calls
    assert trace.format == path.name.partition(".")[0]
    assert trace.warnings == []
    assert [block.content for block in trace.thinking_blocks] == ["Run the tests first."]
    assert "pytest -q" in call.input.values()
    assert "1 failed, 3 passed" in call.result
    assert trace.final_response == "One test still fails."
    assert [step.index for step in trace.steps] == list(range(len(trace.steps)))
    assert trace.task == ("" if trace.format == "codex-exec" else "Fix the cart total.")
    assert [step.kind for step in trace.steps].count("user") == bool(trace.task)


@each_sample
def test_what_a_format_records_is_kept(path):
    [trace] = read_file(path)
    [call] = trace.tool_calls

    def unless(formats, value, otherwise):
        return otherwise if trace.format in formats.split() else value

    assert call.success is unless("swe-agent", False, True)
    assert call.exit_code == unless("swe-agent tau2 inspect otel", 1, None)
    assert trace.total_tokens == unless("multi-agent", 280, 0)
    assert trace.usage.cache_read_tokens == unless("multi-agent swe-agent otel", 40, 0)
    assert trace.model == unless("multi-agent codex-exec", "model-a", "")
    without_prompt = "claude-code claude-stream-json codex-exec gemini-cli"
    assert trace.system_prompt == unless(without_prompt, "You are a careful engineer.", "")


@each_sample
@pytest.mark.parametrize("form", SAVED_AS)
def test_encoding_and_line_ends_change_nothing(path, form):
    [expected] = read_file(path)
    [trace] = read_bytes(SAVED_AS[form](path.read_text(encoding="utf-8")))
    assert (outline(trace), trace.tool_calls[0].result, trace.warnings) == (
        outline(expected),
        expected.tool_calls[0].result,
        [],
    )


@pytest.mark.parametrize("path", [path for path in SAMPLES if path.suffix == ".jsonl"], ids=lambda path: path.name)
def test_json_lines_are_also_read_as_a_list_or_pretty_printed(path):
    records = [json.loads(line) for line in path.read_bytes().splitlines()]
    expected = outline(read_file(path)[0])
    assert outline(read_data(records)[0]) == expected
    assert outline(read_bytes("\n".join(json.dumps(record, indent=2) for record in records).encode())[0]) == expected


@each_sample
def test_the_saved_format_round_trips(path):
    [trace] = read_file(path)
    assert read_data(document("trace", trace)) == [trace]


def test_several_runs_in_one_file_give_several_traces():
    saved = [document("trace", read_file(path)[0]) for path in SAMPLES[:3]]
    others = [json.loads((FIXTURES / name).read_bytes()) for name in ("openai.json", "atif.json")]
    formats = [*(one["format"] for one in saved), "openai", "atif"]
    assert [trace.format for trace in read_bytes(jsonl(*saved, *others))] == formats
    assert [trace.format for trace in read_data([*saved, *others])] == formats


@pytest.mark.parametrize("name", ["claude-code", "claude-stream-json", "codex", "codex-exec"])
def test_sessions_joined_into_one_file_are_split_again(name):
    first = (FIXTURES / f"{name}.jsonl").read_bytes()
    traces = read_bytes(first + re.sub(rb'"u(\d)"', rb'"v\1"', first).replace(b"cart-1", b"cart-2"))
    assert [(trace.session_id, len(trace.tool_calls)) for trace in traces] == [("cart-1", 1), ("cart-2", 1)]


def test_a_trace_saved_by_version_1_opens():
    [trace] = read_file(FIXTURES.parent / "stored/v1/trace.json")
    assert trace.tool_calls[0].success is False


def test_a_trace_saved_by_a_newer_version_is_refused():
    with pytest.raises(StoreError, match="newer rto"):
        read_data({"rto": "trace", "format_version": 2, "steps": []})
