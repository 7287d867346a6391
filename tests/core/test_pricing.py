import subprocess
import sys

import genai_prices
import pytest

from rto_mcp.core import pricing
from rto_mcp.core.errors import InputError
from rto_mcp.core.settings import load_settings
from rto_mcp.core.trace import Usage

SHORT = Usage(input_tokens=1000, output_tokens=2000, cache_read_tokens=30_000, cache_write_tokens=4000)
LONG = SHORT + Usage(cache_read_tokens=600_000)
LISTED = sorted({line.partition(",")[0] for line in pricing.TABLE.read_text().splitlines()[1:]})
AS_WRITTEN_IN_SESSIONS = ["claude-opus-4-5-20251101", "claude-opus-4.8", "claude-sonnet-4-20250514", "MiniMax-M2.1"]


def test_prices_agree_with_genai_prices():
    """When this fails after an upgrade, run scripts/update_prices.py."""
    for name in {*LISTED, *AS_WRITTEN_IN_SESSIONS, "gpt-4o", "grok-3"} - {"claude-opus-5-6", "claude-sonnet-5-6"}:
        for usage in (SHORT, LONG):
            counted = genai_prices.Usage(**usage.model_dump() | {"input_tokens": usage.total - usage.output_tokens})
            expected = float(genai_prices.calc_price(counted, name).total_price)
            assert pricing.list_price(name).of_call(usage) == pytest.approx(expected), name


def test_a_sum_of_replies_is_not_priced_as_one_long_prompt():
    many = sum([SHORT] * 50, Usage())
    assert pricing.dollars("gpt-5.5", many) == pytest.approx(50 * pricing.dollars("gpt-5.5", SHORT))
    assert pricing.list_price("gpt-5.5").of_call(many) > 1.4 * pricing.dollars("gpt-5.5", many)


def test_the_models_of_coding_assistants_are_priced_without_loading_genai_prices():
    names = [*AS_WRITTEN_IN_SESSIONS, "claude-opus-5-6[1m]", "gpt-6.2-sol", "google/gemini-3-pro-preview"]
    program = f"""
import sys
from rto_mcp.core.pricing import Usage, dollars
assert all(dollars(name, Usage(input_tokens=1)) for name in {names})
assert dollars("<synthetic>", Usage()) is None and "genai_prices" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("name", ["deepseek-r1:8b", "gpt-oss:20b", "my-own-model", "opus", ""])
def test_a_local_or_unknown_model_has_no_price(name):
    assert pricing.dollars(name, SHORT) is None


def test_the_users_own_price_comes_first(monkeypatch):
    monkeypatch.setenv("RTO_PRICES", "Qwen3:8b = 0/0, gpt-5.5=1/2/0.1/3, mine=1/.5")
    assert pricing.dollars("qwen3:8b", SHORT) == 0
    assert pricing.dollars("gpt-5.5", SHORT) == pytest.approx(0.001 + 0.004 + 0.003 + 0.012)
    assert pricing.dollars("mine", SHORT) == pytest.approx(0.035 + 0.001)


@pytest.mark.parametrize("prices", ["2/10", "m=2", "m=$2/$10", "m=2/10/", "m=-1/2", "m=1/2/3/4/5", "m=nan/1"])
def test_a_price_that_cannot_be_read_is_named(prices, monkeypatch):
    monkeypatch.setenv("RTO_PRICES", prices)
    with pytest.raises(InputError, match=r"RTO_PRICES: .*my-model=2/10"):
        load_settings()


def test_the_released_path_still_imports():
    from rto_mcp.llm import pricing as released

    assert released is pricing
