import json
from pathlib import Path

from click.testing import CliRunner

from rto_mcp.analysis import rule as exports
from rto_mcp.analysis.rules import all_rules
from rto_mcp.cli import main
from rto_mcp.core.findings import PatternType


def rto_rules(*arguments):
    return CliRunner().invoke(main, ["rules", *arguments])


def test_the_generated_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "rules.md"
    assert page.read_text(encoding="utf-8") == rto_rules("--markdown").stdout, "rto rules --markdown > docs/rules.md"


def test_all_that_a_rule_may_use_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "analysis.md").read_text(encoding="utf-8")
    assert [name for name in exports.__all__ if f"`{name}`" not in page] == []


def test_a_page_gives_the_rules_counts():
    assert "real sessions: " in rto_rules("work-disputed").stdout


def test_every_rule_says_when_it_is_wrong():
    assert [rule.name for rule in all_rules() if "\n\nWrong when" not in rule.doc] == []


def test_every_pattern_type_has_a_rule():
    assert {json.loads(line)["type"] for line in rto_rules("--json").stdout.splitlines()} == set(PatternType)


def test_a_rule_is_looked_up_by_name_or_type():
    assert "Wrong when" in rto_rules("repeated-failure").stdout
    assert "call-cycle" in rto_rules("circular_reasoning").stdout
    assert "Wrong when" not in rto_rules().stdout


def test_a_mistyped_name_gets_a_suggestion():
    result = rto_rules("repeated-failur")
    assert (result.exit_code, "did you mean repeated-failure?" in result.stderr) == (2, True)
