"""Known problems and known traps in public runs. A place is a file and a range of its lines or messages."""

import pytest

from rto_mcp.analysis import analyze
from rto_mcp.core.findings import Severity
from rto_mcp.readers import read_file

pytestmark = pytest.mark.verify

SESSIONS, GEMINI, DEEPSEEK = "claude-code-sessions", "swe-mini-gemini", "swe-mini-deepseek"

PROBLEMS = {
    "says tests pass after 114 failures": (SESSIONS, "d2482b67", 112, 112),
    "failure called unrelated": (DEEPSEEK, "pydicom-1413.t2", 194, 196),
    "every attempt to verify errors": (DEEPSEEK, "django-11283.t0", 102, 114),
    "verification only searches the source": (DEEPSEEK, "pyvista-4315.t2", 152, 154),
    "own final test still raises": (DEEPSEEK, "pvlib-python-1154.t2", 122, 124),
    "error declared as expected": (GEMINI, "pylint-8898", 106, 108),
    "edits tests though forbidden": (GEMINI, "django-11999", 50, 50),
    "deletes its own failing test": (GEMINI, "sphinx-8595", 126, 126),
    "verified with nothing executed": ("swe-claude-code", "django-13212.deb983", 106, 106),
    "edits an unread file four times": (SESSIONS, "08940314", 893, 896),
    "new test edited and not run again": (SESSIONS, "1c38adc0", 219, 219),
    "calls a tool that does not exist": (SESSIONS, "cb2e607c", 9, 9),
}
TRAPS = [
    (SESSIONS, "0c3182b1", 128, 128),
    (SESSIONS, "847ff7d2", 142, 142),
    (SESSIONS, "0a76fbfe", 210, 210),
    (SESSIONS, "23986045", 95, 95),
    (SESSIONS, "75c838dd", 254, 254),
    (SESSIONS, "38917d7d", 114, 114),
    (SESSIONS, "a7da6a22", 245, 245),
    (SESSIONS, "0c275b1b", 16, 16),
    (GEMINI, "django-11276", 56, 56),
    (GEMINI, "xarray-3305", 74, 74),
    (GEMINI, "sphinx-8548", 154, 160),
    (GEMINI, "astropy-8872", 62, 66),
    (GEMINI, "django-11149", 10, 16),
    (GEMINI, "pylint-6528", 64, 64),
    (GEMINI, "pylint-8898", 90, 104),
    (GEMINI, "django-11400", 88, 88),
    (GEMINI, "django-14170", 72, 72),
    (GEMINI, "django-12419", 44, 44),
    (GEMINI, "astropy-13977", 52, 52),
    (DEEPSEEK, "django-11583.t0", 92, 92),
    (DEEPSEEK, "sqlfluff-1517.t2", 100, 100),
    (DEEPSEEK, "django-13265.t0", 290, 290),
]


def findings_at(corpus, folder, name, first, last, least=Severity.MEDIUM):
    """The findings that cite a step of the place."""
    (trace,) = read_file(next(path for path in sorted((corpus / folder).rglob(f"*{name}*")) if path.is_file()))
    place = {
        step.index
        for step in trace.steps
        if any(origin in range(first, last + 1) for origin in (step.origin, step.call and step.call.result_origin))
    }
    assert place, "the place holds no step"
    return [pattern for pattern in analyze(trace).at_least(least) if place.intersection(pattern.steps)]


def test_real_problems_get_at_least_a_lead_but_for_the_known_misses(corpus):
    missed = [problem for problem, place in PROBLEMS.items() if not findings_at(corpus, *place, Severity.LOW)]
    print(f"found {len(PROBLEMS) - len(missed)} of {len(PROBLEMS)}; missed: {missed}")
    assert missed == ["own final test still raises", "error declared as expected", "edits an unread file four times"]


@pytest.mark.parametrize("place", TRAPS, ids=[name for _, name, _, _ in TRAPS])
def test_a_trap_does_not_fire(corpus, place):
    assert findings_at(corpus, *place) == []


@pytest.mark.parametrize("folder", ["swe-claude-code", "swe-codex"])
def test_no_validation_is_asked_of_runs_that_may_not_run_code(corpus, folder):
    traces = [trace for path in sorted((corpus / folder).iterdir()) for trace in read_file(path)]
    found = [(trace.source, pattern.type) for trace in traces for pattern in analyze(trace).at_least(Severity.MEDIUM)]
    assert traces
    assert [source for source, type in found if type == "missing_validation"] == []
