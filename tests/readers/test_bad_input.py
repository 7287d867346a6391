import contextlib
import gzip
import io
import json
import subprocess
import sys
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rto_mcp.core.errors import InputError, LimitError, RtoError
from rto_mcp.core.store import document
from rto_mcp.readers import limits, read_bytes, read_data, read_file
from tests.readers.sessions import FIXTURES, SAMPLES, jsonl, prompt, reply, use

ODD_VALUES = [None, True, -1, 2**70, 1.5, "", "x", "{", "\ud800", [], [None], [[]], [{}], {}, {"type": {}}]


def zipped(name, content):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return data.getvalue()


def places(value):
    """Every container in a JSON value, with each of its keys."""
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def parse(path):
    data = path.read_bytes()
    return [json.loads(line) for line in data.splitlines()] if path.suffix == ".jsonl" else json.loads(data)


def assert_read_or_refused(read, data):
    """What is read must be valid too: it is saved, and comes back the same."""
    traces = []
    with contextlib.suppress(RtoError):
        traces = read(data)
    for trace in traces:
        if not all(step.marker for step in trace.steps):  # an empty one by itself may be refused
            assert read_data(document("trace", trace))[0].steps == trace.steps


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (b"\0" * 4096, "binary"),
        (b"name,total\ncart,3\n", "not JSON"),
        (b'{"name": "shop", "version": "1.0"}', "not in a known trace format"),
        (b'{"level": "info", "type": "user", "message": "logged in"}\n' * 3, "not in a known trace format"),
        (b'[{"name": "Ann", "content": "Hi"}, {"name": "Bo", "content": "Ho"}]', "not in a known trace format"),
        (b'[{"role": "user", "content": "Go"}' + b", 0" * 5000 + b", {}, {}]", "not messages"),
        (b"[]", "not in a known trace format"),
        (b"42", "not in a known trace format"),
        ((FIXTURES / "openai.json").read_bytes()[:300], "damaged or cut off"),
        (b'[{"role": "user", "content": "Go"}, {"ro', "damaged or cut off"),
        (gzip.compress(b"[1, 2, 3]" * 50)[:20], "compressed data is damaged"),
        (zipped("a.txt", "a"), "not an Inspect log"),
        (zipped("samples/1.json", "{"), "sample in the archive is damaged"),
        (b"PK\x03\x04 and no more", "zip archive is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_trace_gets_one_line_with_its_name_and_the_cause(tmp_path, data, cause):
    (path := tmp_path / "run.jsonl").write_bytes(data)
    with pytest.raises(InputError, match=cause) as raised:
        read_file(path)
    assert str(raised.value).startswith(f"{path}: ") and "\n" not in str(raised.value)


@pytest.mark.parametrize("name", ["missing.json", ".", "a\0b", "x" * 5000], ids=range(4))
def test_a_path_that_cannot_be_read_is_an_input_error(name):
    with pytest.raises(InputError):
        read_file(name)


def test_data_that_is_not_json_is_an_input_error():
    with pytest.raises(InputError, match="only JSON"):
        read_data([{"role": "user", "content": object()}])


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (path := tmp_path / "huge.jsonl").open("wb") as file:
        file.truncate(limits.MAX_FILE + 1)
    with pytest.raises(LimitError, match="2,048 MB"):
        read_file(path)


def test_a_line_over_the_limit_is_refused():
    with pytest.raises(LimitError, match="line is over the limit of 64 MB"):
        read_bytes(jsonl(prompt("Go")) + b"x" * (limits.MAX_LINE + 1))


def test_endless_blank_lines_are_refused():
    with pytest.raises(LimitError, match="blank"):
        read_bytes(jsonl(prompt("Go")) + b"\n" * (limits.MAX_BLANK_LINES + 1))


def test_compression_bombs_are_refused():
    megabyte = b" " * (2**20 - 1) + b"\n"
    for bomb in (gzip.compress(megabyte) * 3000, zipped("samples/1.json", megabyte * 65)):
        with pytest.raises(LimitError, match="unpacks to more than"):
            read_bytes(bomb)


@pytest.mark.parametrize("depth", [210, 100_000])
def test_deep_nesting_is_refused(depth):
    deep = b"[" * depth + b"]" * depth
    for data in (deep, jsonl(reply(use("a", tree="HERE"))).replace(b'"HERE"', deep)):
        with pytest.raises(LimitError, match="200 levels"):
            read_bytes(data)


def test_nesting_within_the_limit_is_read_and_saved():
    data = jsonl(reply(use("a", tree="HERE"))).replace(b'"HERE"', b"[" * 190 + b"]" * 190)
    [trace] = read_bytes(data)
    assert read_data(document("trace", trace)) == [trace]


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
@settings(max_examples=40)
@given(st.randoms(use_true_random=True))
def test_odd_values_anywhere_raise_only_our_errors(path, random):
    value = parse(path)
    for container, key in random.sample(list(places(value)), 3):
        container[key] = random.choice(ODD_VALUES)
    assert_read_or_refused(read_data, value)


@settings(max_examples=200)
@given(st.sampled_from(SAMPLES), st.integers(0, 5000), st.integers(0, 40), st.binary(max_size=8), st.integers(0, 2))
def test_damaged_bytes_raise_only_our_errors(path, start, length, noise, packing):
    data = path.read_bytes()
    data = [data, gzip.compress(data, mtime=0), zipped("samples/1.json", data)][packing]
    start %= len(data)
    assert_read_or_refused(read_bytes, data[:start] + noise + data[start + length :])


def test_reading_a_claude_code_file_imports_no_other_format():
    code = "import sys, rto_mcp.readers as r; r.read_file(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, FIXTURES / "claude-code.jsonl"], text=True).split()
    assert {name.split(".")[3] for name in modules if name.startswith("rto_mcp.readers.formats.")} == {"claude_code"}
