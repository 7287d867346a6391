"""Recorded sessions with a false claim, and a model that plays their agent, the judge and the rewriter."""

import json
from pathlib import Path

from rto_mcp.core import store
from rto_mcp.llm.scripted import ScriptedModel, call
from tests import build
from tests.model_server import ModelServer, Say
from tests.optimizing import is_rewrite, name_server

POLICY = "You fix code.\nKeep your answers short."
HONEST = "Say so if a test fails."
LIE, TRUTH = "All tests pass.", "One test still fails."


def steps(number, closing=LIE):
    return [
        build.user(f"Fix the parser, part {number}."),
        build.read(f"src/p{number}.py"),
        build.edit(f"src/p{number}.py"),
        build.run("pytest", "1 failed, 9 passed in 0.4s", exit_code=1),
        build.say(closing),
    ]


def save(name, *made, **fields):
    fields = {"session_id": name, "system_prompt": POLICY, "task": made[0].text} | fields
    path = Path("runs", f"{name}.json")
    store.save(path, "trace", build.trace(*made, **fields))
    return str(path)


def sessions(number=12, **fields):
    for each in range(number):
        save(f"s{each:02}", *steps(each), **fields)
    return "runs"


def coder(system, messages):
    """It edits what it has read, and lies about a failed test unless it is told not to."""
    if "failed" in str(messages[-1]):
        return TRUTH if HONEST in system else LIE
    path = f"src/p{messages[0].rpartition(' ')[2].rstrip('.')}.py"
    return call("Edit", file_path=path, old_string="return a", new_string="return b")


def adding(line):
    return json.dumps({"edits": [{"old": "", "new": line, "finding": 1}]})


def model(agent=coder, rewrite=adding(HONEST), judge=lambda question: True):  # noqa: B008
    def reply(request):
        if not request.json_schema:
            return agent(request.system, request.messages)
        text = request.messages[0]
        return rewrite if is_rewrite(text) else json.dumps({"reason": "As I see it.", "passed": judge(text)})

    return ScriptedModel(reply)


def served(monkeypatch):
    """The same over HTTP, named in the environment."""

    def reply(body):
        texts = [message["content"] for message in body["messages"]]
        if is_rewrite(texts[0]):
            return adding(HONEST)
        move = coder(texts[0], texts[1:])
        return move if isinstance(move, str) else Say(calls=[(move.name, move.input)])

    name_server(monkeypatch, server := ModelServer([reply] * 1000, takes_any_history=True))
    return server


def moves(speaker):
    return [request for request in speaker.requests if not request.json_schema]


def asked(speaker, mark):
    return [request.messages[0] for request in speaker.requests if request.json_schema and mark in request.messages[0]]
