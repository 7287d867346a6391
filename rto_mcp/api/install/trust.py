"""What the user must still trust or switch on before a client runs the guard. rto never does that for them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from rto_mcp.api.install import hook_lists
from rto_mcp.api.install.clients import Client
from rto_mcp.api.install.server_lists import NAME, JsonList, ServerList
from rto_mcp.core.errors import InputError
from rto_mcp.core.text import read_text
from rto_mcp.readers.values import dig, mapping, sequence


def left_to_user(client: Client, folder: Path) -> Iterator[str]:
    """A sentence for each step, without its full stop."""
    if not (client.settings and client.hooks):
        if _parsed(file := client.folder / "settings.json", JsonList()).get("disableAllHooks"):
            yield f"The guard is off until you remove disableAllHooks from {file}"
    elif client.name == "codex":
        yield from _in_codex(_parsed(*client.settings), client.hooks[0])
    else:
        yield from _in_gemini(_parsed(*client.settings), client, folder)


def _in_codex(settings: dict[str, Any], file: Path) -> Iterator[str]:
    """Codex records trust by file, event and place in the list."""
    if dig(settings, "features", "hooks") is False:
        yield "The guard is off until you remove hooks = false from [features] in Codex's config.toml"
    states, waiting = mapping(dig(settings, "hooks", "state")), []
    for event, groups in hook_lists.listed(read_text(file)).items():
        key = re.sub("(?<=.)(?=[A-Z])", "_", event).lower()
        for place in (place for place, group in enumerate(groups) if hook_lists.is_ours(group)):
            state = mapping(states.get(f"{file}:{key}:{place}:0") or states.get(f"{file.resolve()}:{key}:{place}:0"))
            if not state.get("trusted_hash") or state.get("enabled") is False:
                waiting.append(event)
    if waiting:
        yield f"Codex skips the guard until you type /hooks in it, and trust and enable rto's: {', '.join(waiting)}"


def _in_gemini(settings: dict[str, Any], client: Client, folder: Path) -> Iterator[str]:
    if dig(settings, "hooksConfig", "enabled") is False or NAME in sequence(dig(settings, "hooksConfig", "disabled")):
        yield f"The guard is off until you type /hooks enable {NAME} in Gemini CLI, with hooksConfig.enabled not false"
    rules = _parsed(client.folder / "trustedFolders.json", JsonList())
    reaches = {Path(path).parent if rule == "TRUST_PARENT" else Path(path): rule for path, rule in rules.items()}
    nearest = next((reaches[path] for path in (folder, *folder.parents) if path in reaches), "DO_NOT_TRUST")
    if nearest == "DO_NOT_TRUST" and dig(settings, "security", "folderTrust", "enabled") is not False:
        yield "Gemini CLI runs the server and the guard only in a trusted folder, and this one is not trusted yet"


def _parsed(path: Path, syntax: ServerList) -> dict[str, Any]:
    with suppress(InputError, ValueError):
        return mapping(syntax.parse(read_text(path)))
    return {}
