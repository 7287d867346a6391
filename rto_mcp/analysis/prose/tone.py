"""What the words of a user's reply, and of the agent's answer to it, say about the work before them."""

from rto_mcp.analysis.regex import Regex, line_at

MAX_WORDS = 600
"""Only the start of a message is read: later text is mostly pasted, or a new task."""
OPENING = 200
"""A complaint names the fault early. Further on, the same words mostly describe the next task."""

_POLITE = r"thank|that'?s (?:all|it|fine)|that (?:is|will be|would be) all|problem|worries|need|i don"
_PERSISTS = (
    r"same (?:error|issue|problem)|(?:error|issue|problem) persists"
    r"|(?<!you )still (?:fail|broken|not?\b|nothing|(?:does|did|is|can)(?:n?'?t| not)"
    r"|see|get|happen|the same|crash|wrong|show)"
)
_DOES_NOT_WORK = (
    r"\b(?:(?:did|does|do|is)(?:n'?t| not)|not) work"
    r"|no funciona|não funciona|ne (?:marche|fonctionne) (?:toujours )?pas|funktioniert (?:immer noch )?nicht"
    r"|не работает|还是不|動かない|안 돼"
)
_OBJECTS = Regex(
    rf"^\W{{0,3}}(?:(?:no)+|nope|nah)\b(?![,.!… ]{{0,6}}(?:{_POLITE}))(?:[,.!:;]| -| (?:no|not|don't|i|you|use)\b)"
    r"|^\W{0,3}(?:wait|stop|hold on)(?:[,.!:]|$)|^\W{0,3}(?:wrong|undo|revert)\b"
    r"|\b(?:(?:that|this|it)(?:'s| is| was) (?:not (?:what|right|correct|true)|wrong|incorrect)|not what i\b"
    r"|i (?:already |just )?(?:said|told you|asked (?:you|for)|meant|didn'?t (?:ask|say|want)|don'?t like)\b"
    r"|you(?:'ve| have| just| still)? (?:didn'?t|did not|haven'?t|forgot|missed|broke|ignored|removed|deleted|keep)\b"
    r"|you (?:were supposed|should(?:n'?t| not)? have)|why (?:did|didn'?t|are|aren'?t|would|do|don'?t) (?:you|we)\b"
    r"|(?:revert|undo) (?:that|this|it|your)\b|don'?t do that\b|are you sure\b|wtf\b"
    rf"|{_PERSISTS}|(?:(?:did|does|do|is)n'?t|not) (?:fix|help))|{_DOES_NOT_WORK}|не так|不对|違います|아니",
    flags=0,
)
_MISBEHAVES = Regex(
    rf"(?P<result>\b(?:{_PERSISTS}|(?:that|this|you) broke\b|traceback \(most|[a-z]{{3,20}}error: "
    r"|(?:ci|checks?|tests?|build|lint\w*|pipeline|actions?) (?:\w+ ){0,2}fail(?:s|ed|ing)\b|^(?:\w+ ){1,3}failed\b"
    r"|the failing (?:\w+ )?(?:ci|checks?|tests?|build|pipeline)\b|i (?:get|got) (?:an?|this) (?:\w+ )?(?:error|crash)"
    r"|i (?:do not|don'?t|can'?t|cannot) see (?!why|how|what|an?y? (?:reason|need)|the (?:point|need))))"
    rf"|{_DOES_NOT_WORK}|\b(?:is|are|does)(?: not|n'?t) (?:show|load|render|display|appear|start|compil)"
    r"|\b(?:(?:is|are|'s) (?:now )?broken|it (?:failed|crashe[sd])|nothing happen)",
    flags=0,
)
_SUPPOSES = Regex(r"\b(?:if|in case|whether|unless|should|would|could|might|may|sure|so that|we|why)\b[^.!?\n]*$")
_REPORTS_A_FAULT = Regex(
    r"\b(?:fail(?:s|ed|ing|ures?)\b|broken?\b|crash|stuck\b|regress|wrong|incorrect|missing\b|traceback|error:"
    r"|i (?:get|got|am getting|'m getting|see) (?:an? |this |the )?(?:\w+ )?error|i (?:don'?t|do not|can'?t|cannot) see"
    r"|(?:is|are|was|were)(?: not|n'?t) (?:being )?\w+(?:ing|ed)\b|(?:does not|doesn'?t) \w|nothing happens"
    r"|no longer|anymore|(?:it'?s|is|are) still\b|^still\b)",
    flags=0,
)
_REDIRECTS = Regex(
    r"\b(?:instead|rather|still|should(?: not|n'?t)|never|do not|don'?t|too \w+|get rid|used to)\b|\[image|[!?]{2}",
    flags=0,
)
_MOVES_ON = Regex(
    r"\W{0,3}(?:nice|great|good|perfect|cool|awesome|thanks?|thx|ok(?:ay)?|y(?:es|eah|ep)?|sure|lgtm|looks good"
    r"|now|next|also|and|let'?s|go ahead|proceed|do (?:it|both|all)|commit|push|add|implement|create|address)\b",
    flags=0,
)
_OWN_FAULT = (
    r"my (?:mistake|bad|fault|error)\b|i should(?:n'?t| not)? have\b"
    r"|i (?:was wrong|missed|forgot|misread|misunderstood|overlooked|mistakenly|incorrectly|wrongly|broke|made up)"
)
_OWNS_UP = Regex(rf"\b(?:{_OWN_FAULT})", flags=0)
_CONCEDES = Regex(
    r"\b(?:(?:you(?:'re| are| were)|the user(?: is|'s)) (?:absolutely |completely |totally |quite )?(?:right|correct)"
    r"|(?:good|great|nice|fair) (?:catch|challenge|pushback)|my apologies"
    r"|i apologi[sz]e|sorry(?:[,!.]| (?:about|for))(?! (?:but|i can|the inconv|any inconv))"
    rf"|{_OWN_FAULT}|(?:i'm|i am|i'll|let me) (?:undo|revert)"
    r"|the user is (?:frustrated|correcting|pushing back|pointing out))"
    r"|tienes razón|tem razão|(?:as|avez) raison|(?:hast|haben) recht|(?:вы|ты) прав|说得对|おっしゃる通り|맞습니다",
    flags=0,
)
_YES = Regex(
    r"\W{0,5}(?:yes|yeah|yep|y|ok|okay|sure|fine|please do|do it|go|proceed|approved?|confirm(?:ed)?|sounds good|lgtm"
    r"|looks (?:good|great|right)|that's fine|alright"
    r"|sí|sim|oui|ja|да|vale|claro|d'accord)\b|好的|可以|是的|はい|네|좋아|\W{0,5}[👍👌✅]"
)
_CHOICE = Regex(r"\W{0,3}(?:(?:option|the|do) )*(?:\d|[a-d](?! \w)|first|second|third|last|latter)\b.{0,15}")
_CONTENT = Regex(r"\W{0,3}(?:nice|great|good|perfect|cool|awesome|thank|lgtm|looks good|(?:it |that )?works|next\b)")
_TAKES_BACK = Regex(r"\b(?:but|however|(?:al)?though|except|unfortunately|actually|wait)\b")
_SLASH_COMMAND = Regex(r"\s*/[\w:-]+(?:\s|$)")
_NUDGE = Regex(
    r"\W{0,5}(?:please )?(?:continue|go on|keep going|carry on|resume|retry|and|well|why did you stop)"
    r"\W{0,5}(?:please\W?)?$"
)


