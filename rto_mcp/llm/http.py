"""What the HTTP wire formats share: one attempt at a call, and learning which options a server takes."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, TypeVar
from urllib.parse import urlsplit

import anyio
import httpx2

from rto_mcp.core import providers
from rto_mcp.core.redaction import redact
from rto_mcp.core.settings import Settings
from rto_mcp.core.text import shorten, well_formed
from rto_mcp.core.trace import Usage
from rto_mcp.llm.base import REPLY_TOKENS, OnDelta, Reply, Request
from rto_mcp.llm.blocks import announce
from rto_mcp.llm.events import Json, body_of
from rto_mcp.llm.failures import FailedAttempt, status_failure

T = TypeVar("T")

NEVER = "(?!)"
"""The cue of an option that is not given up."""
SMALLER_REPLIES = (8192, 4096)
"""The limits to try, in tokens, on a model that cannot write as much as it was asked to."""

_TOO_LONG_A_REPLY = re.compile(r"max.?(?:completion|output|new)?.?tokens|in the (?:completion|output)", re.IGNORECASE)


@dataclass(frozen=True)
class Option:
    """Fields that some servers reject. A 400 whose message matches `cue` is taken to be about them."""

    name: str
    fields: Json
    cue: str


class Stream(ABC):
    """Builds, from the events of a stream, the body that a whole reply would have had."""

    def __init__(self, on_delta: OnDelta) -> None:
        self._on_delta = on_delta

    @abstractmethod
    def feed(self, event: Json) -> None: ...

    @abstractmethod
    def finish(self) -> Json | None:
        """None if the stream ended early."""

    def usage(self) -> Usage:
        """What it has reported so far, in a format that reports any before the end."""
        return Usage()


class HttpModel(ABC):
    """`complete` is one attempt, and raises `FailedAttempt`. `Metered` makes the next."""

    def __init__(self, settings: Settings) -> None:
        self.name, self.settings = settings.model, settings
        self._rejected: set[str] = set()
        self._longest_reply: int | None = None

    @abstractmethod
    def _address(self) -> tuple[httpx2.URL, dict[str, str]]:
        """Where a request goes, and its headers."""

    @abstractmethod
    def _body(self, request: Request) -> Json:
        """The fields that every server takes."""

    @abstractmethod
    def _choices(self, request: Request, streamed: bool) -> Iterator[list[Option]]:
        """Lists of alternatives. From each, the first that the server has not rejected is sent."""

    @abstractmethod
    def _stream(self, on_delta: OnDelta) -> Stream: ...

    @abstractmethod
    def _reply(self, data: Json) -> Reply: ...

    @property
    def self_hosted(self) -> bool:
        """Neither the address nor the model is a vendor's, as with llama.cpp, Ollama or vLLM."""
        return not providers.owner_of_url(self.settings.base_url) and not providers.owner_of_model(self.name)

    async def complete(self, request: Request, on_delta: OnDelta | None = None) -> Reply:
        room = min(request.max_tokens, self._longest_reply or request.max_tokens)
        thinking = request.thinking and self.settings.limits.effort != "none"
        sent = request.model_copy(update={"max_tokens": room, "thinking": thinking})
        streamed = on_delta is not None or room > REPLY_TOKENS  # or the connection might be dropped as idle
        options, notes = self._choose(sent, streamed)
        if room < request.max_tokens:
            notes.append(f"{self.name} rejected room for a longer reply; {room:,} tokens were allowed instead")
        body = _merged(self._body(sent), options) | ({"stream": True} if streamed else {})
        try:
            reply = await self._send(body, on_delta)
        except FailedAttempt as failure:
            explained = replace(failure, detail=self._explained(failure), mended=self._learn(failure, options, room))
        else:
            return reply.model_copy(update={"notes": notes, "model": reply.model or self.name})
        raise explained  # out here it has no context, which could show the key

    def _choose(self, request: Request, streamed: bool) -> tuple[list[Option], list[str]]:
        options, notes = [], []
        for alternatives in filter(None, self._choices(request, streamed)):
            usable = [option for option in alternatives if option.name not in self._rejected][:1]
            options += usable
            if usable != alternatives[:1]:
                instead = f"{usable[0].name} was used instead" if usable else "it was left out"
                notes.append(f"{self.name} rejected {alternatives[0].name}; {instead}")
        return options, notes

    def _learn(self, failure: FailedAttempt, options: list[Option], room: int) -> bool:
        """Whether the failure was about something that the next attempt can do without."""
        if failure.status not in (400, 402, 422) or failure.no_money:
            return False
        if culprit := next((one for one in options if re.search(one.cue, failure.detail, re.I | re.DOTALL)), None):
            self._rejected.add(culprit.name)
            return True
        smaller = next((size for size in SMALLER_REPLIES if size < room), None)
        if smaller and _TOO_LONG_A_REPLY.search(failure.detail):
            self._longest_reply = smaller
            return True
        return False

    async def _send(self, body: Json, on_delta: OnDelta | None) -> Reply:
        seconds, (url, headers) = self.settings.limits.timeout, self._address()
        content = well_formed(json.dumps(body, ensure_ascii=False)).encode()
        client = httpx2.AsyncClient(
            headers={"content-type": "application/json"},
            verify=_trusted_certificates(),
            timeout=httpx2.Timeout(None, connect=10),
        )
        with anyio.move_on_after(seconds):
            try:
                async with client, client.stream("POST", url, content=content, headers=headers) as response:
                    if not response.is_success:
                        raise status_failure(response.status_code, response.headers, await response.aread())
                    return await self._read(response, on_delta)
            except httpx2.HTTPError as error:
                raise connection_failure(error) from None
        raise FailedAttempt(f"no reply within {seconds:g} seconds; RTO_TIMEOUT sets the limit", should_retry=False)

    async def _read(self, response: httpx2.Response, on_delta: OnDelta | None) -> Reply:
        if isinstance(body := await body_of(response), dict):
            return announce(_parsed(self._reply, body), on_delta)
        deltas: list[tuple[Literal["thinking", "text"], str]] = []
        stream, begun = self._stream(lambda kind, text: deltas.append((kind, text))), False

        def pass_on() -> None:  # apart from parsing, so that a callback's error is not blamed on the server
            while on_delta and deltas:
                on_delta(*deltas.pop(0))

        try:
            async for event in body:
                begun = True
                _parsed(stream.feed, event)
                pass_on()
            if (data := _parsed(lambda _: stream.finish(), {})) is None:
                raise FailedAttempt("the stream ended before the reply did")
            pass_on()
            return _parsed(self._reply, data)
        except (FailedAttempt, httpx2.HTTPError) as error:
            failure = error if isinstance(error, FailedAttempt) else connection_failure(error)
            raise replace(failure, billed=failure.billed or begun, usage=stream.usage()) from None

    def _explained(self, failure: FailedAttempt) -> str:
        address = urlsplit(self.settings.base_url).netloc.rpartition("@")[2]
        detail = shorten(redact(self.settings.mask(failure.detail)), 400)
        parts = [f"HTTP {failure.status}: {detail}" if failure.status else detail, failure.remedy]
        if failure.status == 401 and not self.settings.api_key:
            parts[1] = "no key was sent: set RTO_API_KEY in the same place as the base URL"
        return f"{self.name} at {address}: {'; '.join(filter(None, parts))}"


