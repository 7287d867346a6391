"""Is rto set up, does it start, and what have its hooks been deciding?"""

import json
import os
import platform
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from rto_mcp import __version__
from rto_mcp.api.analyze.rules import config_warnings
from rto_mcp.api.install import install, read_receipt
from rto_mcp.api.install.clients import MANIFEST, Client, all_clients
from rto_mcp.api.install.environment import seen_by_server
from rto_mcp.api.install.server_lists import NAME
from rto_mcp.api.install.settings_file import SettingsFile
from rto_mcp.api.install.trust import left_to_user
from rto_mcp.core import store
from rto_mcp.core.errors import InputError, RtoError
from rto_mcp.core.model import Data
from rto_mcp.core.process import Child
from rto_mcp.core.project import instruction_files
from rto_mcp.core.redaction import redact
from rto_mcp.core.settings import Settings, load_settings, project_checks, project_config
from rto_mcp.core.sync import run_sync
from rto_mcp.core.text import count, decode, read_text
from rto_mcp.guard.journal import Decision, journal_file, recent_decisions
from rto_mcp.guard.modes import mode_of

START_SECONDS = 60


class HealthCheck(Data):
    name: str
    ok: bool
    detail: str


class Health(Data):
    checks: list[HealthCheck]
    journal: Path
    decisions: list[Decision]


def diagnose(folder: Path, settings: Callable[[], Settings], last: int = 10) -> Health:
    """Gives the `last` decisions of any kind, and as many again of those that were not silence."""
    probes: dict[str, Callable[[], str]] = {
        "rto": lambda: f"{__version__} on Python {platform.python_version()} ({sys.executable})",
        "data": _data,
        "model": lambda: _model(settings()),
        **{client.name: partial(_client, client, folder, settings) for client in all_clients()},
        "guard": partial(_guard, folder),
    }
    decisions = recent_decisions()
    spoken = [place for place, decision in enumerate(decisions) if decision.action != "silent"]
    shown = sorted({*spoken[-last:], *range(len(decisions))[-last:]})
    checks = [_check(name, probe) for name, probe in probes.items()]
    return Health(checks=checks, journal=journal_file(), decisions=[decisions[place] for place in shown])


def _check(name: str, probe: Callable[[], str]) -> HealthCheck:
    try:
        return HealthCheck(name=name, ok=True, detail=redact(probe()))
    except RtoError as error:
        return HealthCheck(name=name, ok=False, detail=redact(str(error)))


def _data() -> str:
    folder = store.data_folder().absolute()
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"cannot write to {folder}; set RTO_HOME to another folder")
    return str(folder)


def _model(settings: Settings) -> str:
    if problems := [*filter(None, [settings.problem]), *settings.warnings]:
        raise InputError("; ".join(problems))
    return f"{settings.provider} {settings.model}" if settings.has_model else "none; rules and hooks need none"


def _guard(folder: Path) -> str:
    config = project_config(folder)
    if warnings := config_warnings(config):
        raise InputError("; ".join(warnings))
    extras = count(len(project_checks(folder).entries), "check") + "; a review of each request" * config.review
    files = ", ".join(os.path.relpath(file, folder) for file in instruction_files(folder))
    return (
        f"mode {mode_of(config)}; {extras}; muted: {', '.join(config.muted) or 'none'}; instructions: {files or 'none'}"
    )


def _client(client: Client, folder: Path, settings: Callable[[], Settings]) -> str:
    remedy = f"run `rto install {client.name}`"
    if not (command := _registered_command(client)):
        if read_receipt(client).files:
            raise InputError(f"the skill is there but the server is not; {remedy}")
        return "installed from a marketplace" if _from_marketplace(client) else f"not installed; {remedy}"
    if failure := _failure_to_start(command):
        raise InputError(f"the server does not start: {failure}; {remedy}")
    if install(client.name, dry_run=True):
        raise InputError(f"the server starts, but the set-up differs from this version's; {remedy}")
    said = f"installed in {client.skill_folder}; the server starts{_its_model(client, settings())}"
    return ". ".join([said, *left_to_user(client, folder)])


def _its_model(client: Client, here: Settings) -> str:
    """Only a model that was set for rto itself is missed. A vendor's key may be there for something else."""
    if not (lack := what_server_lacks(client, here)):
        return f", with the model {here.model}" if here.has_model else ""
    if here.explicit:
        raise InputError(f"the server starts, but {lack}")
    return f", but {lack}"


def what_server_lacks(client: Client, here: Settings) -> str:
    """What of these settings a server that the client starts would not have, with the remedy."""
    entry = (client.settings and SettingsFile(*client.settings).entry) or {}
    there = load_settings(project_env=False, environment=seen_by_server(client.name, entry))
    lacking = [f"RTO_{name.upper()}" for name, value in here.limits if getattr(there.limits, name) != value]
    if (there.model, there.base_url, there.api_key) != (here.model, here.base_url, here.api_key):
        lacking.insert(0, "model and key")
    if not (lacking and here.has_model):
        return ""
    what, file = ", ".join(lacking), store.config_folder() / ".env"
    if there == load_settings(project_env=False):
        return f"it does not read this folder's .env, and so lacks your {what}; it reads {file}"
    return f"{client.title} does not pass it your {what}; `rto install {client.name} --save-key` keeps that in {file}"


def _registered_command(client: Client) -> list[str]:
    if client.settings:
        return SettingsFile(*client.settings).command
    with suppress(ValueError, LookupError, TypeError):
        server = json.loads(read_text(client.skill_folder / MANIFEST))["mcpServers"][NAME]
        return [server["command"], *server["args"]]
    return []


def _from_marketplace(client: Client) -> bool:
    with suppress(ValueError, LookupError, TypeError):
        plugins = json.loads(read_text(client.folder / "plugins/installed_plugins.json"))["plugins"]
        return any(name.startswith(f"{NAME}@") for name in plugins)
    return False


def _failure_to_start(command: list[str]) -> str:
    """A sound server finds its input closed, and ends without a word."""
    server = Child(command)
    try:
        status = run_sync(server.run, b"", START_SECONDS)
    except TimeoutError:
        return f"it did not end within {START_SECONDS} seconds of its input being closed"
    except InputError as error:
        return str(error)
    last_line = decode(server.stderr).strip().rpartition("\n")[2]
    return (last_line or f"exit status {status}") if status else ""


Check = HealthCheck  # its name in 0.1.0
Diagnosis = Health  # its name in 0.1.0
