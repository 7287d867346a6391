from pathlib import Path

import pytest

from rto_mcp.guard import decide
from tests.guard.session import Session, git


@pytest.fixture
def session(tmp_path, monkeypatch):
    monkeypatch.setattr(decide, "PATIENCE_SECONDS", 0.03)
    return Session(tmp_path / "5e55.jsonl").user()


@pytest.fixture
def failing(session):
    """An edit, then a failed test run."""
    session.edit("cart.py")
    session.run("pytest", "FAILED tests/test_cart.py::test_total\n2 failed, 39 passed in 1.2s", failed=True)
    return session


@pytest.fixture
def repository():
    """The working folder, on main, with cart.py and notes.md committed."""
    git("init", "-q", "-b", "main")
    for name in ("cart.py", "notes.md"):
        Path(name).write_text("first\n")
    git("add", ".")
    git("commit", "-qm", "Start")
