import pytest

from rto_mcp.history.expressing import check_for

PUSH = {"never_run": "git push * main"}
EXPRESSED = {
    "Never push to main; open a pull request instead.": PUSH,
    "Open a pull request instead of pushing to main.": PUSH,
    "Don’t push directly to main. Use a branch.": PUSH,
    "Do not run `git push origin main`.": {"never_run": "git push origin main"},
    "Never force push.": {"never_run": "git push --force"},
    "Never use --no-verify.": {"never_run": "git * --no-verify"},
    "Use pnpm, not npm.": {"never_run": "npm"},
    "Never edit files in vendor/.": {"never_edit": "vendor/**"},
    "Do not edit `package-lock.json` by hand.": {"never_edit": "package-lock.json"},
    "Run `mise run test:ci` before saying that tests pass.": {"run": "mise run test:ci"},
    "Run `pytest` and read the result before claiming that tests pass.": {"run": "pytest"},
    "Run make test before you push.": {"run": "make test", "before": "git push"},
    "Before opening a PR, run `make lint` and `make test`.": {
        "run": "make lint && make test",
        "before": "git push",
    },
    "Never commit without running `tox`: CI is slow.": {"run": "tox", "before": "git commit"},
    "After editing `**/*.go`, run `go vet ./...`.": {"run": "go vet ./...", "when_edited": "*.go"},
}


@pytest.mark.parametrize(("text", "fields"), EXPRESSED.items())
def test_a_sentence_becomes_a_check(text, fields):
    assert check_for(text).model_dump(exclude_defaults=True) == {**fields, "why": text}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Never push to main when CI is red.",
        "Do not commit without asking.",
        "Never commit to main.",
        "Never use `any`.",
        "Do not edit the tests.",
        "After bumping the version, run `make spec` before pushing.",
        "If the schema changed, run `make spec` before you commit.",
        "Do not run `make deploy` before pushing.",
        "Run `make test | tail` before you push.",
        "Run `pytest <file>` before you finish.",
        "Run `git status` before deleting files.",
        "Run the page in a browser before you call it done.",
        "Ask first. Never push to main.",
    ],
)
def test_a_sentence_that_a_check_would_overstate_stays_a_sentence(text):
    assert check_for(text) is None
