"""What went wrong with one attempt at a call, and how long to wait before the next."""

import json
import random
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

PASSING_STATUSES = (408, 409, 429)
STATUS_OF_ERROR = {"invalid_request_error": 400, "authentication_error": 401, "permission_error": 403}
STATUS_OF_MINIMAX_CODE = {1002: 429, 1004: 401, 1008: 402, 2013: 400, 2049: 401}
REMEDIES = {
    401: "check the key, and that it is set in the same place as the base URL",
    402: "check the account's balance",
    403: "check that the key may use this model",
    404: "check RTO_MODEL and the base URL (a Chat Completions address usually ends in /v1)",
    429: "try again later",
}


class Failure(Exception):
    """One attempt failed. With no status, the connection or the reply was at fault."""

    def __init__(self, detail: str, status: int | None = None, retry_after: float | None = None) -> None:
        super().__init__(detail)
        self.detail, self.status, self.retry_after = detail, status, retry_after

    @property
    def may_pass(self) -> bool:
        return self.status is None or self.status in PASSING_STATUSES or self.status >= 500

    def wait(self, attempt: int) -> float:
        """Seconds: what the server asked for, or else a growing pause with jitter."""
        return min(0.5 * 2.0**attempt, 8) * random.uniform(0.75, 1) if self.retry_after is None else self.retry_after


def status_failure(status: int, headers: Mapping[str, str], body: bytes) -> Failure:
    text = body[:100_000].decode("utf-8", "replace")
    with suppress(ValueError, RecursionError):
        if isinstance(data := json.loads(text), dict):
            text = _message(data.get("error") or data)
    if 300 <= status < 400:
        text = "a redirect, which is not followed because it would carry the key; set the final address"
    return Failure(text, status, retry_after(headers))


def check_for_error(data: dict[str, Any]) -> None:
    """Streams, MiniMax and OpenRouter report some errors inside a reply whose status is 200."""
    if error := data.get("error"):
        fields = error if isinstance(error, dict) else {}
        code = fields.get("code")
        status = code if isinstance(code, int) and 400 <= code < 600 else STATUS_OF_ERROR.get(str(fields.get("type")))
        raise Failure(_message(error), status)
    if isinstance(outcome := data.get("base_resp"), dict) and (code := outcome.get("status_code")):
        raise Failure(f"{outcome.get('status_msg', 'error')} ({code})", STATUS_OF_MINIMAX_CODE.get(code))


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


def _message(error: object) -> str:
    return str(error.get("message") or error) if isinstance(error, dict) else str(error)
