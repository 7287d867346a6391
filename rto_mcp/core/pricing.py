"""What a model costs, and how much it can read.

The user's own price comes first, then `prices.csv`, then genai-prices. The table holds the models of common coding
assistants, since loading genai-prices takes longer than analysing a session. `scripts/update_prices.py` writes it.
"""

import csv
import os
import re
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from rto_mcp.core.providers import CLAUDE_ALIASES, CLAUDE_CLI, OPENROUTER, is_local_tag, runs_locally
from rto_mcp.core.settings import Settings, load_settings
from rto_mcp.core.trace import Usage

TABLE = Path(__file__).with_name("prices.csv")

_NO_MODEL_IN_PARTICULAR = {"", "<synthetic>", "auto", "default", *CLAUDE_ALIASES}
_SNAPSHOT = re.compile(r"[-@]20\d{6}$|\[1m\]$")


class Rates(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float

    def dollars(self, usage: Usage) -> float:
        cached = usage.cache_read_tokens * self.cache_read + usage.cache_write_tokens * self.cache_write
        return (usage.input_tokens * self.input + usage.output_tokens * self.output + cached) / 1e6


class Price(NamedTuple):
    rates: Rates
    context_tokens: int | None = None
    tiers: tuple[tuple[int, Rates], ...] = ()
    """Rising lengths of a prompt, each with the rates of a call whose prompt is longer."""

    def of_call(self, usage: Usage) -> float:
        prompt = usage.total - usage.output_tokens
        return next((rates for start, rates in reversed(self.tiers) if prompt > start), self.rates).dollars(usage)


def dollars(model_name: str, usage: Usage, prices: str = "") -> float | None:
    """The cost of any number of replies, at the rates for short prompts. None is an unknown price, not a free one."""
    price = own_price(model_name, prices or _users_prices()) or list_price(model_name)
    return price.rates.dollars(usage) if price else None


def price_of(settings: Settings, *model_names: str) -> Price | None:
    """Of the first of these models that has a price when it is reached as the settings say."""
    own = (own_price(name, settings.limits.prices or _users_prices()) for name in model_names)
    return next(filter(None, chain(own, (_listed(name, settings) for name in model_names))), None)


def context_window(model_name: str, settings: Settings | None = None) -> int | None:
    """Unknown for a local model, whose server sets it."""
    price = _listed(model_name, settings or Settings())
    return price.context_tokens if price else None


def describe(model_name: str, usage: Usage, prices: str = "") -> str:
    """`1,200 tokens, $0.0042`."""
    if not usage.total:
        return "no usage was reported"
    cost = dollars(model_name, usage, prices)
    return f"{usage.total:,} tokens, " + ("cost unknown" if cost is None else f"${cost:.4f}")


def own_price(model_name: str, prices: str) -> Price | None:
    """The model's entry in the setting `prices`. Cached tokens cost as much as input unless it says otherwise."""
    for entry in prices.split(","):
        name, _, numbers = entry.partition("=")
        if numbers and name.strip().lower() == model_name.lower():
            given = [*map(float, numbers.split("/"))]
            return Price(Rates(*[*given, given[0], given[0]][:4]))
    return None


@lru_cache(maxsize=1024)
def list_price(model_name: str, provider: str = "") -> Price | None:
    """The maker's price, or OpenRouter's for a model that is reached through it."""
    name = model_name.lower()
    if provider == OPENROUTER.name and (price := look_up(name, provider)):
        return price
    if provider == CLAUDE_CLI.name:
        name = CLAUDE_ALIASES.get(name, name)
    name = name.rpartition("/")[2]
    if is_local_tag(name) or name in _NO_MODEL_IN_PARTICULAR:
        return None
    listed = _SNAPSHOT.sub("", name.replace(".", "-") if name.startswith("claude-") else name)
    return _table().get(listed) or look_up(name)


def look_up(model_name: str, provider: str | None = None) -> Price | None:
    """Today's price in genai-prices, which works offline."""
    import genai_prices

    try:
        found = genai_prices.calc_price(genai_prices.Usage(input_tokens=0), model_name, provider_id=provider)
    except LookupError:
        return None
    listed = found.model_price
    read, write = (
        listed.input_mtok if one is None else one for one in (listed.cache_read_mtok, listed.cache_write_mtok)
    )
    parts = [listed.input_mtok, listed.output_mtok, read, write]
    starts = sorted({tier.start for part in parts for tier in getattr(part, "tiers", ())})
    tiers = tuple((start, Rates(*(_rate(part, start + 1) for part in parts))) for start in starts)
    return Price(Rates(*(_rate(part, 0) for part in parts)), found.model.context_window, tiers)


def _listed(model_name: str, settings: Settings) -> Price | None:
    is_local = runs_locally(settings.base_url, settings.model)
    return None if is_local else list_price(model_name, settings.provider)


def _rate(listed: Any, prompt_tokens: int) -> float:
    passed = [tier.price for tier in getattr(listed, "tiers", ()) if prompt_tokens > tier.start]
    return float(passed[-1] if passed else getattr(listed, "base", listed) or 0)


@cache
def _users_prices() -> str:
    """Read once in a process. The cost of a session does not depend on the folder that it is analysed from."""
    return load_settings(project_env=False, environment={"RTO_PRICES": os.getenv("RTO_PRICES", "")}).limits.prices


@cache
def _table() -> dict[str, Price]:
    """A model's further rows are its tiers."""
    prices: dict[str, Price] = {}
    for name, context, start, *numbers in [*csv.reader(TABLE.read_text(encoding="utf-8").splitlines())][1:]:
        rates = Rates(*map(float, numbers))
        if known := prices.get(name):
            prices[name] = known._replace(tiers=(*known.tiers, (int(start), rates)))
        else:
            prices[name] = Price(rates, int(context) if context else None)
    return prices
