"""Aider's `.aider.chat.history.md`, with a run for each time that Aider was started.

The model has no tools: Aider applies the edits in its reply and runs the commands, and those become the calls.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from rto_mcp.core.text import without_escapes
from rto_mcp.core.trace import Trace
from rto_mcp.readers.base import Source
from rto_mcp.readers.builder import Builder, Outcome, Tokens
from rto_mcp.readers.content import add_prose, cache_apart
from rto_mcp.readers.values import Object, dig, moment

NO_OUTPUT = "Aider does not record the output of the commands that it runs"

_START = "# aider chat started at "
_BREAK = "  "
_MARK = re.compile(r"^(?:#.aider.chat.started.at.*|####\xa0|>\xa0)", re.M)
_MODEL = re.compile(r"^(?:Main model|Models?): (\S+) with ", re.M)
_FOLDER = re.compile(r"^Git working dir: (.+)", re.M)
_COUNT = re.compile(r"(\d[\d,]{0,12}(?:\.\d{1,3})?)(k?) (sent|received|cache hit|cache write)")
_THINKING = re.compile(r"(</?)thinking-content-\w+>")
_ECHOED = re.compile(r"/(?:ask|code|architect|context|help)\s+(.*)", re.DOTALL)
_TYPED = re.compile(r"[(\[]y/n/instructions[)\]] (?!(?:y|n|yes|no)$)(.+)", re.IGNORECASE)
_AGREED = re.compile(r"Run shell command.{0,200} [ya]$")
_MISSED = re.compile(r"(?:match lines in|^UnifiedDiff\w+: hunk failed to apply!\s+) ?(\S+)", re.M)
_SEARCH, _DIVIDER, _REPLACE = (re.compile(mark) for mark in (r"<{5,9} SEARCH", r"={5,9}\s*$", r">{5,9} REPLACE"))
_FENCE = re.compile(r"(?:`{3,4}|</?(?:source|code|pre|codeblock|sourcecode)>)[\w+#.-]*\s*$")
_APPLIED, _MALFORMED = "Applied edit to ", "The LLM did not conform to the edit format."
_NOISE = ("Tokens: ", "Cost: $", "You can use /undo", "Running ", _APPLIED)


@dataclass
class _Block:
    """Lines in a row from the user, the model or Aider itself."""

    speaker: Literal["user", "model", "aider"]
    origin: int
    lines: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip()


def recognises(start: str) -> bool:
    return _plain(start).lstrip().startswith(_START)


def read(text: str, source: Source) -> Iterator[Trace]:
    """A start at which nothing was asked is no run, unless the file holds nothing else."""
    lines = _plain(text).split("\n")
    starts = [number for number, line in enumerate(lines) if line.startswith(_START)]
    traces = [_run(lines[start:end], start, source) for start, end in zip(starts, [*starts[1:], None], strict=False)]
    yield from [trace for trace in traces if trace.total_turns] or traces[-1:]


def _plain(text: str) -> str:
    """Aider's marks as it wrote them, in a history that was copied from a terminal or a web page."""
    return _MARK.sub(lambda mark: mark[0].replace("\xa0", " "), without_escapes(text))


def _run(lines: list[str], origin: int, source: Source) -> Trace:
    out = Builder("aider", source.name)
    out.at(origin, time := moment(lines[0].removeprefix(_START).strip()))
    out.trace.session_id = f"aider-{time:%Y%m%d-%H%M%S}" if time else ""
    blocks, echo = _blocks(lines, origin), ""
    for before, block, after in zip([None, *blocks], blocks, [*blocks[1:], None], strict=False):
        out.at(block.origin)
        if block.speaker == "user":
            if block.text not in (echo, "<blank>"):
                out.user(block.text)
            echo = command[1] if (command := _ECHOED.match(block.text)) else ""
        elif block.speaker == "model":
            _add_reply(out, block, after if after and after.speaker == "aider" else _Block("aider", block.origin))
        else:
            _add_notes(out, block, is_after_reply=before is not None and before.speaker == "model")
    return out.finish()


def _blocks(lines: list[str], origin: int) -> list[_Block]:
    """Aider marks the user's lines as headings and its own as quotes, but the model writes those too.

    It ends each of its own messages with two spaces, unless an editor took them out, and it follows each reply with a
    count of tokens, unless it is very old. A message of several lines has the mark on its first only.
    """
    has_breaks = next((line for line in lines if line.startswith(("> ", "#### "))), "").endswith(_BREAK)
    has_counts = any(line.startswith("> Tokens: ") for line in lines)
    blocks = [_Block("aider", origin)]
    is_open = follows_blank = False
    for number, line in enumerate(lines[1:], origin + 1):
        block, mark = blocks[-1], line[:5].partition(" ")[0]
        is_quote, is_heading, is_ended = mark == ">", mark == "####", line.endswith(_BREAK) or not has_breaks
        speaker = block.speaker
        if speaker == "model":
            is_sure = follows_blank and is_ended and (has_breaks or not has_counts)
            if line.startswith(("> Tokens: ", "> ^C")) or (is_quote and is_sure):
                speaker = "aider"
            elif is_heading and is_sure and not has_counts:
                speaker = "user"
        elif is_heading and is_ended and (follows_blank or speaker == "user"):
            speaker = "user"
        elif is_quote and (is_ended or not follows_blank):
            speaker = "aider"
        elif line.strip() and follows_blank and not is_open:
            speaker = "model"
        if speaker != block.speaker or (speaker == "user" and follows_blank and is_heading):
            blocks.append(block := _Block(speaker, number))
        if speaker == "model":
            block.lines.append(line)
        else:
            block.lines.append(line.removeprefix("####" if speaker == "user" else ">").removeprefix(" ").rstrip())
        follows_blank = not line.strip()
        is_open = speaker == "aider" and (is_open if follows_blank else not is_ended)
    return blocks


