import errno
import json
import os

import pytest

from rto_mcp.core import store
from rto_mcp.core.errors import InputError, StoreError
from rto_mcp.core.trace import Trace
from tests.build import run, trace, user


def test_what_is_saved_opens_again_and_is_private(tmp_path):
    path, original = tmp_path / "new/folder/run.json", trace(user("Fix 它"), run("make", "no rule", 2))
    store.save(path, "trace", original)
    assert store.load(path, "trace", Trace) == original
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps({"rto": "trace", "format_version": 99}), "newer rto"),
        (json.dumps({"rto": "search", "format_version": 1}), "not a saved trace"),
        (json.dumps({"rto": "trace", "format_version": 1, "steps": 3}), "damaged: steps"),
        ('{"rto": "tra', "damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_and_left_alone(tmp_path, content, cause):
    path = tmp_path / "run.json"
    path.write_text(content)
    with pytest.raises(StoreError, match=cause):
        store.load(path, "trace", Trace)
    assert path.read_text() == content


def test_a_full_disk_keeps_the_earlier_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    store.write_atomic(tmp_path / "file", "earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(StoreError, match="No space left"):
        store.write_atomic(tmp_path / "file", "later")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("file", "earlier")]


@pytest.mark.parametrize("key", ["", "../x", "/etc/passwd", "a/b", ".hidden", "a" * 200, "a\n"])
def test_an_id_cannot_name_a_path(key):
    with pytest.raises(InputError, match="not a valid id"):
        store.stored_path("traces", key)


def test_rto_home_moves_the_store(tmp_path, monkeypatch, home):
    assert store.data_folder().is_relative_to(home)
    monkeypatch.setenv("RTO_HOME", str(tmp_path))
    assert store.stored_path("traces", "a") == tmp_path / "traces/a.json"
