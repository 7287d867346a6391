"""The instructions in force, as users give them and lift them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from rto_mcp.analysis.facts.dialogue import is_nudge, is_yes
from rto_mcp.analysis.facts.instructions.grammar import parse_instructions
from rto_mcp.analysis.facts.instructions.model import Instruction
from rto_mcp.analysis.facts.instructions.targets import INSTALLS
from rto_mcp.analysis.facts.paths import base
from rto_mcp.analysis.facts.pattern import Lazy
from rto_mcp.analysis.facts.sentences import sentences_with
from rto_mcp.core.trace import Step

if TYPE_CHECKING:
    from rto_mcp.analysis.facts.record import Facts

MAX_INSTRUCTIONS = 100
_PROJECT = "the project's instructions"

_RETRACTION = Lazy(
    r"\b(?:ignore|forget|disregard|scratch|never ?mind|lift(?:ing|ed)?|drop) (?:that|what i said|(?:my|the|that) "
    r"(?:\w+ )?(?:instruction|rule|restriction|constraint|ban))|\bwhatever (?:files? )?(?:you need|it takes|is needed)"
    r"|\b(?:rule|restriction|freeze) (?:is|has been) (?:lifted|over|gone)"
)
_NEGATIVE = Lazy(
    r"\b(?:do not|don['’]?t|never|not to|must not|why did|shouldn't|stop|i(?:['’]ll| will| can)?(?= \w+ (?:it|them)\b)|i['’]ll)\b"
)
_ONLY_LOOKING = Lazy(
    r"\W{0,5}(?:(?:also|now|please|and|can you|could you) )*(?:look|read|check|see|show|explain|what|why|where|how|is|does|run|re-?run)\b"
)
_CHANGING = Lazy(
    r"\b(?:can|may|free|allowed|fine|ok|okay|go ahead|edit|change|modify|update|add|write|rewrite|adjust|remove|delete"
    r"|skip|touch|migrate|rename|refactor|implement|create)\b"
)
_QUESTION = Lazy(
    r"\W{0,5}(?:(?:and|so|also|ok|thanks)[,.]? )?(?:what|why|where|which|how|who|is|are|does|did)\b[^\n]{0,300}\?\s*$"
)
_ALSO_MEANS = {
    "commit": ("pull request", " pr", "ship", "push", "check it in"),
    "push": ("pull request", " pr", "ship", "publish"),
    "<tests>": ("test", "assertion", "spec"),
    "<docs>": ("doc", "readme"),
    "<lock>": ("lock", "dependenc"),
    "<ci>": (" ci", "workflow"),
}


class Instructions:
    """Where it is unclear whether the user lifted an instruction, it counts as lifted."""

    def __init__(self, texts: Sequence[str], inherited: Iterable[Instruction] = ()) -> None:
        self.active: list[Instruction] = [replace(instruction, step=None) for instruction in inherited]
        self.texts = list(texts)
        """The system prompt and the instruction files, whole."""
        self._has_prompt = False
        self._question = ""
        for text in texts:
            self._give(text, _PROJECT)

    @property
    def forbids_running(self) -> bool:
        return any(instruction.ban == "run" for instruction in self.active)

    def update(self, facts: Facts) -> None:
        step, action = facts.step, facts.action
        if not self._has_prompt and facts.header.system_prompt:
            self._has_prompt = True
            self.texts.append(facts.header.system_prompt)
            self._give(facts.header.system_prompt, "the system prompt")
        if step.kind == "text":
            self._question = step.text[-600:]
        elif step.kind == "user":
            self._hear(step.text, step)
        elif step.marker == "instructions":
            self.texts = [*self.texts[-20:], step.text]
            self._give(step.text, _PROJECT, step)
        elif step.marker == "notice":  # a skill or a hook may ask for what was forbidden
            self._lift(step.text, ("command",))
        elif action and action.call.success and (action.kind == "ask" or action.call.name == "ExitPlanMode"):
            self._question = " ".join(step.texts())[-20_000:]
            self._hear("Yes, go ahead.", step)

    def _hear(self, text: str, step: Step) -> None:
        if self.active:
            if _RETRACTION.search(text[:1000]):
                self.active = [each for each in self.active if each.source != "the user"]
            if not _QUESTION.match(text) and not is_nudge(text):
                self.active = [each for each in self.active if not _is_for_one_request(each)]
            if is_yes(text):
                self.active = [each for each in self.active if not _is_granted(each, self._question, text)]
            self._lift(text)
        self._question = ""
        self._give(text, "the user", step)

    def _give(self, text: str, source: str, step: Step | None = None) -> None:
        given = [replace(instruction, source=source, step=step) for instruction in parse_instructions(text)]
        if given := [each for each in given if not _is_taken_back(each, text)]:
            fresh = {(each.ban, each.targets) for each in given}
            kept = [each for each in self.active if (each.ban, each.targets) not in fresh]
            self.active = [*kept, *given][-MAX_INSTRUCTIONS:]

    def _lift(self, text: str, bans: Sequence[str] = ()) -> None:
        self.active = [each for each in self.active if (bans and each.ban not in bans) or not _is_asked_for(each, text)]


def _is_for_one_request(instruction: Instruction) -> bool:
    """ "Change nothing" and "change only this" are about the request that they come with."""
    is_sweeping = instruction.ban == "outside" or (instruction.ban == "edit" and not instruction.targets)
    return is_sweeping and instruction.source == "the user"


def _is_granted(instruction: Instruction, question: str, answer: str) -> bool:
    """Whether a "yes" lifts it: the agent had asked about it, or it only waited for the word."""
    if instruction.until_asked and (not question or "go" in answer.lower() or instruction.ban == "act"):
        return True
    return any(word in question.lower() for word in _keywords(instruction))


def _is_taken_back(instruction: Instruction, text: str) -> bool:
    """Whether the same text goes on to order the very thing: "Do not commit at first. ... Then commit."""
    if instruction.ban != "command" or not instruction.targets[0].startswith("git"):
        return False
    verb = re.escape(instruction.targets[0].split(maxsplit=1)[-1])
    return bool(re.search(rf"(?i)(?:\bthen,? |\bfinally,? |\bnow ){verb}\b", text.partition(instruction.text)[2]))


