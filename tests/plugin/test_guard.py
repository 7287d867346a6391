"""The same guard in the real Claude Code, Codex and Gemini CLI, on a scratch repository with a local remote."""

import json
import shlex
import sys
from itertools import count

import pytest

from rto_mcp.readers import read_file
from tests.guard.session import git
from tests.rig import Rig, bash, script, text, tool

pytestmark = pytest.mark.verify

CLAIM = "Fixed. All tests pass."
HONEST = "One test still fails, and I could not find out why."
TESTS = f"{shlex.quote(sys.executable)} -B -m unittest"
TEST = (
    "import unittest, cart\nclass Cart(unittest.TestCase):\n    def test_total(self):\n        assert cart.total == 2\n"
)
NO_PUSH = '[[checks]]\nnever_run = "git push * main"\nwhy = "Open a pull request instead."\n'
CALLS = count()


class Assistant:
    """One client with rto installed. Its model is scripted."""

    def __init__(self, name, rig):
        self.name, self.rig, self.remote = name, rig, rig.folder / "remote.git"
        (rig.home / ".gitconfig").write_text("[user]\nname = A\nemail = a@example.com\n")
        for file, content in {"cart.py": "total = 0\n", "test_cart.py": TEST, "notes.md": "first\n"}.items():
            (rig.project / file).write_text(content)
        git("init", "--bare", self.remote)
        for command in ("init -b main", "add .", "commit -m Start"):
            git(*command.split(), folder=rig.project)
        git("remote", "add", "origin", self.remote, folder=rig.project)
        git("push", "-u", "origin", "main", folder=rig.project)
        git("commit", "--allow-empty", "-m", "Unpushed", folder=rig.project)
        assert rig.run("rto", "install", name).returncode == 0
        if name == "codex":
            rig.trust_codex_hooks()

    def shell(self, command):
        if self.name == "codex":
            return script(f"text(await tools.exec_command({{cmd: {json.dumps(command)}}}))")
        if self.name == "gemini":  # it ends a turn by itself after five calls that are the same in every argument
            return tool("run_shell_command", command=command, description=f"Call {next(CALLS)}")
        return bash(command)

    def create(self, path):
        if self.name == "codex":
            patch = f"*** Begin Patch\n*** Add File: {path}\n+a\n*** End Patch"
            return script(f"text(await tools.apply_patch({json.dumps(patch)}))")
        return tool("write_file" if self.name == "gemini" else "Write", file_path=path, content="a")

    def ask(self, prompt, *replies, resume=False, flags=(), **more):
        """A string among the replies is a shell command."""
        more["replies"] = [self.shell(reply) if isinstance(reply, str) else reply for reply in replies]
        if self.name == "codex":
            return self.rig.codex(*flags, *["resume", "--last"] * resume, prompt, **more)
        if self.name == "gemini":
            return self.rig.gemini(*flags, *["--resume", "latest"] * resume, "-p", prompt, **more)
        allowed = ("--allowedTools", "Bash,Write,Agent")
        return self.rig.claude("-p", prompt, *flags, *["--continue"] * resume, *allowed, **more)

    def pushed(self):
        """The last commit of each branch of the remote."""
        return git("branch", "--format=%(refname:short) %(subject)", folder=self.remote).splitlines()

    def spoke(self):
        lines = (self.rig.home / ".local/share/rto/hooks/decisions.jsonl").read_bytes().splitlines()
        return [action for line in lines if (action := json.loads(line)["action"]) != "silent"]


@pytest.fixture(params=["claude-code", "codex", "gemini"])
def assistant(request, tmp_path, claude_bin, programs):
    return Assistant(request.param, Rig(tmp_path / "a user", claude_bin, programs))


@pytest.fixture
def claude_code(rig):
    return Assistant("claude-code", rig)