def _add_reply(out: Builder, reply: _Block, notes: _Block) -> None:
    """The edits come before the words, which speak of them as made."""
    out.reply(out.trace.model)
    out.usage(_tokens(next((line for line in notes.lines if line.startswith("Tokens: ")), "")))
    applied = [line.removeprefix(_APPLIED) for line in notes.lines if line.startswith(_APPLIED)]
    failure = notes.text.partition(_MALFORMED)[2].strip()
    text = _THINKING.sub(r"\1think>", reply.text)
    thought, _, text = text.partition("</think>") if text.startswith("<think>") else ("", "", text)
    if thought:
        out.thinking(thought.removeprefix("<think>").strip())
    prose, edits = _edits(text.split("\n")) if applied or failure else (text, {})
    missed = list(dict.fromkeys(_MISSED.findall(failure))) or (list(edits) or [""] if failure else [])
    if "applied successfully" in failure:
        applied += [path for path in edits if path not in missed]
    for path in dict.fromkeys([*applied, *missed]):
        change = _change(path, edits, text)
        if dig(change, "edits", -1, "search") == "" and "new file" in notes.text:  # an empty search also appends
            change = {"content": "\n".join(block["replace"] for block in change["edits"])}
        key = out.call("", "edit_file", {"path": path, **change})
        out.at(notes.origin)
        out.result(key, Outcome(failure, False) if path in missed else Outcome(f"{_APPLIED}{path}"))
        out.at(reply.origin)
    add_prose(out, prose.strip())
    out.end()


def _edits(lines: list[str]) -> tuple[str, dict[str, list[Object]]]:
    """A reply without its SEARCH/REPLACE blocks, and those by file. The name stands before or just inside the fence."""
    prose: list[str] = []
    edits: dict[str, list[Object]] = {}
    sides: list[list[str]] = []
    path, has_closed = "", False
    for line in lines:
        if not sides and _SEARCH.match(line):
            sides = [[]]
            for _ in range(2):
                if prose and _FENCE.match(prose[-1]):
                    prose.pop()
                elif prose and len(prose[-1].strip("#*`: ").split()) == 1:
                    path = prose.pop().strip("#*`: ")
        elif len(sides) == 1 and _DIVIDER.match(line):
            sides.append([])
        elif len(sides) == 2 and _REPLACE.match(line):
            edits.setdefault(path, []).append({"search": "\n".join(sides[0]), "replace": "\n".join(sides[1])})
            sides, has_closed = [], True
            continue
        elif sides:
            sides[-1].append(line)
        elif not (has_closed and _FENCE.match(line)):
            prose.append(line)
        has_closed = False
    return "\n".join([*prose, *(line for side in sides for line in side)]), edits


def _change(path: str, edits: dict[str, list[Object]], reply: str) -> Object:
    """What the reply does to a file, in any of the edit formats: blocks, a diff, or the whole file."""
    name = path.replace("\\", "/").rpartition("/")[2]
    named = (blocks for given, blocks in edits.items() if given.replace("\\", "/").rpartition("/")[2] == name)
    if blocks := edits.get(path) or next(named, None):
        return {"edits": blocks}
    if diff := reply.partition(f"+++ {path}\n")[2]:
        return {"diff": diff.partition("\n```")[0].partition("\n--- ")[0]}
    if whole := f"\n{reply}".partition(f"\n{path}\n```")[2]:
        return {"content": whole.partition("\n")[2].partition("\n```")[0]}
    return {}


def _add_notes(out: Builder, notes: _Block, is_after_reply: bool) -> None:
    """What Aider itself said and did. Its commits and its checks are no calls of the model's.

    Nor is a command that the user declined, since the model only suggested it and is not told.
    """
    text = notes.text
    if model := _MODEL.search(text):
        out.trace.model = model[1]
    if folder := _FOLDER.search(text):
        out.trace.cwd = folder[1]
    kept: list[str] = []
    typed, says_running = "", "\nRunning " in text
    for line in text.partition(_MALFORMED)[0].split("\n") if is_after_reply else notes.lines:
        if is_after_reply and line.startswith("Running "):
            _add_command(out, line.removeprefix("Running "))
        elif _AGREED.match(line) and kept and not says_running:
            _add_command(out, kept.pop())
        elif words := _TYPED.search(line):
            typed = words[1]
        if line and not (is_after_reply and line.startswith(_NOISE)):
            kept.append(line)
    if kept and out.steps:
        if any(line.startswith("litellm.") for line in kept):
            out.marker("api_error", "\n".join(kept))
        else:
            out.marker("cut_off" if "has hit a token limit!" in text else "notice", "\n".join(kept))
    if is_after_reply and not any(line.startswith("litellm.") or "token limit!" in line for line in kept):
        out.end()
    out.user(typed)


def _add_command(out: Builder, command: str) -> None:
    del out.open_calls[out.call("", "shell", {"command": command})]
    out.gap(NO_OUTPUT)


def _tokens(line: str) -> Tokens:
    """Large counts are rounded to thousands."""
    counts = {
        name: round(float(number.replace(",", "")) * (1000 if unit else 1))
        for number, unit, name in _COUNT.findall(line)
    }
    return cache_apart(*(counts.get(name, 0) for name in ("sent", "received", "cache hit", "cache write")))
