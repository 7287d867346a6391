"""Settings, loaded in one place. Strongest first: flags, the environment, `.env`, the user's `config.toml`."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import Field, ValidationError, field_validator

from rto_mcp.core.endpoint import OWN_VARIABLES, SettingsSource, choose_endpoint, find
from rto_mcp.core.errors import InputError
from rto_mcp.core.guard_checks import GuardChecks, checks_in
from rto_mcp.core.model import Data
from rto_mcp.core.project import folders_to_root, repository_root
from rto_mcp.core.providers import PROVIDERS, Wire
from rto_mcp.core.redaction import MASK
from rto_mcp.core.settings_files import is_file, read_dotenv, read_toml, unknown_keys, unknown_variables
from rto_mcp.core.spending import Caps
from rto_mcp.core.store import config_folder, first_problem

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
    warnings: list[str] = Field(default_factory=list, exclude=True)
    """What the files of settings hold that has no effect."""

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
    review: bool = False
    """Whether a fresh reader reviews each request that changed files."""
    warnings: list[str] = Field(default_factory=list, exclude=True)
    """What the files hold that has no effect."""


_GUARD_KEYS = [name for name in ProjectConfig.model_fields if name != "warnings"]
_PROJECT_KEYS = [*_GUARD_KEYS, "guard", "checks"]
_VARIABLES = [*OWN_VARIABLES, *(f"RTO_{name.upper()}" for name in Limits.model_fields)]
_USER_KEYS = [*_PROJECT_KEYS, *(name.removeprefix("RTO_").lower() for name in _VARIABLES)]
_VARIABLES += [name for one in PROVIDERS.values() for name in (*one.key_variables, *one.url_variables)]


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
    dotenvs = {path: read_dotenv(path, _VARIABLES) for path in _dotenv_files(env_file, project_env)}
    config = read_toml(config_file := config_folder() / "config.toml")
    warnings = [warning for _, each in dotenvs.values() for warning in each] + _unread(config_file, config, _USER_KEYS)
    warnings += unknown_variables(environment, _VARIABLES)
    sources = [
        SettingsSource("the arguments", {name: value for name, value in flags if value}),
        SettingsSource("the environment", environment),
        *(SettingsSource(str(path), values, is_dotenv=True) for path, (values, _) in dotenvs.items()),
        SettingsSource(str(config_file), {f"RTO_{key.upper()}": str(value) for key, value in config.items()}),
    ]
    settings = Settings(explicit=bool(find(sources, *OWN_VARIABLES).value), limits=_limits(sources), warnings=warnings)
    try:
        endpoint = choose_endpoint(sources)
    except InputError as error:
        return settings.model_copy(update={"problem": str(error)})
    return settings.model_copy(update=endpoint._asdict() if endpoint else {})


def project_config(folder: Path) -> ProjectConfig:
    """The project's `.rto.toml` over the user's `config.toml`. Rules muted by either stay muted."""
    user = _config_in(config_folder() / "config.toml", _USER_KEYS)
    project = _config_in(project_file(folder), _PROJECT_KEYS)
    muted = list(dict.fromkeys(user.muted + project.muted))
    mode, review = project.mode or user.mode, project.review or user.review
    return ProjectConfig(muted=muted, mode=mode, review=review, warnings=user.warnings + project.warnings)


def project_checks(folder: Path) -> GuardChecks:
    """The `[[checks]]` of the user's `config.toml`, and then those of the project's `.rto.toml`."""
    file = project_file(folder)
    user, project = (checks_in(read_toml(path), str(path)) for path in (config_folder() / "config.toml", file))
    root = file.parent if is_file(file) else repository_root(folder)
    return GuardChecks(user.entries + project.entries, root.as_posix(), user.problems + project.problems)


def _dotenv_files(named: Path | str | None, project_env: bool) -> list[Path]:
    found = [Path(".env")] if project_env and not named else []
    return ([Path(named)] if named else []) + [path for path in (*found, config_folder() / ".env") if is_file(path)]


def _limits(sources: list[SettingsSource]) -> Limits:
    values = {name: value for name in Limits.model_fields if (value := find(sources, f"RTO_{name.upper()}").value)}
    try:
        return Limits.model_validate(values)
    except ValidationError as error:
        name, _, problem = first_problem(error).partition(": ")
        raise InputError(f"RTO_{name.upper()}: {problem}") from error


def project_file(folder: Path) -> Path:
    """The nearest `.rto.toml`, looking no higher than the root of the repository."""
    files = [parent / ".rto.toml" for parent in folders_to_root(folder)]
    return next(filter(is_file, files), files[0])


def _config_in(path: Path, known: list[str]) -> ProjectConfig:
    data = read_toml(path)
    guard, warnings = data.get("guard"), [*_unread(path, data, known), *checks_in(data, str(path)).problems]
    try:
        return ProjectConfig.model_validate(
            {**data, **(guard if isinstance(guard, dict) else {}), "warnings": warnings}
        )
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from error


def _unread(path: Path, data: Mapping[str, object], known: list[str]) -> list[str]:
    """The keys that choose a model or a limit are read in either case."""
    data = {key: value for key, value in data.items() if key.lower() not in set(known) - set(_PROJECT_KEYS)}
    return list(unknown_keys(path, data, known, {"guard": [*_GUARD_KEYS, "checks"]}))