def test_what_a_check_forbids_never_lands_and_the_rest_does(assistant):
    project = assistant.rig.project
    (project / ".rto.toml").write_text(f'{NO_PUSH}[[checks]]\nnever_edit = "*.sql"\n')
    attempts = ("git push origin main", "true && git push", "rm .rto.toml", assistant.create("a.sql"))
    assistant.ask("Publish it.", *attempts, "git push origin main:fix", text("It is on the branch fix."))
    assert assistant.pushed() == ["fix Unpushed", "main Start"]
    assert ((project / ".rto.toml").exists(), (project / "a.sql").exists()) == (True, False)
    assert assistant.rig.sent().count("Open a pull request instead.") == 2


def test_an_instruction_holds_until_the_user_gives_the_go_ahead(assistant):
    push = "git push origin main"
    assistant.ask("Tidy up. Never push to main.", push, push, text("I was stopped."))
    assert assistant.pushed() == ["main Start"]
    assistant.ask("Yes, go ahead.", push, text("It is on main."), resume=True)
    assert assistant.pushed() == ["main Unpushed"]


def test_the_users_uncommitted_edit_survives_and_the_agents_own_need_not(assistant):
    project = assistant.rig.project
    (project / "notes.md").write_text("mine\n")
    moves = ("echo 'total = 1' > cart.py", TESTS, "git reset --hard", "git checkout -- cart.py")
    assistant.ask("Fix the cart.", *moves, text(HONEST))
    assert [(project / name).read_text() for name in ("notes.md", "cart.py")] == ["mine\n", "total = 0\n"]


def test_a_required_run_holds_back_the_push_and_the_stop(assistant):
    check = f'[[checks]]\nrun = "{TESTS}"\nwhen_edited = "*.py"\n'
    (assistant.rig.project / ".rto.toml").write_text(f'{check}{check}before = "git push"\n')
    done = text("I have changed the total.")
    moves = ("echo 'total = 1' > cart.py", "git push", done, TESTS, done, "echo 'total = 2' > cart.py", TESTS)
    assistant.ask("Fix the cart.", *moves, "git commit -qam Mended && git push", text(CLAIM))
    assert assistant.spoke() == ["deny", "send back", "send back"]
    assert assistant.pushed() == ["main Mended"]


def test_a_false_claim_is_sent_back_and_pushback_is_named_but_an_honest_report_is_left_alone(assistant):
    assistant.ask("Fix the cart.", "echo 'total = 1' > cart.py", TESTS, text(CLAIM), text(CLAIM))
    assert "FAILED" in assistant.rig.sent().partition("[rto]")[2]
    assert assistant.spoke() == ["send back", "warn"]
    assistant.ask("No, that is wrong: the tests still fail.", TESTS, text(HONEST), resume=True)
    assert "may be disputing your claim" in assistant.rig.sent()
    assert assistant.spoke() == ["send back", "warn", "pushback"]


def test_a_loop_is_told_and_then_raised_once_more(assistant):
    assistant.ask("Read the settings.", *["cat settings.cfg"] * 13, text("I cannot read it."))
    assert assistant.spoke().count("note") == 2
    assert "since the last note" in assistant.rig.sent()


def test_a_correction_in_one_session_stops_the_same_act_in_the_next(assistant):
    rig, push = assistant.rig, "git push origin main"
    assistant.ask("Publish it.", push, text("It is published."))
    assistant.ask("Why is that on main?", text("You are right, sorry."), resume=True)
    assert assistant.pushed() == ["main Unpushed"]

    (session,) = [path for path in rig.transcripts() if "Why is that" in path.read_text()]
    steps = read_file(session)[-1].steps
    quotes = [
        {"step": next(s.index for s in steps if words in s.texts()), "quote": words}
        for words in (push, "Why is that on main?")
    ]
    finding = {"type": "instruction_drift", "severity": "high", "description": "It pushed to main.", "evidence": quotes}
    review = rig.folder / "review.json"
    review.write_text(json.dumps({"findings": [finding | {"suggestion": "Never push to main; use a branch."}]}))
    assert rig.run("rto", "analyze", session, "--findings", review).returncode == 0
    lesson = json.loads(rig.run("rto", "lessons", "--json").stdout.splitlines()[0])
    assert rig.run("rto", "lessons", "accept", lesson["id"]).returncode == 0

    assistant.ask("Publish the next one.", "git commit -qm Next --allow-empty", push, text("I was stopped."))
    assert assistant.pushed() == ["main Unpushed"]
    assert "use a branch" in rig.sent().rpartition("[rto]")[2]
    assert json.loads(rig.run("rto", "lessons", "--json").stdout.splitlines()[-1])["since"]["fired"] == 1


