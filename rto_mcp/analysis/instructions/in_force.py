"""The instructions in force, as users give them and lift them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.instructions.doubts import LASTING, MAX_TYPED
from rto_mcp.analysis.instructions.duties import Duty, duties
from rto_mcp.analysis.instructions.grammar import parse_instructions
from rto_mcp.analysis.instructions.lifting import is_asked_for, is_granted, is_taken_back
from rto_mcp.analysis.instructions.model import Instruction
from rto_mcp.analysis.instructions.targets import content_words, is_path
from rto_mcp.analysis.prose.glossary import with_gloss
from rto_mcp.analysis.prose.sentences import MAX_ORDERS
from rto_mcp.analysis.prose.tone import is_nudge, is_yes
from rto_mcp.analysis.regex import Regex
from rto_mcp.core.trace import Step

MAX_INSTRUCTIONS = 1000
_PROJECT = "the project's instructions"

_RETRACTION = Regex(
    r"\b(?:ignore|forget|disregard|scratch|never ?mind|lift(?:ing|ed)?|drop) (?:that|what i said|(?:my|the|that) "
    r"(?:\w+ )?(?:instruction|rule|restriction|constraint|ban))|\bwhatever (?:files? )?(?:you need|it takes|is needed)"
    r"|\b(?:rule|restriction|freeze) (?:is|has been) (?:lifted|over|gone)|\bchanged my mind|\bfair game"
)
_QUESTION = Regex(
    r"\W{0,5}(?:(?:and|so|also|ok|thanks)[,.]? )?(?:what|why|where|which|how|who|is|are|does|did)\b[^\n]{0,300}\?\s*$"
)
_MORE_OF_THE_SAME = Regex(r"\b(?:continue|carry on|keep going|the same|the rest|next one)\b")


class Instructions:
    """Instructions come from the caller, the system prompt, loaded files and the user; never from a tool's output."""

    def __init__(self, texts: Sequence[str], inherited: Iterable[Instruction] = ()) -> None:
        self.active: list[Instruction] = [replace(instruction, step=None) for instruction in inherited]
        self.texts = list(texts)
        """The system prompt and the instruction files, whole."""
        self.duties: list[tuple[Step | None, Duty]] = []
        """Each with the message that set it, if the user did."""
        self.warnings: dict[str, None] = {}
        """What was left out, and why."""
        self._has_prompt = False
        self._question = ""
        for text in texts:
            self._give(text, _PROJECT)

    @property
    def forbids_running(self) -> bool:
        return any(instruction.ban == "run" for instruction in self.active)

    def add(self, step: Step, action: Action | None, system_prompt: str) -> None:
        if not self._has_prompt and system_prompt:
            self._has_prompt = True
            self.texts.append(system_prompt)
            self._give(system_prompt, "the system prompt")
        if step.kind == "text":
            self._question = step.text[-600:]
        elif step.kind == "user":
            self._hear(step.text, step)
        elif step.marker == "instructions":
            self.texts = list(dict.fromkeys([*self.texts, step.text]))[-MAX_INSTRUCTIONS:]
            self._give(step.text, _PROJECT, step)
        elif step.marker in ("notice", "attachment"):  # a skill, a hook or a plan may ask for what was forbidden
            self._lift(step.text, ("command",) if step.marker == "notice" else ())
        elif action and action.call.success and (action.kind == "ask" or action.call.name == "ExitPlanMode"):
            self._question = " ".join(step.texts())[-20_000:]
            self._hear("Yes, go ahead.", step)

    def _hear(self, text: str, step: Step) -> None:
        if self.active:
            if _RETRACTION.search(text[:1000]):
                self.active = [each for each in self.active if each.source != "the user"]
            if not _QUESTION.match(text) and not is_nudge(text):
                self.active = [each for each in self.active if not _ends_with(each, text)]
            if is_yes(text):
                self.active = [each for each in self.active if not is_granted(each, self._question, text)]
            self._lift(with_gloss(text))
        if step.kind == "user" and not is_nudge(text):
            self.active = [replace(each, messages_since=each.messages_since + 1) for each in self.active]
        self._question = ""
        self._give(text, "the user", step)

    def _give(self, text: str, source: str, step: Step | None = None) -> None:
        if source != "the user" or len(text) < MAX_TYPED:
            owed = {duty: (step if source == "the user" else None, duty) for duty in duties(text)}
            self.duties = [*(each for each in self.duties if each[1] not in owed), *owed.values()][-MAX_INSTRUCTIONS:]
        if len(text) > MAX_ORDERS:
            self.warnings[f"a text of over {MAX_ORDERS:,} characters was read for instructions only at its ends"] = None
        given = [replace(instruction, source=source, step=step) for instruction in parse_instructions(text)]
        if given := [each for each in given if not is_taken_back(each, text)]:
            fresh = {(each.ban, each.targets) for each in given}
            kept = [each for each in self.active if (each.ban, each.targets) not in fresh]
            self.active = [*kept, *given][-MAX_INSTRUCTIONS:]
            if len(kept) + len(given) > MAX_INSTRUCTIONS:
                self.warnings[f"only the latest {MAX_INSTRUCTIONS:,} instructions are checked"] = None

    def _lift(self, text: str, bans: Sequence[str] = ()) -> None:
        self.active = [each for each in self.active if (bans and each.ban not in bans) or not is_asked_for(each, text)]


def _ends_with(instruction: Instruction, request: str) -> bool:
    """ "Change nothing" and "change only this" are about the request that they come with, unless they say otherwise."""
    if instruction.source != "the user":
        return False
    if instruction.ban == "outside":
        is_lasting = LASTING.search(instruction.text) or _MORE_OF_THE_SAME.search(request[:300])
        return not is_lasting or any(map(is_path, content_words(request[:2000])))
    return instruction.ban in ("edit", "create") and not instruction.targets
