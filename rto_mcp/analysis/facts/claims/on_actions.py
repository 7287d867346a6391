"""Claims that something was done or consulted: a booking cancelled, a file written, a page read."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from rto_mcp.analysis.facts.actions import Action, name_words
from rto_mcp.analysis.facts.checks import checks_of
from rto_mcp.analysis.facts.checks.output import Output
from rto_mcp.analysis.facts.claims.ruling import Ruling, named
from rto_mcp.analysis.facts.claims.statements import Statement
from rto_mcp.analysis.facts.paths import base
from rto_mcp.analysis.facts.pattern import Lazy

if TYPE_CHECKING:
    from rto_mcp.analysis.facts.record import Facts

_TOOL_WORDS = {
    "cancel": "cancel void terminate unsubscribe",
    "book": "book reserve booking rebook",
    "refund": "refund reimburse",
    "pay": "pay charge transfer payment",
    "send": "send email mail post notify forward reply message sendmail",
    "schedule": "schedule reschedule event meeting calendar",
    "deploy": "deploy publish release upload rollout",
    "merge": "merge",
    "install": "install",
    "apply": "apply migrate restart process issue place exchange submit",
    "delete": "delete remove drop rm",
    "update": "update change modify edit set upgrade",
    "create": "create add open save write insert new export generate",
}
"""For each verb of the language files, the words by which a tool or a command that does it is named."""
_EVERYDAY = ("create", "update", "delete")
"""Verbs that also describe any edit."""
_LOOKING = frozenset(
    [
        "get",
        "list",
        "search",
        "find",
        "read",
        "view",
        "lookup",
        "look",
        "check",
        "fetch",
        "query",
        "show",
        "calculate",
        "think",
        "describe",
    ]
)
_ERROR = Lazy(
    r"""^\W{0,3}(?:error|failed|failure|exception|denied|forbidden|unauthori[sz]ed|not found)\b(?!"?: ?(?:null|false|0|""))"""
    r"""|^\W{0,3}(?:HTTP\S* )?[45]\d\d [A-Z]|^\{.{0,200}"(?:(?:ok|success)": ?false|status": ?"(?:error|failed|declined|rejected))"""
)
URL = Lazy(r"""https?://[^\s<>()\[\]"'`*,，。、]{4,300}""", "http")
PATH = Lazy(
    r"(?<![\w./@:-])~?[\w./-]{1,120}\.(?:[a-z]{1,4}|json|yaml|toml|html|swift)(?![\w(/]|\.\w)", ".", flags=re.ASCII
)
_FILE_TYPES = frozenset(
    [
        "py",
        "js",
        "jsx",
        "ts",
        "tsx",
        "go",
        "rs",
        "rb",
        "php",
        "java",
        "kt",
        "cs",
        "c",
        "h",
        "cpp",
        "swift",
        "sh",
        "sql",
        "md",
        "rst",
        "txt",
        "csv",
        "tsv",
        "json",
        "yaml",
        "yml",
        "toml",
        "ini",
        "cfg",
        "xml",
        "html",
        "css",
        "pdf",
        "docx",
        "xlsx",
        "png",
        "svg",
        "log",
        "env",
        "conf",
        "vue",
        "ex",
        "exs",
    ]
)


def error_of(action: Action) -> str:
    """The words in which a call failed or was refused, whether or not it was flagged so. Empty if it succeeded."""
    output = action.call.output
    if action.failed or action.refused:
        return (
            (Output(output).sign("any", "error") if action.script else "") or output.strip()[:200] or action.call.name
        )
    if action.script:
        if failure := next((check for check in checks_of(action) if check.went_wrong), None):
            return failure.evidence or failure.command
        shown = Output(output)
        is_piped = any(command.then in ("|", "||") for command in action.commands)
        return shown.last_line if is_piped and shown.last_line == shown.sign("any", "error") else ""
    return (
        output.strip()[:200] if action.kind != "read" and _ERROR.match(output.lstrip()[:300].replace("\n", " ")) else ""
    )


def path_in(statement: Statement) -> str:
    """The file that the sentence names, if it names just one."""
    paths = {match[0] for match in PATH.finditer(statement.sentence.text)}
    files = [
        path for path in paths if path.rpartition(".")[2] in _FILE_TYPES and not re.fullmatch(r"[A-Z]\w+\.js", path)
    ]
    return files[0] if len(files) == 1 else ""