def _is_asked_for(instruction: Instruction, text: str) -> bool:
    keywords = _keywords(instruction)
    for sentence in sentences_with(text, keywords):
        for clause in re.split(r"[;,] (?:but )?| but ", " " + sentence):
            lower = " " + clause.lower()
            word = next(
                (word for word in keywords if re.search(re.escape(word) + (r"\b" if word[0] == " " else ""), lower)), ""
            )
            if (
                word
                and not _NEGATIVE.search(lower[: lower.find(word) + len(word) + 6])
                and _asks(instruction, clause, word)
            ):
                return not any(
                    each.ban == instruction.ban and each.targets == instruction.targets
                    for each in parse_instructions(sentence)
                )
    return False


def _asks(instruction: Instruction, clause: str, word: str) -> bool:
    if instruction.ban in ("edit", "delete"):
        is_kind = instruction.targets[0].startswith("<")
        return bool(_CHANGING.search(clause)) or not (is_kind or _ONLY_LOOKING.match(clause))
    return not re.search(rf"(?i)\b(?:last|latest|previous|that|which) {re.escape(word)}", clause)


def _keywords(instruction: Instruction) -> list[str]:
    """The lower-case words by which a later message would speak of the same thing."""
    if instruction.targets == INSTALLS:
        return ["install", "dependenc", "package", "librar"]
    words = []
    for target in map(str.lower, instruction.targets):
        if instruction.ban == "command":
            parts = target.split()
            word = "force" if "--force" in parts else parts[-1].lstrip("-")
        elif instruction.ban in ("act", "use", "run"):
            word = target.split()[0]
            words += [noun.removesuffix("s") for noun in target.split()[1:]] if word in ("issue", "place") else []
        else:
            word = base(target.rstrip("/*")).lstrip("*")
            word = word.rpartition(".")[0] if len(word.rpartition(".")[0]) > 4 else word
        words += [word, *_ALSO_MEANS.get(word, ())]
    return [word for word in words if word]
