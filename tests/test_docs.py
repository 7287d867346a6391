"""The manual says only what the product does."""

import re
import shlex

import click
import pytest
from click.testing import CliRunner

from rto_mcp.cli import main
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", ROOT / "SKILL.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("skills/*/SKILL.md")]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def text_of(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    titles = re.findall(r"^#+ (.+)", text_of(page), re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)}


def test_the_readme_shows_what_the_demo_prints():
    shown = re.search(r"```text\n(.+?)```", text_of(PAGES[0]), re.DOTALL)[1]
    assert CliRunner().invoke(main, ["demo"]).stdout.startswith(shown)


@each_page
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_every_command_and_flag_exists(page):
    blocks = "".join(re.findall(r"```sh\n(.+?)```", text_of(page), re.DOTALL)).replace("\\\n", " ")
    for line in re.findall(r"(?:^| )rto ([a-z][^|\n]*)", blocks, re.MULTILINE) + re.findall(
        r"`rto ([a-z][^`]*)`", text_of(page)
    ):
        name, *words = shlex.split(line, comments=True)
        command = main.get_command(click.Context(main), name)
        assert command, line
        flags = {"--help", *(flag for option in command.params for flag in option.opts + option.secondary_opts)}
        assert {word for word in words if re.fullmatch(r"--?[a-z][a-z-]*", word)} <= flags, line
