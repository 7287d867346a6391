"""The one table of providers: their addresses, variables and default models."""

import ipaddress
import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

Wire = Literal["messages", "responses", "chat", "claude-cli"]


@dataclass(frozen=True)
class Provider:
    name: str
    wire: Wire
    """Its usual wire format. `wire_for` has the last word."""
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
    model="MiniMax-M3",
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
    model="gpt-6.2-sol",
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
    model="anthropic/claude-sonnet-5.5",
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
    """None for open weights too, such as `gpt-oss` or any of Ollama's tags, which anyone may host."""
    name = model.lower()
    if name.startswith("gpt-oss") or is_local_tag(name):
        return None
    return next((one for one in PROVIDERS.values() if name.startswith(one.model_prefixes)), None)


def is_local_tag(model: str) -> bool:
    """As in Ollama's `deepseek-r1:8b`. Bedrock's names for Claude have a colon too."""
    return ":" in model and "claude" not in model.lower()


def runs_locally(url: str, model: str) -> bool:
    """A model on the user's own machine or network. A vendor's model there is taken to be behind a gateway."""
    host = urlsplit(url).hostname or ""
    try:
        private = not ipaddress.ip_address(host).is_global
    except ValueError:
        private = bool(host) and ("." not in host or host.endswith((".local", ".localhost", ".internal", ".lan")))
    return private and not owner_of_model(model.rpartition("/")[2]) and "claude" not in model.lower()


def never_reasons(model: str) -> bool:
    return bool(re.match(r"(?:openai/|ft:)?(?:chat)?gpt-[34]|.*non-reasoning", model.lower()))


def takes_temperature(model: str) -> bool:
    """OpenAI's reasoning models refuse one."""
    return not re.match(r"gpt-[5-9]|o\d", model.lower())


def wire_of_url(url: str) -> Wire:
    """By convention the base URL of one of OpenAI's formats ends in a version, and a Messages one does not."""
    path = urlsplit(url).path.rstrip("/")
    endings = ("/v1", "/openai", "/chat/completions", "/responses")
    return "chat" if path.endswith(endings) and "/anthropic" not in path else "messages"


def wire_for(usual: Wire, url: str, model: str) -> Wire:
    """Of OpenAI's two formats, the one that the address ends in, or else the one that the model needs.

    The reasoning models of OpenAI and xAI keep their reasoning only in the Responses API, and the newer take no tools
    elsewhere.
    """
    path, host = urlsplit(url).path.rstrip("/"), owner_of_url(url)
    if usual != "chat" or path.endswith("/chat/completions"):
        return usual
    needs_it = (host or owner_of_model(model)) in (OPENAI, XAI) and not never_reasons(model)
    return "responses" if needs_it or path.endswith("/responses") else "chat"
