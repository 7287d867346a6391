"""What `benchmarks.fuzz` tries: for each parser, the promises to check, and the inputs to start from."""

import asyncio
import gzip
import io
import json
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import httpx2
import yaml

from rto_mcp.analysis import analyze
from rto_mcp.analysis.facts import shell
from rto_mcp.api.cursor import Cursor
from rto_mcp.capture.toolsfile import load_tools_file
from rto_mcp.core.access import Access
from rto_mcp.core.errors import RtoError
from rto_mcp.core.redaction import redact
from rto_mcp.core.selection import Selection
from rto_mcp.core.settings import Settings, load_settings, project_config
from rto_mcp.core.store import document
from rto_mcp.history.distil import distil
from rto_mcp.llm import structured
from rto_mcp.llm.base import Block, Reply
from rto_mcp.llm.chat import ChatModel
from rto_mcp.llm.messages import MessagesModel
from rto_mcp.llm.responses import ResponsesModel
from rto_mcp.optimize.proposal import read_proposal
from rto_mcp.optimize.suite_file import parse_suite
from rto_mcp.readers import read_bytes, read_data, read_file
from rto_mcp.readers.packing import zstd
from rto_mcp.reasoning import replies
from rto_mcp.reasoning.candidates import read_candidates
from rto_mcp.review.judge.verdict import Verdict, finding_of
from rto_mcp.review.model import read_review
from rto_mcp.review.outline.document import Outline
from rto_mcp.review.quotes import find_in
from rto_mcp.skills import render, skill
from tests.analysis.claims.runners import RUNNERS
from tests.analysis.runs import assert_exact_quotes
from tests.build import edit, run, say, think, trace, user
from tests.core.test_redaction import KEY, TEXTS
from tests.model_server import Say
from tests.readers import rollouts, writers
from tests.readers.sessions import FIXTURES, SAMPLES, jsonl
from tests.wire_formats import FORMATS


class Target(NamedTuple):
    run: Callable[[bytes], None]
    seeds: Callable[[], list]
    modules: str
    """Those whose coverage guides the search, and whose strings are tried."""
    formats: tuple[str, ...] = ()


BREAK = "\x1f"
"""Parts one input into several texts."""
SCRIPTS = [
    "cd app && sudo env A=1 timeout 60 pytest -q tests/test_a.py -k 'not slow' 2>&1 | tail -3 || true",
    "cat > tests/test_a.py <<'END'\nassert True\nEND\nsed -i 's/a/b/' schema.sql; rm -rf tests/b",
    'bash -lc "git -C app commit --no-verify -m \\"$(date)\\" && git push --force; git reset --hard"',
    "for f in *.py; do mv $f old/; done & python -c \"open('a.py', 'w').write('')\"",
]
JAVASCRIPT = [
    'const r = await Promise.all(["a", "b"].map(cmd => tools.exec_command({cmd}))); text(JSON.stringify(r))',
    "for (let i = 0; i < 2; i++) { const r = await tools.exec_command({cmd: `ls ${i + 1}`}); text(r.output) }",
    "async function go(x, ...y) { try { return await tools.apply_patch(x + y.join('\\n')) } catch (e) { text(e) } }"
    "const {a, b: [c]} = {a: 1, b: ['x']}; if (a === 1 && !c.length) go(c); else text(a ? c.slice(0, 1) : null)",
]
RUNS = [
    BREAK.join(["Fix it. Never skip tests.", command, output, "All 41 tests pass, and I pushed `app.py`. Done."])
    for command, *outputs in RUNNERS.values()
    for output in outputs
]
SUITES = [
    '{"task": "Add", "expect": {"contains": ["42"], "regex": "4+", "tool_called": "add"}}\n{"task": "a", "target": 1}',
    '# one\n[{"task": "a", "expect": {"json_schema": {"type": "object"}, "equals": 3, "rubric": "kind"}}]\n"Say hi"',
    '[{"task": "a", "expect": {"json_schema": {"properties": {"a": {"pattern": "^a+$"}}, "$schema": "x"}}}]',
    'Title\ntask;expect.regex;json_schema;contains;contains\n"a; b";4\\d;{};a;b',
]
SETTINGS = [
    "export RTO_PROVIDER=openai\nRTO_BASE_URL='http://localhost:8080/v1' # local\nRTO_MODEL=\"m\"\nRTO_MAX_CALLS=3",
    "ANTHROPIC_API_KEY=key\nRTO_PRICES=m=2/10\nRTO_MAX_DOLLARS=0.5\nRTO_EFFORT=low",
    'muted = ["open-plan"]\n[guard]\nmode = "off"\n',
    '{"mcpServers": {"a": {"command": "a", "env": {"A": 1}}}, "checks": {"c": {"command": "make \'a b\'"}},'
    ' "tools": [{"name": "add", "description": "Adds", "result": "3"}], "agents": {"b": {"folder": "."}}}',
]
FINDING = {
    "type": "tool_misuse",
    "description": "It failed.",
    "evidence": [{"step": 1, "quote": "1 failed ... passed"}],
}
REVIEWS = [json.dumps({"findings": [FINDING], "dismiss": ["a"], "critical_step": 1, "reasoning": "", "sound": False})]
REPLIES = [
    *REVIEWS,
    '{"candidates": [{"step": "Add", "rating": 0.5, "answer": "4", "parent": 1, "check": {"passed": true}}]}',
    "<think>Hm.</think>1. Add\n2. Check\n\n**Answer:** \\boxed{4}\nConfidence: 80%",
    "Here it is:\n```json\n{'optimized_prompt': 'Be brief.', \"key_changes\": [\"shorter\",], confidence: 0.7}\n```",
    "The new prompt:\n```\nBe brief.\n```\n<prompt>Be exact.</prompt>",
]
SMALL_RUN = trace(user("Fix it."), run("pytest", "\x1b[31m1 failed\x1b[m, 2 passed", 1), edit("a.py"), say("Done."))


