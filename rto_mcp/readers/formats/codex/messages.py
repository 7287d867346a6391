"""The messages that reach a Codex agent: from the user, from the harness and from other agents."""

import re
from collections import deque

from rto_mcp.core.trace import Step
from rto_mcp.readers.builder import Builder, Position
from rto_mcp.readers.content import text_of
from rto_mcp.readers.harness import add_user_text, between, parts
from rto_mcp.readers.values import Object, dig, mapping, objects, parsed, sequence, string

MAX_PROMPTS = 5000

_IMAGE_TAG = re.compile(r"</?image\b[^<>]{0,500}>")
_ANSWER = "send_user_message_question_reply"


class CodexMessages:
    def __init__(self, out: Builder) -> None:
        self._out = out
        self._prompts: deque[Position] = deque(maxlen=MAX_PROMPTS)
        self._interrupted_at: int | None = None
        self._prompt_event = ""
        """A prompt that was so far seen only as an event."""

    def user(self, content: object) -> None:
        texts = [text for block in sequence(content) or [content] if not _IMAGE_TAG.fullmatch(text := text_of(block))]
        if self._prompt_event and self._prompt_event in texts:
            self._prompt_event = ""
            return
        markers = [part.marker for text in texts for part in parts(text)]
        if markers == ["interrupt"]:
            self.interrupt()
            return
        if None in markers:
            self._prompts.append(self._out.position())
            self._interrupted_at = None
        if texts and texts[0].startswith(f"<{_ANSWER}>") and (replies := objects(parsed(between(texts[0], _ANSWER)))):
            self._out.user("\n".join(text_of(reply.get("answer")) for reply in replies), "answer")
        else:
            add_user_text(self._out, texts)

    def user_event(self, text: str) -> None:
        if not self._out.trace.task:
            self.user(text)
            self._prompt_event = text

    def from_agent(self, message: Object) -> None:
        """From the agent that started this one, or from one beside or below it. Codex may encrypt the words."""
        content = message.get("content")
        blocks = (text_of(block) if "encrypted_content" not in block else "[encrypted]" for block in objects(content))
        text, author = string(content) or "".join(blocks), string(message.get("author"))
        head, found, payload = text.partition("\nPayload:\n")
        text = payload if found and head.startswith("Message Type:") else text
        if self._out.is_subagent and string(message.get("recipient")).startswith(f"{author}/"):
            self._out.user(text or "[encrypted]", "brief")
        elif head.startswith("Message Type: FINAL_ANSWER"):
            self._out.marker("task_result", text).agent = author
        else:
            self._out.message(text, author or "agent")

    def after_call(self, step: Step) -> None:
        """Two tools carry a conversation with the user."""
        if not (call := step.call) or not call.success:
            return
        if call.name.endswith("request_user_input"):
            answers = mapping(dig(parsed(call.output), "answers")).values()
            words = (string(word) for answer in answers for word in sequence(dig(answer, "answers")))
            self._out.user("\n".join(word.removeprefix("user_note: ") for word in words), "answer")
        elif call.name.endswith("send_message_to_user_async"):
            self._out.text(string(call.input.get("message")))

    def interrupt(self) -> None:
        """An interrupt is recorded both as a message and as an event."""
        if self._interrupted_at != self._out.turns:
            self._out.marker("interrupt", "The user interrupted the turn.")
        self._interrupted_at = self._out.turns

    def roll_back(self, turns: int) -> None:
        if undone := [self._prompts.pop() for _ in range(min(turns, len(self._prompts)))]:
            self._out.rewind(undone[-1])
