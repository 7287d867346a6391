"""One small interface to language models, and a file for each wire format."""

from rto_mcp.core.moved import keep_paths
from rto_mcp.core.settings import Settings
from rto_mcp.llm.base import Model
from rto_mcp.llm.budget import Budget, Metered

keep_paths(__name__, {"pricing": "core.pricing"})


def connect(settings: Settings) -> Model:
    """The model that the settings name, under their caps. Nothing is sent until it is called."""
    settings.require_model()
    limits = settings.limits
    model = _client(settings)
    caps = (limits.max_calls, limits.max_tokens, limits.max_dollars)
    return model if all(cap is None for cap in caps) else Metered(model, Budget(*caps))


def _client(settings: Settings) -> Model:
    if settings.wire == "claude-cli":
        from rto_mcp.llm.claude_cli import ClaudeCli

        return ClaudeCli(settings)
    if settings.wire == "chat":
        from rto_mcp.llm.chat import ChatModel

        return ChatModel(settings)
    from rto_mcp.llm.messages import MessagesModel

    return MessagesModel(settings)
