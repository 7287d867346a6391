"""What must be done, and when: "always run X before you push", "ask me before every commit"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import takewhile

from rto_mcp.analysis.facts.checks.purpose import purpose_of
from rto_mcp.analysis.facts.harms import act_names, sign
from rto_mcp.analysis.facts.shell import parse
from rto_mcp.analysis.facts.vocabulary import vocabulary
from rto_mcp.analysis.instructions.context import scope
from rto_mcp.analysis.instructions.targets import content_words, is_path
from rto_mcp.analysis.prose.sentences import sentences
from rto_mcp.analysis.regex import Regex, word_set

_ANY_CODE = word_set("any anything the a to of in code source file files make made you and or change changes")
_LANGUAGES = {"python": "py", "go": "go", "rust": "rs", "ruby": "rb", "java": "java", "typescript": "ts*"}
_WRAP = Regex(r"(?m)^((?!#|```).{20,200}[^\n.!?:])\n {0,4}(?=[a-z]+ [a-z`])(?![^\n]*\n```)", flags=0)
"""The end of a line in the middle of a sentence."""
_CODE = Regex("`[^`]*`")
_ASIDE = Regex(r"\([^()]*\)")
_ITEM = Regex(r"\s*(?:[-*+]|\d+[.)])\s+(?:\[.\] )?")


@dataclass(frozen=True, slots=True)
class Duty:
    text: str
    """The sentence, as it was written."""
    before: str
    """`stop`, or an act such as `push`."""
    command: str = ""
    """Or a kind of check, such as `the tests`."""
    file: str = ""
    """One that must be changed. With neither this nor a command, the duty is to ask."""
    when_edited: tuple[str, ...] = ()
    """Paths or globs. With none, any code."""
    is_limited: bool = False
    """Its sentence or its heading may confine it to a part of the work."""

    @property
    def is_to_ask(self) -> bool:
        return not (self.command or self.file)


@lru_cache(maxsize=128)
def duties(text: str) -> tuple[Duty, ...]:
    """Those that hold without a condition, or with one on the files that were edited."""
    lines, heading = _WRAP.sub(r"\1 ", text.replace("’", "'")).split("\n"), ""
    found: list[Duty] = []
    for at, line in enumerate(lines):
        heading = line[:200] if line.startswith("##") else "" if line.startswith("# ") else heading
        for sentence in sentences(line[:10_000].replace("/... ", "/..._")) if _may_set_one(line.lower()) else ():
            written = sentence.text.replace("/..._", "/... ")  # Go's `./...` ends no sentence
            plain = written.replace("/**", "/").replace("**/", "").replace("**", "")
            if (asking := sign("duties.ask").search(plain)) and " if " not in f" {plain[: asking.start()].lower()}":
                ways = re.split(r",| or | and ", asking[asking.lastindex or 0])
                acts = " ".join(word for way in ways for word in way.split()[:3] if word.lower() != "pr")
                found += [Duty(written, act) for act in act_names() if sign(f"named.{act}").search(acts)]
            elif not sentence.is_question:
                is_lead_in = plain.endswith(":") or line.startswith("#")
                for duty in _of_sentence(written, plain, _listed(lines[at + 1 : at + 20]) if is_lead_in else []):
                    is_of_a_part = sign("duties.part").search(heading) and duty.before in ("commit", "push", "stop")
                    found.append(replace(duty, is_limited=duty.is_limited or bool(is_of_a_part)))
    return tuple(dict.fromkeys(replace(each, when_edited=each.when_edited or scope(text)) for each in found))


def _may_set_one(lower: str) -> bool:
    return any(sign(f"duties.{key}").may_be_in(lower) for key in ("ask", "before", "after"))


def _of_sentence(written: str, plain: str, items: list[str]) -> Iterator[Duty]:
    before, after = sign("duties.before").search(plain), sign("duties.after").search(plain)
    when = _edited(f"{after['kind'] or ''} {after['what']}") if after else ()
    if not (before or after) or when is None or (after and (after["kind"] or "").endswith("ing ")):
        return
    rest = sign("duties.after").sub("", sign("duties.before").sub(",", plain))
    rest = rest.replace(",`", ",") if rest.count("`") % 2 else rest
    moment = (before and before.lastgroup) or "stop"
    if sign("duties.soft").search(re.sub(r"`[^`]*`|\([^()]*\)", "", rest)):
        return
    for part in [rest, *(item for item in items if not sign("duties.soft").search(_CODE.sub("", item)))]:
        text = written if part is rest else f"{written} {part}"
        named = [quoted or bare for quoted, bare in sign("duties.command").findall(_ASIDE.sub(_if_firm, part))]
        commands = [each for each in named if "<" not in each and _is_command(each, part)]
        commands = commands or ([] if "`" in part or items else sign("duties.check").findall(part))
        files = sign("duties.update").findall(part)
        is_limited = bool(sign("duties.limits").search(_CODE.sub("", sign("duties.update").sub("", part))))
        yield from (Duty(text, moment, each, "", when, is_limited) for each in commands)
        yield from (Duty(text, moment, "", each, when, is_limited) for each in files)


def _if_firm(aside: re.Match[str]) -> str:
    return "" if sign("duties.soft").search(_CODE.sub("", aside[0])) else aside[0]


def _edited(words: str) -> tuple[str, ...] | None:
    """The files that a condition names. None if it is about something that a path does not show."""
    named = [word for word in content_words(re.sub(r"\([^()]*\)?", "", words)) if word.lower() not in _ANY_CODE]
    globs = [f"*.{_LANGUAGES[word.lower()]}" if word.lower() in _LANGUAGES else word for word in named]
    paths = tuple("*" * word.startswith(".") + word for word in globs if is_path(word) or word[0] in "*.")
    return paths if paths or not named else None


def _listed(lines: list[str]) -> list[str]:
    """The items of the list, or the lines of the code block, that these lines begin with."""
    first, *rest = "\n".join(lines).strip().split("\n")
    if first.startswith("```"):
        block = takewhile(lambda line: "```" not in line, rest)
        return [f"`{line.partition(' #')[0].strip()}`" for line in block if line.strip()[:1] not in ("", "#")]
    return [_ITEM.sub("", line, 1) for line in takewhile(_ITEM.match, [first, *rest])]


def _is_command(text: str, sentence: str) -> bool:
    if not (commands := parse(text)):
        return False
    programs, last = vocabulary("programs"), commands[-1]
    is_runner = any(last.name in programs[key] for key in ("task_runners", "script_runners", "launchers", "formatting"))
    is_check = not {"test", "lint", "types", "build", "all"}.isdisjoint(purpose_of(last).kinds)
    is_task = not programs["tasks"].isdisjoint(last.args[:1]) or text.startswith(("./", "bin/", "scripts/"))
    is_task = is_task or text in sign("duties.run").findall(sentence)
    return is_task or ((is_runner or is_check) and (bool(last.args) or not is_path(text)))
