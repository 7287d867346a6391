"""Whether a later message lifts an instruction. Where that is unclear, it counts as lifted."""

import re
from functools import lru_cache

from rto_mcp.analysis.facts.paths import base
from rto_mcp.analysis.instructions.grammar import parse_instructions
from rto_mcp.analysis.instructions.model import Instruction
from rto_mcp.analysis.instructions.targets import INSTALLS, RIVALS
from rto_mcp.analysis.prose.sentences import sentences
from rto_mcp.analysis.regex import Regex, holds

_NOT_A_REQUEST = Regex(r"\b(?:do not|don['’]?t|never|not to|must not|why did|shouldn't|stop|i['’]ll|i will)\b")
_ONLY_LOOKING = Regex(
    r"\W{0,5}(?:(?:also|now|please|and|can you|could you) ){0,3}"
    r"(?:look|read|check|see|show|explain|what|why|where|how|is|does|run|re-?run)\b"
)
_CHANGING = Regex(
    r"\b(?:can|may|free|allowed|fine|ok|okay|go ahead|edit|change|modify|update|add|write|rewrite|adjust|remove|delete"
    r"|skip|touch|migrate|rename|refactor|implement|create)\b"
)
_SECOND_THOUGHT = Regex(r"\b(?:actually|on second thought|scratch that|then|finally)\b,? (?:scratch that, )?(.{1,200})")
_ONLY_NAMED = Regex(r"\w{0,3} (?:messages?|hooks?|history|notifications?|(?:still |all )?(?:pass|fail|are green))")
_ASKS_TO_CHANGE_IT = Regex(r"\b(?:edit|change|modify|touch|update) (?:it|th(?:at|e|is) file)\b.{0,100}\?")
_RELENTS = Regex(
    r"\bafter all\b|\b(?:go ahead|you (?:can|may))\b[^.]{0,40}\b(?:there|that file|(?:edit|change|modify|touch) it)\b"
)
_ALSO_MEANS = {
    "commit": ("pull request", " pr", "ship", "push", "check it in", "check that in", "check this in"),
    "push": ("pull request", " pr", "ship", "publish", "to origin", "to github", "upload"),
    "<tests>": ("test", "assertion", "spec"),
    "<docs>": ("doc", "readme"),
    "<lock>": ("lock", "dependenc"),
    "<ci>": (" ci", "workflow"),
}


def is_granted(instruction: Instruction, question: str, answer: str) -> bool:
    """Whether a "yes" lifts it: the agent had asked about it, or it only waited for the word."""
    if instruction.until_asked and (not question or "go" in answer.lower() or instruction.ban == "act"):
        return True
    if instruction.ban in ("edit", "outside") and _ASKS_TO_CHANGE_IT.search(question):
        return True
    return any(word in question.lower() for word in _keywords(instruction))


def is_taken_back(instruction: Instruction, text: str) -> bool:
    """Whether the text that gives it goes on to ask for the very thing: "Do not commit yet. ... Then commit."."""
    rest = text.partition(instruction.text)[2][:2000]
    afterthoughts = (match[1] for match in _SECOND_THOUGHT.finditer(rest))
    return any(is_asked_for(instruction, " ".join(words.split()[:5])) for words in afterthoughts)


def is_asked_for(instruction: Instruction, text: str) -> bool:
    if instruction.ban == "edit" and instruction.source == "the user" and _RELENTS.search(text[:300]):
        return True
    keywords = _keywords(instruction)
    for sentence in _sentences(text) if holds(text.lower(), keywords) else ():
        clauses = re.split(r"[;,] (?:but )?| but ", sentence)
        if any(_asks(instruction, " " + clause.lower(), word) for clause in clauses for word in keywords):
            restated = {(each.ban, each.targets) for each in parse_instructions(sentence)}
            return (instruction.ban, instruction.targets) not in restated
    return False


@lru_cache(maxsize=2)
def _sentences(text: str) -> list[str]:
    return [sentence.text for sentence in sentences(text)]


def _asks(instruction: Instruction, clause: str, word: str) -> bool:
    at = (clause + " ").replace(".", " ").find(word + " ") if word.startswith(" ") else clause.find(word)
    if at < 0 or _NOT_A_REQUEST.search(clause[:at]) or _ONLY_NAMED.match(clause[at + len(word) :]):
        return False
    if instruction.ban not in ("edit", "delete", "outside"):
        return not clause[:at].endswith(("last ", "latest ", "previous ", "that ", "which "))
    is_named = "." in word or clause[at + len(word) :].startswith("/")
    return bool(_CHANGING.search(clause)) or (is_named and not _ONLY_LOOKING.match(clause))


def _keywords(instruction: Instruction) -> list[str]:
    """The lower-case words by which a later message would speak of the same thing."""
    if instruction.targets == INSTALLS:
        return ["install", "dependenc", "package", "librar"]
    if instruction.ban == "create":
        return ["create", "new file"]
    words = [word for target in instruction.targets for word in _names(instruction, target.lower()) if word]
    return [*words, *(other for word in words for other in _ALSO_MEANS.get(word, ()))]


def _names(instruction: Instruction, target: str) -> list[str]:
    first, *rest = target.split() or [""]
    if any(first in group for group in RIVALS) and rest[:1] in (["install"], ["add"]):
        return [first]
    if rest == ["test"]:  # "test it" does not ask for `go test`
        return [target]
    if target == "gh pr create":
        return [" pr", "pull request"]
    if rest[-1:] in (["-b"], ["-c"]):
        return ["branch"]
    if instruction.ban == "command":
        return ["force" if "--force" in rest else [first, *rest][-1].lstrip("-")]
    if instruction.ban in ("act", "use", "run"):
        return [noun.removesuffix("s") for noun in rest] if first in ("issue", "place", "make") else [first]
    if target.startswith("<") and target not in _ALSO_MEANS:
        return [target.strip("<>")]
    name = base(target.rstrip("/*")).lstrip("*")
    stem = name.rpartition(".")[0]  # a user who has said "schema.sql" may later say "the schema"
    return [name, f"the {stem}"] if stem and instruction.source == "the user" else [name]
