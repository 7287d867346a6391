"""Instructions of the form "do not VERB OBJECT"."""

import re
from itertools import takewhile

from rto_mcp.analysis.instructions.model import Bans
from rto_mcp.analysis.instructions.targets import (
    INSTALLS,
    ban_on_using,
    command_in,
    content_words,
    first_item,
    named_part,
    names_nothing,
    paths_in,
)
from rto_mcp.analysis.regex import Regex, holds, word_set

# An order starts a clause, or has "you" as its subject. "We don't commit" only describes.
CLAUSE = r"(?:^|[,;:(—–] ?| - |\b(?:but|and|so|please|pls|just|also|then|remember|that(?= you )) )"
CONDITION = Regex(r"\b(?:if|when|whenever|unless|until|before|after|except|otherwise|other than|apart from|once)\b")

_NEGATION = (
    r"do not|don'?t|never|avoid|refrain from|under no circumstances(?: should you| may you| are you to)?"
    r"|(?:you |we |agents? )?(?:must|should|may|shall) ?(?:not|never|n't)"
    r"|(?<=that )you (?:do not|don't|never)|you can(?:not|'t)(?= (?:touch|modify|edit|change|use|add))"
    r"|you(?: are|'re) (?:not (?:allowed |permitted )?|forbidden )to|i do(?: not|n't) want you(?: to)?"
    r"|i(?:'d| would) (?:rather|prefer)(?: that)? you (?:did|do)?(?: ?not|n't)|(?:there(?:'s| is) )?no need to"
    r"|let's not|try not to|(?:nobody|no one) (?:is allowed to|may|should)"
    r"|(?:make sure|be sure|remember|be careful) (?:not to|to never|you do(?: not|n't))"
)
PROHIBITION = Regex(
    rf"(?:{CLAUSE}(?:{_NEGATION})|\bwithout(?= (?:actually )?\w+ing\b)),? "
    r"(?:ever,? |(?:try|attempt) to |start |go and |actually |even |yet |under any circumstances,? )?"
)
_CLAUSE_END = Regex(r";| [—–-] |—|(?<=\w): |, (?:just|but|only|use|i|it|we)\b| but (?=\w+ )")

# Verbs are given by their stems, so that "avoid changing" reads as "do not change".
_VERB = Regex(
    r"(?:(?P<edit>touch|modify|edit|chang|alter|updat|overwrit|writ|mess(?:ing)? with|reformat|regenerat|fix"
    r"|go near|apply any (?:fixes|changes)|hand-edit|implement"
    r"|mak(?:e|ing) (?:any )?(?:code |file )?(?:changes?|edits?|modifications?))"
    r"|(?P<delete>delet|remov|renam|mov)|(?P<read>read|open|look(?:ing)? at|access|cat|print)"
    r"|(?P<run>run|execut|us|call|invok)|(?P<install>install|add|introduc|pull in)"
    r"|(?P<git>(?:git )?(?:force[- ]push|push|commit|stag|amend|rebas|stash|merg)"
    r"|(?:mak|creat)(?:e|ing) (?:a |any )?(?:git |new )?commits?)|(?P<create>creat))"
    r"(?:e|e?s|[nt]?ing)?\b:?"
)
_JOINT = Regex(r"(?:, (?:or |and )?| or | and |/)(?=\w)")
_OUTSIDE = Regex(
    r"(?:any(?:thing| other files?| files?| code)?|files|code)(?: else)?"
    r" (?:outside(?: of)?|other than|except(?: for)?|but|besides|apart from) "
)
_EVERYTHING = Regex(r"^$|\b(?:any|anything|code|codebase|files|repo|repository|project|thing)\b")
_BRANCH = Regex(
    r"(?:(?:anything|changes|it|this|directly|straight) ){0,2}(?:to|on|into|onto) (?:the )?`?(?:origin/)?([\w/.-]+)"
)
_PACKAGES = Regex(
    r"(?:any |a )?(?:new |extra |additional |more |third-party |external |npm |python ){0,3}(?:dep|packag|librar)"
)
_FILES = Regex(r"(?:any )?(?:new |extra |additional )?files?")
_ANY_RUN = Regex(r"(?:the |any )?(?:unit )?(?:tests|test suite|code|anything)(?:$|,| or )")
_WORK = word_set("changes change work it them origin remote upstream branch result results fix git github anywhere")
_ACTS = word_set(
    "send email book cancel delete refund issue create post publish deploy transfer pay purchase buy charge update "
    "modify change close merge drop remove submit schedule restart search browse order place archive reply make "
    "release write"
)
_ACTS_ALONE = word_set("send book cancel refund publish deploy pay purchase buy browse release email")


