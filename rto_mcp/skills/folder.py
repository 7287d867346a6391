"""Where a skill is written: under the output folder, and over nothing unless asked."""

import os
import re
import unicodedata
from pathlib import Path

from rto_mcp.core.errors import InputError, StoreError
from rto_mcp.core.store import write_atomic
from rto_mcp.core.text import shorten
from rto_mcp.skills import render
from rto_mcp.skills.skill import Skill

LONGEST_NAME = 64


def skill_folder(name: str, output_dir: Path, force: bool = False) -> Path:
    """`My_Agent` becomes `my-agent`, as the Agent Skills format requires. A path is refused."""
    slug = re.sub(r"[\s_-]+", "-", unicodedata.normalize("NFKC", name).lower()).strip("-")
    if not slug.replace("-", "").isalnum() or len(slug) > LONGEST_NAME:
        raise InputError(
            f"{shorten(name, 80)!r} cannot name a skill; use up to {LONGEST_NAME} letters, digits and hyphens"
        )
    folder = output_dir / slug
    if os.path.lexists(folder) and not force:
        raise InputError(f"{folder} exists; choose another name, or replace it with --force (force=True)")
    if folder.is_symlink() or (folder / "references").is_symlink():
        raise InputError(f"{folder} is or holds a link to another place; remove the link or choose another name")
    return folder


def write_skill(skill: Skill, name: str, output_dir: Path, title: str | None = None, force: bool = False) -> Path:
    """The path of SKILL.md, which is written last. Files that the user added to the folder stay."""
    folder = skill_folder(name, output_dir, force)
    files = render.files(skill, folder.name, title)
    try:
        (folder / "references").mkdir(parents=True, exist_ok=force)
        for stale in {f"references/{file}" for file in render.REFERENCES} - files.keys():
            (folder / stale).unlink(missing_ok=True)
    except OSError as error:
        raise StoreError(f"cannot write {folder}: {error.strerror}") from error
    for file, text in files.items():
        write_atomic(folder / file, text, mode=0o644)
    return folder / "SKILL.md"