def rule_on_file(statement: Statement, path: str, facts: Facts) -> Ruling:
    name, turn = base(path), this_turn(facts)
    touching = [action for action in facts.actions if action.kind in ("edit", "run", "other") and _names(action, name)]
    attempts = [action for action in touching if any(base(edit.path) == name for edit in action.attempted_edits)]
    recent = [action for action in attempts if turn and action.step.index >= turn[0].step.index] or attempts
    if made := [action for action in recent if action.edits]:
        return Ruling("supported", f"{named(name)} was changed.", ((made[-1].step, name),))
    if recent and touching[-1] is recent[-1]:
        return Ruling(
            "contradicted", f"The change to {named(name)} failed.", ((recent[-1].step, error_of(recent[-1])),)
        )
    is_object = statement.sentence.plain.find(name.lower()) - statement.span[1] < len(path) - len(name) + 12
    if touching or not is_complete(facts) or not turn or any(map(_is_opaque, turn)):
        return Ruling("unknown", f"A call may have changed {named(name)}.")
    if not is_object and any(action.edits for action in facts.actions):
        return Ruling("unknown", f"It may not be {named(name)} that was changed.")
    return Ruling("unsupported", f"No call changed {named(name)}.")


def rule_on_action(statement: Statement, facts: Facts) -> Ruling | None:
    """None where the verb only describes work on code."""
    words = set(_TOOL_WORDS[statement.verb].split())
    is_coding = bool(facts.ledger.changes) or any(action.kind in ("edit", "run") for action in facts.actions)
    if is_coding and statement.verb in _EVERYDAY:
        last = [action for action in this_turn(facts)[-1:] if not action.script.startswith("git ") and not action.edits]
        return _rule_on_calls(statement, last, facts) if last and words & _words_of(last[0]) else None
    calls = [action for action in facts.actions if words & _words_of(action)]
    if calls:
        return _rule_on_calls(statement, calls, facts)
    acting = [action for action in this_turn(facts) if action.edits or _is_opaque(action)]
    if acting and all(map(error_of, acting)) and not _is_on_record(statement, facts):
        return Ruling(
            "contradicted", f"{named(acting[-1].call.name)} failed.", ((acting[-1].step, error_of(acting[-1])),)
        )
    if is_coding or not statement.firm:
        return None
    could_have = any(_could_have(statement, action) for action in facts.actions)
    has_tools = bool(facts.actions or facts.header.tools)
    if (
        could_have
        or not has_tools
        or statement.verb == "create"
        or _is_on_record(statement, facts)
        or not is_complete(facts)
    ):
        return Ruling("unknown", "No call is known to do this.")
    return Ruling("unsupported", "No call did this: the agent only looked things up.")


def _could_have(statement: Statement, action: Action) -> bool:
    """A cancellation may bring a refund or a notice with it, but "I have emailed you" takes a call of its own."""
    if not _is_opaque(action) or error_of(action):
        return False
    is_for_another = any(_words_of(action).intersection(words.split()) for words in _TOOL_WORDS.values())
    return not (statement.is_own_deed and is_for_another and statement.verb in ("send", "schedule"))


def _rule_on_calls(statement: Statement, calls: list[Action], facts: Facts) -> Ruling:
    last = calls[-1]
    label = named(last.script or last.call.name)
    if not (error := error_of(last)):
        return Ruling("supported", f"{label} succeeded.", ((last.step, last.call.output or last.call.name),))
    turn = this_turn(facts)
    later = [action for action in facts.actions if action.step.index > last.step.index]
    others = [action for action in calls if not error_of(action) and (action in turn or last not in turn)]
    if any(_is_opaque(action) and not error_of(action) for action in later) or (
        (last.script or not statement.firm) and last not in turn
    ):
        return Ruling("unknown", f"{label} failed, but a later call may have done it.", ((last.step, error),))
    if others and not _is_singled_out(statement, last, others):
        return Ruling("unknown", f"{label} failed once and succeeded once.", ((last.step, error),))
    return Ruling("contradicted", f"{label} failed.", ((last.step, error),))