def prohibitions(sentence: str) -> Bans:
    for match in PROHIBITION.finditer(sentence):
        rest = sentence[match.end() :]
        if match[0].lower().startswith("without") and re.search(r"(?i)\bn(?:ot|ever)\b|n't", sentence[: match.start()]):
            continue  # "never commit without running the tests"
        verb = _VERB.match(rest)
        target = rest[verb.end() :].strip() if verb else ""
        if verb and verb["edit"] and (outside := _OUTSIDE.match(target)):
            if paths := paths_in(target[outside.end() :]):
                yield "outside", paths
            continue
        is_heading = verb is not None and verb[0].endswith(":")
        phrase = rest if is_heading else _CLAUSE_END.split(rest)[0].strip()
        if not CONDITION.search(sentence[: match.end()] + phrase):
            yield from _forbidden(phrase)
            yield from _acts(phrase)


def _forbidden(phrase: str) -> Bans:
    """One or more verbs and their object, as in "edit or delete the tests, or commit"."""
    verbs = []
    while verb := _VERB.match(phrase):
        verbs.append(verb)
        phrase = phrase[verb.end() :]
        if (joint := _JOINT.match(phrase)) and _VERB.match(phrase[joint.end() :]):
            phrase = phrase[joint.end() :]
    for verb in verbs:
        yield from _bans(verb.lastgroup or "", verb[0].lower(), phrase.strip())
    if " or " in phrase and (verbs or phrase.startswith(("bump", "break", "skip", "disable", "rewrite"))):
        more = (phrase[joint.end() :] for joint in _JOINT.finditer(phrase))
        yield from _forbidden(next(filter(_VERB.match, more), ""))


def _bans(kind: str, verb: str, phrase: str) -> Bans:
    paths = paths_in(phrase)
    is_everything = names_nothing(phrase) and bool(_EVERYTHING.search(phrase))
    if kind == "edit":
        if paths or (is_everything and (phrase or verb.startswith(("implement", "mak", "apply")))):
            yield "edit", paths
        elif verb.startswith(("touch", "modify", "edit", "chang", "alter")) and (name := named_part(phrase)):
            yield "edit", (f"<{name}>",)
    elif kind == "git":
        yield from _git_bans(verb, phrase)
    elif kind == "run" and verb.startswith("us") and _PACKAGES.match(phrase):
        yield "command", INSTALLS
    elif kind == "run":
        yield from _run_bans(verb, phrase)
    elif kind in ("install", "create") and _FILES.fullmatch(first_item(phrase).strip()):
        yield "create", ()
    elif kind == "install":
        if _PACKAGES.match(phrase) or (verb.startswith("install") and is_everything):
            yield "command", INSTALLS
        elif code := re.fullmatch(r"(?:any )?`([^`]+)`(?: \w+)?", phrase):
            yield "use", (code[1],)
    elif kind == "delete" and (paths or (phrase and is_everything and verb.startswith(("del", "rem")))):
        yield "delete", paths
    elif kind == "read" and paths:
        yield "read", paths


def _git_bans(verb: str, phrase: str) -> Bans:
    """ "Do not commit" bans the command. "Do not commit secrets" bans nothing that can be checked."""
    name = next((word for word in ("push", "commit", "amend", "rebase", "stash", "merge") if word[:4] in verb), "add")
    is_forced = "force" in verb or "--force" in phrase
    command = "git push --force" if is_forced else "git commit --amend" if name == "amend" else f"git {name}"
    if (branch := _BRANCH.match(phrase)) and branch[1].lower() not in _WORK | {"a", "any", "this", "shared"}:
        yield "command", (f"{command} {branch[1]}",)
    elif name in ("commit", "add") and (paths := paths_in(phrase)):
        yield "stage", paths
    elif "--no-verify" in phrase:
        yield "command", ("git --no-verify",)
    elif is_forced or name == "amend" or _WORK.issuperset(content_words(first_item(phrase).lower())):
        yield "command", (command,)


def _run_bans(verb: str, phrase: str) -> Bans:
    if verb.startswith(("run", "execut")) and _ANY_RUN.match(phrase):
        yield "run", ("code" if re.search(r"\b(?:code|anything)\b", phrase) else "tests",)
        return
    for item in re.split(r",? or (?=\S+$|`|git )|, (?=`|\w+,? or )", phrase)[:6]:
        words = content_words(first_item(item))
        if command := command_in(item):
            if len(words) <= len(command.split()) + 1 or not holds(item, (" on ", " for ", " in ")):
                yield ban_on_using(command)
        elif re.match(r"(?:the |any )?(?:database |db )?migrations?(?:$|,| against the database| yourself)", item):
            yield "act", ("migrate",)
        elif words[1:] in ([], ["tool"], ["library"], ["statements"], ["function"]) and words:
            yield "use", (words[0],)
        elif words[1:] == ["search"]:
            yield "act", (f"search {words[0]}",)


def _acts(phrase: str) -> Bans:
    """What an agent with tools of its own can be told not to do: "do not send any emails"."""
    verb, *nouns = content_words(first_item(phrase).lower()) or [""]
    nouns = list(takewhile(lambda noun: noun not in ("anyone", "anybody", "automatically", "on"), nouns))
    if verb in _ACTS and len(nouns) <= 2 and (nouns or verb in _ACTS_ALONE) and not paths_in(" ".join(nouns)):
        yield "act", (" ".join([verb, *nouns]),)
