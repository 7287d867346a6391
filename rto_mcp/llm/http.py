"""What the HTTP wire formats share: timeouts, retries, streams, and learning which options a server takes."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, Protocol, TypeVar
from urllib.parse import urlsplit

import anyio
import httpx2

from rto_mcp.core import providers
from rto_mcp.core.errors import ModelError
from rto_mcp.core.redaction import redact
from rto_mcp.core.settings import Settings
from rto_mcp.core.text import count, shorten, well_formed
from rto_mcp.llm.base import OnDelta, Reply, Request
from rto_mcp.llm.blocks import announce
from rto_mcp.llm.failures import REMEDIES, Failure, check_for_error, status_failure

Json = dict[str, Any]
T = TypeVar("T")

LONGEST_WAIT = 120
LONGEST_WHOLE_REPLY = 16_000
"""With room for more tokens than this a reply is streamed, so that the connection is not dropped as idle."""


@dataclass(frozen=True)
class Option:
    """Fields that some servers reject. A 400 whose message matches `cue` is taken to be about them."""

    name: str
    fields: Json
    cue: str


class Stream(Protocol):
    """Builds, from the events of a stream, the body that a whole reply would have had."""

    def feed(self, event: Json) -> None: ...

    def finish(self) -> Json | None:
        """None if the stream ended early."""
        ...


class HttpModel(ABC):
    def __init__(self, settings: Settings) -> None:
        self.name, self.settings = settings.model, settings
        self._rejected: set[str] = set()

    @abstractmethod
    def _body(self, request: Request) -> Json:
        """The fields that every server takes."""

    @abstractmethod
    def _choices(self, request: Request, streamed: bool) -> Iterator[list[Option]]:
        """Lists of alternatives. From each, the first that the server has not rejected is sent."""

    @abstractmethod
    def _post(self, client: httpx2.AsyncClient, body: Json) -> AbstractAsyncContextManager[httpx2.Response]: ...

    @abstractmethod
    def _stream(self, on_delta: OnDelta) -> Stream: ...

    @abstractmethod
    def _reply(self, data: Json) -> Reply: ...

    @property
    def self_hosted(self) -> bool:
        """Neither the address nor the model is a vendor's, as with llama.cpp, Ollama or vLLM."""
        return not providers.owner_of_url(self.settings.base_url) and not providers.owner_of_model(self.name)

    async def complete(self, request: Request, on_delta: OnDelta | None = None) -> Reply:
        streamed = on_delta is not None or request.max_tokens > LONGEST_WHOLE_REPLY
        attempt = 0
        while True:
            options, notes = self._choose(request, streamed)
            body = _merged(self._body(request), options) | ({"stream": True} if streamed else {})
            try:
                reply = await self._attempt(body, on_delta)
            except Failure as failure:
                if culprit := _culprit(failure, options):
                    self._rejected.add(culprit.name)
                    continue
                pause = failure.wait(attempt)
                attempt += 1
                if not failure.may_pass or attempt > self.settings.limits.retries or pause > LONGEST_WAIT:
                    raise self._error(failure, attempt) from None  # the cause could show the key
                await anyio.sleep(pause)
            else:
                return reply.model_copy(update={"notes": notes, "model": reply.model or self.name})

    def _choose(self, request: Request, streamed: bool) -> tuple[list[Option], list[str]]:
        options, notes = [], []
        for alternatives in filter(None, self._choices(request, streamed)):
            usable = [option for option in alternatives if option.name not in self._rejected][:1]
            options += usable
            if usable != alternatives[:1]:
                instead = f"{usable[0].name} was used instead" if usable else "it was left out"
                notes.append(f"{self.name} rejected {alternatives[0].name}; {instead}")
        return options, notes

    async def _attempt(self, body: Json, on_delta: OnDelta | None) -> Reply:
        seconds = self.settings.limits.timeout
        body = json.loads(well_formed(json.dumps(body, ensure_ascii=False)), parse_constant=str)
        client = httpx2.AsyncClient(verify=_trusted_certificates(), timeout=httpx2.Timeout(None, connect=10))
        try:
            with anyio.move_on_after(seconds):
                async with client, self._post(client, body) as response:
                    if not response.is_success:
                        raise status_failure(response.status_code, response.headers, await response.aread())
                    return await self._read(response, on_delta)
        except httpx2.HTTPError as error:
            raise connection_failure(error) from None
        raise ModelError(f"{self.name} gave no reply within {seconds:g} seconds; RTO_TIMEOUT sets the limit")

    async def _read(self, response: httpx2.Response, on_delta: OnDelta | None) -> Reply:
        """Servers do not always stream when asked to, nor label a stream, so the content decides."""
        deltas: list[tuple[Literal["thinking", "text"], str]] = []
        stream, whole, streamed = self._stream(lambda kind, text: deltas.append((kind, text))), [], False

        def pass_on() -> None:  # apart from parsing, so that a callback's error is not blamed on the server
            while on_delta and deltas:
                on_delta(*deltas.pop(0))

        async for line in _lines(response):
            if not line.startswith(b"data:"):
                whole.append(line)
            elif payload := line.removeprefix(b"data:").strip():
                streamed = True
                _parsed(stream.feed, {"type": "done"} if payload == b"[DONE]" else _decoded(payload))
                pass_on()
        if not streamed:
            return announce(_parsed(self._reply, _decoded(b"\n".join(whole))), on_delta)
        if (data := stream.finish()) is None:
            raise Failure("the stream ended before the reply did")
        pass_on()
        return _parsed(self._reply, data)

    def _error(self, failure: Failure, attempts: int) -> ModelError:
        address = urlsplit(self.settings.base_url).netloc.rpartition("@")[2]
        detail = shorten(redact(self.settings.mask(failure.detail)), 400)
        parts = [f"HTTP {failure.status}: {detail}" if failure.status else detail]
        if attempts > 1:
            parts.append(f"gave up after {count(attempts, 'attempt')}")
        if failure.retry_after and failure.retry_after > LONGEST_WAIT:
            parts.append(f"the server asks for a wait of {failure.retry_after:,.0f} seconds")
        if failure.status == 401 and not self.settings.api_key:
            parts.append("no key was sent: set RTO_API_KEY in the same place as the base URL")
        elif failure.status in REMEDIES:
            parts.append(REMEDIES[failure.status])
        return ModelError(f"{self.name} at {address}: {'; '.join(parts)}")