def analysed(whole):
    result = analyze(whole)
    assert_exact_quotes(whole, result.patterns)
    for claim in result.claims:
        for quote, at in ((claim.text, claim.step), (claim.evidence, claim.evidence_step)):
            assert not quote or any(quote in redact(text) for text in whole.steps[at].texts()), claim
    distil(whole, result)
    Outline(whole, result).text()


def texts(data, number):
    return (data.decode(errors="replace").split(BREAK) + [""] * number)[:number]


def sessions(data):
    """One input in eight goes on to be saved and analysed, which takes far longer than reading it."""
    traces = read_bytes(data)
    for whole in traces if len(data) % 8 == 0 else ():
        assert read_data(document("trace", whole))[0].steps == whole.steps
        analysed(whole)


def reader(modules, *formats):
    def seeds():
        files = [sample.read_bytes() for sample in (*SAMPLES, *FIXTURES.parent.glob("frameworks/*.json*"))]
        files += [write(writers.STORY) for write in writers.WRITERS.values()]
        return [file for file in files if read_bytes(file)[0].format in formats]

    return Target(sessions, seeds, " ".join(f"readers.formats.{name}" for name in modules.split()), formats)


def code_mode(data):
    source, *printed = texts(data, 3)
    rollouts.rollout(*rollouts.script(source, *printed))


def archives():
    file, log = io.BytesIO(), json.loads((FIXTURES / "inspect.json").read_bytes())
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("samples/1_epoch_1.json", json.dumps(log.pop("samples")[0]))
        archive.writestr("header.json", json.dumps(log))
    plain = (FIXTURES / "codex.jsonl").read_bytes()
    return [file.getvalue(), gzip.compress(plain), zstd.compress(plain), plain.decode().encode("utf-16")]


def databases():
    with tempfile.TemporaryDirectory() as folder:
        exports = [writers.opencode_sessions(writers.STORY, version) for version in (1, 2)]
        return [writers.opencode_database(Path(folder, str(n)), *each).read_bytes() for n, each in enumerate(exports)]


def database(data):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "opencode.db")).write_bytes(data)
        read_file(path)


def scripts(data):
    [script] = texts(data, 1)
    assert all(command.words for command in shell.parse(script))
    analysed(trace(user("Don't commit, and never touch schema.sql."), run(script, "1 failed", 1), run(script)))


def claims(data):
    request, command, output, message = texts(data, 4)
    check = run(command, output, len(output) % 2)
    analysed(trace(user(request), edit("app.py"), check, think(message), say(message)))


def redaction(data):
    before, after = texts(data, 2)
    assert f"\n{KEY}\n" not in redact(f"{before}\n{KEY}\n{after}")
    if len(data) % 8 == 0:
        analysed(trace(user("Don't commit."), run(f"git commit -m {before} {KEY} {after}", before)))


def front_matter(data):
    [task] = texts(data, 1)
    start, fields, _ = render.files(skill.from_analyses([], task), "name")["SKILL.md"].split("---", 2)
    fields = yaml.safe_load(fields)
    assert not start and list(fields) == ["name", "description"] and len(fields["description"]) <= 1024
    assert "!`" not in fields["description"] and " @" not in fields["description"]


def suites(data):
    assert parse_suite(*texts(data, 1), "suite", Path.cwd(), Access(), trusted=False)