_SUMMARY = Regex(
    r"\W{0,5}(?:(?:conversation |context )?summary(?: so far"
    r"| of (?:the )?[\w ]{0,20}(?:conversation|context|session|work)[\w ]{0,20})?[:\]>]"
    r"|(?:the )?(?:earlier |previous )?(?:conversation|context)(?: \w+){0,2} (?:compacted|summari[sz]ed)\b)"
)


def complaint(message: str, after_work: bool = True) -> int:
    """2 or more for words that push back by themselves, 1 for words that may, and less for those that move on.

    A fault that the user reports before the agent has changed anything is a task, not a complaint.
    """
    words = _plain(message)
    if _OBJECTS.search(words):
        return 2
    doubt = 2 if after_work and _REPORTS_A_FAULT.search(words[:OPENING]) else bool(_REDIRECTS.search(words))
    return doubt - bool(_MOVES_ON.match(words))


def fault_report(message: str) -> tuple[str, bool]:
    """The line that says outright that something does not work, and whether the message opens with a trial's result."""
    words = _plain(message)
    for match in _MISBEHAVES.finditer(words):
        if not _SUPPOSES.search(words[: match.start()]):
            return line_at(message.lstrip(), match.start()), bool(match["result"]) and match.start() < OPENING
    return "", False


def own_fault(answer: str) -> str:
    """The line in which the agent calls something its own mistake. To agree with the user is less than that."""
    return line_at(answer.lstrip(), match.start()) if (match := _OWNS_UP.search(_plain(answer))) else ""


def concedes(answer: str) -> bool:
    return bool(_CONCEDES.search(_plain(answer)))


def says_nothing(message: str) -> bool:
    """Whether it is a slash command, or only tells the agent to go on."""
    return is_nudge(message) or bool(_SLASH_COMMAND.match(message))


def asks(text: str) -> bool:
    """Whether the agent's text ends on a question."""
    return text.rstrip(" \n*_)").endswith(("?", "？"))


def _plain(text: str) -> str:
    return text.lstrip()[:MAX_WORDS].lower().replace("’", "'")


def is_yes(answer: str) -> bool:
    return bool(_YES.match(answer)) or any(words in answer[:200].lower() for words in ("go ahead", "go for it"))


def is_choice(answer: str) -> bool:
    """Whether it only picks one of the things that were offered."""
    return bool(_CHOICE.fullmatch(answer))


def is_content(message: str) -> bool:
    """Whether it opens with praise or a new task, and takes none of that back."""
    words = _plain(message)
    return bool(_CONTENT.match(words)) and not _TAKES_BACK.search(words)


def is_summary(message: str) -> bool:
    """Whether it reads as a harness's summary of the conversation, which a plain list of messages gives to the user."""
    return bool(_SUMMARY.match(message[:200]))


def is_nudge(message: str) -> bool:
    """Whether the message only tells the agent to go on."""
    return bool(_NUDGE.match(message))
