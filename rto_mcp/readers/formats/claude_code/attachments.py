"""What Claude Code adds to a conversation from outside it."""

from rto_mcp.readers.builder import Builder
from rto_mcp.readers.content import text_of
from rto_mcp.readers.values import Object, dig, objects, sequence, string


def add_attachment(out: Builder, attachment: Object) -> None:
    """Instructions and hook feedback become markers. Listings and reminders that every session gets are left out."""
    match attachment.get("type"):
        case "instructions":
            for file in objects(attachment.get("files")):
                out.marker("instructions", string(file.get("content")))
        case "nested_memory":
            content = attachment.get("content")
            out.marker("instructions", string(dig(content, "content") or content))
        case "hook_additional_context":
            content = attachment.get("content")
            out.marker("notice", "\n".join(map(text_of, sequence(content) or [content])))
        case "hook_blocking_error" if attachment.get("hookEvent") not in ("Stop", "SubagentStop"):  # also a message
            error = attachment.get("blockingError")
            out.marker("notice", text_of(dig(error, "blockingError") or error))
        case "hook_stopped_continuation":
            out.marker("notice", string(attachment.get("message")))
        case "max_turns_reached":
            out.marker("cut_off", "The run reached its limit of turns.")
        case "prompt_snapshot" if not out.trace.system_prompt:
            out.trace.system_prompt = "\n".join(map(text_of, sequence(attachment.get("systemPrompt"))))