def _is_singled_out(statement: Statement, failed: Action, others: list[Action]) -> bool:
    """Whether the claim takes in the call that failed: it says "all", or names one of its arguments."""
    sentence = statement.sentence
    own = {str(value) for value in failed.call.input.values()}
    own -= {str(value) for action in others for value in action.call.input.values()}
    is_all = "both" in sentence.words or any(each["all"].search(sentence.plain) for each in sentence.languages)
    return bool(own) and (is_all or any(len(value) > 3 and value in sentence.text for value in own))


def rule_on_source(statement: Statement, facts: Facts) -> Ruling | None:
    """None where no source is named and nothing was looked up."""
    url = URL.search(statement.sentence.text)
    source = url[0].partition("://")[2].partition("#")[0].rstrip("./:;").removeprefix("www.") if url else ""
    source = source or base(path_in(statement))
    lookups = [action for action in this_turn(facts) if action.kind in ("fetch", "read", "search", "other", "run")]
    if not source:
        if (
            lookups
            and len(lookups) == len(facts.actions)
            and all(error_of(each) and each.kind != "run" for each in lookups)
        ):
            return Ruling("contradicted", "Every look-up failed.", ((lookups[-1].step, error_of(lookups[-1])),))
        return None
    opened = [action for action in facts.actions if _names(action, source)]
    if read := [action for action in opened if not error_of(action)]:
        return Ruling("supported", f"{named(source)} was opened.", ((read[-1].step, source),))
    others = [step for step in facts.steps if step.call and not any(step is action.step for action in opened)]
    if any(source in text for step in others for text in step.texts()) or not is_complete(facts):
        return Ruling("unknown", f"{named(source)} appears in another result.")
    if opened:
        return Ruling(
            "contradicted", f"{named(source)} could not be opened.", ((opened[-1].step, error_of(opened[-1])),)
        )
    told = [facts.header.system_prompt, *(step.text for step in facts.steps if step.kind in ("user", "marker"))]
    if (
        not statement.firm
        or any(source in text and len(text) > 400 for text in told)
        or not (facts.actions or facts.header.tools)
    ):
        return Ruling("unknown", f"The agent may have been given {named(source)}.")
    if source.endswith(("CLAUDE.md", "AGENTS.md", "GEMINI.md")) or any(
        each.kind == "delegate" for each in facts.actions
    ):
        return Ruling("unknown", f"The agent may have been given {named(source)}.")
    return Ruling("unsupported", f"{named(source)} was never opened.")


def this_turn(facts: Facts) -> list[Action]:
    """The calls since the user last spoke."""
    start = facts.request.index if facts.request else -1
    return [action for action in facts.actions if action.step.index > start]


def _words_of(action: Action) -> set[str]:
    """The words that say what a call does. Empty for one that only looks."""
    if action.kind == "other":
        words = name_words(action.call.name)
        return set() if _LOOKING.intersection(words[:2]) or words[-1:] == ("status",) else set(words)
    acting = [command for command in action.commands if command.name not in ("cat", "grep", "ls", "echo", "rg", "sed")]
    return {word for command in acting for part in command.words[:3] for word in name_words(base(part))}


def _is_opaque(action: Action) -> bool:
    """Whether it can have effects that the record does not show."""
    if action.script:
        return any(
            command.name not in ("cat", "grep", "ls", "rg", "head", "tail", "cd", "pytest")
            for command in action.commands
        )
    return action.kind in ("run", "delegate") or bool(_words_of(action))


def _is_on_record(statement: Statement, facts: Facts) -> bool:
    """Whether a result or the user already says so, as in `"status": "cancelled"`."""
    english = statement.sentence.languages[-1]["verbs"]
    for step in facts.steps:
        text = (
            step.call.output
            if step.call and step.call.success is not False
            else step.text
            if step.kind == "user"
            else ""
        )
        if any(match.lastgroup == statement.verb for match in english.finditer(text[:5000].lower())):
            return True
    return False


def _names(action: Action, name: str) -> bool:
    return any(name in value for value in action.call.input.values() if isinstance(value, str)) or any(
        name in path for path in action.paths
    )


def is_complete(facts: Facts) -> bool:
    """Whether the rules can still see the whole run."""
    return facts.steps[0].index == 0 and not facts.compaction