def connection_failure(error: BaseException) -> Failure:
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
        return Failure(f"cannot connect ({error or 'timed out'}); check that the server is running")
    return Failure(f"the connection was dropped ({str(error) or type(error).__name__})")


def _culprit(failure: Failure, options: list[Option]) -> Option | None:
    if failure.status not in (400, 422):
        return None
    return next((option for option in options if re.search(option.cue, failure.detail, re.I | re.DOTALL)), None)


def _merged(body: Json, options: list[Option]) -> Json:
    for option in options:
        for name, value in option.fields.items():
            body[name] = body[name] | value if name in body else value
    return body


async def _lines(response: httpx2.Response) -> AsyncIterator[bytes]:
    """Split on newlines alone: text splitting would also cut at U+2028 inside a JSON string."""
    pending = b""
    async for chunk in response.aiter_bytes():
        *lines, pending = (pending + chunk).split(b"\n")
        for line in lines:
            yield line
    yield pending


def _decoded(payload: bytes) -> Json:
    text = payload.decode("utf-8-sig", "replace")
    try:
        data = json.loads(well_formed(json.dumps(json.loads(text), ensure_ascii=False)))
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise Failure(f"a reply that is not a valid JSON object: {text or '(empty)'}")
    check_for_error(data)
    return data


def _parsed(read: Callable[[Json], T], data: Json) -> T:
    try:
        return read(data)
    except (LookupError, TypeError, AttributeError, ValueError):
        raise Failure(f"a reply that is not in this wire format: {json.dumps(data)}") from None


# Loading the certificates is most of the cost of a client, and a client cannot outlive its event loop.
_trusted_certificates = cache(httpx2.create_ssl_context)
