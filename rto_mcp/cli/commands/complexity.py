import click

from rto_mcp.cli.options import json_option, text_of
from rto_mcp.cli.output import print_json, print_lines


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("texts", metavar="TEXT...", nargs=-1, required=True)
@json_option
def command(texts: tuple[str, ...], as_json: bool) -> None:
    """Say how hard each request is: none, cot, tot or mcts.

    Quote each TEXT; - reads one from standard input. No model is called.
    """
    from rto_mcp.reasoning.complexity import detect_complexity

    for text in texts:
        found = detect_complexity(text_of(text))
        if as_json:
            print_json(found)
        else:
            signals = ", ".join(f"{name} {points:+g}" for name, points in found.signals.items() if points)
            print_lines([f"{found.level:<4} {found.score:>4.1f}  {signals}".rstrip()])
