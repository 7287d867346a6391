import click


@click.command()
@click.argument("client", type=click.Choice(["claude-code", "codex", "gemini"]))
def command(client: str) -> None:
    """Answer one hook of CLIENT, with its payload on standard input."""
    from rto_mcp.hook import main

    main(client)
