"""What each client needs, and where it keeps it."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import rto_mcp
from rto_mcp.api.install.environment import FOR_CODEX
from rto_mcp.api.install.hook_lists import Groups, for_codex, for_gemini
from rto_mcp.api.install.server_lists import NAME, Entry, JsonList, ServerList, TomlList
from rto_mcp.core.assistants import claude_folder, codex_folder, gemini_folder
from rto_mcp.core.errors import InputError
from rto_mcp.core.text import read_text

SKILL = "reasoning-trace-optimizer"
MANIFEST = ".claude-plugin/plugin.json"


def server_entry(*flags: str) -> Entry:
    """With -P, a module in the project that the client opens cannot stand in for one of rto's."""
    return {"command": sys.executable, "args": ["-P", "-m", "rto_mcp", "serve", *flags]}


@dataclass(frozen=True)
class Client:
    name: str
    title: str
    folder: Path
    settings: tuple[Path, ServerList] | None = None
    """The file that lists its servers. Claude Code needs none: it loads a whole plugin from its skills folder."""
    variables: tuple[str, ...] = ()
    """Those that it passes to the server only if its entry names them."""
    hooks: tuple[Path, Groups] | None = None
    """The file that lists its hooks, and rto's own."""
    flag: str = ""
    """What `rto serve` needs to answer those hooks."""

    @property
    def skill_folder(self) -> Path:
        return self.folder / "skills" / SKILL

    def skill_files(self) -> dict[str, str]:
        """The text of each file of the skill folder, by relative path."""
        source = _plugin_source()
        files = {"SKILL.md": read_text(source / "SKILL.md")}
        if self.settings is None:
            texts = sorted([*source.glob("skills/**/*.md"), *source.glob("agents/*.md")])
            for path in (source / ".claude-plugin/hooks.json", *texts):
                files[path.relative_to(source).as_posix()] = read_text(path)
            manifest = json.loads(read_text(source / MANIFEST))
            manifest["mcpServers"][NAME] = server_entry("--hooks")
            files[MANIFEST] = json.dumps(manifest, indent=2) + "\n"
        return files


def all_clients() -> list[Client]:
    codex, gemini = codex_folder(), gemini_folder()
    codex_hooks, gemini_hooks = (codex / "hooks.json", for_codex()), (gemini / "settings.json", for_gemini())
    return [
        Client("claude-code", "Claude Code", claude_folder()),
        Client("codex", "Codex", codex, (codex / "config.toml", TomlList()), FOR_CODEX, codex_hooks, "--hooks"),
        Client("gemini", "Gemini CLI", gemini, (gemini / "settings.json", JsonList()), (), gemini_hooks, "--relay"),
    ]


def find_client(name: str) -> Client:
    """`claude` and `gemini-cli` are understood too."""
    for client in all_clients():
        if name.lower().removesuffix("-cli").removesuffix("-code") == client.name.removesuffix("-code"):
            return client
    raise InputError(
        f"rto sets up claude-code, codex and gemini, not {name!r}. In any other client, such as Cursor or VS Code, "
        f"add a stdio server with {json.dumps(server_entry())}"
    )


def _plugin_source() -> Path:
    """A wheel carries the plugin's files inside the package; a checkout has them at its root."""
    package = Path(rto_mcp.__file__).parent
    return package / "plugin" if (package / "plugin" / MANIFEST).is_file() else package.parent
