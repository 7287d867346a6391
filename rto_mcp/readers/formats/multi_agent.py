"""Chats among several named agents, such as AutoGen's group chats and Magentic-One's logs in Who&When.

These have no structured calls. Fenced code that a terminal agent ran becomes a call of that terminal.
"""

import re
from collections.abc import Iterator
from typing import Any

from rto_mcp.core.trace import Trace
from rto_mcp.readers.base import Source
from rto_mcp.readers.builder import Builder
from rto_mcp.readers.chat import add_message, add_reply, role_of
from rto_mcp.readers.content import add_grade, text_of
from rto_mcp.readers.outcomes import exited
from rto_mcp.readers.values import Object, dig, first, mapping, moment, objects, sequence, string

LOOKBACK = 6  # messages that a terminal searches for code to run

_SPEAKER = ("name", "speaker", "agent", "sender", "source", "role")
_PEOPLE = ("user", "human")
_TERMINALS = ("computer_terminal", "computerterminal")
_SHELLS = ("sh", "bash", "shell")
_RAN = re.compile(
    r"exitcode: (-?\d{1,10}) \(execution \w+\)\s*(?:Code output: ?)?"
    r"|The script ran(?:, then exited with| but produced no output to console\. The) \w+ exit code(?: was)?: "
    r"(-?\d{1,10})\s*(?:Its output was:\s*)?"
)
_FENCE = re.compile(r"```[ \t]?(\w{0,20})[ \t]*\r?\n")


def recognises(data: Any) -> bool:
    messages = objects(_messages(data))
    if not messages or not all(map(_is_utterance, messages)):
        return False
    if isinstance(data, dict) and "question" in data and "history" in data:
        return True
    spoken = [message for message in messages if role_of(message) not in ("system", "tool")]
    agents = {_speaker(message) for message in spoken if role_of(message) != "user" or _is_terminal(message)}
    return len({name for name in agents if name not in (*_PEOPLE, "assistant")}) > 1


def read(data: Any, source: Source) -> Iterator[Trace]:
    out = Builder("multi-agent", source.name)
    messages = [mapping(message) for message in _messages(data)]
    out.trace.system_prompt = _prompts(dig(data, "system_prompt"))
    add_grade(out.trace, data)
    if not any(map(_is_person, messages)):
        out.user(string(dig(data, "question") or dig(data, "task")))
    for index, message in enumerate(messages):
        out.at(index, moment(message.get("timestamp")))
        name, _, role = _speaker(message).partition(" (")
        text, out.agent, role = text_of(message.get("content")), "", role.removesuffix(")")
        out.to = role[2:].strip() if role.startswith("->") else string(first(message, "recipient", "target", "to"))
        if not message:
            continue
        if _is_person(message):
            out.user(text)
        elif role_of(message) in ("system", "tool"):
            add_message(out, message)
        elif _is_terminal(message):
            out.agent = name
            _add_execution(out, messages, index, text)
        else:
            out.agent = name
            _add_turn(out, message, role, text)
    yield out.finish()


def _messages(data: Any) -> list[Any]:
    return sequence(first(data, "history", "messages", "chat_history") if isinstance(data, dict) else data)


def _prompts(prompts: Any) -> str:
    """One prompt, or that of each agent under its name."""
    texts = {agent: text_of(prompt) for agent, prompt in mapping(prompts).items()}
    return string(prompts) or "\n\n".join(
        f"[{name}]\n{text}" if len(texts) > 1 else text for name, text in texts.items()
    )


def _is_utterance(message: Object) -> bool:
    """Files and search hits have a `content` too, beside a `name` or a `source`."""
    is_marked = message.keys() & {"role", "speaker", "agent", "sender"} or "Message" in string(message.get("type"))
    return bool("content" in message and is_marked and _speaker(message))


def _speaker(message: Object) -> str:
    return string(first(message, *_SPEAKER))


def _is_person(message: Object) -> bool:
    return _speaker(message).lower() in _PEOPLE


def _is_terminal(message: Object) -> bool:
    return _speaker(message).lower() in _TERMINALS or bool(_RAN.match(string(message.get("content"))))


def _add_turn(out: Builder, message: Object, role: str, text: str) -> None:
    if role == "termination condition":
        out.marker("cut_off" if text.startswith("Max") else "notice", text)
        return
    out.reply()
    if role == "thought":
        out.thinking(text)
    else:
        add_reply(out, message)


def _add_execution(out: Builder, messages: list[Object], index: int, text: str) -> None:
    ran = _RAN.match(text)
    earlier = range(index - 1, max(index - LOOKBACK, 0) - 1, -1) if ran else ()
    found = (_code(text_of(messages[at].get("content"))) for at in earlier if not _is_terminal(messages[at]))
    blocks = next(filter(None, found), [])
    if not ran or not blocks:
        out.marker("notice", text)
        return
    code = "\n".join(block for _, block in blocks)
    if all(language in _SHELLS for language, _ in blocks):
        id = out.call("", "bash", {"command": code})
    else:
        id = out.call("", "python", {"code": code})
    exit_code = int(ran[1] or ran[2])
    out.result(id, exited(text[ran.end() :], exit_code, "timeout" if exit_code == 124 else None))


def _code(text: str) -> list[tuple[str, str]]:
    """The language and content of each fenced block."""
    blocks, start = [], 0
    while (fence := _FENCE.search(text, start)) and (end := text.find("```", fence.end())) >= 0:
        blocks.append((fence[1].lower(), text[fence.end() : end].rstrip()))
        start = end + len("```")
    return blocks
