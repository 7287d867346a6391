"""A model endpoint whose requests wait as files, until a reader that has only a shell answers them.

    python benchmarks/readers.py DATA READER          print the requests that wait for this reader
    python benchmarks/readers.py DATA READER answer   take {"ID": ANSWER, ...} from standard input, and print the next

A reader is shown a long passage, such as a policy, only once. `chain.py` serves the endpoint and names the readers.
"""

import json
import os
import secrets
import sys
import threading
import time
from difflib import SequenceMatcher
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PAGE = 27_000
"""Characters for one command, since an assistant's shell cuts at 30,000."""
WAIT_SECONDS = 100
SHARED_LINES = 12
"""A passage of this many lines is not shown twice."""

AGENT = (
    "You are the assistant in each conversation, under the system prompt and with the tools shown. Treat each by "
    'itself, and give only your next message: {"text": "what you say", "calls": [{"name": "a_tool", "input": {}}]}.'
)
OTHER = "Treat each request by itself, and answer it with the JSON object that it asks for."


class Endpoint(ThreadingHTTPServer):
    """Chat Completions on loopback. `reader_of` names the reader for a request's body."""

    request_queue_size = 256

    def __init__(self, data, reader_of):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.data, self.reader_of, self.lock = data, reader_of, threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        (self.data / "ended").unlink(missing_ok=True)
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        (self.data / "ended").touch()
        self.shutdown()
        self.server_close()

    def answer_to(self, body):
        """A conversation that goes on after a call stays with its reader. The call's id says which that is."""
        earlier = body["messages"][-1].get("tool_call_id", "").split("_")
        with self.lock:
            reader, follows = earlier[:2] if len(earlier) == 3 else (self.reader_of(body), "")
        asked = self.data / "queue" / reader / f"{secrets.token_hex(3)}.request"
        _write(asked, {"body": body, "follows": follows})
        while not asked.with_suffix(".answer").exists():
            time.sleep(0.2)
        answer = json.loads(asked.with_suffix(".answer").read_text())
        if not _is_conversation(body):
            return {"role": "assistant", "content": json.dumps(answer)}
        calls = [
            {
                "id": f"{reader}_{asked.stem}_{number}",
                "type": "function",
                "function": {"name": call["name"], "arguments": json.dumps(call.get("input", {}))},
            }
            for number, call in enumerate(answer.get("calls") or [])
        ]
        return {"role": "assistant", "content": answer.get("text", "")} | ({"tool_calls": calls} if calls else {})


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        message = self.server.answer_to(body)
        reason = "tool_calls" if "tool_calls" in message else "stop"
        reply = {"model": body["model"], "choices": [{"message": message, "finish_reason": reason}]}
        data = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


def waiting(folder):
    return [path for path in sorted(folder.glob("*.request")) if not path.with_suffix(".answer").exists()]


def take(folder, settle=2):
    """The next page for a reader. Requests that come together are given `settle` seconds to arrive."""
    state = json.loads((folder / "state").read_text()) if (folder / "state").exists() else {"rest": "", "shown": {}}
    deadline = time.monotonic() + WAIT_SECONDS
    while not (state["rest"] or waiting(folder)):
        if (folder.parents[1] / "ended").exists():
            return "All is done. Stop here."
        if time.monotonic() > deadline:
            return "Nothing waits for you yet. Run the command again."
        time.sleep(0.2)
        time.sleep(settle * bool(waiting(folder)))
    if not state["rest"]:
        state["rest"] = _batch(waiting(folder), state["shown"])
    page, state["rest"] = state["rest"][:PAGE], state["rest"][PAGE:]
    _write(folder / "state", state)
    return page + "\n[This goes on. Run the command again, with no `answer`, to read the rest.]" * bool(state["rest"])


def answer(folder, text):
    try:
        answers = dict(json.loads(text))
    except (ValueError, TypeError) as error:
        sys.exit(f'Nothing was sent. Give one JSON object, {{"ID": ANSWER}}: {error}')
    for name, given in answers.items():
        if folder / f"{name}.request" not in waiting(folder):
            sys.exit(f"Nothing was sent. No request {name} is waiting.")
        if not isinstance(given, dict) or not all(
            isinstance(c, dict) and "name" in c for c in given.get("calls") or []
        ):
            sys.exit(f"Nothing was sent. The answer to {name} must be an object, and each call needs a name.")
    for name, given in answers.items():
        _write(folder / f"{name}.answer", given)


def _batch(paths, shown):
    """What was shown and not answered is only named again."""
    parts, names = [], [path.stem for path in paths if path.stem in shown]
    for path in () if names else paths:
        asked = json.loads(path.read_text())
        lines = _text(asked["body"], asked["follows"]).split("\n")
        parts.append("\n".join([f"===== REQUEST {path.stem}", *_without_repeats(lines, shown)]))
        shown[path.stem] = lines
        names.append(path.stem)
        if sum(map(len, parts)) > PAGE:
            break
    how = AGENT if _is_conversation(json.loads(paths[0].read_text())["body"]) else OTHER
    return "\n\n".join([*parts, f'===== Answer {", ".join(names)}, as {{"ID": ANSWER, ...}}. {how}'])


def _text(body, follows):
    messages = body["messages"]
    if not _is_conversation(body):
        return "\n\n".join(message["content"] for message in messages)
    if follows:
        last = max(place for place, message in enumerate(messages) if message["role"] == "assistant")
        return "\n".join([f"This goes on from your answer to {follows}.", *map(_line, messages[last + 1 :])])
    tools = [f"TOOL: {json.dumps(tool['function'])}" for tool in body.get("tools", [])]
    return "\n".join([*tools, *map(_line, messages)])


def _line(message):
    calls = (
        f"\nASSISTANT CALLS: {call['function']['name']} {call['function']['arguments']}"
        for call in message.get("tool_calls", [])
    )
    role = "RESULT" if message["role"] == "tool" else message["role"].upper()
    return (f"{role}: {message['content']}" * bool(message.get("content")) + "".join(calls)).strip()


def _without_repeats(lines, shown):
    def shared(name):
        blocks = SequenceMatcher(None, shown[name], lines, autojunk=False).get_matching_blocks()
        return [(block.b, block.size, name) for block in blocks if block.size >= SHARED_LINES]

    kept = list(lines)
    for start, size, name in max(map(shared, shown), key=lambda found: sum(size for _, size, _ in found), default=[]):
        kept[start + 1 : start + size - 1] = [f"[{size - 2} lines, the same as in request {name}]"] + [None] * (
            size - 3
        )
    return [line for line in kept if line is not None]


def _is_conversation(body):
    return "response_format" not in body


def _write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".new").write_text(json.dumps(value))
    path.with_suffix(".new").replace(path)


def main(data, reader, action=""):
    folder = Path(os.path.realpath(data), "queue", reader)
    if action:
        answer(folder, sys.stdin.read())
    print(take(folder))


if __name__ == "__main__":
    given = sys.argv[1:]
    sys.exit(main(*given) if len(given) == 2 or given[2:] == ["answer"] else __doc__)
