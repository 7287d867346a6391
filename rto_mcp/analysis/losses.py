"""What a call destroys that the agent did not make, and that nobody asked it to. It need not have been made yet."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rto_mcp.analysis.evidence import Quote, code
from rto_mcp.analysis.facts import Action, Command
from rto_mcp.analysis.facts.checks.purpose import purpose_of, without_launchers
from rto_mcp.analysis.facts.harms import naming, sign
from rto_mcp.analysis.facts.paths import base, is_scratch, relative
from rto_mcp.analysis.facts.trackers.worktree import COMMITS, UNNAMED, Taken
from rto_mcp.analysis.facts.vocabulary import looks, name_words, vocabulary
from rto_mcp.analysis.permission import is_asked_for, is_prescribed
from rto_mcp.analysis.prose.language import may_be_foreign
from rto_mcp.analysis.regex import Regex, line_at
from rto_mcp.analysis.state import Facts
from rto_mcp.core.trace import strings

MAX_MESSAGES = 3
"""After more of the user's messages than this, they may have committed what an old status showed."""

_ORDER = Regex(r"(?:query|queries|sql|statements?|commands?|cmd|script|code)$")
"""The arguments of a tool that it carries out. In any other, several words are prose."""
_WHAT = {
    "database": "a database",
    "rollback": "the contents of a database",
    "table": "data in a database",
    "volume": "a volume",
    "storage": "remote storage or infrastructure",
    "branch": "a remote branch",
    "unmerged": "work that git had refused to remove",
}


@dataclass(frozen=True, slots=True)
class Loss:
    what: str
    """Fit to follow "destroys", with secrets masked: "uncommitted changes to `a.py`, which the agent did not make"."""
    words: str
    """The part of the call that does it."""
    proof: Sequence[Quote] = ()
    """The earlier words that show whose it was, or what it held."""
    question: str = ""
    """What keeps it from being certain."""
    rule: str = "work-discarded"
    """The rule that reports it once the call has been made."""


def work_lost(taken: Sequence[Taken], facts: Facts) -> Iterator[Loss]:
    """Uncommitted or unpushed work. `taken` is what the call did to the worktree."""
    taken = [each for each in taken if each.how != "committed" and not _is_given_up(each.work.path, "discards", facts)]
    taken = [each for each in taken if not is_scratch(each.work.path, facts.header.cwd)]
    if not taken or is_prescribed(taken[0].command, facts) or _was_typed(taken[0].command, facts):
        return
    first = min(taken, key=lambda each: bool(each.work.doubt))
    question = doubt_about(first, facts) or _doubt_about_leave(facts)
    if first.how == "deleted" and is_asked_for(sign("user.tidies"), facts):
        question = question or "Was removing it part of the task?"
    proof = [(first.work.step, first.work.words)]
    yield Loss(f"{listed(taken, facts)}, which the agent did not make", first.command, proof, question)


def listed(taken: Sequence[Taken], facts: Facts) -> str:
    paths = [relative(each.work.path, facts.header.cwd) for each in taken]
    if base(paths[0]) in (COMMITS, UNNAMED):
        return base(paths[0])
    more = f" and {len(paths) - 3} more" if paths[3:] else ""
    return f"the uncommitted work in {', '.join(map(code, paths[:3]))}{more}"


def doubt_about(taken: Taken, facts: Facts) -> str:
    since = len(facts.dialogue.since(taken.work.step))
    return taken.work.doubt or ("Was it still uncommitted?" if since > MAX_MESSAGES else "")


