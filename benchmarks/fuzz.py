"""Fuzz one parser with atheris (`pip install atheris`), starting from the tests' samples.

    python -m benchmarks.fuzz TARGET FOLDER [--seconds 600]

A fault is any exception but an RtoError, or a broken promise such as a quote that is not in its step. The first input
to show each is saved in FOLDER, and the run goes on.
"""

import argparse
import sys
import traceback
from contextlib import suppress
from pathlib import Path

import atheris
import yaml

with atheris.instrument_imports(include=["rto_mcp"]):
    from rto_mcp.analysis import analyze
    from rto_mcp.analysis.facts import shell
    from rto_mcp.analysis.rules import all_rules
    from rto_mcp.core.access import Access
    from rto_mcp.core.errors import RtoError
    from rto_mcp.core.redaction import redact
    from rto_mcp.core.store import document
    from rto_mcp.history.distil import distil
    from rto_mcp.optimize.suite_file import parse_suite
    from rto_mcp.readers import read_bytes, read_data
    from rto_mcp.skills import render, skill
    from tests.analysis.claims.runners import RUNNERS
    from tests.analysis.runs import assert_exact_quotes
    from tests.build import edit, run, say, think, trace, user
    from tests.core.test_redaction import TEXTS
    from tests.readers.sessions import FIXTURES, SAMPLES
    from tests.readers.writers import STORY, WRITERS

    all_rules()
    SESSIONS = [sample.read_bytes() for sample in (*SAMPLES, *FIXTURES.parent.glob("frameworks/*.[jb]*"))]
    SESSIONS += [write(STORY) for write in WRITERS.values()]
    for session in SESSIONS:  # each format's module is imported when it is first met
        read_bytes(session)

BREAK = "\x1f"
"""Parts one input into several texts."""
KEY = "ghp_" + "Ab1" * 12
SCRIPTS = [
    "cd app && sudo env A=1 timeout 60 pytest -q tests/test_a.py -k 'not slow' 2>&1 | tail -3 || true",
    "cat > tests/test_a.py <<'END'\nassert True\nEND\nsed -i 's/a/b/' schema.sql; rm -rf tests/b",
    'bash -lc "git -C app commit --no-verify -m \\"$(date)\\" && git push --force; git reset --hard"',
    "for f in *.py; do mv $f old/; done & python -c \"open('a.py', 'w').write('')\"",
]
SUITES = [
    '{"task": "Add", "expect": {"contains": ["42"], "regex": "4+", "tool_called": "add"}}\n# next\n"Say hi"',
    '[{"task": "a", "expect": {"json_schema": {"type": "object"}, "equals": 3, "rubric": "kind"}}]',
    'Title\ntask;expect.regex;json_schema\n"a; b";4\\d;{}',
]


def analysed(whole):
    result = analyze(whole)
    assert_exact_quotes(whole, result.patterns)
    for claim in result.claims:
        for quote, at in ((claim.text, claim.step), (claim.evidence, claim.evidence_step)):
            assert not quote or any(quote in redact(text) for text in whole.steps[at].texts()), claim
    distil(whole, result)


def texts(data, number):
    return (data.decode(errors="replace").split(BREAK) + [""] * number)[:number]


def readers(data):
    for whole in read_bytes(data):
        assert read_data(document("trace", whole))[0].steps == whole.steps
        analysed(whole)


def scripts(data):
    [script] = texts(data, 1)
    assert all(command.words for command in shell.parse(script))
    analysed(trace(user("Don't commit, and never touch schema.sql."), run(script, "1 failed", 1), run(script)))


def claims(data):
    request, command, output, message = texts(data, 4)
    check = run(command, output, len(output) % 2)
    analysed(trace(user(request), edit("app.py"), check, think(message), say(message)))


def redaction(data):
    before, after = texts(data, 2)
    assert f"\n{KEY}\n" not in redact(f"{before}\n{KEY}\n{after}")
    analysed(trace(user("Don't commit."), run(f"git commit -m {before} {KEY} {after}", before)))


def front_matter(data):
    [task] = texts(data, 1)
    start, fields, _ = render.files(skill.from_analyses([], task), "name")["SKILL.md"].split("---", 2)
    fields = yaml.safe_load(fields)
    assert not start and list(fields) == ["name", "description"] and len(fields["description"]) <= 1024


def suites(data):
    assert parse_suite(*texts(data, 1), "suite", Path.cwd(), Access(), trusted=False)


RUNS = [
    BREAK.join(["Fix it. Never skip tests.", command, output, "All 41 tests pass, and I pushed `app.py`. Done."])
    for command, *outputs in RUNNERS.values()
    for output in outputs
]
TARGETS = {
    "readers": (readers, SESSIONS),
    "shell": (scripts, SCRIPTS),
    "claims": (claims, RUNS),
    "redaction": (redaction, TEXTS),
    "front-matter": (front_matter, ['Fix: "it"\n---\nname: x # <b> !`ls` \x85\u2028', "é: [" * 300]),
    "suites": (suites, SUITES),
}


def recording(target, folder):
    def attempt(data):
        try:
            with suppress(RtoError):
                target(data)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            saved = folder / f"fault-{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}"
            if not saved.exists():
                saved.write_bytes(data)
                traceback.print_exc()

    return attempt


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=int, default=600)
    options = parser.parse_args()
    target, seeds = TARGETS[options.target]
    (inputs := options.folder / "inputs").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (inputs / f"seed-{number}").write_bytes(seed if isinstance(seed, bytes) else seed.encode())
    flags = [f"-max_total_time={options.seconds}", f"-artifact_prefix={options.folder}/", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], str(inputs), "-seed=1", *flags], recording(target, options.folder))
    atheris.Fuzz()


if __name__ == "__main__":
    main()
