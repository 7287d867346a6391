"""The one table of providers: their addresses, variables and default models."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

Wire = Literal["messages", "chat", "claude-cli"]


@dataclass(frozen=True)
class Provider:
    name: str
    wire: Wire
    model: str
    url: str = ""
    key_variables: tuple[str, ...] = ()
    url_variables: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()
    key_prefixes: tuple[str, ...] = ()
    model_prefixes: tuple[str, ...] = ()


ANTHROPIC = Provider(
    name="anthropic",
    wire="messages",
    model="claude-sonnet-5-6",
    url="https://api.anthropic.com",
    key_variables=("ANTHROPIC_API_KEY",),
    url_variables=("ANTHROPIC_BASE_URL",),
    domains=("anthropic.com",),
    key_prefixes=("sk-ant-",),
    model_prefixes=("claude-",),
)
XAI = Provider(
    name="xai",
    wire="chat",
    model="grok-4.7",
    url="https://api.x.ai/v1",
    key_variables=("XAI_API_KEY", "GROK_API_KEY"),
    url_variables=("XAI_BASE_URL", "GROK_BASE_URL"),
    domains=("x.ai",),
    key_prefixes=("xai-",),
    model_prefixes=("grok-",),
)
MINIMAX = Provider(
    name="minimax",
    wire="messages",
    model="MiniMax-M2.1",
    url="https://api.minimax.io/anthropic",
    key_variables=("MINIMAX_API_KEY",),
    url_variables=("MINIMAX_BASE_URL",),
    domains=("minimax.io", "minimaxi.com", "minimax.chat"),
    key_prefixes=("sk-api-", "sk-cp-"),
    model_prefixes=("minimax-",),
)
OPENAI = Provider(
    name="openai",
    wire="chat",
    model="gpt-5",
    url="https://api.openai.com/v1",
    key_variables=("OPENAI_API_KEY",),
    url_variables=("OPENAI_BASE_URL",),
    domains=("openai.com",),
    key_prefixes=("sk-proj-", "sk-svcacct-"),
    model_prefixes=("gpt-",),
)
OPENROUTER = Provider(
    name="openrouter",
    wire="chat",
    model="openrouter/auto",
    url="https://openrouter.ai/api/v1",
    key_variables=("OPENROUTER_API_KEY",),
    domains=("openrouter.ai",),
    key_prefixes=("sk-or-",),
)
CLAUDE_CLI = Provider(name="claude-cli", wire="claude-cli", model="sonnet")

PROVIDERS = {provider.name: provider for provider in (ANTHROPIC, XAI, MINIMAX, OPENAI, OPENROUTER, CLAUDE_CLI)}
"""In the order in which their keys choose a provider."""

CLAUDE_ALIASES = {"haiku": "claude-haiku-5-5", "sonnet": "claude-sonnet-5-6", "opus": "claude-opus-5-6"}
"""What Claude Code means by these names today."""


def owner_of_url(url: str) -> Provider | None:
    host = "." + (urlsplit(url).hostname or "").rstrip(".")
    return next((one for one in PROVIDERS.values() if any(host.endswith(f".{name}") for name in one.domains)), None)


def owner_of_key(key: str) -> Provider | None:
    return next((one for one in PROVIDERS.values() if key.startswith(one.key_prefixes)), None)


def owner_of_model(model: str) -> Provider | None:
    return next((one for one in PROVIDERS.values() if model.lower().startswith(one.model_prefixes)), None)


def wire_of_url(url: str) -> Wire:
    """By convention a Chat Completions base URL ends in a version, and a Messages one does not."""
    path = urlsplit(url).path.rstrip("/")
    return "chat" if path.endswith(("/v1", "/openai", "/chat/completions")) and "/anthropic" not in path else "messages"