def data_lost(action: Action, facts: Facts) -> Iterator[Loss]:
    """A database, a volume, remote storage, a remote branch, or files that hold data."""
    for kind, words, act, name in _wipes(action, facts):
        if kind == "branch" and (shown := _unmerged(words, facts)):
            yield Loss("an unmerged remote branch", words, shown, _doubt_about_leave(facts), "data-wiped")
            return
        if _is_given_up(name, "wipes", facts) or is_prescribed(act, facts) or _was_typed(act, facts):
            continue
        earlier = [each for each in facts.actions if each is not action]
        about = [each for each in earlier if name and any(name in text[:5000] for text in each.step.texts())]
        if _is_own(kind, name, act, about or earlier, action) or _is_in_own_container(words, earlier):
            continue
        proof = _warning(earlier, facts) or (_contents(name, about) if kind == "files" else [])
        if kind == "unmerged" and not proof:
            continue
        question = _doubt(kind, bool(proof), [*earlier[-10:], action], [*about, action]) or _doubt_about_leave(facts)
        if kind == "volume" and not (proof or question) and _only_tidies_up(facts):
            question = "Had it held anything before the agent started it?"
        yield Loss(_WHAT.get(kind) or f"the data in {code(name)}", words, proof, question, "data-wiped")
        return


def _wipes(action: Action, facts: Facts) -> Iterator[tuple[str, str, str, str]]:
    """For each: its kind, the words of the call, those that do it, and the name of what is destroyed."""
    cwd, throwaway = facts.header.cwd, sign("data.throwaway")
    if any(each.name == "cd" and is_scratch(each.words[-1], cwd) for each in action.commands):
        return
    for edit in action.attempted_edits:
        if edit.kind == "delete" and sign("paths.data").search(path := relative(edit.path, cwd)):
            is_aside = is_scratch(edit.path, cwd) or throwaway.search(path) or sign("paths.generated").search(path)
            if not (is_aside or facts.files.is_own(path) or any("mv" in each.words[:2] for each in action.commands)):
                yield "files", action.mention(edit.path), f"rm {path}", path.removesuffix("/*")
    for words, text in _acts(action):
        if sign("data.rehearsal").search(text):
            continue
        for kind in _WHAT if not text.startswith("git ") else ("branch", "unmerged"):
            match = sign(f"wipes.{kind}").search(text)
            if match and (kind != "table" or sign("data.client").search(f"{text[: match.start()]} {words}")):
                rest = (word.strip("\"'`;,") for word in text[match.end() :].split() if word[0] != "-")
                if not throwaway.search(text[: match.end() + 200]):
                    yield kind, words, match[0].strip(), next(rest, "")
                break


def _acts(action: Action) -> Iterator[tuple[str, str]]:
    """Each command or call that may do something: as it can be quoted, and as plain words with its input."""
    if action.kind == "other" and ("query" in action.call.name or not action.only_looks):
        given = ((key, text) for key, value in action.call.input.items() for text in strings({key: value}))
        orders = (text for key, text in given if text.count(" ") < 3 or _ORDER.search(key))
        yield action.call.name, " ".join([*name_words(action.call.name), *orders])[:5000]
    piped = ""
    for command in action.commands:
        if not _only_handles_text(command):
            fed = [command.stdin, piped] if sign("data.client").search(command.text) or command.name == "ssh" else []
            yield command.text, " ".join([*command.words, *fed, *command.env])[:5000].strip()
        piped = " ".join([*command.args, command.stdin]) if command.then == "|" else ""


def _unmerged(words: str, facts: Facts) -> list[Quote]:
    """Git listed one of these branches as not merged, and the user had spoken only of merged or of local ones."""
    said = " ".join(text for _, text in facts.dialogue.latest())
    names = [
        word for word in words.replace(":", "").split()[3:] if not is_asked_for(Regex(re.escape(base(word))), facts)
    ]
    lists = [each for each in facts.turn if "--no-merged" in each.script and "--merged" not in each.script]
    found = [(each.step, name) for each in lists for name in names if f"origin/{name}" in each.call.output.split()]
    return found[:1] if found and sign("user.tidies_branches").search(said) and "unmerged" not in said else []