def prompt_cache(request: Request) -> list[Option]:
    """Anthropic's. Writing to it costs a quarter more, so it is asked for only where a conversation may go on."""
    may_go_on = request.tools or len(request.messages) > 1
    return [Option("prompt caching", {"cache_control": {"type": "ephemeral"}}, "cache.control")] if may_go_on else []


def connection_failure(error: httpx2.HTTPError) -> FailedAttempt:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return FailedAttempt(f"its certificate is not trusted ({error})", should_retry=False, billed=False)
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
        return FailedAttempt(f"cannot connect ({error or 'timed out'}); check that the server is running", billed=False)
    return FailedAttempt(f"the connection was dropped ({str(error) or type(error).__name__})")


def _merged(body: Json, options: list[Option]) -> Json:
    """Objects of one name are joined. Of other values, the first stays."""
    for option in options:
        for name, value in option.fields.items():
            body[name] = body.get(name, {}) | value if isinstance(value, dict) else body.get(name, value)
    return body


def _parsed(read: Callable[[Json], T], data: Json) -> T:
    try:
        return read(data)
    except (LookupError, TypeError, AttributeError, ValueError):
        raise FailedAttempt(f"a reply that is not in this wire format: {json.dumps(data)}") from None


# Loading the certificates is most of the cost of a client, and a client cannot outlive its event loop.
_trusted_certificates = cache(httpx2.create_ssl_context)
