import time
from pathlib import Path

import pytest

from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError
from rto_mcp.core.project import standing_instructions


def test_instructions_come_from_the_repository_down_to_the_folder(tmp_path):
    (tmp_path / "repo/.git").mkdir(parents=True)
    (tmp_path / "repo/app").mkdir()
    files = {"CLAUDE.md": "outside", "repo/CLAUDE.md": "root", "repo/AGENTS.md": "root", "repo/app/AGENTS.md": "app"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert standing_instructions(tmp_path / "repo/app") == ["root", "app"]


def test_a_file_written_after_the_run_did_not_instruct_it(tmp_path):
    (tmp_path / "CLAUDE.md").write_text("Never commit.")
    assert standing_instructions(tmp_path, until=time.time() - 86400) == []


@pytest.mark.parametrize("name", ["../outside.jsonl", "link", "~/x", "missing/../../outside.jsonl"])
def test_a_remote_caller_stays_under_the_allowed_folders(tmp_path, name):
    (allowed := tmp_path / "allowed").mkdir()
    (allowed / "link").symlink_to(tmp_path / "outside.jsonl")
    access = Access.for_remote((allowed,))
    assert access.check("run.jsonl") == allowed / "run.jsonl"
    with pytest.raises(InputError, match="outside the folders"):
        access.check(name)


def test_a_server_started_in_the_home_folder_opens_none_of_it(home, monkeypatch):
    assert Access.for_remote().allowed == (Path.cwd(),)
    monkeypatch.chdir(home)
    assert not Access.for_remote().permits(home / "notes")


def written(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def test_rules_imports_and_every_assistants_file_are_read(tmp_path):
    files = {
        "CLAUDE.md": "See @docs/git.md, not `@docs/no.md`, and ask @someone.",
        "docs/git.md": "git @../CLAUDE.md",
        "docs/no.md": "no",
        ".claude/rules/web/style.md": "style",
        "AGENTS.md": "overridden",
        "AGENTS.override.md": "override",
        "GEMINI.md": "gemini",
    }
    assert standing_instructions(written(tmp_path, files))[1:] == ["git @../CLAUDE.md", "override", "gemini", "style"]


def test_the_users_own_file_binds_only_its_assistant(home, tmp_path):
    written(home, {".claude/CLAUDE.md": "@~/mine.md", "mine.md": "mine", ".codex/AGENTS.md": "codex"})
    project = written(tmp_path / "app", {"CLAUDE.md": "app"})
    assert standing_instructions(project, assistant="claude-code") == ["@~/mine.md", "mine", "app"]
    assert standing_instructions(project, assistant="codex") == ["codex", "app"]


def test_a_file_that_is_left_out_is_named(tmp_path):
    project = written(tmp_path, {"private.md": "private", "app/CLAUDE.md": "@../private.md"}) / "app"
    warnings = []
    assert standing_instructions(project, warn=warnings.append) == ["@../private.md"]
    standing_instructions(project, until=0, warn=warnings.append)
    assert "private.md were left out: it is imported from outside" in warnings[0]
    assert "CLAUDE.md were left out: it was changed after the run" in warnings[1]


@pytest.mark.parametrize(
    ("assistant", "texts"),
    [
        ("claude-code", "above claude agents rule"),
        ("codex-exec", "claude override"),
        ("gemini-cli", "claude agents gemini"),
        ("cursor", "claude agents"),
        ("langchain", "claude override gemini rule"),
    ],
)
def test_a_run_is_held_to_the_files_of_its_assistant(tmp_path, assistant, texts):
    files = {"../CLAUDE.md": "above", "CLAUDE.md": "claude", "AGENTS.md": "agents", "AGENTS.override.md": "override"}
    project = written(tmp_path / "app", {".git": "", **files, "GEMINI.md": "gemini", ".claude/rules/a.md": "rule"})
    assert standing_instructions(project, assistant=assistant) == texts.split()
    permits = Access.for_remote((project,)).permits
    assert standing_instructions(project, permits=permits, assistant=assistant) == texts.removeprefix("above").split()


@pytest.mark.parametrize("name", ["GEMINI.md", "AGENTS.override.md"])
def test_a_projects_only_file_holds_for_any_assistant(tmp_path, name):
    assert standing_instructions(written(tmp_path, {".git": "", name: "all"}), assistant="claude-code") == ["all"]


def test_linked_folders_of_rules_are_followed_once(tmp_path):
    written(tmp_path, {"shared/a.md": "shared", "app/.claude/rules/own.md": "own", "app/README.md": "no rule"})
    for link, target in {"app/.claude/rules/x": "shared", "shared/again": "shared", "shared/up": "app"}.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    assert standing_instructions(tmp_path / "app") == ["own", "shared"]


@pytest.mark.parametrize("words", ["**@docs/a.md**", "_@docs/a.md_", "(@docs/a.md)", r"@docs/my\ a.md."])
def test_an_import_may_be_stressed_or_hold_a_space(tmp_path, words):
    written(tmp_path, {"CLAUDE.md": f"See {words}", "docs/a.md": "found", "docs/my a.md": "found"})
    assert standing_instructions(tmp_path)[1:] == ["found"]


def test_a_missing_import_is_named_and_a_person_or_a_package_is_not(tmp_path):
    text, warnings = "@docs/a.md @./RULES @someone @ann.lee @scope/package @scope/chart.js @app.route @/lib/ui", []
    standing_instructions(written(tmp_path, {"CLAUDE.md": text}), warn=warnings.append)
    assert [each.partition(" imports ")[2] for each in warnings] == [
        f"{name}, which is not there" for name in ("docs/a.md", "./RULES")
    ]
