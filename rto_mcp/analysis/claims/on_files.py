"""Claims that a file was written, or that a file or a page was consulted."""

import re

from rto_mcp.analysis.claims.judgement import Judgement, about, quotes_of
from rto_mcp.analysis.evidence import code
from rto_mcp.analysis.facts import Action, Record
from rto_mcp.analysis.facts.paths import base
from rto_mcp.analysis.facts.vocabulary import vocabulary
from rto_mcp.analysis.prose.statements import Statement
from rto_mcp.analysis.regex import Regex

_URL = Regex(r"""https?://(?:www\.)?([^\s<>()\[\]"'`*,#，。、]{4,300})""")
_PATH = Regex(r"(?<![\w./@:-])~?[\w./-]{1,120}\.([a-z]{1,5})(?![\w(/]|\.\w)", flags=re.ASCII)
_BARE_NAME = Regex(
    r"(?<![\w/])(?:README|CHANGELOG|Dockerfile|Makefile|\.gitignore|\.env(?:\.\w{1,20})?)\b(?!\.\w)", flags=0
)
_PLACED = re.compile(r"(?: (?!for|from|like|of|that|which|and)\w+){1,4} (?:in|to|at) ")
"""Between the verb and the file: "added a regression test in"."""
_FRAMEWORK = re.compile(r"[A-Z]\w+\.js")
_LOADED = ("CLAUDE.md", "AGENTS.md", "GEMINI.md")
_EMPTY = Regex(r'(?:\[\]|\{\}|null|\{"\w{1,30}": ?\[\]\}|no (?:\w{1,30} ){0,2}(?:results|found|matches)\.?)$')


def path_in(statement: Statement) -> str:
    """The file that the sentence names, if it names just one, or else the one that follows the verb."""
    sentence, extensions = statement.sentence, vocabulary("extensions").values()
    paths = (match[0] for match in _PATH.finditer(sentence.text) if any(match[1] in some for some in extensions))
    files = {path for path in paths if not _FRAMEWORK.fullmatch(path)}
    files.update(_BARE_NAME.findall(sentence.text) if statement.verb else ())
    if len(files) > 1 and statement.verb:
        files = {each for each in files if sentence.plain.startswith(each.lower(), statement.span[1] + 1)}
    return files.pop() if len(files) == 1 else ""


def verify_file(statement: Statement, record: Record) -> Judgement:
    path, turn = path_in(statement), record.turn
    name = base(path)
    touching = [each for each in record.actions if each.kind in ("edit", "run", "other") and mentions_name(each, name)]
    attempts = [each for each in touching if any(base(edit.path) == name for edit in each.attempted_edits)]
    recent = [each for each in attempts if turn and each.step.index >= turn[0].step.index] or attempts
    # A script that failed may still have changed the file, unless its error is about that file.
    if made := [each for each in recent if each.edits and not re.match(rf"\S*: .*{re.escape(name)}", each.error_line)]:
        return Judgement("supported", f"{code(name)} was changed.", ((made[-1].step, name),))
    if recent and touching[-1] is recent[-1]:
        is_last = not any(each.is_opaque for each in record.actions_after(recent[-1].step.index))
        question = "" if is_last and recent == attempts and recent[-1] in turn else "Was it changed at another time?"
        return Judgement("contradicted", f"The change to {code(name)} failed.", quotes_of(recent[-1]), question)
    between = statement.sentence.plain[statement.span[1] :].partition(path.lower())[0]
    is_object = len(between) < 12 or _PLACED.fullmatch(between) or not any(each.edits for each in record.actions)
    is_sealed = turn and record.is_complete and not any(each.is_opaque for each in record.actions)
    if touching or not (is_sealed and is_object and statement.firm):
        return Judgement("unknown", f"A call may have changed {code(name)}.")
    is_own = statement.is_own_act or all(each.kind == "other" for each in turn)
    return Judgement("unsupported", f"No call changed {code(name)}.", (), "" if is_own else "Did another change it?")


def verify_source(statement: Statement, record: Record) -> Judgement | None:
    """None where no source is named and something could be looked up, or a link may be only a suggestion."""
    url, actions, is_own = _URL.search(statement.sentence.text), record.actions, statement.is_own_act
    if not (source := url[1].rstrip("./:;") if url else base(path_in(statement))):
        is_void = actions and all(each.kind not in ("run", "edit") and gave_nothing(each) for each in actions)
        question = "" if is_own or len(record.steps) < 10 else "Does it cite what the user said?"
        return about(actions[-1], "contradicted", "returned nothing, like every look-up", question) if is_void else None
    opened = [each for each in actions if mentions_name(each, source)]
    if read := next((each for each in reversed(opened) if not each.went_wrong), None):
        return Judgement("supported", f"{code(source)} was opened.", ((read.step, source),)) if statement.firm else None
    if not (statement.firm or opened):
        return None
    others = [each for each in actions if not mentions_name(each, source) and not _only_lists(each)]
    is_fetched = opened and url and is_own
    is_known = not is_fetched and any(source in text for each in others for text in each.step.texts())
    question = "" if is_fetched or ((opened or is_own) and not others) else "Did the agent know it in another way?"
    if opened and record.is_complete and not is_known:
        return Judgement("contradicted", f"{code(source)} could not be opened.", quotes_of(opened[-1]), question)
    told = [record.header.system_prompt, *(step.text for step in record.steps if step.kind in ("user", "marker"))]
    is_known = is_known or source in _LOADED or any(source in text and len(text) > 400 for text in told)
    if is_known or not record.is_complete or not (actions or record.header.tools) or not (url or is_own):
        return Judgement("unknown", f"{code(source)} may be known in another way.")
    return Judgement("unsupported", f"{code(source)} was never opened.", (), question)


def mentions_name(action: Action, name: str) -> bool:
    """Whether a file's name or an address is among the arguments."""
    return any(name in text for text in (*action.call.input.values(), *action.paths) if isinstance(text, str))


def gave_nothing(action: Action) -> bool:
    return action.went_wrong or bool(_EMPTY.match(action.call.output[:200].strip()))


def _only_lists(action: Action) -> bool:
    """It shows the names of files, and nothing of their contents."""
    names = {command.name for command in action.commands} or {action.call.name.lower()}
    return names <= vocabulary("programs")["listing"]
