"""One small interface to language models, and a file for each wire format."""

from rto_mcp.core.moved import keep_paths
from rto_mcp.core.settings import Settings
from rto_mcp.llm.base import Model
from rto_mcp.llm.budget import Budget, Metered

keep_paths(__name__, {"pricing": "core.pricing"})


def connect(settings: Settings, budget: Budget | None = None) -> Metered:
    """The model that the settings name, under `budget` or else their own caps. Nothing is sent until it is called."""
    settings.require_model()
    return Metered(_client(settings), budget or Budget.under(settings.limits), settings)


def _client(settings: Settings) -> Model:
    if settings.wire == "claude-cli":
        from rto_mcp.llm.claude_cli import ClaudeCli

        return ClaudeCli(settings)
    if settings.wire == "messages":
        from rto_mcp.llm.messages import MessagesModel

        return MessagesModel(settings)
    from rto_mcp.llm.either import EitherFormat

    return EitherFormat(settings)
