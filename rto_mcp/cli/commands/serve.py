import os
from contextlib import nullcontext
from pathlib import Path

import click

from rto_mcp.cli.options import FILE, model_options, settings
from rto_mcp.cli.output import tell


@click.command()
@click.option("--http", is_flag=True, help="Serve streamable HTTP at /mcp instead of stdio.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs RTO_TOKEN.")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@click.option(
    "--allow",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    multiple=True,
    help="A folder that HTTP clients may use. Default: the working folder, unless it holds your home.",
)
@click.option("--server-name", "names", multiple=True, help="A host name by which HTTP clients reach this server.")
@click.option(
    "--max-store",
    type=click.IntRange(1),
    metavar="MB",
    help="The size of the data folder at which HTTP clients can store no more. Default: 2048.",
)
@click.option("--tools", "tools_file", type=FILE, help="The toolsets and checks that clients may pick by name.")
@click.option("--hooks", is_flag=True, help="Also offer the tool that the hooks of Claude Code and Codex call.")
@click.option("--relay", is_flag=True, help="Also answer `rto hook`, which Gemini CLI's hooks run.")
@model_options
def command(
    http: bool,
    host: str,
    port: int,
    allow: tuple[Path, ...],
    names: tuple[str, ...],
    max_store: int | None,
    tools_file: Path | None,
    hooks: bool,
    relay: bool,
) -> None:
    """Run the MCP server."""
    from rto_mcp.core.access import Access
    from rto_mcp.server.app import Options
    from rto_mcp.server.relay import relaying
    from rto_mcp.server.transports import serve_http, serve_stdio

    # The server starts inside other people's repositories, whose .env must not choose an endpoint.
    trusted = settings(project_env=False)
    if http:
        access = Access.for_remote(allow)
        tell(f"HTTP clients may use: {', '.join(map(str, access.allowed)) or 'no folder'}. Port {port}, path /mcp.")
        options = Options(trusted, access, tools_file, max_store=max_store or Options.max_store)
        serve_http(options, host, port, os.environ.get("RTO_TOKEN", ""), names)
    else:
        project = Path(os.environ.get("CLAUDE_PROJECT_DIR") or Path.cwd())
        with relaying() if relay else nullcontext():
            serve_stdio(Options(trusted, Access(project), tools_file, hooks))
