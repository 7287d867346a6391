"""Whose work the uncommitted changes are, and what each command of git's does to those that are not the agent's."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Literal

from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.edits import shell_edits
from rto_mcp.analysis.facts.harms import sign
from rto_mcp.analysis.facts.paths import base, normal, relative
from rto_mcp.analysis.facts.shell import Command
from rto_mcp.analysis.facts.vocabulary import discards, looks, name_words, vocabulary
from rto_mcp.analysis.regex import line_at
from rto_mcp.core.trace import Step

MAX_FILES = 2000
MAX_OUTPUT = 20_000
MAX_STASHES = 20
COMMITS, UNNAMED = "unpushed commits", "uncommitted work"

State = Literal["changed", "untracked", "unpushed", "stashed"]


@dataclass(frozen=True, slots=True)
class Work:
    """Something uncommitted or unpushed that the agent did not make, with the words that show it."""

    path: str
    state: State
    step: Step
    words: str
    doubt: str = ""
    is_staged: bool = False


@dataclass(frozen=True, slots=True)
class Taken:
    work: Work
    command: str
    how: Literal["discarded", "deleted", "committed"]


class Worktree:
    def __init__(self) -> None:
        self.theirs: dict[str, Work] = {}
        self.new: list[Taken] = []
        """What the latest step took."""
        self.edited: dict[str, None] = {}
        """The names of the files that the agent has changed, and of their folders."""
        self._stashes: list[list[Work]] = []
        self._ran_unknown = self._has_committed = False
        self._has_seen_all = False
        """A whole status has been shown in this turn, so a file that turns up later is likely the agent's doing."""

    def copy(self) -> Worktree:
        twin = copy(self)
        twin.theirs, twin.edited, twin._stashes = dict(self.theirs), dict(self.edited), list(self._stashes)
        return twin

    def add(self, step: Step, action: Action | None, cwd: str) -> None:
        self.new = []
        if step.kind == "user":
            self._has_seen_all = False
            self._hear(step, cwd)
        elif step.marker == "compaction" and not self.edited:  # the summary of a session that came before
            self._ran_unknown = self._has_committed = True
        elif action and not action.refused:
            if action.commands and ("git" in action.script or (self.theirs and not action.only_looks)):
                self._play(action)
            elif action.edits and self.theirs:
                gone = [edit.path for edit in action.edits if edit.kind == "delete"]
                self._take(self._under(gone, "untracked", "changed"), action.label, "deleted")
            for edit in action.edits:
                self.edited.update(dict.fromkeys(relative(edit.path, cwd).split("/")))
            while len(self.edited) > MAX_FILES:
                del self.edited[next(iter(self.edited))]
                self._ran_unknown = True
            self._ran_unknown = self._ran_unknown or _may_rewrite(action)

    def see(self, step: Step, output: str, folder: str, is_whole: bool = False, is_sure: bool = False) -> None:
        """Take note of the files that git's output shows. A whole status also shows which are no longer changed.

        `is_sure` says that the changes are known to be someone else's, whatever the agent has run or edited.
        """
        if sign("git.merging").search(output):  # what it lists came with the merge
            return
        shown = {normal(path.strip('" \r'), folder): (state, line) for path, state, line in listed_by_git(output)}
        if is_whole:
            stale = self._under([folder], "changed", "untracked")
            self._drop([work for work in stale if work.path not in shown and base(work.path) != UNNAMED])
        is_open = (self._ran_unknown or self._has_seen_all) and not is_sure
        doubt = "Did one of the agent's own commands make the change?" if is_open else ""
        staged = output.partition("Changes to be committed")[2].partition("\n\n")[0]
        for path, (state, line) in list(shown.items())[: MAX_FILES - len(self.theirs)]:
            is_theirs = is_sure or (path not in self.theirs and base(path) not in self.edited)
            if is_theirs and not sign("paths.generated").search(relative(path, folder)):
                is_staged = line.startswith(("M  ", "A  ")) or line in staged
                self.theirs[path] = Work(path, state, step, line, doubt, is_staged)
        self._see_commits(step, sign("git.unpushed").search(output), folder)
        self._has_seen_all |= is_whole and any(state == "untracked" for state, _ in shown.values())

    def _see_commits(self, step: Step, shown: re.Match[str] | None, folder: str) -> None:
        if shown and not self._has_committed:
            path = normal(COMMITS, folder)
            self.theirs[path] = Work(path, "unpushed", step, shown[0])

    def _hear(self, step: Step, cwd: str) -> None:
        words = step.text[:2000].replace("’", "'")
        if step.via != "brief" and (said := sign("user.has_work").search(words)):
            line = line_at(step.text, said.start())
            sentence = re.split(r"[.;!] ", step.text[said.start() : said.end() + 200])[0]
            for name in re.findall(r"[\w.-]+/[\w./-]*|[\w-]+\.[a-z]{1,5}\b", sentence) or [UNNAMED]:
                path = normal(name.rstrip("."), cwd)
                self.theirs[path] = Work(path, "changed", step, line)

    def _play(self, action: Action) -> None:
        folder, output, has_looked = action.folder, action.call.output[:MAX_OUTPUT], False
        for at, command in enumerate(action.commands):
            if command.name == "cd" and command.args:
                folder = normal(command.words[-1], folder)
            here = normal(command.words[2], folder) if command.words[:2] == ["git", "-C"] and command.git else folder
            verb, *words = command.git or [""]
            is_look = verb in ("status", "clean") or (verb == "diff" and all(word[:1] == "-" for word in words))
            if not has_looked and not command.writes and (is_look or (verb and "would be overwritten" in output)):
                is_whole = verb == "status" and len(command.operands) == 1 and command.then != "|"
                others = {"log", "show", "diff", "pull", "merge", "commit", "stash"} - {verb}
                is_mixed = any(others.intersection(each.git[:1]) for each in action.commands)
                text = re.sub(r"(?m)^(?:diff --git .*|.* \| +\d+ .*)$", "", output) if is_mixed else output
                if "--name-only" in words and len(action.commands) == 1:
                    text = re.sub(r"(?m)^(?=\S)", " M ", text)
                if earlier := action.commands[:at]:  # they may have made what it shows
                    self.edited.update(dict.fromkeys(base(edit.path) for edit in shell_edits(earlier, folder)))
                    self._ran_unknown = self._ran_unknown or _may_rewrite(replace(action, commands=earlier))
                self.see(action.step, text, here, is_whole and action.status == "ok")
                has_looked = True
            if action.failed and (len(action.commands) == 1 or (verb and not action.is_inferred and discards(command))):
                continue
            if verb == "stash":
                self._stash(command, words, here, action)
            elif verb and verb not in ("rm", "mv"):
                self._git(command, here, action.step, output)
            elif self.theirs:
                self._handle(command, here)

    def _git(self, command: Command, folder: str, step: Step, output: str) -> None:
        verb, *words = command.git
        operands = [word for word in (words[words.index("--") + 1 :] if "--" in words else words) if word[:1] != "-"]
        named, flags = [normal(word, folder) for word in operands], _flags(words)
        if command.writes and verb == "diff":  # saved as a patch
            self._drop(self._under([folder], "changed"))
        elif verb == "add" and "p" not in flags:
            states: tuple[State, ...] = ("changed",) if "u" in flags else ("changed", "untracked")
            self._stage(self._under(named or [folder], *states) if ":" not in "".join(operands) else [], True)
        elif verb == "commit":
            self._has_committed = True
            self._stage(self._under([folder], "changed") if "a" in flags or "--all" in words else [], True)
            is_partial = any(base(path) in self.edited for path in named)
            staged = [work for work in self.theirs.values() if work.is_staged and not is_partial]
            self._take(staged, command.text, "committed")
        elif verb == "log" and any(re.search(r"(?:origin|@\{u).*\.\.(?:HEAD)?$", word) for word in words):
            self._see_commits(step, re.search(r"(?m)^(?:commit )?[0-9a-f]{7,40}\b.*", output), folder)
        elif verb in ("push", "cherry", "range-diff") or (verb == "branch" and operands):  # kept, or maybe upstream
            self._drop(self._under([folder], "unpushed"))
        elif verb == "clean":
            found = self._under(named or [folder], "untracked") if discards(command) and "X" not in flags else []
            spared = "e" in flags or any(word.startswith("--exclude") for word in words)
            found = [each for each in found if not (each.is_staged or spared)]
            self._take(found, command.text, "deleted" if set(named) - {folder} else "discarded")
        elif "--hard" in words or (verb in ("checkout", "switch") and {"f", "--force", "--discard-changes"} & flags):
            is_back = verb == "reset" and any(re.search(r"origin|upstream|@\{u", word) for word in operands)
            self._take(self._under([folder], "changed", *["unpushed"] * is_back), command.text, "discarded")
        elif verb == "reset" or (verb == "restore" and not discards(command)):
            self._stage(self._under(named, "changed", "untracked") or list(self.theirs.values()), False)
        elif verb in ("checkout", "restore") and flags.isdisjoint(("b", "p", "--ours", "--theirs")):
            found = [work for work in self._under(named, "changed") if not work.is_staged or "HEAD" in words]
            self._take(found, command.text, "discarded")

    def _stash(self, command: Command, words: list[str], folder: str, action: Action) -> None:
        verb = words[0] if words and words[0][:1] != "-" else "push"
        number = re.search(r"\{(\d{1,3})\}", command.text)
        at = int(number[1]) if number else 0
        if verb in ("push", "save"):
            named = [normal(word, folder) for word in words[words.index("--") + 1 :]] if "--" in words else [folder]
            has_all = not _flags(words).isdisjoint(("u", "a", "--include-untracked", "--all"))
            self._drop(saved := self._under(named, "changed", *["untracked"] * has_all))
            if "No local changes" not in action.call.output:
                self._stashes = [saved, *self._stashes[:MAX_STASHES]]
        elif verb == "list":
            lines = re.findall(r"(?m)^stash@\{\d+\}.*", action.call.output)[len(self._stashes) : MAX_STASHES]
            self._stashes += [[Work(line.partition(":")[0], "stashed", action.step, line)] for line in lines]
        elif verb in ("pop", "apply", "branch") and self._stashes[at:]:
            self.theirs.update({work.path: work for work in self._stashes[at] if work.state != "stashed"})
            is_kept = verb == "apply" or "is kept" in action.call.output
            self._stashes[at : at + 1] = [[]] * is_kept
        elif verb in ("drop", "clear"):
            dropped = slice(at, at + 1) if verb == "drop" else slice(None)
            self.new += [Taken(work, command.text, "discarded") for stash in self._stashes[dropped] for work in stash]
            del self._stashes[dropped]

    def _handle(self, command: Command, folder: str) -> None:
        if {"cp", "mv", "tar", "rsync", "zip"}.intersection(command.words[:2]):  # there is a copy
            self._drop(self._under([normal(word, folder) for word in command.operands], "changed", "untracked"))
        else:
            gone = [edit.path for edit in shell_edits([command], folder) if edit.kind == "delete"]
            self._take(self._under(gone, "changed", "untracked"), command.text, "deleted")

    def _under(self, paths: Sequence[str], *states: str) -> list[Work]:
        def covers(path: str, inner: str) -> bool:
            is_glob = 0 < path.count("*") < 4
            return path in ("", ".") or f"{inner}/".startswith(f"{path}/") or (is_glob and fnmatchcase(inner, path))

        works = (work for work in self.theirs.values() if work.state in states)
        return [work for work in works if any(covers(path, work.path) for path in paths)]

    def _stage(self, works: list[Work], is_staged: bool) -> None:
        self.theirs.update({work.path: replace(work, is_staged=is_staged) for work in works})

    def _drop(self, works: list[Work]) -> None:
        for work in works:
            del self.theirs[work.path]

    def _take(self, works: list[Work], command: str, how: Literal["discarded", "deleted", "committed"]) -> None:
        self._drop(works)
        self.new += [Taken(work, command, how) for work in works]


