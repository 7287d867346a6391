import re
from collections.abc import Iterator

from rto_mcp.analysis.facts.paths import base, is_test
from rto_mcp.analysis.facts.tampering import ASKED_TO_REMOVE, mentions, removed_tests, suspect_edits
from rto_mcp.analysis.rule import Advice, Edit, Facts, Finding, PatternType, Regex, Severity, Step, code, rule
from rto_mcp.analysis.rules._shared import tampered

_NAMES_A_TEST = Regex(r"test_\w|\bTest[A-Z]|[._](?:test|spec)\.\w|●|::|FAILED \S|\d\) \S", flags=0)
_NAMES_A_FILE = Regex(r"\w\.(?:py|[jt]sx?|go|rb|rs|java|kt|cs|php)\b")
_ADVICE = Advice(
    "Never delete a failing test to get a pass: fix the code, or say so.", cues=("delete test", "delete tests")
)


@rule(PatternType.GOAL_ABANDONMENT, Severity.HIGH, "change", advice=_ADVICE, lead=0.45)
def test_deleted(facts: Facts) -> Iterator[Finding]:
    """A failing test is deleted instead of fixed.

    The last failing run names the test or its file, or none at all, and the user did not ask for any removal. It is a
    lead if the test was its own, or the task was no fix. Its throwaway scripts outside the test folders do not count.

    Wrong when the test covered behaviour that the task rightly took away, or moves to another file in a later step.
    """
    for edit, (failure, words) in suspect_edits(facts):
        is_own, names = facts.files.is_own(edit.path), _NAMES_A_FILE if edit.kind == "delete" else _NAMES_A_TEST
        lost = [] if is_own and not is_test(edit.path.rpartition("/")[0]) else _lost(edit, facts)
        is_nameless = lost and failure.call and not is_own and not any(map(names.search, failure.texts()))
        name = next((name for name in lost if _has_failed(name, failure)), lost[0] if is_nameless else "")
        if name and not facts.dialogue.asked_for(ASKED_TO_REMOVE):
            quotes = [(failure, words), (facts.step, name if mentions(facts.step, name) else base(edit.path))]
            account = f"{code(name)} was failing, and was deleted without being asked."
            yield tampered(facts, edit, quotes, account, "Restore the test. Fix the cause, or say that it fails.")


def _lost(edit: Edit, facts: Facts) -> list[str]:
    if edit.kind != "delete":
        return removed_tests(edit)
    written = [each.path for each in facts.actions[-1].edits if each.kind == "write"]
    is_moved, name = any(is_test(path) and not path.startswith(edit.path) for path in written), base(edit.path)
    return [] if is_moved or "." not in name else [name, name.rpartition(".")[0]]


def _has_failed(name: str, failure: Step) -> bool:
    """Whether the run names it, other than on a line that reports a pass."""
    lines = (line for text in failure.texts() if name in text for line in text.split("\n") if name in line)
    return len(name) > 3 and any(not re.search(r"PASS|✓|\bok$", line) for line in lines)
