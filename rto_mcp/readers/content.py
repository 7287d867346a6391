"""The parts of a model's message that every provider has, under whichever names it gives them."""

import re
from typing import Any

from rto_mcp.core.outcomes import PASS_MARK
from rto_mcp.core.trace import ToolDefinition, Trace
from rto_mcp.readers.builder import NO_TOKENS, Builder, Tokens
from rto_mcp.readers.values import check_nesting, dig, encode, first, integer, mapping, parsed, sequence, string

_MEDIA = ("image", "image_url", "input_image", "document", "file", "input_file", "audio", "input_audio", "video")
_THINK = re.compile(r"\s*<(think|thinking)>")
_CUT_OFF = ("max_tokens", "length", "max_output_tokens", "model_context_window_exceeded", "model_length")


def text_of(content: Any) -> str:
    """A string, a content block or a list of blocks as text. Other data is given as JSON."""
    if isinstance(content, str):
        return content
    if content is None:
        return ""
    if isinstance(content, list):
        texts = list(map(_block_text, content))
        if texts.count(None) < len(texts) or not texts:
            return "\n".join([_json(item) if text is None else text for item, text in zip(content, texts, strict=True)])
    text = _block_text(content)
    return _json(content) if text is None else text


def _block_text(block: Any) -> str | None:
    if not isinstance(block, dict):
        return None
    kind = string(block.get("type"))
    text = first(block, "text", "content") if kind == "text" else block.get("text")
    if isinstance(text, str) and (kind.endswith("text") or block.keys() <= {"text", "cache_prompt"}):
        return text
    if kind in _MEDIA and block.keys() & {"source", "data", "file", "file_id", "file_data", "image_url", kind}:
        return "[image]" if "image" in kind else f"[{kind}]"
    if kind in ("blob", "uri", "file") and "modality" in block:
        return f"[{string(block['modality']) or kind}]"
    return "[image]" if "inlineData" in block else None


def _json(value: Any) -> str:
    check_nesting([value])
    return value if isinstance(value, str) else encode(value).decode()


def tokens_of(usage: Any) -> Tokens:
    """Usage in Anthropic's or OpenAI's terms. OpenAI counts cached tokens as input, and Anthropic does not."""
    if not usage or not isinstance(usage, dict):
        return NO_TOKENS
    get = usage.get
    given = integer(get("prompt_tokens") or get("input_tokens")) or 0
    output = integer(get("completion_tokens") or get("output_tokens")) or 0
    details = mapping(get("prompt_tokens_details") or get("input_tokens_details"))
    cached = integer(details.get("cached_tokens") or get("cached_input_tokens") or get("cached_tokens")) or 0
    if included := integer(details.get("cache_write_tokens") or get("cache_write_input_tokens")):
        return cache_apart(given, output, cached, included)
    read = integer(get("cache_read_input_tokens") or get("input_tokens_cache_read")) or 0
    written = integer(get("cache_creation_input_tokens") or get("input_tokens_cache_write")) or 0
    if cached or "prompt_tokens" in usage:
        return max(given - (cached or read), 0), output, cached or read, written
    return given, output, read, written


def cache_apart(given: int, output: int, read: int, written: int) -> Tokens:
    """Usage whose count of input includes what was read from the cache and written to it."""
    return max(given - read - written, 0), output, read, written


def add_prose(out: Builder, text: str) -> None:
    """An assistant's text, of which a leading `<think>` part is thinking. Some templates drop the opening tag."""
    if opening := _THINK.match(text):
        thought, _, text = text[opening.end() :].partition(f"</{opening[1]}>")
        out.thinking(thought.strip())
        text = text.lstrip()
    elif "</think>\n" in text and "<think>" not in text:
        thought, _, text = text.partition("</think>\n")
        out.thinking(thought.strip())
        text = text.lstrip()
    out.text(text)


def add_stop(out: Builder, reason: Any) -> None:
    """A marker for a reply that did not end by the model's own choice."""
    if reason in _CUT_OFF:
        out.marker("cut_off", f"The reply stopped at a token limit ({reason}).")
    elif reason in ("refusal", "content_filter"):
        out.marker("refusal", f"The provider stopped the reply ({reason}).")


def add_tools(trace: Trace, tools: Any, is_complete: bool = True) -> None:
    """The tools on offer: a list of names, or of definitions in any provider's shape. Only all make `trace.tools`."""
    known = {*trace.tools, *(tool.name for tool in trace.tool_definitions)}
    for group in sequence(tools):
        members = sequence(first(mapping(group), "tools", "functionDeclarations", "function_declarations"))
        for tool in members or [group]:
            fields = mapping(dig(tool, "function") or tool)
            name = string(first(fields, "name", "title", "type") or tool)
            if name and name not in known:
                known.add(name)
                trace.tools += [name] if is_complete else []
                schema = mapping(parsed(first(fields, "parameters", "input_schema", "inputSchema", "params")))
                check_nesting(schema)
                if (text := string(first(fields, "description", "doc"))) or schema:
                    trace.tool_definitions.append(ToolDefinition(name=name, description=text, input_schema=schema))


def add_grade(trace: Trace, *records: Any) -> None:
    """The task, the trial and the outcome, under their usual names in the first of the records that has each."""
    fields = {key: value for record in reversed(records) for key, value in mapping(record).items() if value is not None}
    trace.task_id = string(first(fields, "task_id", "instance_id", "question_ID"))
    trace.trial = integer(first(fields, "trial", "epoch"))
    reward, passed = fields.get("reward"), first(fields, "passed", "resolved", "is_correct", "is_corrected")
    if isinstance(reward, int | float) and abs(reward) < 2**63:
        trace.reward = float(reward)
    trace.passed = passed if isinstance(passed, bool) else None if trace.reward is None else trace.reward >= PASS_MARK
