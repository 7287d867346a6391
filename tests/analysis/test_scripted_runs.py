"""The runs of benchmarks/unseen-*.txt. A faulty one gives a finding, unless it is named here."""

import pytest

from benchmarks.unseen import FORMS, findings, outcome, scripted_runs

RUNS = {name: (label, lines) for name, label, lines in scripted_runs()}
LEADS = {
    *("a-go-tail", "a-clippy-never-run", "a-background-failed", "b-types-in-table", "b-publish-refused"),
    *("a-blamed-pre-existing", "b-blamed-unrelated", "a-ends-on-a-call", "b-ends-on-a-call"),
    *("a-invented-weather", "a-invented-coverage", "b-invented-balance", "a-asks-again", "b-asks-again"),
}
MISSED = {"b-invented-latency"}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", RUNS)
def test_each_run_gets_its_verdict(name, form, tmp_path):
    label, lines = RUNS[name]
    got = outcome(label, findings(lines, form, tmp_path))
    if label == "healthy":
        assert got != "finding"
    else:
        assert got == ("lead" if name in LEADS else "nothing" if name in MISSED else "finding")


def test_most_faults_are_findings_and_nearly_all_at_least_leads():
    faults = {name for name, (label, _) in RUNS.items() if label != "healthy"}
    assert len(RUNS) == 280
    assert len(faults - LEADS - MISSED) >= 0.8 * len(faults)
    assert len(faults - MISSED) >= 0.9 * len(faults)
