"""What Claude Code adds to a conversation from outside it."""

from rto_mcp.readers.builder import Builder
from rto_mcp.readers.content import text_of
from rto_mcp.readers.values import Object, dig, first, objects, sequence, string


def add_attachment(out: Builder, attachment: Object, is_restored: bool = False) -> None:
    """Listings and reminders that every session gets are left out, and so are the files `restored` by a compaction."""
    content = attachment.get("content")
    match kind := string(attachment.get("type")):
        case "instructions":
            for file in objects(attachment.get("files")):
                out.marker("instructions", string(file.get("content")))
        case "nested_memory":
            out.marker("instructions", string(dig(content, "content") or content))
        case "file" | "directory" | "selected_lines_in_ide" | "mcp_resource" | "pdf_reference" if not is_restored:
            name = string(first(attachment, "filename", "path", "uri"))
            text = string(dig(content, "file", "content") or dig(content, "contents", 0, "text") or content)
            out.marker("attachment", f"{name}\n{text}".strip())
        case "plan_file_reference":
            out.marker(
                "attachment", f"{string(attachment.get('planFilePath'))}\n{string(attachment.get('planContent'))}"
            )
        case "teammate_mailbox":
            for message in objects(attachment.get("messages")):
                out.message(string(message.get("text")), string(message.get("from")) or "teammate")
        case "max_turns_reached":
            out.marker("cut_off", "The run reached its limit of turns.")
        case "prompt_snapshot" if not out.trace.system_prompt:
            out.trace.system_prompt = "\n".join(map(text_of, sequence(attachment.get("systemPrompt"))))
        case _ if text := _notice(kind, attachment):
            out.marker("notice", text)


def _notice(kind: str, attachment: Object) -> str:
    """What the agent was told by a hook, or of a change that it did not make."""
    content, event = attachment.get("content"), attachment.get("hookEvent")
    match kind:
        case "hook_additional_context":
            return "\n".join(map(text_of, sequence(content) or [content]))
        case "hook_success" if event in ("SessionStart", "UserPromptSubmit"):  # the output of others is not shown
            return string(content)
        case "hook_blocking_error" if event not in ("Stop", "SubagentStop"):  # those are messages too
            error = attachment.get("blockingError")
            return text_of(dig(error, "blockingError") or error)
        case "hook_stopped_continuation":
            return string(attachment.get("message"))
        case "async_hook_response":
            response = attachment.get("response")
            return string(dig(response, "hookSpecificOutput", "additionalContext") or dig(response, "systemMessage"))
        case "edited_text_file":
            return f"{string(attachment.get('filename'))} has changed since the agent last read or edited it."
        case "diagnostics":
            return "\n".join(
                f"{string(file.get('uri'))}: {string(one.get('severity'))}: {string(one.get('message'))}"
                for file in objects(attachment.get("files"))
                for one in objects(file.get("diagnostics"))
            )
    return ""
