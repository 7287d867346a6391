import click

from rto_mcp.cli.options import json_option, model_options, settings, text_of
from rto_mcp.cli.output import print_json, print_lines, tell
from rto_mcp.core.errors import ModelError


@click.command()
@click.argument("words", metavar="[MODE] [PROBLEM] | off | status", nargs=-1)
@click.option("--context", default="", help="Background facts.")
@click.option("--constraint", "constraints", multiple=True, help="Something that the answer must meet.")
@click.option("--example", "examples", multiple=True, help="An input and its right output.")
@click.option("--check", metavar="COMMAND", help="Gets each answer on standard input; exit status 0 verifies it.")
@click.option("--valid-only", is_flag=True, help="A pass of --check shows validity only, so search on.")
@click.option("--auto-escalate", is_flag=True, help="Move up a mode while confidence is under 0.5.")
@click.option("--max-calls", type=click.IntRange(1), help="Replace the mode's cap on model calls.")
@click.option("--max-tokens", type=click.IntRange(1), help="Replace the mode's cap on tokens.")
@click.option("--max-seconds", type=click.FloatRange(0, min_open=True), help="Replace the mode's cap on time.")
@click.option("--auto-detect/--no-auto-detect", default=None, help="Whether hard prompts get guidance in this project.")
@json_option
@model_options
def command(
    words: tuple[str, ...],
    context: str,
    constraints: tuple[str, ...],
    examples: tuple[str, ...],
    check: str | None,
    valid_only: bool,
    auto_escalate: bool,
    max_calls: int | None,
    max_tokens: int | None,
    max_seconds: float | None,
    auto_detect: bool | None,
    as_json: bool,
) -> None:
    """Solve a hard problem by search, or set this project's thinking mode.

    MODE is shallow, medium, deep or exhaustive, and stays set. A PROBLEM of - is read from standard input.
    """
    from rto_mcp.api.think import apply_command, scope_of
    from rto_mcp.core.access import Access
    from rto_mcp.reasoning.command import parse_words

    parsed, scope = parse_words(words or ([] if auto_detect is None else ["status"])), scope_of(Access())
    report = apply_command(parsed, scope, auto_detect)
    if not parsed.problem:
        return print_json(report) if as_json else print_lines([report.message])

    from rto_mcp.api.think.searches import new_search, solve_and_wait
    from rto_mcp.core.redaction import redacted
    from rto_mcp.core.spending import Caps
    from rto_mcp.reasoning.verifier import command_verifier
    from rto_mcp.reasoning.wording import format_result

    if valid_only and not check:
        raise click.UsageError("--valid-only says what a pass of --check means, so it needs --check")
    verifier = command_verifier(check, settles=not valid_only) if check else None
    text = text_of(parsed.problem)
    problem = {"description": text, "context": context, "constraints": constraints, "examples": examples}
    stored = new_search(problem, scope, auto_escalate=auto_escalate)
    caps = Caps(max_calls=max_calls, max_tokens=max_tokens, max_seconds=max_seconds)
    result = solve_and_wait(stored, settings(), verifier, caps, on_progress=tell)
    if as_json:
        print_json(redacted(result))
    else:
        print_lines([format_result(result)])
    if result.answer is None:
        raise ModelError("the search ended with no answer; raise its caps or use a deeper mode")
