"""What went wrong with one attempt at a call, and whether and when to make the next."""

import random
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import anyio

from rto_mcp.core.errors import AccountError, BudgetError, ModelError
from rto_mcp.core.text import count, decode
from rto_mcp.core.trace import Usage
from rto_mcp.llm.base import Reply
from rto_mcp.llm.blocks import load_json

LONGEST_WAIT = 120
PASSING_STATUSES = (408, 409, 429)
GATEWAY_TIMEOUTS = (504, 524)
"""The model behind the gateway may well have gone on, and been paid."""
STATUS_OF_ERROR = {
    **dict.fromkeys(("invalid_request_error", "invalid_prompt", "context_length_exceeded"), 400),
    **dict.fromkeys(("bio_policy", "misalignment_policy_violation", "data_residency_mismatch"), 400),
    "authentication_error": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
}
STATUS_OF_MINIMAX_CODE = {1002: 429, 1004: 401, 1008: 402, 1026: 400, 1027: 400, 2013: 400, 2049: 401}
REMEDIES = {
    401: "check the key, and that it is set in the same place as the base URL",
    402: "check the account's balance and its spending limit",
    403: "check that the key may use this model",
    404: "check RTO_MODEL and the base URL (a Chat Completions address usually ends in /v1)",
    429: "try again later",
}
LOST_REPLY = "a reply was lost and asked for again; what it used is missing from the reported tokens"

_NO_MONEY = re.compile(r"insufficient_quota|billing_(?:error|hard_limit)|spend(?:ing)?[ _]limit|credit balance")


@dataclass(eq=False)
class FailedAttempt(ModelError):
    """One attempt failed. With no status, the connection or the reply was at fault."""

    detail: str
    status: int | None = None
    retry_after: float | None = None
    should_retry: bool | None = None
    """Set where the status does not tell."""
    billed: bool = True
    """Whether the provider may charge for more than `usage`."""
    usage: Usage = field(default_factory=Usage)
    """What was reported before it failed."""
    no_money: bool = False
    mended: bool = False
    """The client has learnt what the server rejects, so its next attempt differs and is no retry."""

    def __str__(self) -> str:
        return self.detail

    @property
    def remedy(self) -> str:
        return REMEDIES.get(402 if self.no_money else self.status or 0, "")

    @property
    def may_pass(self) -> bool:
        if self.no_money or self.should_retry is not None:
            return not self.no_money and bool(self.should_retry)
        return self.status is None or self.status in PASSING_STATUSES or self.status >= 500

    def wait(self, attempt: int) -> float:
        """Seconds: what the server asked for, or else a growing pause with jitter."""
        return min(0.5 * 2.0**attempt, 8) * random.uniform(0.75, 1) if self.retry_after is None else self.retry_after


async def retried(attempt: Callable[[], Awaitable[Reply]], retries: int) -> Reply:
    """The first reply that an attempt gives."""
    failures: list[FailedAttempt] = []
    while True:
        try:
            reply = await attempt()
        except BudgetError as error:
            raise BudgetError(f"{error}. Before that, {failures[-1]}") if failures else error from None
        except FailedAttempt as failure:
            if failure.mended:
                continue
            pause = failure.wait(len(failures))
            failures.append(failure)
            if not failure.may_pass or len(failures) > retries or pause > LONGEST_WAIT:
                raise _given_up(failure, len(failures)) from None
            await anyio.sleep(pause)
        else:
            lost = any(failure.billed for failure in failures)
            return reply.model_copy(update={"notes": [*reply.notes, LOST_REPLY]}) if lost else reply


def status_failure(status: int, headers: Mapping[str, str], body: bytes) -> FailedAttempt:
    text = message = decode(body[:100_000])
    with suppress(ValueError, RecursionError):
        if isinstance(data := load_json(text), dict):
            message = _message(data.get("error") or data)
    if 300 <= status < 400:
        message = "a redirect, which is not followed because it would carry the key; set the final address"
    return FailedAttempt(
        message,
        status,
        retry_after(headers),
        should_retry={"true": True, "false": False}.get(headers.get("x-should-retry", "")),
        billed=status in GATEWAY_TIMEOUTS,
        no_money=bool(_NO_MONEY.search(text)),
    )


def check_for_error(data: dict[str, Any]) -> None:
    """Streams, MiniMax and OpenRouter report some errors inside a reply whose status is 200."""
    if error := data.get("error") or (data.get("type") == "error" and data):
        fields = error if isinstance(error, dict) else {}
        code = fields.get("code")
        named = STATUS_OF_ERROR.get(str(code)) or STATUS_OF_ERROR.get(str(fields.get("type")))
        status = code if isinstance(code, int) and 400 <= code < 600 else named
        raise FailedAttempt(_message(error), status, billed=status is None, no_money=bool(_NO_MONEY.search(str(error))))
    if isinstance(outcome := data.get("base_resp"), dict) and (code := outcome.get("status_code")):
        status = STATUS_OF_MINIMAX_CODE.get(code) if isinstance(code, int) else None
        raise FailedAttempt(f"{outcome.get('status_msg', 'error')} ({code})", status, billed=status is None)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The header holds seconds or a date."""
    with suppress(ValueError):
        return max(0, float(headers.get("retry-after-ms", "")) / 1000)
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0, float(value))
    with suppress(ValueError, TypeError):
        return max(0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    return None


def _given_up(failure: FailedAttempt, attempts: int) -> ModelError:
    parts = [failure.detail]
    if attempts > 1:
        parts.append(f"gave up after {count(attempts, 'attempt')}")
    if failure.retry_after and failure.retry_after > LONGEST_WAIT:
        parts.append(f"the server asks for a wait of {failure.retry_after:,.0f} seconds")
    lasting = failure.no_money or failure.status in (401, 402, 404)
    return (AccountError if lasting else ModelError)("; ".join(parts))


def _message(error: object) -> str:
    return str(error.get("message") or error) if isinstance(error, dict) else str(error)


Failure = FailedAttempt  # its name in 0.1.0
