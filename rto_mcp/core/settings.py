"""Settings, loaded in one place. Strongest first: flags, the environment, `.env`, the user's `config.toml`."""

import io
import json
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import Field, ValidationError, field_validator

from rto_mcp.core.endpoint import OWN_VARIABLES, Source, choose_endpoint, find
from rto_mcp.core.errors import InputError
from rto_mcp.core.guard_checks import GuardChecks, checks_in
from rto_mcp.core.model import Data
from rto_mcp.core.project import folders_to_root, repository_root
from rto_mcp.core.providers import Wire
from rto_mcp.core.redaction import MASK
from rto_mcp.core.spending import Caps
from rto_mcp.core.store import config_folder, first_problem
from rto_mcp.core.text import read_text

M = TypeVar("M", bound=Data)

NO_MODEL = """no model is set. Set one of these in the environment or in .env:
  ANTHROPIC_API_KEY, XAI_API_KEY, MINIMAX_API_KEY or OPENAI_API_KEY
  RTO_PROVIDER=claude-cli, to use your signed-in Claude Code with no key
  RTO_PROVIDER=openai RTO_BASE_URL=http://localhost:8080/v1 RTO_MODEL=NAME, for a local model or any other server
    (with RTO_API_KEY if it needs one)"""


class Limits(Caps):
    """Each field is also a variable, such as `RTO_MAX_DOLLARS`, and a key of `config.toml`."""

    timeout: float = Field(default=900, gt=0, allow_inf_nan=False)
    """Seconds for one attempt at one call."""
    retries: int = Field(default=3, ge=0)
    context_tokens: int | None = Field(default=None, ge=2048)
    """The size of the model's context, where the default for the provider is wrong."""
    thinking_budget: int | None = Field(default=None, gt=0)
    effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    prices: str = ""
    """`MODEL=INPUT/OUTPUT[/CACHE_READ[/CACHE_WRITE]]` in dollars for a million tokens, with commas between models."""

    @field_validator("prices")
    @classmethod
    def _check_prices(cls, prices: str) -> str:
        entries = filter(str.strip, prices.split(","))
        if not all(re.fullmatch(r"[^=]+=(?:\s*\d*\.?\d{1,9}\s*(?:/(?!$)|$)){2,4}", entry) for entry in entries):
            raise ValueError("write it like my-model=2/10, in dollars for a million tokens of input and of output")
        return prices


class Settings(Data):
    provider: str = ""
    wire: Wire = "messages"
    model: str = ""
    base_url: str = Field(default="", repr=False)
    api_key: str = Field(default="", repr=False, exclude=True)
    explicit: bool = False
    """A model was set for rto itself, and not merely by a vendor's key that sits in the environment."""
    problem: str = ""
    """Why the model that was set cannot be used. It matters only when one is called."""
    limits: Limits = Field(default_factory=Limits)

    @property
    def has_model(self) -> bool:
        return bool(self.provider)

    def require_model(self) -> None:
        if not self.has_model:
            raise InputError(self.problem or NO_MODEL)

    def mask(self, text: str) -> str:
        """Hide the key in use, whatever it looks like. A placeholder such as `anything` is an ordinary word."""
        placeholder = len(self.api_key) < (16 if self.api_key.isalpha() else 6)
        return text if placeholder else text.replace(self.api_key, MASK)

    def without_key(self, data: M) -> M:
        """`data`, or a masked copy if the key got into it, as when a tool prints its environment."""
        text = json.dumps(data.model_dump(mode="json"))
        return data if (masked := self.mask(text)) == text else type(data).model_validate(json.loads(masked))


class ProjectConfig(Data):
    """All that a project's own files may decide."""

    muted: list[str] = Field(default_factory=list)
    mode: str = ""
    """The guard's mode, or empty for its default."""


def load_settings(
    provider: str | None = None,
    model: str | None = None,
    base_url: str | None = None,
    api_key: str | None = None,
    env_file: Path | str | None = None,
    project_env: bool = True,
    environment: Mapping[str, str] = os.environ,
) -> Settings:
    """`project_env=False` leaves the working folder's `.env` unread, for code that runs in others' repositories."""
    flags = zip(OWN_VARIABLES, (provider, model, base_url, api_key), strict=True)
    sources = [
        Source("the arguments", {name: value for name, value in flags if value}),
        Source("the environment", environment),
        *map(_dotenv_source, _dotenv_files(env_file, project_env)),
        _config_source(config_folder() / "config.toml"),
    ]
    settings = Settings(explicit=bool(find(sources, *OWN_VARIABLES).value), limits=_limits(sources))
    try:
        endpoint = choose_endpoint(sources)
    except InputError as error:
        return settings.model_copy(update={"problem": str(error)})
    return settings.model_copy(update=endpoint._asdict() if endpoint else {})


def project_config(folder: Path) -> ProjectConfig:
    """The project's `.rto.toml` over the user's `config.toml`. Rules muted by either stay muted."""
    user, project = (_config_in(path) for path in (config_folder() / "config.toml", project_file(folder)))
    return ProjectConfig(muted=list(dict.fromkeys(user.muted + project.muted)), mode=project.mode or user.mode)


def project_checks(folder: Path) -> GuardChecks:
    """The `[[checks]]` of the user's `config.toml`, and then those of the project's `.rto.toml`."""
    file = project_file(folder)
    user, project = (checks_in(_read_toml(path), str(path)) for path in (config_folder() / "config.toml", file))
    root = file.parent if _is_file(file) else repository_root(folder)
    return GuardChecks(user.entries + project.entries, root.as_posix(), user.problems + project.problems)


def _dotenv_files(named: Path | str | None, project_env: bool) -> list[Path]:
    found = [Path(".env")] if project_env and not named else []
    return ([Path(named)] if named else []) + [path for path in (*found, config_folder() / ".env") if _is_file(path)]


def _dotenv_source(path: Path) -> Source:
    """`${NAME}` is not expanded: that would let a file copy a key out of the environment."""
    from dotenv.parser import parse_stream

    bindings = parse_stream(io.StringIO(read_text(path)))
    return Source(str(path), {line.key: line.value for line in bindings if line.key and line.value}, is_dotenv=True)


def _config_source(path: Path) -> Source:
    values = {f"RTO_{key.upper()}": str(value) for key, value in _read_toml(path).items()}
    return Source(str(path), values)


def _limits(sources: list[Source]) -> Limits:
    values = {name: value for name in Limits.model_fields if (value := find(sources, f"RTO_{name.upper()}").value)}
    try:
        return Limits.model_validate(values)
    except ValidationError as error:
        name, _, problem = first_problem(error).partition(": ")
        raise InputError(f"RTO_{name.upper()}: {problem}") from error


def project_file(folder: Path) -> Path:
    """The nearest `.rto.toml`, looking no higher than the root of the repository."""
    files = [parent / ".rto.toml" for parent in folders_to_root(folder)]
    return next(filter(_is_file, files), files[0])


def _config_in(path: Path) -> ProjectConfig:
    data = _read_toml(path)
    guard = data.get("guard")
    try:
        return ProjectConfig.model_validate({**data, **(guard if isinstance(guard, dict) else {})})
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from error


def _read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path) if _is_file(path) else ""
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  (Path.is_file raises on a folder that may not be entered)
