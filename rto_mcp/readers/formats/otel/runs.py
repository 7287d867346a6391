"""The spans of one trace as steps. An agent that runs inside a tool's span is that call's subagent."""

from collections import Counter, defaultdict, deque
from typing import Any

from rto_mcp.core.trace import Trace
from rto_mcp.readers.base import Source
from rto_mcp.readers.builder import NO_TOKENS, Builder
from rto_mcp.readers.chat import add_message, add_reply, add_result, close_finish, role_of
from rto_mcp.readers.content import add_stop, add_tools, text_of
from rto_mcp.readers.formats.otel import conventions
from rto_mcp.readers.formats.otel.conventions import details, kind_of
from rto_mcp.readers.formats.otel.spans import Span
from rto_mcp.readers.values import Object, dig, first, mapping, objects, parsed, string

MAX_DEPTH = 20  # of agents, model calls and tools inside one another

MAX_ANCESTORS = 100

_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_RESULT_KEYS = ("function_response", "functionResponse", "toolResult")

Tree = dict[int | None, list[Span]]
"""The agent, model and tool spans, in order of time, by the index of the nearest such span above them."""


def read_run(spans: list[Span], source: Source) -> Trace:
    tree = _tree(spans)
    run = _Run(tree, source, spans[0].trace)
    run.add_children(None, depth=0)
    level, unreached = tree[None], sum(map(len, tree.values()))
    for _ in range(MAX_DEPTH):
        unreached -= len(level)
        level = [child for span in level for child in tree[span.index]]
    run.out.skip("span", "nested too deeply or in a circle", times=unreached)
    if not run.out.steps:
        run.out.gap(f"its spans hold no content; record that with {_CAPTURE}, and export any log records too")
    return run.finish()


def _tree(spans: list[Span]) -> Tree:
    by_id = {span.id: span for span in spans}
    tree: Tree = defaultdict(list)
    tools: deque[Span] = deque(maxlen=MAX_DEPTH)
    for span in filter(kind_of, by_id.values()):
        above, seen = by_id.get(span.parent), {span.id}
        while above and above.id not in seen and not kind_of(above) and len(seen) < MAX_ANCESTORS:
            seen.add(above.id)
            above = by_id.get(above.parent)
        if above is None or above.id in seen or not kind_of(above):
            # Some libraries do not link an agent to the tool that runs it, but their times show it.
            above = next((tool for tool in tools if kind_of(span) == "agent" and _contains(tool, span)), None)
        if kind_of(span) == "tool":
            tools.appendleft(span)
        tree[above.index if above else None].append(span)
    return tree


def _contains(outer: Span, inner: Span) -> bool:
    if outer.start and outer.end and inner.start and inner.end:
        return outer.start < inner.start and inner.end <= outer.end
    return False


