import click

from rto_mcp.cli.options import json_option
from rto_mcp.cli.output import print_json, print_text


@click.command()
@click.argument("name", default="")
@click.option("--markdown", is_flag=True, help="Print the rules' pages as one Markdown document.")
@json_option
def command(name: str, markdown: bool, as_json: bool) -> None:
    """List the rules, or say what one looks for and when it is wrong.

    NAME is a rule, or a pattern type such as circular_reasoning.
    """
    from rto_mcp.api.analyze.rules import find_rules
    from rto_mcp.report.rules import rule_list, rule_page, rules_markdown

    rules = find_rules(name)
    if as_json:
        for rule in rules:
            print_json({key: getattr(rule, key) for key in ("name", "type", "severity", "live", "summary", "doc")})
    elif markdown:
        print_text(rules_markdown(rules))
    else:
        print_text("\n\n".join(map(rule_page, rules)) if name else rule_list(rules))
