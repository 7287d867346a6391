"""A loopback server that speaks both wire formats, and answers 400 or 401 where the providers' documents say so.

with ModelServer([Say(thinking="Look it up.", calls=[("find", {})]), "Found it."]) as server:
    ...  # server.url is a Messages address, and server.url + "/v1" a Chat Completions one
"""

import json
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.rig.mock_api import events

KEY = "key-of-this-server"


@dataclass
class Say:
    """A reply in whichever format was asked for. `blocks` and `fields` go into it as they are."""

    text: str = ""
    thinking: str = ""
    calls: Sequence = ()
    stop: str = ""
    blocks: Sequence = ()
    fields: dict = field(default_factory=dict)
    dropped: bool = False
    """The connection ends halfway."""


@dataclass
class Raw:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


def error(status, message="", **headers):
    return Raw({"type": "error", "error": {"message": message}}, status, {"retry-after": "0", **headers})


class ModelServer(ThreadingHTTPServer):
    """`rejects` maps a request's body to the reason for a 400. A reply may be a function of the body."""

    def __init__(self, replies=(), key=KEY, rejects=lambda body: None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies, self.key, self.rejects = list(replies), key, rejects
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.bodies, self.headers, self.paths, self.said = [], [], [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        server, chat = self.server, self.path.endswith("/chat/completions")
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        server.bodies.append(body)
        server.headers.append({name.lower(): value for name, value in self.headers.items()})
        server.paths.append(self.path)
        if server.key and self.headers["authorization"] != f"Bearer {server.key}":
            return self.send(error(401, f"invalid key in {self.headers['authorization']}"))
        if reason := server.rejects(body) or next(
            (_chat_faults if chat else _messages_faults)(body, server.said), None
        ):
            return self.send(error(400, reason))
        reply = server.replies.pop(0) if server.replies else error(400, "the script has ended")
        reply = reply(body) if callable(reply) else reply
        if isinstance(reply, Raw):
            return self.send(reply)
        say = Say(reply) if isinstance(reply, str) else reply
        whole = (_completion if chat else _message)(say, body, len(server.said))
        server.said.append(whole["choices"][0]["message"] if chat else whole["content"])
        if not body.get("stream"):
            return self.send(Raw(whole), cut=say.dropped)
        parts = list(_chunks(whole)) if chat else [json.dumps({"type": name, **data}) for name, data in events(whole)]
        parts = parts[: len(parts) // 2] if say.dropped else parts
        self.send(Raw("".join(f"data: {part}\n\n" for part in parts), headers={"content-type": "text/event-stream"}))

    def send(self, raw, cut=False):
        data = (raw.body if isinstance(raw.body, str) else json.dumps(raw.body)).encode()
        with suppress(ConnectionError):
            self.send_response(raw.status)
            for name, value in {"content-type": "application/json", "content-length": len(data), **raw.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data[: len(data) // 2] if cut else data)


def _messages_faults(body, said):
    thinking, messages = body.get("thinking", {}), body["messages"]
    if thinking.get("type") == "enabled" and not 1024 <= thinking["budget_tokens"] < body["max_tokens"]:
        yield "thinking.budget_tokens must be at least 1024, and below max_tokens"
    if body["model"].startswith("claude") and "temperature" in body:
        yield "unexpected field"
    for message, following in zip(messages, [*messages[1:], {"content": []}], strict=True):
        if message["role"] == "assistant":
            if message["content"] not in said:
                yield "messages.1: thinking blocks cannot be modified"
            calls = [block["id"] for block in message["content"] if block["type"] == "tool_use"]
            if calls and calls != [block["tool_use_id"] for block in following["content"]]:
                yield "tool call result does not follow tool call (2013)"


def _chat_faults(body, said):
    messages = body["messages"]
    for place, message in enumerate(messages):
        if message["role"] == "assistant":
            if message not in said:
                yield "the assistant's message must be passed back whole"
            calls = [call["id"] for call in message.get("tool_calls", [])]
            if calls != [result.get("tool_call_id") for result in messages[place + 1 : place + 1 + len(calls)]]:
                yield "tool call result does not follow tool call (2013)"


def _message(say, body, number):
    content = [*say.blocks]
    content += [{"type": "thinking", "thinking": say.thinking, "signature": f"sig{number}"}] * bool(say.thinking)
    content += [{"type": "text", "text": say.text}] * bool(say.text)
    for place, (name, arguments) in enumerate(say.calls):
        content.append({"type": "tool_use", "id": f"toolu_{number}_{place}", "name": name, "input": arguments})
    usage = {"input_tokens": 10, "output_tokens": 5, "cache_read_input_tokens": 20}
    stop = say.stop or ("tool_use" if say.calls else "end_turn")
    return {"role": "assistant", "model": body["model"], "content": content, "stop_reason": stop, "usage": usage}


def _completion(say, body, number):
    message = {"role": "assistant", "content": say.text or None, **say.fields}
    if say.thinking:
        message["reasoning_content"] = say.thinking
    for place, (name, arguments) in enumerate(say.calls):
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"id": f"call_{number}_{place}", "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(call)
    usage = {"prompt_tokens": 30, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 20}}
    choice = {"message": message, "finish_reason": say.stop or ("tool_calls" if say.calls else "stop")}
    return {"model": body["model"], "choices": [choice], "usage": usage}


def _chunks(whole):
    choice = whole["choices"][0]
    message, deltas = choice["message"], []
    for detail in message.get("reasoning_details", []):
        deltas += [{"reasoning_details": [detail | {"text": piece}]} for piece in _pieces(detail["text"])]
    for name in ("reasoning_content", "refusal", "content"):
        deltas += [{name: piece} for piece in _pieces(message.get(name) or "")]
    for index, call in enumerate(message.get("tool_calls", [])):
        deltas.append({"tool_calls": [call | {"index": index, "function": {"name": call["function"]["name"]}}]})
        for piece in _pieces(call["function"]["arguments"]):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield from (json.dumps({"model": whole["model"], "choices": [{"delta": delta}]}) for delta in deltas)
    yield json.dumps({"choices": [{"delta": {}, "finish_reason": choice["finish_reason"]}]})
    yield json.dumps({"choices": [], "usage": whole["usage"]})
    yield "[DONE]"


def _pieces(text):
    return [text[start : start + 3] for start in range(0, len(text), 3)]
