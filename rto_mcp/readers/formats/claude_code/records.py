"""The fields of a record that are used. The decoder skips the rest, which is most of a transcript."""

from typing import Any

import msgspec


class RawUsage(msgspec.Struct, gc=False):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None


class RawBlock(msgspec.Struct, gc=False):
    type: str = "text"
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: Any = None
    is_error: bool | None = None


class Message(msgspec.Struct, gc=False):
    content: str | list[RawBlock] | None = None
    id: str | None = None
    model: str | None = None
    stop_reason: str | None = None
    usage: RawUsage | None = None

    def blocks(self) -> list[RawBlock]:
        return [RawBlock(text=self.content)] if isinstance(self.content, str) else self.content or []

    def texts(self) -> list[str]:
        """All but the tool results. A picture or a file is given by its type."""
        return [
            block.text or "" if block.type == "text" else f"[{block.type}]"
            for block in self.blocks()
            if block.type != "tool_result"
        ]


class Details(msgspec.Struct, gc=False, rename="camel"):
    """What a tool reported beside the text that the model saw."""

    agent_id: Any = None
    annotations: Any = None
    answers: Any = None
    background_task_id: Any = None
    interrupted: Any = None
    is_async: Any = None
    return_code_interpretation: Any = None


class Progress(msgspec.Struct, gc=False):
    type: Any = None
    message: msgspec.Raw = msgspec.Raw()


class RawRecord(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    timestamp: str | float | None = None
    session_id: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    message: Message | str | None = None
    content: Any = None
    # Whose words these are
    is_sidechain: bool | None = None
    agent_id: str | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    origin: Any = None
    prompt_source: Any = None
    # How a call ended
    tool_use_result: Details | str | list[Any] | bool | float | None = None
    tool_denial_kind: Any = None
    tool_call_ended: Any = None
    tool_input_invalid: Any = None
    # Records beside the conversation
    attachment: Any = None
    data: Progress | str | list[Any] | None = None
    progress_of: str | None = msgspec.field(default=None, name="parentToolUseID")
    operation: Any = None
    reason: Any = None
    cut_uuid: str | None = None
    shape: Any = None
    prevent_continuation: Any = None
    # stream-json
    stream_session: str | None = msgspec.field(default=None, name="session_id")
    started_by: str | None = msgspec.field(default=None, name="parent_tool_use_id")
    is_synthetic: bool | None = None
    error: Any = None


RECORD = msgspec.json.Decoder(RawRecord, strict=False)


Block = RawBlock  # its name in 0.1.0
Record = RawRecord  # its name in 0.1.0
Usage = RawUsage  # its name in 0.1.0
