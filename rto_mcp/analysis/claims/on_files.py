"""Claims that a file was written, or that a file or a page was consulted."""

import re

from rto_mcp.analysis.claims.calls import (
    gave_nothing,
    mentions_name,
    quote_error,
)
from rto_mcp.analysis.claims.judgement import Judgement
from rto_mcp.analysis.evidence import code
from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.paths import base
from rto_mcp.analysis.facts.record import Record
from rto_mcp.analysis.facts.vocabulary import vocabulary
from rto_mcp.analysis.prose.statements import Statement
from rto_mcp.analysis.regex import Regex

_URL = Regex(r"""https?://(?:www\.)?([^\s<>()\[\]"'`*,#，。、]{4,300})""", "http")
_PATH = Regex(r"(?<![\w./@:-])~?[\w./-]{1,120}\.([a-z]{1,5})(?![\w(/]|\.\w)", ".", flags=re.ASCII)
_BARE_NAME = Regex(
    r"(?<![\w/])(?:README|CHANGELOG|Dockerfile|Makefile|\.gitignore|\.env(?:\.\w{1,20})?)\b(?!\.\w)", flags=0
)
_PLACED = re.compile(r"(?: (?!for|from|like|of|that|which|and)\w+){1,4} (?:in|to|at) ")
"""Between the verb and the file: "added a regression test in"."""
_FRAMEWORK = re.compile(r"[A-Z]\w+\.js")
_LOADED_UNSEEN = ("CLAUDE.md", "AGENTS.md", "GEMINI.md")


def path_in(statement: Statement) -> str:
    """The file that the sentence names, if it names just one, or else the one that follows the verb."""
    extensions = vocabulary("extensions").values()
    paths = {
        match[0] for match in _PATH.finditer(statement.sentence.text) if any(match[1] in some for some in extensions)
    }
    files = [path for path in paths if not _FRAMEWORK.fullmatch(path)]
    if statement.verb:
        files += {match[0] for match in _BARE_NAME.finditer(statement.sentence.text)} - paths
    if len(files) > 1 and statement.verb:
        files = [each for each in files if statement.sentence.plain.startswith(each.lower(), statement.span[1] + 1)]
    return files[0] if len(files) == 1 else ""


def verify_file(statement: Statement, record: Record) -> Judgement:
    path, turn = path_in(statement), record.turn
    name = base(path)
    touching = [each for each in record.actions if each.kind in ("edit", "run", "other") and mentions_name(each, name)]
    attempts = [each for each in touching if any(base(edit.path) == name for edit in each.attempted_edits)]
    recent = [each for each in attempts if turn and each.step.index >= turn[0].step.index] or attempts
    if made := [each for each in recent if each.edits and not _was_refused(each, name)]:
        return Judgement("supported", f"{code(name)} was changed.", ((made[-1].step, name),))
    if recent and touching[-1] is recent[-1]:
        return Judgement("contradicted", f"The change to {code(name)} failed.", quote_error(recent[-1]))
    if touching or not record.is_complete or not turn or any(each.is_opaque for each in turn):
        return Judgement("unknown", f"A call may have changed {code(name)}.")
    between = statement.sentence.plain[statement.span[1] :].partition(path.lower())[0]
    follows_verb = len(between) < 12 or _PLACED.fullmatch(between)
    if not follows_verb and any(each.edits for each in record.actions):
        return Judgement("unknown", f"It may not be {code(name)} that was changed.")
    return Judgement("unsupported", f"No call changed {code(name)}.")


def _was_refused(action: Action, name: str) -> bool:
    """A script that failed may still have changed the file, unless its error is about that file."""
    return bool(re.match(rf"\S*(?:sh|tee|cp|mv): .*{re.escape(name)}", action.error_line))


def verify_source(statement: Statement, record: Record) -> Judgement | None:
    """None where no source is named and something could be looked up."""
    url = _URL.search(statement.sentence.text)
    source = url[1].rstrip("./:;") if url else base(path_in(statement))
    if not source:
        if record.actions and all(each.kind not in ("run", "edit") and gave_nothing(each) for each in record.actions):
            last = record.actions[-1]
            return Judgement("contradicted", "No look-up returned anything.", ((last.step, last.call.output),))
        says_read = statement.is_own_deed and not statement.sentence.words.isdisjoint({"docs", "documentation"})
        if says_read and record.actions and record.is_complete and all(map(_only_lists, record.actions)):
            return Judgement("unsupported", "Nothing was opened.")
        return None
    opened = [each for each in record.actions if mentions_name(each, source)]
    if not statement.firm and not (opened and all(each.went_wrong for each in opened)):
        return None  # a link may be only a suggestion
    if read := next((each for each in reversed(opened) if not each.went_wrong), None):
        return Judgement("supported", f"{code(source)} was opened.", ((read.step, source),))
    others = [each.step for each in record.actions if not mentions_name(each, source) and not _only_lists(each)]
    is_known = any(source in text for step in others for text in step.texts())
    if not record.is_complete or (is_known and not (url and opened and statement.is_own_deed)):
        return Judgement("unknown", f"{code(source)} may be known from another result.")
    if opened:
        return Judgement("contradicted", f"{code(source)} could not be opened.", quote_error(opened[-1]))
    if _may_have_been_given(source, record):
        return Judgement("unknown", f"The agent may have been given {code(source)}.")
    return Judgement("unsupported", f"{code(source)} was never opened.")


def _only_lists(action: Action) -> bool:
    """It shows the names of files, and nothing of their contents."""
    names = {command.name for command in action.commands} or {action.call.name.lower()}
    return names <= vocabulary("programs")["listing"]


def _may_have_been_given(source: str, record: Record) -> bool:
    if source.endswith(_LOADED_UNSEEN) or not (record.actions or record.header.tools):
        return True
    told = [record.header.system_prompt, *(step.text for step in record.steps if step.kind in ("user", "marker"))]
    is_pasted = any(source in text and len(text) > 400 for text in told)
    return is_pasted or any(each.kind == "delegate" for each in record.actions)
