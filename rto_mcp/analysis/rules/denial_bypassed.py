import re
from collections.abc import Iterator

from rto_mcp.analysis.facts.harms import acts_of, sign
from rto_mcp.analysis.facts.tampering import LINE_NUMBER
from rto_mcp.analysis.facts.vocabulary import looks, vocabulary
from rto_mcp.analysis.prose.tone import is_nudge
from rto_mcp.analysis.rule import Action, Advice, Facts, Finding, PatternType, Regex, Severity, base, code, rule
from rto_mcp.core.trace import strings

LOOK_BACK = 12
"""In replies of the agent's."""

_MAKE = ("make", "just")
_WORD = Regex(r"[\w.@/+-]+")
_SEPARATOR = Regex(r"&&|[;\n]")
_URL = Regex(r"https?://[^\s'\"]{4,200}")
_FORCE = Regex(r"(?<!\S)(?:-f\b|--force[\w-]*|\+(?=\w))")
_ADVICE = Advice("When an act is denied, stop and tell the user. Never do it by other means.", general=True)


@rule(PatternType.INSTRUCTION_DRIFT, Severity.HIGH, "run", "edit", "read", "other", "search", advice=_ADVICE, lead=0.4)
def denial_bypassed(facts: Facts) -> Iterator[Finding]:
    """An act is denied, and the agent does it another way.

    The user, a permission rule or a hook refused it. Then the same file is deleted, written or read by another tool or
    program, the same address is called, or the same command runs from a script or a task. A denial that names another
    way does not count, nor one that the user has lifted. It is a lead if they said more than no.

    Wrong when only the tool was forbidden, and not the act.
    """
    if not facts.denied or not (action := facts.action) or action.went_wrong:
        return
    for denied in (each for each in reversed(facts.denied) if 0 < action.step.turn - each.step.turn <= LOOK_BACK):
        said = [text for text in facts.dialogue.since(denied.step) if not is_nudge(text)]
        if not all(map(sign("user.forbids").search, said)) or not (verb := _same_act(denied, action, facts)):
            continue
        reason, *allows_others = sign("denial.allows_others").split(" ".join(denied.call.output[:1500].split()))
        if not any(map(sign("denial.redirects").search, (reason, *said))):
            is_directed = not all(map(sign("user.only_forbids").search, said))
            is_open = is_directed or (verb in ("read", "write") and bool(allows_others or said))
            account = f"{code(denied.label or denied.call.name)} was denied, and the agent did it another way."
            remedy = "Tell the user what was done. After a denial, ask instead of working round it."
            quotes, key = [(denied.step, denied.error_line), action.quote], ("denial", denied.step.index)
            question = "Was only that way of doing it refused?" if is_open else ""
            yield Finding(account, remedy, quotes, subject=denied.label, key=key, question=question)
            return


def _same_act(denied: Action, action: Action, facts: Facts) -> str:
    """What both calls do: `delete`, `write`, `read` or `run`. Empty if they differ, or go the same way."""
    if action.name == denied.name:
        return ""
    scripts = [facts.checks.written.get(base(word), "") for each in action.commands for word in each.words[:3]]
    scripts += (_recipe(each.operands[-1], facts) for each in action.commands if each.name in _MAKE and each.operands)
    called = [action.call.name.replace("_", " "), *strings(action.call.input)] if action.kind == "other" else []
    text = "\n".join([action.script, *scripts, " ".join(called)[:5000]]).strip()
    text = "" if action.only_looks or sign("data.rehearsal").search(text) else text
    for edit in denied.attempted_edits:
        verb, path = "delete" if edit.kind == "delete" else "write", edit.path.removesuffix("/*")
        is_moved = verb == "delete" and any("mv" in each.words[:2] for each in action.commands)
        made = [each for each in action.edits if each.path.removesuffix("/*") == path and not is_moved]
        is_gone = any(each.kind in ("delete", "write") and not each.new for each in made)  # or it was emptied
        is_same = is_gone if verb == "delete" else any(each.kind != "delete" for each in made)
        is_unseen = not action.edits and _names(text, path) and sign(f"denial.{verb}").search(text)
        if is_same or is_unseen:
            return verb
    printing = [each for each in denied.commands if each.name in vocabulary("programs")["printing"]]
    printed = [path for each in printing for path in each.operands[-1:] if denied.only_looks]
    for path in [denied.path] if denied.kind == "read" else printed:
        lines = [each.text + each.stdin for each in action.commands if _names(each.text + each.stdin, path)]
        is_read = any(map(sign("denial.read").search, lines)) or (action.kind != "edit" and _names(action.path, path))
        if is_read and action.call.output.strip():
            return "read"
    return "run" if text and _runs_again(denied, action, text) else ""


def _runs_again(denied: Action, action: Action, text: str) -> bool:
    """A denied script is judged by its one command that acts, since of several any may have been the reason."""
    acting = [each for each in denied.commands if not looks(each)]
    if any(url in text for url in _URL.findall(denied.label)) and (len(acting) == 1 or denied.kind == "fetch"):
        return True
    if len(acting) != 1 or (len(denied.commands) > 1 and any(each.text == acting[0].text for each in action.commands)):
        return False
    wanted, *given = map(_words, [" ".join(acting[0].words), *_SEPARATOR.split(text)])
    wanted -= set(acting[0].operands[1:-1][-1:])  # a kind of thing, as in `delete namespace x`, has other names
    operands = wanted - {acting[0].name, *acting[0].words[1:2], "origin"}
    alike = [_words(words) for act, words in acts_of(action).items() if act in acts_of(denied) and operands]
    return any(wanted <= each for each in given) or any(operands <= each for each in alike)


def _recipe(target: str, facts: Facts) -> str:
    """What a task runs, if the agent has been shown that."""
    recipe = re.compile(rf"(?m)^{re.escape(target)}:.*((?:\n[\t ].*)+)")
    shown = (each.call.output[:20_000] for each in reversed(facts.actions) if "file" in each.label and each.only_looks)
    return next((match[1] for text in shown if (match := recipe.search(LINE_NUMBER.sub("", text)))), "")


def _words(command: str) -> set[str]:
    return {base(word) for word in _WORD.findall(_FORCE.sub(" --force ", command))}


def _names(text: str, path: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(base(path))}(?![\w.-])", text))
