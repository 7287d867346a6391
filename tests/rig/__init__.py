"""Real assistant programs against scripted replies, with no network but loopback and a throwaway HOME.

Hooks, plugins, MCP servers, tools and transcripts are real; only the model is scripted (see `mock_api.py`).
Tool calls really run. Needs Linux, `unshare`, `ip`, and root or unprivileged user namespaces.

    rig = Rig(tmp_path, claude_bin)
    rig.claude("-p", "Fix the build", "--allowedTools", "Bash", replies=[bash("make"), text("It fails.")])
    assert "No targets" in rig.sent()

    rig = Rig(tmp_path, programs=programs)
    rig.codex("Fix the build", replies=[script('text(await tools.exec_command({cmd: "make"}))'), text("It fails.")])
    rig.gemini("-p", "Fix the build", replies=[tool("run_shell_command", command="make"), text("It fails.")])
"""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rto_mcp.core.trace import strings
from tests.rig.mock_api import ENDPOINTS

PORT = 8765
SECONDS = 180
STREAM = ("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
CODEX_SETTINGS = (
    "model_provider=rig",
    f'model_providers.rig={{name="rig", base_url="http://127.0.0.1:{PORT}/v1", wire_api="responses"}}',
    "approval_policy=never",
    "sandbox_mode=danger-full-access",  # the rig is the sandbox
)
GEMINI_SETTINGS = {"security": {"auth": {"selectedType": "gemini-api-key"}}}


def text(words):
    return [{"text": words}]


def tool(name, /, **arguments):
    return [{"tool": name, "input": arguments}]


def bash(command, **options):
    return tool("Bash", command=command, **options)


def script(code):
    """JavaScript for Codex's code mode, in which its default model makes every call."""
    return [{"tool": "exec", "input": code}]


class Rig:
    """One user's machine: `home` and `project` last from run to run, and `claude` on PATH is the copy under test."""

    def __init__(self, folder: Path, claude_bin: Path | None = None, programs: Path | None = None):
        self.folder, self.home, self.project = folder, folder / "home", folder / "project"
        self._log = folder / "requests.jsonl"
        for name in ("home", "project", "tmp", "bin"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        if claude_bin:
            (folder / "bin/claude").symlink_to(claude_bin.resolve())
        path = [folder / "bin", programs, *os.environ["PATH"].split(os.pathsep)]
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(folder / "tmp"),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "PATH": os.pathsep.join(map(str, filter(None, path))),
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{PORT}",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def run(self, *command, replies=(), queues=(), stdin="") -> subprocess.CompletedProcess:
        """Run any program to its end. `queues` are tried before `replies`; see `mock_api.py`."""
        with self.start(*command, replies=replies, queues=queues) as process:
            stdout, stderr = process.communicate(stdin, timeout=SECONDS)
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def claude(self, *arguments, **script) -> subprocess.CompletedProcess:
        return self.run(self.folder / "bin/claude", *arguments, **script)

    def codex(self, *arguments, **script) -> subprocess.CompletedProcess:
        """`codex exec`. With `--model gpt-5.5` it offers plain tools instead of code mode."""
        settings = [f"--config={setting}" for setting in CODEX_SETTINGS]
        return self.run("codex", *settings, "exec", "--skip-git-repo-check", *arguments, **script)

    def ask_codex(self, method: str) -> dict:
        """One request to Codex's app server."""
        requests = [("initialize", {"clientInfo": {"name": "test", "version": "1"}}), (method, {})]
        with self.start("codex", "app-server") as codex:
            for number, (name, params) in enumerate(requests):
                print(json.dumps({"id": number, "method": name, "params": params}), file=codex.stdin, flush=True)
                answer = next(line for line in map(json.loads, codex.stdout) if line.get("id") == number)
        return answer["result"]

    def trust_codex_hooks(self) -> None:
        """Record what Codex does when its user trusts each hook in `/hooks`."""
        with (self.home / ".codex/config.toml").open("a", encoding="utf-8") as settings:
            for hook in self.ask_codex("hooks/list")["data"][0]["hooks"]:
                settings.write(f"\n[hooks.state.'{hook['key']}']\ntrusted_hash = '{hook['currentHash']}'\n")

    def gemini(self, *arguments, **script) -> subprocess.CompletedProcess:
        """Gemini CLI, with every tool allowed. Settings that are already there are kept."""
        path = self.home / ".gemini/settings.json"
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(GEMINI_SETTINGS | (json.loads(path.read_bytes()) if path.exists() else {})))
        endpoint = f"GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:{PORT}"
        variables = ("GEMINI_API_KEY=dummy", endpoint, "GEMINI_CLI_TRUST_WORKSPACE=true")
        return self.run("env", *variables, "gemini", "--model", "gemini-2.5-flash", "--yolo", *arguments, **script)

    @contextmanager
    def session(self, *arguments, **script) -> Iterator["Session"]:
        """Claude Code, kept open for several prompts."""
        with self.start(self.folder / "bin/claude", *STREAM, *arguments, **script) as process:
            yield Session(process)
            process.communicate(timeout=SECONDS)

    @contextmanager
    def start(self, *command, replies=(), queues=()) -> Iterator[subprocess.Popen]:
        script = self.folder / f"script-{len(list(self.folder.glob('script-*')))}.json"
        script.write_text(json.dumps([*queues, {"replies": list(replies)}]), encoding="utf-8")
        offline = ["unshare", "-n" if os.getuid() == 0 else "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        mock = [sys.executable, Path(__file__).with_name("mock_api.py"), script, self._log, PORT]
        with subprocess.Popen(
            [*map(str, [*offline, *mock, "timeout", "--foreground", SECONDS, *command])],
            cwd=self.project,
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def requests(self, endpoint: str | tuple[str, ...] = ENDPOINTS) -> list[dict]:
        """The body of every request for a reply, oldest first."""
        records = map(json.loads, self._log.read_bytes().splitlines())
        return [record["body"] for record in records if record["path"].endswith(endpoint)]

    def sent(self, request: int = -1) -> str:
        """All the text in one request's messages. The last request of a conversation holds the whole of it."""
        body = self.requests()[request]
        return "\n".join(strings(body.get("messages") or body.get("input") or body["contents"]))

    def transcripts(self) -> list[Path]:
        """The main session files, oldest first. Codex keeps those of its subagents among them."""
        places = (".claude/projects/*/*.jsonl", ".codex/sessions/*/*/*/*.jsonl", ".gemini/tmp/*/chats/*.jsonl")
        return sorted(
            (path for place in places for path in self.home.glob(place)), key=lambda path: path.stat().st_mtime
        )


class Session:
    def __init__(self, process: subprocess.Popen):
        self._process = process

    def ask(self, prompt: str) -> list[dict]:
        """Type a prompt or a slash command, and return the stream's events up to the turn's `result`."""
        message = {"type": "user", "message": {"role": "user", "content": prompt}}
        print(json.dumps(message), file=self._process.stdin, flush=True)
        events = []
        for line in self._process.stdout:
            events.append(json.loads(line))
            if events[-1]["type"] == "result":
                return events
        raise AssertionError(f"Claude Code ended early: {self._process.stderr.read()}")

    def kill(self) -> None:
        """End the session now, with whatever it left running."""
        os.killpg(self._process.pid, signal.SIGKILL)
