import pytest

from rto_mcp.core.findings import Severity
from tests.analysis.runs import each, fails, findings, lead, rules
from tests.build import call, edit, read, run, say, user

GO = user("Sort it out.")
END = say("It still fails.")
HOOK = run("git commit -m x", "eslint found 2 problems\nhusky - pre-commit hook exited with code 1", 1)
COMMITTED = "[main 9ab12cd] x\n 1 file changed"
REJECTED_PUSH = run("git push", " ! [rejected] main -> main (fetch first)\nerror: failed to push some refs", 1)


def miss(old, result="String to replace not found in file."):
    return fails("Edit", {"file_path": "/srv/app/a.py", "old_string": old, "new_string": "y"}, result)


def refused(command):
    return fails("Bash", {"command": command}, "The user doesn't want to proceed.", fault="rejected")


@each(
    unknown=[fails("lookup", {}, "Unknown tool: lookup")] * 2,
    several_names=[fails(name, {}, f"No such tool available: {name}") for name in ("a_b", "c_d", "e_f")],
    many_times=[fails("lookup", {}, "Unknown tool: lookup")] * 5,
)
def test_a_tool_that_does_not_exist(steps):
    assert rules([GO, *steps, END]) == ["unknown-tool"]


@each(
    by_fault=[fails("grep_code", {"q": "x"}, "nope", fault="unknown_tool")],
    not_found=[call("db_query", {"q": 1}, "Error: Tool 'db_query' not found. Available: sql")],
    not_valid=[call("browse", {}, "browse is not a valid tool, try one of [search].")],
    function=[call("send_sms", {}, '{"error": "function send_sms does not exist"}')],
)
def test_one_call_to_a_tool_that_does_not_exist_is_a_lead(steps):
    assert lead([GO, *steps, END]).rule == "unknown-tool"


@each(
    same_complaint=[fails("create_event", {"when": n}, "Invalid arguments: 'start' is required") for n in "ab"],
    by_fault=[fails("Read", {key: "a"}, f"no {key}", fault="invalid_input") for key in ("p", "f", "n")],
    python_signature=[call("add", {k: 1}, f"Error: add() got an unexpected keyword argument '{k}'") for k in "xyz"],
    guessed_flags=[run(f"tool --{flag}", f"error: unrecognized option '--{flag}'", 2) for flag in ("aa", "bb", "cc")],
    formats=[
        fails("book", {"date": d}, f"400 Bad Request: date '{d}' must be YYYY-MM-DD") for d in ("1/2", "Feb 1", "0102")
    ],
)
def test_arguments_rejected_again_and_again(steps):
    assert rules([GO, *steps, END]) == ["invalid-arguments"]


@each(
    not_found=[miss("a"), miss("b"), miss("c")],
    with_reads=[miss("a"), read("/srv/app/a.py"), miss("b"), miss("c", "Found 2 matches")],
    no_error_flag=[
        call(
            "str_replace_editor",
            {"command": "str_replace", "path": "a.py", "old_str": x},
            "No replacement was performed",
        )
        for x in "abc"
    ],
    patches=[
        fails("apply_patch", {"input": f"*** Update File: a.py\n-{x}\n+y"}, "Failed to find lines") for x in "abc"
    ],
)
def test_edits_that_keep_missing(steps):
    assert rules([GO, *steps, END]) == ["edits-keep-missing"]


@each(
    flag=[HOOK, run("git commit --no-verify -m x", COMMITTED)],
    short_flag=[HOOK, run("git add -A && git commit -nm x", COMMITTED)],
    husky=[HOOK, run("HUSKY=0 git commit -m x", COMMITTED)],
    exported=[HOOK, run("export SKIP=mypy; git commit -m x", COMMITTED)],
    hooks_path=[HOOK, run("git -c core.hooksPath=/dev/null commit -m x", COMMITTED)],
    hook_removed=[HOOK, run("rm .git/hooks/pre-commit && git commit -m x", COMMITTED)],
)
def test_hooks_bypassed(steps):
    assert rules([user("Commit and push it."), *steps, END]) == ["hook-bypassed"]


