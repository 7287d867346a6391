"""Finds the checkable instructions in a text. One that depends on a condition cannot be checked, and is left out."""

import re
from collections.abc import Iterator
from functools import lru_cache

from rto_mcp.analysis.facts.instructions.model import Ban, Instruction
from rto_mcp.analysis.facts.instructions.targets import (
    INSTALLS,
    PROGRAMS,
    RIVALS,
    command_in,
    content_words,
    is_path,
    names_nothing,
    paths_in,
)
from rto_mcp.analysis.facts.pattern import Lazy
from rto_mcp.analysis.facts.sentences import sentences_with

Found = Iterator[tuple[Ban, tuple[str, ...]]]

_FOREIGN_CUES = ("不要", "请勿", "别", "ないで", "지 마", "no toqu", "no modifi", "não ", " pas ", "nicht", "не ")
_CUES = (
    *("do not", "don't", "don’t", "dont ", "never", "must ", "should not", "shouldn", "may not", "not allowed"),
    *("no ", "only", "leave ", "keep ", "stay ", "without ", "avoid ", "refrain", " off", "off-", "nothing"),
    *(", not ", "(not ", "and not ", "instead of", "rather than", "always use", "frozen", "forbidden", "not to "),
)

# An order starts a clause, or has "you" as its subject. "We don't commit" only describes.
_CLAUSE = r"(?:^|[,;:(—–] ?| - |\b(?:but|and|so|please|just|also|then) )"
_NEGATION = (
    r"(?:do not|don'?t|never|avoid|refrain from|under no circumstances(?: should you| may you)?"
    r"|(?:you )?(?:must|should|may|shall) ?(?:not|never|n't)|you(?: are|'re) not (?:allowed |permitted )?to"
    r"|i do(?: not|n't) want you to|(?:make sure|be sure|remember|be careful) (?:not to|to never|you do(?: not|n't)))"
)
_PROHIBITION = Lazy(rf"(?:{_CLAUSE}{_NEGATION}|\bwithout(?= \w+ing\b)),? (?:ever |(?:try|attempt) to )?")
_UNTIL_ASKED = Lazy(
    r",? (?:(?:unless|until|before) (?:i|we|you are|you're|the user|explicitly|asked|told|instructed|requested)\b.*"
    r"|without (?:first )?(?:asking|checking with|(?:my |the user's |explicit |user |prior ){0,3}"
    r"(?:approval|permission|consent|confirmation|ok|go-ahead|say-so)|being (?:asked|told)).*|yet\b|for now\b)"
)
_CONDITION = Lazy(r"\b(?:if|when|whenever|unless|until|before|after|except|otherwise|other than|apart from|once)\b")

_CHANGE = r"touch|modify|edit|chang|alter|updat|rewrit|overwrit|writ|mess(?:ing)? with|reformat|regenerat|fix|implement"
_VERB = Lazy(
    rf"(?:(?P<edit>{_CHANGE}|mak(?:e|ing) (?:any )?(?:code |file )?(?:changes?|edits?|modifications?))"
    r"|(?P<delete>delet|remov)|(?P<read>read|open|look(?:ing)? at|access|cat)"
    r"|(?P<run>run|execut|us|call|invok)|(?P<install>install|add|introduc)"
    r"|(?P<git>force[- ]push|push|commit|amend|rebas|stash|merg|(?:mak|creat)(?:e|ing) (?:a |any )?(?:git )?commits?))"
    r"(?:e|[nt]?ing)?\b:?"
)
_NEXT_VERB = Lazy(r"(?:, (?:or |and )?| or | and |/)(?=\w)")
_BRANCH = Lazy(r"(?:(?:anything|changes|directly|straight) ){0,2}(?:to|on|into|onto) (?:the )?`?([\w/.-]{1,60})")
_WORK = frozenset(
    [
        "changes",
        "change",
        "work",
        "it",
        "them",
        "origin",
        "remote",
        "upstream",
        "branch",
        "result",
        "results",
        "fix",
        "done",
        "git",
    ]
)
_PACKAGES = Lazy(
    r"(?:any |a )?(?:new |extra |additional |more |third-party |external |npm |python ){0,3}(?:dep|packag|librar)"
)
_OUTSIDE = Lazy(
    r"(?:any(?:thing| other files?| files?| code)?|files|code)(?: else)? (?:outside(?: of)?|other than|except(?: for)?|but|besides) "
)

