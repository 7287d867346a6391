import pytest
from hypothesis import given
from hypothesis import strategies as st

from rto_mcp.analysis.facts import action_of, parse
from rto_mcp.analysis.facts.paths import is_test
from rto_mcp.analysis.instructions import parse_instructions
from tests.build import call, run


@pytest.mark.parametrize(
    ("name", "arguments", "kind"),
    [
        ("exec_command", {"cmd": "ls"}, "run"),
        ("shell", {"command": ["bash", "-lc", "ls"]}, "run"),
        ("mcp__box__do", {"command": "ls"}, "run"),
        ("mcp__fs__readFile", {"path": "a"}, "read"),
        ("str_replace_editor", {"command": "view", "path": "a"}, "read"),
        ("replace_in_file", {"path": "a"}, "edit"),
        ("codebase_search", {}, "search"),
        ("WebFetch", {}, "fetch"),
        ("update_plan", {}, "plan"),
        ("write_stdin", {}, "wait"),
        ("Task", {}, "delegate"),
        ("update_reservation", {}, "other"),
    ],
)
def test_a_call_has_a_kind_whatever_its_name(name, arguments, kind):
    assert action_of(call(name, arguments)).kind == kind


@pytest.mark.parametrize(
    ("script", "commands"),
    [
        ("A=1 timeout 60 pytest -q 2>&1 | tail || true", [("pytest", "|"), ("tail", "||"), ("true", "")]),
        ("sudo -u bob env A=1 /bin/make\nls &", [("make", ";"), ("ls", "&")]),
        ("bash -lc 'cd a && make'", [("cd", "&&"), ("make", "")]),
        ("echo 'git push; rm x' # git commit", [("echo", "")]),
        ("cat <<'E' > f\ngit push\nE", [("cat", "")]),
        ("if [[ -f a ]]; then make; fi", [("make", "")]),
    ],
)
def test_a_script_is_its_commands(script, commands):
    assert [(command.name, command.then) for command in parse(script)] == commands


@pytest.mark.parametrize(
    ("script", "edits"),
    [
        ("cd src && sed -i '' -e 's/a/b/' x.py", [("change", "/r/src/x.py")]),
        ("sed -n '1,5p' x.py 2>/dev/null", []),
        ("cat > a.py <<E\nx\nE\necho y | tee -a b", [("write", "/r/a.py"), ("change", "/r/b")]),
        ("mv a.py old/", [("write", "/r/old/a.py"), ("delete", "/r/a.py")]),
        ("git checkout -- a.py; git checkout main", [("restore", "/r/a.py")]),
        ("python -c \"p = 'a.py'; open(p, 'w').write('')\"", [("change", "/r/a.py")]),
        ("git apply <<E\n--- a/x.c\n+++ b/x.c\n-1\n+2\nE", [("change", "/r/x.c")]),
        ("echo x > $OUT", []),
    ],
)
def test_edits_made_through_the_shell(script, edits):
    assert [(edit.kind, edit.path) for edit in action_of(run(script), "/r").edits] == edits


def test_what_counts_as_a_test_file():
    assert all(map(is_test, ["tests/a.py", "a_test.go", "a.spec.ts", "src/test/java/A.java", "CartTests.cs"]))
    assert not any(map(is_test, ["django/test/client.py", "contest.py", "tests/README.md", "latest.js"]))


def test_deep_nesting_is_cut_short():
    assert parse("ls; " + "$(" * 5000 + "x" + ")" * 5000)[0].name == "ls"


@given(
    st.lists(st.sampled_from([*"|&;<>()$`\"'\n\\ =", "git", "sed -i", "sudo", "<<E", "bash -c", "mv", "é", "\udc80"]))
)
def test_any_script_can_be_read(pieces):
    assert all(command.words for command in action_of(run(" ".join(pieces))).commands)


WORDS = [
    "do not",
    "never",
    "use",
    "not",
    "edit",
    "commit",
    "run",
    "or",
    ",",
    ":",
    "`",
    "a.py",
    "/",
    "*",
    "only",
    "to",
    ".",
]


@given(st.lists(st.sampled_from(WORDS)))
def test_an_instruction_is_always_the_users_own_words(words):
    text = " ".join(words)
    assert all(instruction.text in text for instruction in parse_instructions(text))
