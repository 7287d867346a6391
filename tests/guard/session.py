"""A Claude Code session, written as it happens, that fires its hooks as Claude Code does."""

import json
import subprocess
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

from rto_mcp.api.hooks import Hooks


def git(*arguments, folder=None):
    command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


class Session:
    def __init__(self, path: Path, hooks: Hooks | None = None, **payload):
        self.path, self.hooks = path, hooks or Hooks()
        self.payload = {"transcript_path": str(path), "cwd": str(Path.cwd()), **payload}
        self._last = self.clock = self.last_reply = None

    def resume(self):
        """Go on from the file's last record, if it has one."""
        lines = self.path.read_bytes().splitlines() if self.path.exists() else []
        self._last = json.loads(lines[-1])["uuid"] if lines else None
        return self

    def subagent(self, name="a1"):
        path = self.path.with_suffix("") / "subagents" / f"agent-{name}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        return Session(path, self.hooks, transcript_path=str(self.path), agent_id=name)

    def write(self, kind, content=None, **fields):
        message = {"role": kind, "content": content, "id": f"msg_{uuid.uuid4().hex}"}
        record = {"type": kind, "uuid": str(uuid.uuid4()), "parentUuid": self._last, "sessionId": self.path.stem}
        record |= {"cwd": self.payload["cwd"], "isSidechain": "agent_id" in self.payload, **fields}
        record.setdefault("timestamp", datetime.fromtimestamp(self.clock or time.time(), UTC).isoformat())
        self._last = record["uuid"]
        with self.path.open("a", encoding="utf-8") as file:
            print(json.dumps(record if content is None else {**record, "message": message}), file=file)

    def user(self, words="Fix the cart."):
        self.write("user", words)
        return self

    def say(self, words):
        self.write("assistant", [{"type": "text", "text": words}])

    def call(self, name, arguments, result="ok", failed=False):
        call_id = f"toolu_{uuid.uuid4().hex}"
        self.write("assistant", [{"type": "tool_use", "id": call_id, "name": name, "input": arguments}])
        self.write("user", [{"type": "tool_result", "tool_use_id": call_id, "content": result, "is_error": failed}])
        return call_id

    def announce(self, name, **arguments):
        """The decision on a call that is about to be made, and its reason."""
        reply = self.fire("PreToolUse", tool_name=name, tool_input=arguments).get("hookSpecificOutput", {})
        return reply.get("permissionDecision", ""), reply.get("permissionDecisionReason", "")

    def attempt(self, command, output="", failed=False, is_approved=False):
        """The decision on a command, which is then recorded as the client would."""
        decision, reason = self.announce("Bash", command=command)
        if decision and not is_approved:
            self.batch(self.call("Bash", {"command": command}, f"PreToolUse:Bash hook error: {reason}", failed=True))
        else:
            self.last_reply = self.run(command, output, failed)
        return decision

    def batch(self, *call_ids):
        reply = self.fire("PostToolBatch", tool_calls=[{"tool_use_id": call_id} for call_id in call_ids])
        if note := reply.get("hookSpecificOutput", {}).get("additionalContext"):
            self.write("attachment", attachment={"type": "hook_additional_context", "content": [note]})
        return reply

    def run(self, command, output="", failed=False):
        return self.batch(self.call("Bash", {"command": command}, "Exit code 1\n" * failed + output, failed))

    def edit(self, path, old="return a", new="return b"):
        return self.batch(self.call("Edit", {"file_path": path, "old_string": old, "new_string": new}))

    def loop(self, command="cat settings.cfg", output="cat: settings.cfg: No such file or directory"):
        """The replies, if any, to six failures of one command."""
        return [reply for _ in range(6) if (reply := self.run(command, output, failed=True))]

    def stop(self, words, on_disk=True, **fields):
        if on_disk:
            self.say(words)
        event = "SubagentStop" if "agent_id" in self.payload else "Stop"
        reply = self.fire(event, **{"last_assistant_message": words, "stop_hook_active": False, **fields})
        if "reason" in reply:
            self.write("user", f"Stop hook feedback:\n{reply['reason']}", isMeta=True)
        return reply

    def fire(self, event, **fields):
        payload = {"hook_event_name": event, **self.payload, **fields}
        return self.hooks.answer({key: v if isinstance(v, str) else json.dumps(v) for key, v in payload.items()})