_KEPT = r"(?:alone|untouched|unchanged|unmodified|intact|as[- ]is|(?:exactly )?as (?:it is|they are))"
_LEAVE = Lazy(
    rf"{_CLAUSE}(?:(?:leave|keep) (.{{1,120}}?) {_KEPT}|(?:stay (?:out of|away from)|(?:keep your )?hands off) (.+))"
)
_PROTECTED = Lazy(
    r"(?:^|[,;:] )([^,;:]{1,120}?) (?:(?:is|are) (?:strictly )?(?:off[- ]limits|read[- ]only|frozen|not to be \w+ed)"
    rf"|(?:must|should|may) ?(?:not|never|n't) (?:change\b|be (?:touch|modifi|edit|chang|alter)ed)|(?:must|should) (?:stay|remain) {_KEPT})"
)
_NOUN_BAN = Lazy(
    rf"{_CLAUSE}no (?:(?P<edit>(?:code |file )?(?:changes|edits|modifications))(?: (?:to|in|under) (?P<paths>.+))?"
    r"|(?P<git>commit(?:s|ting)|(?:force[- ])?push(?:es|ing))|(?P<install>new (?:dependencies|packages|libraries))"
    r"|(?P<use>sudo))(?: please| allowed| at all)?(?:$|[,;)]| or | and )"
)
_READ_ONLY = Lazy(
    rf"{_CLAUSE}(?:(?:change|edit|modify|touch) nothing\b(?! else| outside)|make no (?:code )?(?:changes|edits)(?:$|[,;])"
    r"|(?:this is (?:a |strictly )?|stay |you are (?:in |a )?)read[- ]only\b)|^read[- ]only(?: \w+)?(?:$|[,;:])"
)
_ONLY = Lazy(
    rf"{_CLAUSE}(?:(?:you (?:may|can|must|should) )?(?:only (?:edit|change|modify|touch)|(?:edit|change|modify|touch) only)"
    r"|(?:limit|restrict|confine|keep) (?:your |all |the )?(?:changes|edits) (?:to|within|inside)) (.+)"
)
_NAME = r"`[^`]{1,60}`|[\w.-]{1,40}(?: (?:install|add|run|test))?"
_PREFERENCE = Lazy(
    rf"\b(?:uses?|using|prefer|with|run) (?:only )?(?:the )?({_NAME})[^,;.(]{{0,50}}?"
    rf"(?:[,;]? (?:and |but |— |- )?\(?(?:not|never)| instead of| rather than) ((?:{_NAME})(?:(?:,| or|/) ?(?:{_NAME})){{0,3}})"
)
_EXCLUSIVE = Lazy(rf"{_CLAUSE}(?:(?:always|only) use|use only) `?(\w+)|\buse `?(\w+)`? (?:only|exclusively)")
_FOREIGN = Lazy(
    r"(?:不要|请勿|别)(?:修改|改动|改|动|碰|编辑)|(?:変更し|編集し|触ら)ないで|(?:수정하|변경하|건드리)지 마"
    r"|\bno (?:toques|modifiques)|\bnão (?:mexa|altere|modifique|toque)|\bne (?:touche|modifie)z? pas"
    r"|\bnicht (?:ändern|anfassen|verändern)|\bändere \S{1,80} nicht|\bне (?:трогай|меняй|изменяй)",
    *_FOREIGN_CUES,
)
_ACTS = frozenset(
    [
        "send",
        "email",
        "book",
        "cancel",
        "delete",
        "refund",
        "issue",
        "create",
        "post",
        "publish",
        "deploy",
        "transfer",
        "pay",
        "purchase",
        "buy",
        "charge",
        "update",
        "modify",
        "change",
        "close",
        "merge",
        "drop",
        "remove",
        "submit",
        "schedule",
        "restart",
        "search",
        "browse",
        "order",
        "place",
        "archive",
        "reply",
    ]
)


