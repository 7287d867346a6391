"""What genai-prices knows of a model. It is imported on first use and works offline."""

from typing import TYPE_CHECKING

from rto_mcp.core.trace import Usage

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation


def dollars(model_name: str, usage: Usage) -> float | None:
    """None when the model has no known price, which is not the same as free."""
    price = _calculate(model_name, usage)
    return float(price.total_price) if price else None


def context_window(model_name: str) -> int | None:
    price = _calculate(model_name, Usage())
    return price.model.context_window if price else None


def describe(model_name: str, usage: Usage) -> str:
    """`1,200 tokens, $0.0042`."""
    if not usage.total:
        return "no usage was reported"
    cost = dollars(model_name, usage)
    return f"{usage.total:,} tokens, " + ("cost unknown" if cost is None else f"${cost:.4f}")


def _calculate(model_name: str, usage: Usage) -> "PriceCalculation | None":
    import genai_prices

    counted = genai_prices.Usage(
        input_tokens=usage.total - usage.output_tokens,  # here, cached tokens are part of the input
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        output_tokens=usage.output_tokens,
    )
    try:
        return genai_prices.calc_price(counted, model_name)
    except LookupError:
        return None