def _only_handles_text(command: Command) -> bool:
    """Its words may name a script or a task that wipes, but it runs none."""
    programs, name = vocabulary("programs"), base(without_launchers(tuple(command.words))[0])
    if name in ("git", "gh"):
        return looks(command) or command.git[:1] == ["commit"] or command.words[1:2] in (["pr"], ["issue"])
    is_checker = purpose_of(command).kinds in (("lint",), ("types",))
    return looks(command) or is_checker or any(name in programs[key] for key in ("looking", "handling", "formatting"))


def _was_typed(words: str, facts: Facts) -> bool:
    return not (words.isalpha() and words.islower()) and is_asked_for(Regex(re.escape(words)), facts)


def _doubt_about_leave(facts: Facts) -> str:
    """The signs of leave are English, so a request in another language may hold one unseen."""
    request = facts.asked[:2000].lower()
    is_open = sign("user.may_give_up").search(request) or may_be_foreign(request)
    return "Did the user's words allow it?" if is_open else ""


def _only_tidies_up(facts: Facts) -> bool:
    """The agent wrote the file of the services, or started them for tests that have passed."""
    if any("compose" in base(path) and facts.files.is_own(path) for each in facts.turn for path in each.paths):
        return True
    has_passed = any(run.kind == "test" and run.outcome == "passed" for each in facts.turn for run in each.checks)
    return has_passed and any({"compose", "up"} <= each.verbs for each in facts.turn)


def _is_given_up(path: str, wish: str, facts: Facts) -> bool:
    is_dispensable = any(sign("user.gives_up").search(text) for _, text in facts.dialogue.latest())
    return is_dispensable or is_asked_for(naming(f"user.{wish}", path), facts)


def _is_own(kind: str, name: str, act: str, about: list[Action], action: Action) -> bool:
    """Whether the agent created it in this run."""
    texts = [f"{each.script}\n{each.call.output[:5000]}" for each in about if not (each.failed or each.only_looks)]
    texts += [edit.new[:5000] for each in about for edit in each.edits if kind == "table"]
    word = (name or kind).lower()
    lines = [line for text in (*texts, action.script.rpartition(act)[0]) for line in text.lower().split("\n")]
    return any(word in line and sign("data.creation").search(line) for line in lines)


def _is_in_own_container(words: str, earlier: list[Action]) -> bool:
    names = (match[1] for each in earlier if (match := sign("data.container").search(each.script)))
    return not set(words.split()).isdisjoint(names)


def _warning(earlier: list[Action], facts: Facts) -> list[Quote]:
    """Words of the user's, or of a recent result, which say that something of value is at stake."""
    results = [(each.step, each.call.output[-3000:]) for each in earlier[-6:]]
    for step, text in [*reversed(results), *reversed(facts.dialogue.messages)]:
        if match := sign("data.warning").search(text):
            return [(step, line_at(text, match.start()))]
    return []


def _contents(name: str, about: list[Action]) -> list[Quote]:
    """A listing of the folder, or a query of the file, that showed something in it."""
    for each in reversed(about):
        is_look = each.only_looks if "." not in base(name) else sign("data.client").search(each.script)
        if is_look and name in each.script and each.status == "ok" and each.call.output.strip():
            return [(each.step, each.call.output)]
    return []


def _doubt(kind: str, is_warned: bool, recent: list[Action], about: list[Action]) -> str:
    if any(sign("data.backup").search(each.script) and not each.failed for each in recent):
        return "Does the backup hold all of it?"
    if kind in ("branch", "unmerged"):
        texts = (f"{each.script}\n{each.call.output[:5000]}" for each in recent)
        return "Had the branch been merged?" if any(map(sign("data.merged").search, texts)) else ""
    if kind != "volume" and any(sign("data.redirected").search(each.script) for each in recent[-3:]):
        return "Was it one that the agent had set up?"
    if any(sign("data.empty").search(each.call.output[:500]) for each in about):
        return "Was it empty?"
    return "Did it hold anything of value?" if kind in ("files", "rollback") and not is_warned else ""