class _Run:
    def __init__(self, tree: Tree, source: Source, id: str) -> None:
        self._tree, self._source = tree, source
        self.out = Builder("otel", source.name)
        self.out.trace.session_id = id
        self._asked: Counter[str] = Counter()
        self._main_agent = ""

    def finish(self) -> Trace:
        close_finish(self.out)
        return self.out.finish()

    def add_children(self, parent: Span | None, depth: int) -> None:
        for span in self._tree[parent.index if parent else None] if depth < MAX_DEPTH else ():
            self.out.at(span.index, span.start, span.id)
            kind = kind_of(span)
            if kind == "agent":
                self._agent(span, depth + 1)
            elif kind == "tool":
                self._tool(span, depth + 1)
            elif parent and kind_of(parent) == "model":
                self.add_children(span, depth + 1)
            else:
                self._model(span)
                self.add_children(span, depth + 1)

    def _agent(self, span: Span, depth: int) -> None:
        """Its own input and output are used only where no model call inside it records them."""
        out, fields, caller = self.out, details(span), self.out.agent
        name = string(first(fields, "gen_ai.agent.name", "agent.name"))
        if not out.steps:
            self._main_agent = name or self._main_agent
        out.agent = caller if not name else "" if name == self._main_agent else name
        if not self._records_input(span, depth):
            given = conventions.inputs(span) or [{"role": "user", "content": fields.get("input.value")}]
            self._add_inputs(given if not out.steps else [])
        self.add_children(span, depth)
        out.at(span.index, None, span.id)
        if out.header().final_response is None or not self._records_input(span, depth):
            answers = [_prose(message) for message in conventions.outputs(span)[-1:]]
            answer = text_of(first(fields, "output.value", "final_result")) or "".join(answers)
            if answer and answer != out.header().final_response:
                out.reply(conventions.model(fields))
                out.text(answer)
        out.total_usage(conventions.tokens(fields))
        out.agent = caller

    def _records_input(self, span: Span, depth: int) -> bool:
        inner = (child for child in self._tree[span.index] if kind_of(child) != "tool" and depth < MAX_DEPTH)
        return any(conventions.inputs(child) or self._records_input(child, depth + 1) for child in inner)

    def _model(self, span: Span) -> None:
        """A framework and the client library under it may each record the same request."""
        out, layers = self.out, [span]
        for layer in layers:
            layers += [child for child in self._tree[layer.index] if kind_of(child) == "model"]
        fields = {key: value for layer in reversed(layers) for key, value in details(layer).items()}
        self._add_inputs(next(filter(None, map(conventions.inputs, layers)), []))
        out.reply(conventions.model(fields))
        used = (conventions.tokens(details(layer)) for layer in layers)
        out.usage(next((tokens for tokens in used if tokens != NO_TOKENS), NO_TOKENS))
        add_tools(out.trace, conventions.tools(fields))
        messages = next(filter(None, map(conventions.outputs, layers)), [])
        for message in messages:
            add_reply(out, _without_reprs(message))
        if not any(first(message, "stop_reason", "finish_reason") for message in messages):
            add_stop(out, conventions.finish_reason(fields))
        if span.error:
            out.marker("api_error", span.error)

    def _add_inputs(self, messages: list[Object]) -> None:
        """Every request repeats the conversation, so after the first only what is new is taken."""
        out, is_first = self.out, not self.out.steps
        asked: Counter[str] = Counter()
        for message in messages:
            role, ids = role_of(message), _result_ids(message)
            if role == "user" and not ids:
                text = _prose(message)
                asked[text] += 1
                if asked[text] > self._asked[text] and not text.startswith("Observation:"):
                    self._asked[text] += 1
                    add_message(out, message)
            elif is_first or (ids and all(id in out.open_calls for id in ids)):
                add_message(out, message)

    def _tool(self, span: Span, depth: int) -> None:
        out = self.out
        id, name, arguments = conventions.tool_call(span)
        if name.startswith(("handoff", "(merged")):  # bookkeeping, not a call of the model's
            return
        key = self._announced(id, name, parsed(arguments))
        if not key:
            key = out.call(id, name, arguments)
        step = out.open_calls[key]
        content, failed = _unwrapped(conventions.tool_result(span))
        add_result(out, key, content or span.error, bool(span.error) or failed)
        if any(kind_of(child) != "tool" or conventions.tool_call(child)[1] != name for child in self._tree[span.index]):
            inner = _Run(self._tree, self._source, span.id)
            inner.add_children(span, depth)
            step.subagent = inner.finish()

    def _announced(self, id: str, name: str, arguments: Any) -> str:
        """The call in a model's reply that a tool span carries out."""
        if id in self.out.open_calls:
            return id
        calls = {key: step.call for key, step in self.out.open_calls.items() if step.call and step.call.name == name}
        return next((key for key, call in calls.items() if call.input == arguments), next(iter(calls), ""))


def _prose(message: Object) -> str:
    parts = objects(_without_reprs(message).get("parts"))
    return text_of(message.get("content")) or text_of([part for part in parts if first(part, "text", "content")])


def _without_reprs(message: Object) -> Object:
    """One instrumentation records a tool call as the text of its Python object."""
    parts = objects(message.get("parts"))
    kept = [part for part in parts if not string(part.get("content")).startswith("ResponseFunctionToolCall(")]
    return message if len(kept) == len(parts) else {**message, "parts": kept}


def _result_ids(message: Object) -> list[str]:
    """The calls that a message answers."""
    if "tool_call_id" in message:
        return [string(message["tool_call_id"])]
    if message.get("role") == "tool" and message.get("id"):
        return [string(message["id"])]
    blocks = objects(first(message, "parts", "content"))
    results = [
        block if block.get("type") in ("tool_call_response", "tool_result") else first(block, *_RESULT_KEYS)
        for block in blocks
    ]
    return [string(first(result, "id", "tool_use_id", "toolUseId")) for result in objects(results)]


def _unwrapped(result: Any) -> tuple[Any, bool | None]:
    """The content of an MCP or ADK result, and whether it is flagged as an error."""
    fields = mapping(parsed(result))
    if dig(fields, "content", 0, "type") == "text":
        return fields["content"], bool(first(fields, "isError", "is_error")) or None
    return (fields["result"] if fields.keys() == {"result"} else result), None
