"""Register rto with a client, and take it out again. Every refusal comes before the first write."""

import hashlib
import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import Field

from rto_mcp.api.install.clients import Client, find_client
from rto_mcp.api.install.environment import key_to_save
from rto_mcp.api.install.server_lists import JsonList, ServerList
from rto_mcp.api.install.settings_file import SettingsFile
from rto_mcp.core import store
from rto_mcp.core.errors import InputError, StoreError
from rto_mcp.core.model import Data

RECEIPT = ".rto-install.json"


class Installation(Data):
    """What an installation did. It is kept in the skill folder."""

    files: dict[str, str] = Field(default_factory=dict)
    """The digest of each file written to the skill folder."""
    added: str = ""
    """The text put into the client's settings."""
    added_hooks: list[str] = Field(default_factory=list)
    """The pieces of text put into its list of hooks."""
    created: list[Path] = Field(default_factory=list)
    """The folders and the settings files that did not exist before."""


class FileChange(Data):
    action: Literal["create", "update", "remove", "back up"]
    path: Path
    text: str = Field(default="", repr=False)
    private: bool = False


def install(client_name: str, dry_run: bool = False, *, save_key: bool = False) -> list[FileChange]:
    """The changes made or, in a dry run, needed. None are needed the second time.

    `save_key` copies the model's key from the environment to the user's own `.env`, which every server reads.
    """
    client = find_client(client_name)
    old, files = read_receipt(client), client.skill_files()
    changes = _skill_changes(client, old, files)
    receipt = Installation(files={name: _digest(text.encode()) for name, text in files.items()})
    needed = [client.folder, client.skill_folder.parent]
    if client.settings and client.hooks:
        settings, hooks = _files(client.settings, client.hooks[0])
        if is_outdated := hooks.hooks != client.hooks[1]:
            hooks.remove_hooks(old.added_hooks)
        receipt.added = settings.register(old.added, client.variables, client.flag)
        receipt.added_hooks = hooks.add_hooks(client.hooks[1]) if is_outdated else old.added_hooks
        for file in dict.fromkeys((settings, hooks)):
            changes += _writing(file.path, file.content)
            needed.append(file.path)
    if save_key:
        changes += [change.model_copy(update={"private": True}) for change in _writing(*key_to_save())]
    receipt.created = [path for path in needed if path in old.created or not path.exists()]
    if not dry_run:
        _check_writable(changes)
        if receipt != old:
            store.save(client.skill_folder / RECEIPT, "installation", receipt)
        _apply(changes)
    return changes


def uninstall(client_name: str, dry_run: bool = False) -> list[FileChange]:
    client = find_client(client_name)
    receipt = read_receipt(client)
    changes = _skill_changes(client, receipt, {})
    if client.settings and client.hooks:
        settings, hooks = _files(client.settings, client.hooks[0])
        saved = {file: file.text for file in (settings, hooks)}
        hooks.remove_hooks(receipt.added_hooks)
        settings.unregister(receipt.added)
        for file in (file for file, text in saved.items() if file.text != text):
            if file.path in receipt.created and not file.text:
                changes.append(FileChange(action="remove", path=file.path))
            else:
                changes += _writing(file.path, file.content)
    if not dry_run:
        _check_writable(changes)
        _apply(changes)
        if receipt.files:
            _apply([FileChange(action="remove", path=client.skill_folder / RECEIPT)])
            for folder in sorted([*client.skill_folder.glob("**"), *receipt.created], reverse=True):
                with suppress(OSError):  # it holds something of the user's
                    folder.rmdir()
    return changes


def read_receipt(client: Client) -> Installation:
    path = client.skill_folder / RECEIPT
    return store.load(path, "installation", Installation) if path.exists() else Installation()


def _files(servers: tuple[Path, ServerList], hooks: Path) -> tuple[SettingsFile, SettingsFile]:
    """The file of a client's servers and that of its hooks, which may be the same."""
    settings = SettingsFile(*servers)
    return settings, settings if hooks == settings.path else SettingsFile(hooks, JsonList())


def _skill_changes(client: Client, old: Installation, files: dict[str, str]) -> list[FileChange]:
    """Bring the skill folder from what `old` lists to `files`. A file that the user edited is kept as a backup."""
    changes = []
    for name in sorted({*old.files, *files}):
        path, saved = client.skill_folder / name, _content(client.skill_folder / name)
        if name in files and saved == files[name].encode():
            continue
        if saved is not None and name not in old.files:
            raise InputError(f"{path} exists and was not put there by rto; move {client.skill_folder} away first")
        if saved is not None and _digest(saved) != old.files[name]:
            changes.append(FileChange(action="back up", path=path))
        elif saved is not None and name not in files:
            changes.append(FileChange(action="remove", path=path))
        if name in files:
            changes += _writing(path, files[name])
    return changes


def _writing(path: Path, text: str) -> list[FileChange]:
    saved = _content(path)
    return (
        []
        if saved == text.encode()
        else [FileChange(action="create" if saved is None else "update", path=path, text=text)]
    )


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _check_writable(changes: list[FileChange]) -> None:
    for change in changes:
        if change.action == "update" and not os.access(change.path, os.W_OK):
            raise InputError(f"{change.path} is read-only; make it writable and try again. Nothing was changed")


def _apply(changes: list[FileChange]) -> None:
    """A settings file keeps its permissions, and a link to one stays a link."""
    for change in changes:
        path = change.path
        try:
            if change.action == "remove":
                path.unlink()
            elif change.action == "back up":
                path.replace(path.with_name(f"{path.name}.bak"))
            else:
                mode = stat.S_IMODE(path.stat().st_mode) if path.exists() and not change.private else 0o600
                store.write_atomic(path.resolve(), change.text, mode)
        except OSError as error:
            raise StoreError(f"cannot {change.action} {path}: {error.strerror}") from error


Change = FileChange  # its name in 0.1.0
Receipt = Installation  # its name in 0.1.0