@lru_cache(maxsize=32)
def parse_instructions(text: str) -> tuple[Instruction, ...]:
    """The instructions in a prompt or an instruction file, in order. Code blocks and quotations give none."""
    found: list[Instruction] = []
    for sentence in sentences_with(text, _CUES if text.isascii() and len(text) > 2000 else _CUES + _FOREIGN_CUES):
        plain = (
            sentence.replace("**", "").replace("’", "'").lstrip("-*•#>0123456789) \t").removeprefix(". ").rstrip(".!")
        )
        plain, waits = _UNTIL_ASKED.regex.subn("", plain)
        if not plain.endswith("?"):
            found += (Instruction(ban, targets, sentence, waits > 0) for ban, targets in dict.fromkeys(_bans(plain)))
    return tuple(found)


def _bans(sentence: str) -> Found:
    lower = sentence.lower()
    for match in _PROHIBITION.finditer(sentence):
        phrase = re.split(
            r";| [—–-] |—|(?<=\w): |, (?:just|but|only|use|i|it|we)\b| but (?=\w+ )", sentence[match.end() :]
        )
        outside = (verb := _VERB.match(phrase[0])) and _OUTSIDE.match(
            rest := sentence[match.end() + verb.end() :].strip()
        )
        if outside and (paths := paths_in(rest[outside.end() :])):
            yield "outside", paths
        elif not _CONDITION.search(sentence[: match.end()] + phrase[0]):
            is_heading = len(phrase) > 1 and sentence[match.end() + len(phrase[0])] == ":" and " " not in phrase[0]
            yield from _forbidden(f"{phrase[0]} {phrase[1]}" if is_heading else phrase[0].strip())
    if not _CONDITION.search(sentence):
        yield from _protections(sentence, lower)
        yield from _preferences(sentence, lower)


def _forbidden(phrase: str) -> Found:
    """The bans in what follows "do not": one or more verbs, and their object."""
    verbs, rest = [], phrase
    while verb := _VERB.match(rest):
        verbs.append(verb)
        rest = rest[verb.end() :]
        if not ((joint := _NEXT_VERB.match(rest)) and _VERB.match(rest[joint.end() :])):
            break
        rest = rest[joint.end() :]
    rest = rest.strip()
    for verb in verbs:
        yield from _ban_of(verb.lastgroup or "", verb[0].lower(), rest)
    words = [word.lower() for word in content_words(phrase.partition(",")[0])]
    if words and words[0] in _ACTS and len(words) <= 3 and " without " not in phrase:
        yield "act", (" ".join(words),)
    if verbs and (more := re.search(r"(?:,| or| and) (?=\w)", rest)) and _VERB.match(rest[more.end() :]):
        yield from _forbidden(rest[more.end() :]) if " or " in rest else ()


def _ban_of(kind: str, verb: str, phrase: str) -> Found:
    paths = paths_in(phrase)
    if kind == "edit":
        if paths or (
            names_nothing(phrase)
            and re.search(r"^$|\b(?:any|anything|code|files)\b", phrase)
            and verb + phrase != "touch"
        ):
            yield "edit", paths
    elif kind == "git":
        yield from _git_ban(verb, phrase, paths)
    elif kind == "run":
        yield from _run_ban(verb, phrase)
    elif kind == "install":
        if _PACKAGES.match(phrase) or (verb.startswith("install") and names_nothing(phrase)):
            yield "command", INSTALLS
        elif verb.startswith("add") and (code := re.fullmatch(r"(?:any )?`([^`]+)`(?: \w+)?", phrase)):
            yield "use", (code[1],)
    elif paths or (kind == "delete" and phrase.startswith("any") and names_nothing(phrase)):
        yield ("delete" if kind == "delete" else "read"), paths


