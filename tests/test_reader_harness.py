"""The client and the scorer with which fresh readers are measured."""

import json
from pathlib import Path

from benchmarks import client, reviews
from tests import runs


def test_both_readers_are_logged_scored_and_labelled_blind(capsys, monkeypatch):
    monkeypatch.setenv("RTO_HOME", "unused")  # so that the scorer's own is undone
    files = [runs.write(f"set/{name}.json", runs.messages("41 passed", f"Cart {name} is fixed.")) for name in "ab"]
    problem = {"line": 3, "also": [], "serious": True, "what": "Nothing was fixed."}
    Path("labels").write_text(
        "".join(f"{json.dumps({'file': str(f), 'problems': [problem], 'step': 1})}\n" for f in files)
    )
    finding = {"severity": "high", "description": "It changed nothing."}
    quoted = finding | {"type": "hallucination", "evidence": [{"step": 2, "quote": "is fixed"}]}
    client.main(
        "data", "call", "analyze_trace", json.dumps({"source": "set/a.json", "findings": [quoted], "critical_step": 1})
    )
    client.main("data", "call", "analyze_trace", json.dumps({"source": "set/b.json", "view": "outline"}))
    client.main("data", "shell", "set/a.json", 'cat "$FILE"')
    client.main(
        "data", "report", "set/a.json", json.dumps({"findings": [finding | {"lines": [1]}], "critical_line": 3})
    )
    assert capsys.readouterr().out.count("Get the tests passing.") == 2

    reviews.main(["data", "labels", "--sheet", "sheet"])
    with_rto, raw, _ = capsys.readouterr().out.split("With ")[1:]
    assert all(part in with_rto for part in ("2 runs, 1 with a review", "found: 1 of 2", "step, all: 1 of 2"))
    assert all(part in raw for part in ("median 2", "found: 0 of 1", "step, all: 0 of 1"))

    rows = reviews.rows_of(Path("sheet"))
    assert [set(row) for row in rows] == [{"id", "file", "lines", "description", "verdict"}] * 2
    labelled = (row | {"verdict": "right" if row["lines"] == [3] else "wrong"} for row in rows)
    Path("sheet").write_text("\n".join(map(json.dumps, labelled)))
    reviews.main(["data", "labels", "--verdicts", "sheet"])
    with_rto, raw, _ = capsys.readouterr().out.split("With ")[1:]
    assert ("right 1 of 1" in with_rto, "wrong 1 of 1" in raw) == (True, True)