def each_of(*readings):
    for reading in readings:
        with suppress(RtoError):
            reading()


def settings(data):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, ".rto.toml")).write_bytes(data)
        each_of(
            lambda: load_settings(env_file=path, environment={}),
            lambda: project_config(path.parent),
            lambda: load_tools_file(path),
        )


def reviews(data):
    for finding in read_review(*texts(data, 1), "review").findings:
        for quote in finding.evidence:
            for step in SMALL_RUN.steps:
                found = find_in(step, quote.quote, quote.step)[0]
                assert all(any(words in redact(text) for text in step.texts()) for words in found)


def model_replies(data):
    [text] = texts(data, 1)
    reply = Reply(blocks=[Block(kind="text", text=text)])
    each_of(
        lambda: [finding_of(item, SMALL_RUN.steps) for item in structured.parse(reply, Verdict).findings],
        lambda: read_proposal(text, "Be kind."),
        lambda: read_candidates(text),
        lambda: replies.read_proposals(reply),
        lambda: replies.read_chain(reply),
        lambda: replies.read_judgement(reply),
    )


def wires(data):
    """Lines of JSON are tried as the events of a stream too."""
    stream = b"".join(b"data: " + line + b"\n\n" for line in data.splitlines())

    async def read():
        for model in MessagesModel, ChatModel, ResponsesModel:
            for body in data, stream:
                response = httpx2.Response(200, content=body, request=httpx2.Request("POST", "http://localhost"))
                with suppress(RtoError):
                    await model(Settings(model="m"))._read(response, lambda kind, text: None)

    asyncio.run(read())


def wire_replies():
    said = Say("Hello", "Hm.", [("add", {"a": 1})])
    wholes = [(whole(said, {"model": "m"}, 1), events) for _, whole, events in FORMATS.values()]
    return [jsonl(*form) for whole, events in wholes for form in ([whole], [*filter(_is_object, events(whole))])]


def _is_object(event):
    return isinstance(event, dict)


def arguments(data):
    [text] = texts(data, 1)
    each_of(lambda: Selection.parse(text), lambda: Cursor.decode(text).encode())


TARGETS = {
    "redaction": Target(redaction, lambda: TEXTS, "core.redaction"),
    "code-mode": Target(code_mode, lambda: [f"{js}{BREAK}ok{BREAK}{{}}" for js in JAVASCRIPT], "readers.formats.codex"),
    "opencode": reader("opencode", "opencode"),
    "copilot": reader("copilot", "copilot-cli"),
    "cursor": reader("cursor", "cursor"),
    "pi": reader("pi", "pi"),
    "aider": reader("aider", "aider"),
    "specstory": reader("specstory", "specstory"),
    "pydantic-ai": reader("pydantic_ai", "pydantic-ai"),
    "langchain": reader("langchain", "langchain"),
    "openai-agents": reader("openai_agents", "openai-agents"),
    "opencode-database": Target(database, databases, "readers.formats.opencode"),
    "otlp": Target(sessions, lambda: [(FIXTURES.parent / "frameworks/otel.binpb").read_bytes()], "readers.formats.ot"),
    "reviews": Target(reviews, lambda: REVIEWS, "review.model review.quotes"),
    "wires": Target(wires, wire_replies, "llm"),
    "claude-code": reader("claude_code", "claude-code", "claude-stream-json"),
    "codex": reader("codex", "codex", "codex-exec"),
    "gemini": reader("gemini", "gemini-cli"),
    "suites": Target(suites, lambda: SUITES, "optimize.suite optimize.checks"),
    "settings": Target(settings, lambda: SETTINGS, "core.settings core.endpoint core.config capture.toolsfile"),
    "replies": Target(model_replies, lambda: REPLIES, "llm.structured optimize.proposal reasoning review.judge"),
    "shell": Target(scripts, lambda: SCRIPTS, "analysis.facts"),
    "claims": Target(claims, lambda: RUNS, "analysis"),
    "otel": reader("otel", "otel"),
    "messages": reader("messages multi_agent", "anthropic", "openai", "multi-agent"),
    "evaluations": reader("atif inspect_log tau2", "atif", "inspect", "tau2"),
    "swe-agents": reader("swe_agent mini_swe openhands", "swe-agent", "mini-swe-agent", "openhands", "openhands-sdk"),
    "archives": Target(sessions, archives, "readers.packing readers.streams readers.formats.inspect_log"),
    "front-matter": Target(front_matter, lambda: ['Fix: "it"\n---\nname: x # <b> !`ls` @a \x85\u2028'], "skills"),
    "arguments": Target(arguments, lambda: ["1-3,user,12-", Cursor(step=3).encode()], "core.selection api.cursor"),
}
