"""Gemini CLI's messages as steps. A reply is written again as it gets its tokens, its calls and their results."""

import re
from typing import Any

from rto_mcp.core.trace import Step
from rto_mcp.readers.base import Source
from rto_mcp.readers.builder import Builder
from rto_mcp.readers.content import text_of
from rto_mcp.readers.coverage import ODD_SHAPE, UNMATCHED
from rto_mcp.readers.formats.gemini import results
from rto_mcp.readers.harness import add_user_text, between
from rto_mcp.readers.linewise import read_subagent
from rto_mcp.readers.values import Object, dig, integer, mapping, objects, string

_ATTACHED = "--- Content from referenced files ---"
_FOLDER = re.compile(r"(?:Workspace Directories:\**\s+- |currently working in the directory: )(.+)")
_FROM_HARNESS = ("[System: ", "[System Note: ", "I ran the following shell command:")


def parts_of(message: Object) -> list[Any]:
    content = message.get("content")
    return content if isinstance(content, list) else [content]


def prose_of(parts: list[Any]) -> str:
    return "".join(
        string(part if isinstance(part, str) else dig(part, "text")) for part in parts if not _is_thought(part)
    )


def _is_thought(part: Any) -> bool:
    return isinstance(part, dict) and bool(part.get("thought"))


class GeminiMessages:
    def __init__(self, out: Builder, source: Source) -> None:
        self._out = out
        self._source = source
        self._reply_id: str | None = None
        self._prose: Step | None = None
        self._calls: dict[str, str] = {}
        """The key of each call of the latest reply, by its id."""

    def add(self, message: Object) -> None:
        parts = parts_of(message)
        if "content" not in message:
            self._out.skip("message", ODD_SHAPE)
        match kind := string(message.get("type")):
            case "user":
                self._user(parts, text_of(message.get("displayContent")))
            case "gemini" | "model":
                self._reply(message, parts)
            case "error":
                self._out.marker("api_error", prose_of(parts))
            case "info" | "warning":
                text = prose_of(parts)
                is_stop = text.startswith(("Request cancelled", "User cancelled"))
                self._out.marker("interrupt" if is_stop else "notice", text)
            case _:
                self._out.skip("message", "of an unknown type", kind)

    def update(self, message: Object) -> None:
        """Take what is new in a later copy of a message, or in a patch to it."""
        is_latest = string(message.get("id")) == self._reply_id
        if is_latest:
            self._count(mapping(message.get("tokens")))
            if (text := prose_of(parts_of(message))).strip():
                self._prose = self._out.text(text, instead_of=self._prose)
            if not self._out.coverage.steps["tool"]:
                self._out.coverage.look_for_calls(message)
        for number, call in enumerate(objects(message.get("toolCalls"))):
            id = string(call.get("id"))
            if is_latest and "status" in call and (id or str(number)) not in self._calls:
                self._calls[id or str(number)] = self._out.call(id, string(call.get("name")), call.get("args"))
            self._result(self._calls.get(id or str(number), id) if is_latest else id, call)

    def forget(self) -> None:
        self._reply_id = None

    def _reply(self, message: Object, parts: list[Any]) -> None:
        out = self._out
        out.reply(string(message.get("model")))
        self._reply_id, self._prose, self._calls = string(message.get("id")), None, {}
        thoughts = (
            map(string, (one.get("subject"), one.get("description"))) for one in objects(message.get("thoughts"))
        )
        texts = [": ".join(filter(None, thought)) for thought in thoughts]
        for text in texts or [string(part.get("text")) for part in parts if _is_thought(part)]:
            out.thinking(text)
        calls = objects(message.get("toolCalls")) or objects([dig(part, "functionCall") for part in parts])
        self.update({**message, "toolCalls": [{"status": None, **call} for call in calls]})

    def _count(self, tokens: Object) -> None:
        given, tool, cached, output, thoughts = (
            integer(tokens.get(name)) or 0 for name in ("input", "tool", "cached", "output", "thoughts")
        )
        if tokens:
            self._out.usage((max(given + tool - cached, 0), output + thoughts, cached, 0))

    def _result(self, key: str, call: Object) -> None:
        step = self._out.open_calls.get(key)
        if step and step.call and results.has_ended(call):
            outcome, note = results.outcome(step.call, call)
            self._out.result(key, outcome)
            if results.is_unfamiliar(step.call, call):
                self._out.gap("the results of its commands have a shape that is not known")
            self._attach(step, string(call.get("agentId")))
            results.add_words(self._out, step.call)
            if note:
                self._out.marker("notice", note)

    def _attach(self, step: Step, agent: str) -> None:
        if agent and (path := self._source.path):
            source = self._source.companion(path.parent / self._out.trace.session_id / f"{agent}.jsonl")
            source = source or self._source.companion(path.parent / f"{agent}.jsonl")
            if source and source.belongs_to(str(step.index)):
                step.subagent = read_subagent(source, self._out)

    def _user(self, parts: list[Any], typed: str) -> None:
        """`typed` is what the user saw, where a command or a named file made the message longer."""
        texts = []
        for part in parts:
            if response := mapping(dig(part, "functionResponse")):
                id = string(response.get("id"))
                self._result(self._out.waiting(id, string(response.get("name"))), {"result": [part]})
                if not self._calls:
                    self._out.skip(*UNMATCHED)
            elif text := text_of(mapping(part).get("text", part)):
                texts.append(text)
        cut = next((at for at, text in enumerate(texts) if text.strip() == _ATTACHED), len(texts))
        self._words(texts[:cut], typed)
        if attached := "".join(texts[cut + 1 :]).removesuffix("--- End of content ---").strip():
            self._out.marker("attachment", attached.removeprefix("Content from "))

    def _words(self, texts: list[str], typed: str) -> None:
        out, text = self._out, "\n".join(texts)
        if text.startswith("<session_context>"):
            context, _, loaded = between(text, "session_context").partition("<loaded_context>")
            out.trace.cwd = out.trace.cwd or (folder[1].strip() if (folder := _FOLDER.search(context)) else "")
            out.marker("notice", context.strip())
            if loaded:
                out.marker("instructions", loaded.partition("</loaded_context>")[0].strip())
            add_user_text(out, [text.partition("</session_context>")[2].strip()])
        elif text == "Please continue." or text.startswith(_FROM_HARNESS):
            out.marker("notice", text)
        elif typed.startswith("/") and not text.startswith(typed):
            out.user(typed)
            out.marker("notice", text)
        else:
            add_user_text(out, texts)
