"""The arguments by which the library's classes are given a model."""

from rto_mcp import llm
from rto_mcp.core.settings import Settings, load_settings
from rto_mcp.llm.base import Model


def connection(
    api_key: str | None = None,
    base_url: str | None = None,
    model: str | Model | None = None,
    provider: str | None = None,
) -> tuple[Settings, Model | None]:
    """`model` is a name or a `Model`. What is not given comes from the settings, which may name no model."""
    if model is not None and not isinstance(model, str):
        return Settings(model=model.name, explicit=True), model
    settings = load_settings(provider, model, base_url, api_key)
    return settings, llm.connect(settings) if settings.has_model else None


class Connected:
    """The base of a class that calls a model. Having none is an error only when one is needed."""

    def __init__(
        self,
        api_key: str | None = None,
        base_url: str | None = None,
        model: str | Model | None = None,
        *,
        provider: str | None = None,
    ) -> None:
        self.settings, self._model = connection(api_key, base_url, model, provider)
        self.model = self.settings.model

    @property
    def llm(self) -> Model:
        return self._model or llm.connect(self.settings)