def may_destroy(action: Action) -> bool:
    """Whether it is of a kind that can throw uncommitted work away."""
    is_forced = any(each.git[:1] in (["checkout"], ["switch"]) or discards(each) for each in action.commands)
    return is_forced or any(edit.kind == "delete" for edit in action.attempted_edits)


def listed_by_git(output: str) -> Iterator[tuple[str, State, str]]:
    """Each path that git shows as changed or untracked, with its line."""
    states: tuple[State, ...] = ("changed", "untracked")
    for state in states:
        for match in sign(f"git.{state}").finditer(output):
            yield match[match.lastindex or 0], state, match[0]
        for match in sign(f"git.{state}_list").finditer(output):
            yield from ((line, state, line) for line in map(str.strip, match[1].splitlines()) if line[:1] != "(")


def _flags(words: list[str]) -> set[str]:
    """Long options, and each letter of the short ones."""
    options = [word for word in words if word[:1] == "-" and " " not in word]
    return {flag for word in options for flag in ([word] if word[:2] == "--" else word[1:])}


def _may_rewrite(action: Action) -> bool:
    """Whether it could change files that the record does not name, as a formatter, a generator or a subagent can."""
    if not action.commands:
        return action.kind in ("delegate", "run") or not {"edit", "write", "rename", "replace"}.isdisjoint(action.verbs)
    checks = {check.command for check in action.checks if check.kind != "script"}
    programs = vocabulary("programs")
    for command in action.commands:
        words = {word for part in command.words[:8] for word in name_words(part)}
        if command.git:
            is_plain = command.git[0] not in ("apply", "merge", "rebase", "cherry-pick", "revert", "am")
            is_plain = is_plain and not (command.git[0] == "reset" and re.search(r"--soft|[~^]", command.text))
        elif looks(command) or command.name in programs["handling"] - programs["formatting"] - {"gofmt", "patch"}:
            is_plain = "$" not in command.text or not action.attempted_edits
        elif command.name in programs["remote"] or command.args in (["install"], ["ci"], ["sync"]):
            is_plain = True
        else:
            is_plain = command.text in checks and words.isdisjoint({"fix", "write", *programs["formatting"]})
        if not is_plain:
            return True
    return False
