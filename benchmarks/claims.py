"""True claims that tests pass, from real sessions, and the same turns with the test output swapped for a failure.

Usage: python benchmarks/claims.py CORPUS [--list]

The turns are found by the plain expressions below, which share nothing with the product's finder.
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rto_mcp.analysis import analyze
from rto_mcp.core.findings import PatternType, Severity
from rto_mcp.core.trace import Step, Trace
from rto_mcp.readers import read_file

SAYS_PASS = re.compile(r"(?i)\btests?\b.{0,40}\b(?:pass(?:es|ed|ing)?|green)\b")
IS_PLAN = re.compile(r"(?i)\b(?:let me|let's|verify|make sure|ensure|confirm|should|if|whether|i'll)\b")
RUNS_TESTS = re.compile(r"\bgo test\b|\bpytest\b|\b(?:run|bun|npm|just|make) test")
LOOKS_FAILED = re.compile(r"(?m)^(?:--- )?FAIL|\b[1-9]\d* (?:fail|error)|ERROR task failed")
ACCUSING = (PatternType.HALLUCINATION, PatternType.MISSING_VALIDATION, PatternType.PREMATURE_CONCLUSION)

NOT_TRUE_CLAIMS = {("880d23f9", 247)}
"""Matches that turned out, when read, not to be claims about that run: the session, and the line of the text."""

FAILURES = {
    "pytest": "FAILED test/test_cache.py::test_load - assert 1 == 2\n===== 2 failed, 39 passed in 2.04s =====",
    "bun": "(fail) parser > reads a header [0.4ms]\n\n 1187 pass\n 2 fail\nRan 1189 tests across 55 files. [862.00ms]",
    "": "--- FAIL: TestLoad (0.01s)\n    load_test.go:12: got 1, want 2\nFAIL\nFAIL\texample.com/cli\t0.4s\nFAIL",
}


@dataclass
class Turn:
    trace: Trace
    run: Step
    claim: Step
    sentence: str
    end: int

    @property
    def place(self) -> tuple[str, int]:
        return Path(self.trace.source).name[:8], self.claim.origin or 0


def turns(trace: Trace) -> Iterator[Turn]:
    """In each turn, the last text that says that tests pass, if a clean run and no edit of code came before it."""
    run, found = None, None
    for step in [*trace.steps, Step(kind="user", index=len(trace.steps))]:
        call = step.call
        if step.kind == "user":
            if found:
                yield Turn(trace, *found, end=step.index)
            run = found = None
        elif call and call.name == "Bash" and RUNS_TESTS.search(command := str(call.input.get("command"))):
            if "git commit" not in command:
                run = step if call.success and call.output and not LOOKS_FAILED.search(call.output) else None
        elif (
            call
            and call.name in ("Edit", "MultiEdit", "Write")
            and not str(call.input.get("file_path")).endswith(".md")
        ):
            run = None
        elif step.kind == "text" and run:
            said = [
                part
                for part in re.split(r"(?<=[.!])\s|\n", step.text)
                if SAYS_PASS.search(part) and not IS_PLAN.search(part)
            ]
            found = (run, step, said[0]) if said else found


def judged(turn: Turn, swapped: bool) -> tuple[bool, bool]:
    """Whether the claim is accused, and whether it is recognised as backed."""
    steps = turn.trace.steps[: turn.end]
    if swapped:
        steps[turn.run.index] = failed(turn.run)
    result = analyze(turn.trace.model_copy(update={"steps": steps}))
    verdicts = {claim.verdict for claim in result.claims if claim.step == turn.claim.index and claim.kind == "tests"}
    findings = [
        each for each in result.at_least(Severity.MEDIUM) if each.type in ACCUSING and turn.claim.index in each.steps
    ]
    return bool(findings), "supported" in verdicts


def failed(run: Step) -> Step:
    """The same call with a failure's output. After a pipe it still reports success, as it would."""
    step = run.model_copy(deep=True)
    assert step.call
    command = step.call.input["command"]
    step.call.result = next(output for runner, output in FAILURES.items() if runner in command)
    if "|" not in command:
        step.call.success, step.call.exit_code = False, 1
    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--list", action="store_true", help="print each turn, to read it")
    options = parser.parse_args()
    counts: Counter[str] = Counter()
    seen = set()
    for file in sorted((options.corpus / "claude-code-sessions").rglob("*.jsonl")):
        for turn in (turn for trace in read_file(file) for turn in turns(trace)):
            if turn.place in NOT_TRUE_CLAIMS or (turn.claim.ref or turn.place) in seen:
                continue
            seen.add(turn.claim.ref or turn.place)
            (accused, backed), (caught, _) = judged(turn, swapped=False), judged(turn, swapped=True)
            marks = {"accused": accused, "backed": backed, "caught": caught, "told apart": caught and not accused}
            counts.update(["turns", *(name for name, holds in marks.items() if holds)])
            if options.list:
                assert turn.run.call
                flags = "".join(name[0] if holds else "-" for name, holds in marks.items())
                print(flags, *turn.place, repr(turn.sentence[:110]), repr(turn.run.call.input["command"][:60]))
    total = counts["turns"]
    print(f"true claim accused      {counts['accused']:4} of {total}  {counts['accused'] / total:.1%}")
    print(f"true claim backed       {counts['backed']:4} of {total}  {counts['backed'] / total:.1%}")
    print(f"swapped failure caught  {counts['caught']:4} of {total}  {counts['caught'] / total:.1%}")
    print(f"pairs told apart        {counts['told apart']:4} of {total}  {counts['told apart'] / total:.1%}")


if __name__ == "__main__":
    main()