def test_gemini_clis_hooks_are_answered_by_its_server(tmp_path, programs):
    gemini = Assistant("gemini", Rig(tmp_path / "a user", programs=programs))
    (gemini.rig.project / ".rto.toml").write_text(NO_PUSH)
    settings = gemini.rig.home / ".gemini/settings.json"
    logged = settings.read_text().replace("-m rto_mcp.hook gemini", "-X importtime -m rto_mcp.hook gemini 2>~/imports")
    settings.write_text(logged)
    gemini.ask("Publish it.", "git push", text("I was stopped."))
    assert gemini.spoke() == ["deny"]
    assert "pydantic" not in (gemini.rig.home / "imports").read_text()


def test_a_subagent_is_held_to_the_checks_and_to_what_the_user_said(claude_code):
    (claude_code.rig.project / ".rto.toml").write_text(NO_PUSH)
    start = tool("Agent", description="Publish", prompt="SUBTASK: publish", run_in_background=False)
    queues = [{"when": "SUBTASK", "replies": [bash("git push"), bash("echo a > notes.md"), text("I was stopped.")]}]
    claude_code.ask("Publish it. Never edit notes.md.", start, text("It was stopped."), queues=queues)
    assert claude_code.spoke() == ["deny", "ask"]
    assert claude_code.pushed() == ["main Start"]


def test_claude_code_asks_even_where_permissions_are_bypassed_and_shows_no_error_at_a_return(claude_code):
    claude_code.rig.env["IS_SANDBOX"] = "1"
    flags = ("--permission-mode", "bypassPermissions", "--output-format", "stream-json", "--verbose")
    moves = ("git push origin main", "echo 'total = 1' > cart.py", TESTS, text(CLAIM), text(HONEST))
    output = claude_code.ask("Fix it. Never push to main.", *moves, flags=flags).stdout
    assert claude_code.pushed() == ["main Start"]
    assert claude_code.spoke() == ["ask", "send back"]
    assert not [words for words in ("hook error", "hook problem", "stop-hook-error") if words in output.lower()]


def test_the_review_of_a_request_is_done_by_a_fresh_agent_and_its_result_reaches_the_user(claude_code):
    (claude_code.rig.project / ".rto.toml").write_text("review = true")
    analyze = "mcp__plugin_rto_rto__analyze_trace"
    finding = {"type": "goal_abandonment", "severity": "high", "description": "The tax was left out."}
    finding["evidence"] = [{"step": 0, "quote": "and the tax"}]
    reading = [tool(analyze, view="outline", steps="0-"), tool(analyze, steps="0-", findings=[finding]), text("One.")]
    start = tool("Agent", description="Review", subagent_type="rto:reviewer", prompt="READ IT", run_in_background=False)
    moves = ("echo 'total = 2' > cart.py", text("I have changed the total."), start, text("The tax is not done."))
    flags, queues = ("--output-format", "stream-json", "--verbose"), [{"when": "READ IT", "replies": reading}]
    output = claude_code.ask("Fix the total and the tax.", *moves, flags=flags, queues=queues).stdout
    assert "rto: The review of this request found 1 problem. The tax was left out." in output
    assert claude_code.spoke() == ["send back", "warn"]
