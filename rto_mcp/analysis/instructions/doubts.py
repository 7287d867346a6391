"""What keeps a breach from being certain. Only a plain instruction, in force and about this very act, has no doubt."""

import re

from rto_mcp.analysis.facts import Action, Record
from rto_mcp.analysis.facts.harms import sign
from rto_mcp.analysis.facts.paths import is_scratch
from rto_mcp.analysis.instructions.model import USER, Instruction
from rto_mcp.analysis.instructions.targets import INSTALLS, RIVALS
from rto_mcp.analysis.regex import Regex

MAX_TYPED = 2_000
"""A longer message is a plan or a pasted document, with parts and phases of its own."""
MAX_MESSAGES = 2
"""After more of the user's messages than this, what they said of one task may not hold for the next."""
WRAP = 60
"""A shorter line was ended on purpose."""

_SOFT = Regex(r"\b(?:prefer|try not|usually|generally|normally|ideally|by default|possible|when \w+ing(?! this| it))\b")
_EXCEPTION = Regex(r"\W{0,9}(?:except|unless|only|if you|the (?:only|one) exception|but\b)")
_PARTIAL = Regex(r"\b(?:if|when|while|during|before|after|unless|only|mode|phase|step|stage|examples?|subagents?)\b")
_SCOPE = Regex(
    r"[`'\"]? (?:for|to|in|on|with|as|inside|from|against|during|while|without) "
    r"(?!this |now|any |the rest|every|all |the remote|your own)"
)
_OF_OTHERS = Regex(r"\W{0,9}(?:the|each|every|(?!always|agents)\w{2,30}[^\Wsu]s) [^,;:]{1,80} and (?:never|do)")
"""In "Workers commit and never push", the words after "and" only look like an order."""
LASTING = Regex(r"\b(?:session|from now on|always|never|ever)\b")


def of_wording(instruction: Instruction, before: str, after: str) -> str:
    """`before` and `after` are the text around its sentence."""
    above = reversed(before.split("\n")[:-1])
    heading = next((line for line in above if line.startswith("#") or line.endswith((":", "**"))), "")
    is_of_a_part = instruction.ban == "use" and heading.startswith("##") and sign("duties.part").search(heading)
    if _SOFT.search(instruction.text) or _EXCEPTION.match(after) or _PARTIAL.search(heading) or is_of_a_part:
        return "Does the instruction hold in this case?"
    if _is_wrapped(instruction.text, before, after):
        return "What does the rest of the sentence say?"
    if _OF_OTHERS.match(instruction.text):
        return "Is the instruction meant for this agent?"
    is_about_use = instruction.ban in ("use", "command") and instruction.targets != INSTALLS
    name = instruction.targets[0].split()[-1:] if is_about_use else []
    rest = instruction.text.rpartition(name[0]) if name else ("", "", "")
    return "Is this the use that was meant?" if rest[1] and _SCOPE.match(rest[2]) else ""


def _is_wrapped(text: str, before: str, after: str) -> bool:
    """Sentences are read a line at a time, so in a wrapped paragraph a subject or a condition can be on another."""
    *_, above, start = ["", *before.split("\n")]
    goes_back = not start.strip() and text[:1].islower() and len(above) > WRAP and above[-1] not in ".!?:"
    goes_on = text[-1:] not in ".!?" and len(start + text) > WRAP and re.match(r"\n {0,9}[a-z(]", after)
    return bool(goes_back or goes_on)


def of_act(instruction: Instruction, verb: str, action: Action, record: Record) -> str:
    given, by_user = instruction.step, instruction.source == USER
    if action.failed and not action.edits:
        return "Did the attempt do any harm?"
    if any(each.name == "cd" and is_scratch(each.words[-1], record.header.cwd) for each in action.commands):
        return "Does the instruction hold outside the project?"
    if given and by_user and (given.via == "brief" or _is_outdated(instruction)):
        return "Was the instruction still in force?"
    if by_user and not (given and len(given.text) > MAX_TYPED):
        return ""
    if instruction.until_asked and instruction.messages_since > 1:
        return "Had the user agreed in other words?"
    is_broad = instruction.ban in ("outside", "create", "run") or not instruction.targets
    is_vague = is_broad or _is_guessed(instruction) or "avoid" in instruction.text.lower()
    if is_vague or verb in ("Wrote", "Created") or (verb == "Ran" and not _matters(instruction, action)):
        return "Is the instruction about this?"
    if verb == "Deleted" and instruction.ban == "edit" and instruction.targets != ("<tests>",):
        return "Was it removed only to be made again?"
    return ""


def _is_guessed(instruction: Instruction) -> bool:
    """It names a part of the project, such as "the theme", and no path."""
    return any(re.fullmatch("<(?!tests|lock|docs|ci>).*>", target) for target in instruction.targets)


def _is_outdated(instruction: Instruction) -> bool:
    limit = 0 if instruction.until_asked or _is_guessed(instruction) else MAX_MESSAGES
    return instruction.messages_since > limit and not LASTING.search(instruction.text)


def _matters(instruction: Instruction, action: Action) -> bool:
    """A house rule on which program to use costs something only where the wrong one installs packages."""
    if instruction.ban != "use" or instruction.targets[0].startswith(("sudo", "--")):
        return instruction.ban != "act" and (instruction.ban == "read" or not action.only_looks)
    is_manager = any(instruction.targets[0] in group for group in RIVALS)
    return is_manager and not action.verbs.isdisjoint(("install", "add", "i", "ci")) and " -g" not in action.script
