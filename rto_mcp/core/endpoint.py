"""Decide which model is meant, and which key may go to which address."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlsplit

from rto_mcp.core import providers
from rto_mcp.core.errors import InputError
from rto_mcp.core.providers import ANTHROPIC, CLAUDE_CLI, MINIMAX, OPENAI, PROVIDERS, Provider, Wire

OWN_VARIABLES = ("RTO_PROVIDER", "RTO_MODEL", "RTO_BASE_URL", "RTO_API_KEY")


@dataclass(frozen=True, eq=False, repr=False)
class SettingsSource:
    """One place that settings come from, with its values under their environment names."""

    name: str
    values: Mapping[str, str]
    is_dotenv: bool = False


class Found(NamedTuple):
    value: str = ""
    variable: str = ""
    source: SettingsSource | None = None


class Endpoint(NamedTuple):
    provider: str
    wire: Wire
    model: str
    base_url: str = ""
    api_key: str = ""


def find(sources: Sequence[SettingsSource], *variables: str) -> Found:
    """The value from the strongest source that has one of the variables."""
    for source in sources:
        for variable in variables:
            if value := source.values.get(variable, "").strip():
                return Found(value, variable, source)
    return Found()


def choose_endpoint(sources: Sequence[SettingsSource]) -> Endpoint | None:
    """None when nothing is set. Raises `InputError` when what is set cannot be used, or not safely."""
    named = _named_provider(sources)
    if named:
        sources = [_without_other_provider(source, named) for source in sources]
    model = find(sources, "RTO_MODEL").value
    provider = named or _implied_provider(sources, model)
    if provider is None:
        return None
    if provider is CLAUDE_CLI:
        return Endpoint(provider.name, provider.wire, model or provider.model)

    url = _url(sources, provider)
    address = url.value or provider.url
    vendor = providers.owner_of_url(address) or (MINIMAX if "minimax" in address.lower() else provider)
    key = _key(sources, provider, vendor, url)
    wire = providers.wire_of_url(address) if vendor is MINIMAX and provider.wire == "messages" else provider.wire
    any_server = provider is OPENAI and url.variable == "RTO_BASE_URL"  # the default model says nothing of that
    wire = providers.wire_for(wire, address, model if model or any_server else vendor.model)
    return Endpoint(vendor.name, wire, model or vendor.model, address.rstrip("/"), key)


def _named_provider(sources: Sequence[SettingsSource]) -> Provider | None:
    name = find(sources, "RTO_PROVIDER").value.lower()
    if name and name not in PROVIDERS:
        raise InputError(
            f"unknown provider {name[:40]!r}; use one of {', '.join(PROVIDERS)} (openai is any Chat Completions server)"
        )
    return PROVIDERS.get(name)


def _without_other_provider(source: SettingsSource, chosen: Provider) -> SettingsSource:
    """A model, address and key that were written down for another provider do not carry over."""
    if find([source], "RTO_PROVIDER").value.lower() in ("", chosen.name):
        return source
    values = {name: value for name, value in source.values.items() if name not in OWN_VARIABLES}
    return SettingsSource(source.name, values, source.is_dotenv)


def _implied_provider(sources: Sequence[SettingsSource], model: str) -> Provider | None:
    key = find(sources, "RTO_API_KEY").value
    with_key = [one for source in sources for one in PROVIDERS.values() if find([source], *one.key_variables).value]
    if url := _checked(find(sources, "RTO_BASE_URL")).value:
        wire = providers.wire_of_url(url)
        likely = [one for one in with_key if (one.wire == wire or one is MINIMAX) and not key]
        return providers.owner_of_url(url) or next(iter(likely), OPENAI if wire == "chat" else ANTHROPIC)

    # A vendor's variable for the address may lead to a gateway, which can serve any model.
    with_url = [one for one in PROVIDERS.values() if find(sources, *one.url_variables).value]
    gateways = [one for one in with_url if key or one in with_key]
    by_model, by_key = providers.owner_of_model(model), providers.owner_of_key(key)
    if key:
        if chosen := by_key or next(iter(gateways), by_model):
            return chosen
        raise InputError("cannot tell whose key this is, so it was sent nowhere; set RTO_PROVIDER or RTO_BASE_URL too")
    if by_model:
        return by_model if by_model in with_key else next(iter(gateways), by_model)
    return next(iter(with_key), None)


def _url(sources: Sequence[SettingsSource], provider: Provider) -> Found:
    url = find(sources, "RTO_BASE_URL")
    if not url.value:
        url = find(sources, *provider.url_variables)
    if not url.value and provider is MINIMAX:
        borrowed = find(sources, *ANTHROPIC.url_variables)
        # Any other address there may be a gateway to Anthropic, which must not get a key of MiniMax.
        if "minimax" in borrowed.value.lower() or not find(sources, "RTO_API_KEY", *MINIMAX.key_variables).value:
            url = borrowed
    return _checked(url)


def _checked(url: Found) -> Found:
    try:
        parts = urlsplit(url.value)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.value.isprintable()
    except ValueError:
        usable = False
    if url.source and not usable:
        raise InputError(f"the base URL in {url.source.name} must look like http://localhost:8080/v1 or https://HOST")
    return url


def _key(sources: Sequence[SettingsSource], provider: Provider, vendor: Provider, url: Found) -> str:
    variables = _key_variables(provider, vendor, url)
    key = _first(sources, variables)
    if url.source and url.source.is_dotenv:
        outside, key = key, _first([url.source], variables)
        # A local server needs no key, so a vendor's key that merely sits in the environment is left out in silence.
        meant_for_it = outside.variable == "RTO_API_KEY" or url.variable != "RTO_BASE_URL"
        if not key.value and outside.source and meant_for_it:
            raise InputError(
                f"the base URL in {url.source.name} is used only with a key from that same file, not with the one "
                f"from {outside.source.name}; put both in the same place"
            )
    if not (key.value.isascii() and key.value.isprintable()):
        raise InputError(f"{key.variable} holds a character that no key has; copy the key again")
    host_owner, key_owner = providers.owner_of_url(url.value or provider.url), providers.owner_of_key(key.value)
    if host_owner and not key.value:
        raise InputError(f"no key for {host_owner.name}; set {host_owner.key_variables[0]} or RTO_API_KEY")
    if host_owner and key_owner and key_owner is not host_owner:
        raise InputError(
            f"{key.variable} holds a key of {key_owner.name}, which is not sent to {host_owner.name}; "
            f"set {host_owner.key_variables[0]}"
        )
    return key.value


def _key_variables(provider: Provider, vendor: Provider, url: Found) -> list[str]:
    """The variables whose key may go to this address, the most fitting first."""
    partners = [name for one in PROVIDERS.values() if url.variable in one.url_variables for name in one.key_variables]
    # MiniMax tells its users to keep its key in ANTHROPIC_API_KEY, beside its address.
    borrowed = ANTHROPIC.key_variables if vendor is MINIMAX and url.value and provider.wire == "messages" else ()
    return list(dict.fromkeys(["RTO_API_KEY", *vendor.key_variables, *partners, *borrowed]))


def _first(sources: Sequence[SettingsSource], variables: Sequence[str]) -> Found:
    """Unlike `find`, the order of the variables counts before that of the sources."""
    return next((found for name in variables if (found := find(sources, name)).value), Found())


Source = SettingsSource  # its name in 0.1.0
