"""Write rto_mcp/core/prices.csv from the installed genai-prices. Run it after that package is upgraded."""

import csv
import re
from datetime import date

from genai_prices.data import providers

from rto_mcp.core.pricing import TABLE, Price, Rates, look_up

MAKERS = ("anthropic", "openai", "google", "x-ai", "minimax")
WANTED = re.compile(r"claude-[a-z]+-[4-9]|gpt-[5-9]|gemini-(?:2\.5|[3-9])|grok-(?:[4-9]|code)|minimax-m[2-9]")
UNWANTED = re.compile(r"image|audio|tts|live|transcribe|healthcare|law|rosalind|cyber|computer|multi-agent")
OTHER_NAMES = ("claude-opus-4", "claude-sonnet-4", "gpt-5-codex", "gpt-5.1-codex", "gpt-5.2-codex", "minimax-m2.1")

TOO_NEW = {
    "claude-opus-5-6": Price(Rates(4, 20, 0.2, 5), 1_000_000),
    "claude-sonnet-5-6": Price(Rates(2, 10, 0.1, 2.5), 1_000_000),
}
"""Used until genai-prices knows them."""


def prices():
    """A model whose price is due to change is left to genai-prices, which knows the date."""
    models = [model for provider in providers if provider.id in MAKERS for model in provider.models]
    names = {model.id.lower() for model in models} - {model.id.lower() for model in models if will_change(model)}
    wanted = [name for name in names if WANTED.match(name) and not UNWANTED.search(name)]
    found = {name: look_up(name) or TOO_NEW.get(name) for name in sorted({*wanted, *OTHER_NAMES, *TOO_NEW})}
    return {name: price for name, price in found.items() if price}


def will_change(model):
    constraints = [one.constraint for one in model.prices if one.constraint] if isinstance(model.prices, list) else []
    return any(getattr(one, "start_date", date.max) > date.today() for one in constraints)


if __name__ == "__main__":
    with TABLE.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["model", "context_tokens", "prompt_above", *Rates._fields])
        for name, price in prices().items():
            for start, rates in [(0, price.rates), *price.tiers]:
                table.writerow([name, price.context_tokens, start, *(f"{rate:g}" for rate in rates)])
