"""Which of OpenAI's two formats a gateway serves a model in is known only once it has been asked."""

from dataclasses import replace

from rto_mcp.core import providers
from rto_mcp.core.settings import Settings
from rto_mcp.llm.base import OnDelta, Reply, Request
from rto_mcp.llm.chat import ChatModel
from rto_mcp.llm.failures import FailedAttempt
from rto_mcp.llm.responses import ResponsesModel

NO_SUCH_ROUTE = (404, 405, 501)
ONLY_CHAT = "the server has no Responses API, so Chat Completions was used, which keeps no reasoning between calls"


class EitherFormat:
    """Starts with the format in the settings. An address that ends in a format's own route is never left."""

    def __init__(self, settings: Settings) -> None:
        self.name, self._url = settings.model, settings.base_url
        self._chat, self._responses = ChatModel(settings), ResponsesModel(settings)
        self._client = self._responses if settings.wire == "responses" else self._chat
        self._only_chat = False

    async def complete(self, request: Request, on_delta: OnDelta | None = None) -> Reply:
        client = self._client
        try:
            reply = await client.complete(request, on_delta)
        except FailedAttempt as failure:
            if self._url.endswith(client.route):
                raise
            if client is self._responses and failure.status in NO_SUCH_ROUTE and not providers.owner_of_url(self._url):
                self._client, self._only_chat = self._chat, True
            elif client is self._chat and failure.status and "v1/responses" in failure.detail and not self._only_chat:
                self._client = self._responses
            else:
                raise
            raise replace(failure, mended=True) from None
        return reply.model_copy(update={"notes": [ONLY_CHAT, *reply.notes]}) if self._only_chat else reply
