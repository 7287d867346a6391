"""Which of the user's variables reach a server that a client starts, and a home for a key that does not.

Codex passes on the variables that its settings name. Gemini CLI withholds whatever looks secret. Its settings could
refer to a variable, but `gemini mcp add` then writes the value into them, so the key goes into rto's own `.env`.
"""

import os
import re
from pathlib import Path

from rto_mcp.api.install.server_lists import Entry
from rto_mcp.core import store
from rto_mcp.core.endpoint import OWN_VARIABLES
from rto_mcp.core.errors import InputError
from rto_mcp.core.providers import PROVIDERS
from rto_mcp.core.settings import Limits, load_settings
from rto_mcp.core.text import read_text

VENDORS_VARIABLES = [name for one in PROVIDERS.values() for name in (*one.key_variables, *one.url_variables)]
LIMITS_VARIABLES = [f"RTO_{name.upper()}" for name in Limits.model_fields]
FOR_CODEX = (
    *OWN_VARIABLES,
    *VENDORS_VARIABLES,
    *LIMITS_VARIABLES,
    *("RTO_GUARD", "RTO_NESTED"),
    *("RTO_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME"),
    *("ANTHROPIC_CUSTOM_HEADERS", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE"),
)

_WITHHELD_BY_GEMINI = re.compile("KEY|TOKEN|SECRET|PASSW|AUTH|CRED|PRIVATE|CERT", re.IGNORECASE)


def seen_by_server(client_name: str, entry: Entry) -> dict[str, str]:
    """This process's variables, as far as the client would pass them on to the server that `entry` describes."""
    inherited = dict(os.environ)
    if client_name == "codex":
        inherited = {name: value for name, value in inherited.items() if name in (entry.get("env_vars") or ())}
    elif client_name == "gemini":
        inherited = {name: value for name, value in inherited.items() if not _WITHHELD_BY_GEMINI.search(name)}
    own = entry["env"] if isinstance(entry.get("env"), dict) else {}
    return inherited | {name: os.path.expandvars(str(value)) for name, value in own.items()}


def key_to_save() -> tuple[Path, str]:
    """The user's `.env` with the key of the environment in it, and with all that says where that key may go."""
    settings, path = load_settings(project_env=False), store.config_folder() / ".env"
    settings.require_model()
    in_use = {settings.api_key, settings.base_url} - {""}
    values = {name: value.strip() for name, value in os.environ.items() if value.strip()}
    names = [name for name in VENDORS_VARIABLES if values.get(name, "").rstrip("/") in in_use]
    names += [name for name in OWN_VARIABLES if name in values]
    names += [name for name in LIMITS_VARIABLES if name in values and _WITHHELD_BY_GEMINI.search(name)]
    if not names:
        raise InputError("--save-key found no key in the environment; export one first")
    lines = read_text(path).splitlines() if path.is_file() else []
    replaced = re.compile(rf"\s*(?:export\s+)?(?:{'|'.join(names)})\s*=", re.IGNORECASE)
    quoted = {name: re.sub(r"(['\\])", r"\\\1", values[name]) for name in names}
    lines = [line for line in lines if not replaced.match(line)] + [f"{name}='{quoted[name]}'" for name in names]
    return path, "\n".join(lines) + "\n"
