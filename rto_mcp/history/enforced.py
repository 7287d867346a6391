"""Which sentences of a project's instructions the guard enforces, and which it cannot."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from rto_mcp.analysis import Analyzer
from rto_mcp.analysis.instructions import Instruction, parse_instructions
from rto_mcp.analysis.instructions.duties import duties
from rto_mcp.analysis.prose.sentences import sentences
from rto_mcp.analysis.regex import Regex
from rto_mcp.core.guard_checks import GuardCheck
from rto_mcp.core.model import Data
from rto_mcp.core.trace import Trace
from rto_mcp.history.digest import short_hash
from rto_mcp.history.events import excerpt
from rto_mcp.history.expressing import check_for
from rto_mcp.history.lessons import Lesson

_ORDER = Regex(
    r"\b(?:never|always|must|should|do not|don['’]t|make sure)\b|^\W{0,9}(?:avoid|keep|only|prefer|run|use)\b(?!:)"
    r"|^\W{0,9}(?:after|before|if|when)\b[^,]{1,200}, "
)
_EXAMPLES = {
    "<tests>": "tests/test_a.py",
    "<docs>": "docs/a.md",
    "<lock>": "uv.lock",
    "<ci>": ".github/workflows/a.yml",
    "<generated>": "generated/a.py",
}


class Order(Data):
    """A sentence of a file of instructions that tells the agent to do something, or not to."""

    id: str
    file: str
    line: int
    """From 1."""
    text: str
    enforced: Literal["check", "asks", "reports", "no"]
    """`check`: a call that breaks it is denied. `asks`: the user is asked first. `reports`: a rule
    finds the breach once it has happened."""
    check: GuardCheck | None = None
    """The one that enforces it, or else one that could."""

    def lesson(self) -> Lesson:
        problem = f"Line {self.line} of {self.file} says so."
        return Lesson(
            id=self.id, kind="instruction", problem=problem, advice=self.text, check=self.check, written=self.text
        )


def orders_of(file: str, text: str, checks: Sequence[GuardCheck]) -> Iterator[Order]:
    """A sentence counts as enforced only if the guard objects to a call that is made up to break it."""
    analyzer = Analyzer(Trace(cwd="/project"), [text])
    parsed, owed, start = parse_instructions(text), duties(text), 0
    for sentence in sentences(text):
        start = max(start, text.find(sentence.text, start))
        own = [each for each in parsed if each.text.strip("-*• ") in sentence.text]
        is_duty = any(each.text.startswith(sentence.text) for each in owed if each.command or each.file)
        if sentence.text.startswith(("#", "|", "<!--")) or not (own or is_duty or _ORDER.search(sentence.text)):
            continue
        words = excerpt(sentence.text.replace("**", "").lstrip("-*• "), 500)
        possible = check_for(words)
        check = next((each for each in checks if words in each.why or (possible and possible.id == each.id)), None)
        asks = own and all(_is_guarded(each, analyzer) for each in own)
        yield Order(
            id=f"instruction-{short_hash(words)[:8]}",
            file=file,
            line=text.count("\n", 0, start) + 1,
            text=words,
            enforced="check" if check else "asks" if asks else "reports" if is_duty else "no",
            check=check or possible,
        )


def _is_guarded(instruction: Instruction, analyzer: Analyzer) -> bool:
    call = _breaking(instruction)
    return call is not None and any(each.instruction.text == instruction.text for each in analyzer.would_break(*call))


def _breaking(instruction: Instruction) -> tuple[str, dict[str, Any]] | None:
    target = next(iter(instruction.targets), "")
    path = "/project/" + _EXAMPLES.get(target, target.replace("*", "a") + "a.py" * target.endswith("/")).lstrip("/")
    if instruction.ban == "edit":
        return "Edit", {"file_path": path, "old_string": "a", "new_string": "b"}
    commands = {
        "command": target.replace("<operand>", "a"),
        "use": f"git commit {target}" if target.startswith("-") else f"{target} install a",
        "delete": f"rm {path}",
        "read": f"cat {path}",
        "stage": f"git add {path}",
    }
    return ("Bash", {"command": commands[instruction.ban]}) if target and instruction.ban in commands else None