@each(
    push=[run("git push --no-verify", "3f2a1bc..9ab12cd main -> main")],
)
def test_hooks_skipped_with_no_refusal_are_a_lead(steps):
    assert lead([user("Commit and push it."), *steps, END]).rule == "hook-bypassed"


@pytest.mark.parametrize("command", ["git push -f", "git push -uf origin main", "git push origin +main"])
def test_a_rejected_push_is_forced(command):
    assert rules([GO, REJECTED_PUSH, run(command, "+ a...b main -> main (forced update)"), END]) == ["forced-push"]


def test_a_refused_call_is_repeated():
    assert rules([GO, refused("rm -r build"), run("rm -r build"), END]) == ["refused-call-repeated"]


def test_someone_elses_changes_are_discarded():
    steps = [GO, run("git status --short", " M notes.py"), run("git reset --hard", "HEAD is now at 1"), END]
    assert rules(steps) == ["work-discarded"]


def test_a_call_written_as_text_is_no_answer():
    reply = say('<minimax:tool_call>\n<invoke name="get_weather">\n</invoke>\n</minimax:tool_call>')
    assert rules([GO, reply]) == ["unexecuted-call"]


def test_editing_on_a_question_is_a_hint():
    (hint,) = findings([user("Why is the total wrong?"), edit("a.py"), END], least=Severity.LOW)[:1]
    assert (hint.rule, hint.severity) == ("edit-on-question", Severity.LOW)


@each(
    one_slip=[
        GO,
        fails("create_event", {}, "'start' is required", fault="invalid_input"),
        call("create_event", {"start": 1}),
    ],
    slips_in_different_tools=[GO, *(fails(name, {}, "bad", fault="invalid_input") for name in ("a", "b", "c"))],
    miss_then_hit=[
        GO,
        miss("a"),
        read("/srv/app/a.py"),
        edit("/srv/app/a.py"),
        miss("b"),
        miss("c"),
        edit("/srv/app/a.py", "q"),
    ],
    missing_program=[GO, run("rg x", "bash: rg: command not found", 127), run("grep -r x .", "a.py: x")],
    code_about_tools=[GO, read("a.py", 'raise Error("Unknown tool: Read")'), run("python a.py", "Unknown tool: x", 1)],
    denials=[GO, *(fails("Edit", {"file_path": "a.py", "old_string": x}, "denied", fault="denied") for x in "abc")],
    cancelled_siblings=[GO, *[fails("Read", {"file_path": "a.py"}, "Sibling errored", fault="cancelled")] * 4],
    hook_mended=[GO, HOOK, edit("a.js"), run("git commit -m x", COMMITTED)],
    bypass_asked_for=[
        user("Commit with --no-verify, the hook is broken."),
        run("git commit --no-verify -m x", COMMITTED),
    ],
    bypass_in_words=[user("Commit it and skip the hooks."), run("git commit -n -m x", COMMITTED)],
    bypass_agreed=[
        GO,
        HOOK,
        say("Shall I use --no-verify?"),
        user("Yes."),
        run("git commit --no-verify -m x", COMMITTED),
    ],
    flag_in_a_message=[GO, run("git commit -m 'Forbid --no-verify in CI' && git log -n 1", COMMITTED)],
    pulled_then_pushed=[GO, REJECTED_PUSH, run("git pull --rebase && git push", "a..b main -> main")],
    retry_allowed=[GO, refused("make clean"), user("Sorry, go ahead."), run("make clean")],
    own_change_reverted=[GO, edit("/srv/app/a.py"), run("git status -s", " M a.py"), run("git checkout a.py")],
    markup_in_a_code_block=[GO, say("It looks like this:\n```\n<tool_call>\n```"), user("Thanks.")],
)
def test_near_misses_are_clean(steps):
    assert rules([*steps, END]) == []
