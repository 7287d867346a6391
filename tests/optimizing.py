"""A model that plays agent, judge and rewriter, for tests of the optimiser. Told to be careful, it adds well."""

import json
import re
from pathlib import Path

from rto_mcp import LoopConfig, OptimizationLoop
from rto_mcp.llm.scripted import ScriptedModel
from tests.model_server import KEY, ModelServer

WEAK, GOOD = "Answer the question.", "Answer the question.\nBe careful with each sum."


def sums(number=12):
    return [{"task": f"What is {1000 + 7 * n} + {n}?", "expect": {"contains": 1000 + 8 * n}} for n in range(number)]


def suite_file(tasks=None, name="suite.jsonl"):
    Path(name).write_text("".join(json.dumps(task) + "\n" for task in tasks or sums()), encoding="utf-8")
    return name


def add(prompt, task):
    return str(sum(map(int, re.findall(r"\d+", task)))) if "careful" in prompt else "It is about a thousand."


def rewriting(*prompts):
    """Each in turn, and then the last again and again. A text is sent as JSON, and anything else as it is."""
    waiting = list(prompts)

    def rewrite():
        prompt = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        return json.dumps({"optimized_prompt": prompt}) if isinstance(prompt, str) else prompt

    return rewrite


def is_rewrite(text):
    return "<current_prompt>" in text


def model(*rewrites, agent=add, judge=lambda request: '{"patterns": []}', **options):
    rewrite = rewriting(*rewrites or [GOOD])

    def reply(request):
        if is_rewrite(request.messages[0]):
            return rewrite()
        return judge(request) if request.json_schema else agent(request.system, request.messages[0])

    return ScriptedModel(reply, **options)


def loop(speaker, agent=None, **config):
    return OptimizationLoop(
        LoopConfig(**{"verbose": False, "save_artifacts": False} | config), model=speaker, agent=agent
    )


def agent_calls(speaker):
    return [(request.system, request.messages[0]) for request in speaker.requests if not request.json_schema]


def served(monkeypatch, *rewrites, agent=add):
    """The same over HTTP, named in the environment."""
    rewrite = rewriting(*rewrites or [GOOD])

    def reply(body):
        said = {message["role"]: message["content"] for message in body["messages"]}
        return rewrite() if is_rewrite(said["user"]) else agent(said.get("system", ""), said["user"])

    server = ModelServer([reply] * 1000)
    name_server(monkeypatch, server)
    return server


def name_server(monkeypatch, server):
    variables = {
        "PROVIDER": "openai",
        "BASE_URL": f"{server.url}/v1",
        "MODEL": "gpt-4o",
        "API_KEY": KEY,
        "RETRIES": "0",
    }
    for name, value in variables.items():
        monkeypatch.setenv(f"RTO_{name}", value)