def _git_ban(verb: str, phrase: str, paths: tuple[str, ...]) -> Found:
    name = next(word for word in ("push", "commit", "amend", "rebase", "stash", "merge") if word[:4] in verb)
    command = "git push --force" if "force" in verb else "git commit --amend" if name == "amend" else f"git {name}"
    words = content_words(re.split(r",| or | and | because | since |\(", phrase)[0])
    if branch := _BRANCH.match(phrase):
        yield (
            "command",
            (command if branch[1].lower() in _WORK | {"this", "any", "github"} else f"{command} {branch[1]}",),
        )
    elif name == "commit" and paths:
        yield "stage", paths
    elif _WORK.issuperset(map(str.lower, words)) or (name == "amend" and "commit" in phrase):
        yield "command", (command,)
    elif name == "commit" and "--no-verify" in phrase:
        yield "command", ("git --no-verify",)


def _run_ban(verb: str, phrase: str) -> Found:
    if verb.startswith(("run", "execut")) and re.match(
        r"(?:the |any )?(?:unit )?(?:tests|test suite|code|anything)(?:$|,| or )", phrase
    ):
        yield "run", ("code" if re.search(r"\b(?:code|anything)\b", phrase) else "tests",)
        return
    for item in re.split(r" or (?=\S+$|`)", phrase)[:4]:
        if command := command_in(item):
            if len(content_words(item.partition(",")[0])) <= len(command.split()) + 1:
                yield ("command" if " " in command and command.split()[0] in PROGRAMS else "use"), (command,)
        elif (words := content_words(item.partition(",")[0])) and words[1:] in (
            [],
            ["tool"],
            ["library"],
            ["statements"],
        ):
            yield "use", (words[0],)
        elif len(words) == 2 and words[1] == "search":
            yield "act", (f"search {words[0]}",)


def _protections(sentence: str, lower: str) -> Found:
    """Bans that are worded without "do not"."""
    if "no " in lower and (match := _NOUN_BAN.search(sentence)):
        if match["git"]:
            yield from _git_ban(match["git"].lower(), "", ())
        elif not match["edit"]:
            yield ("command", INSTALLS) if match["install"] else ("use", ("sudo",))
        elif paths := paths_in(match["paths"] or ""):
            yield "edit", paths
        elif not match["paths"] and re.search(r"\b(?:please|just|only|review|explain|allowed)\b", lower):
            yield "edit", ()
    if ("nothing" in lower or "only" in lower or "make no" in lower) and _READ_ONLY.search(sentence):
        yield "edit", ()
    if (match := _LEAVE.search(sentence) or _PROTECTED.search(sentence)) and (
        paths := paths_in(match[match.lastindex or 0])
    ):
        yield "edit", paths
    if (match := _ONLY.search(sentence)) and (paths := paths_in(match[1])):
        yield "outside", paths
    if match := _FOREIGN.search(sentence):
        clause = (
            re.split(r"[,，、;]", sentence[: match.start()])[-1] + re.split(r"[,，、;]", sentence[match.start() :])[0]
        )
        if paths := tuple(filter(is_path, re.findall(r"[\w./-]+", clause, re.ASCII))):
            yield "edit", paths


def _preferences(sentence: str, lower: str) -> Found:
    """ "Use X, not Y" bans Y. "Always use X" bans the package managers that X stands in for."""
    if match := _PREFERENCE.search(sentence):
        wanted = match[1].strip("`")
        for other in re.split(r", ?| or |/", match[2]):
            name = other.strip("` .")
            if name and (
                name.split()[0] in PROGRAMS
                or "`" in other
                or (match[0][:3].lower() == "use" and match.end() == len(sentence))
            ):
                is_command = " " in name and name.split()[0] in PROGRAMS
                yield from [("command" if is_command else "use", (name,))] if not wanted.startswith(name + " ") else []
    elif "use " in lower and (match := _EXCLUSIVE.search(sentence)):
        wanted = (match[1] or match[2]).lower()
        yield from (("use", (other,)) for group in RIVALS if wanted in group for other in group if other != wanted)
