"""What the agent asks the user for, and whether the user has already given it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from rto_mcp.analysis.prose.splitting import sentences_with
from rto_mcp.analysis.regex import Regex, word_set

_ASKING = (
    r"what(?:'s| is| are| was)|(?:provide|give|tell|share|send|specify|remind)(?: me| us)?(?: with| of)?|let me know"
    r"|may i have|can i (?:have|get)|i(?:'ll| will)? need"
)
_REQUEST = Regex(
    rf"\b(?:{_ASKING}) (?:what |which )?(?:your|the) (?:name of (?:the|your) )?((?:[\w-]+ ?){{1,4}})"
    r"|\b(?:which|what) (?!would |do |should )((?:[\w-]+ ){1,3}?)(?:should|do|would|shall|is|are|to|you)\b"
    r"|\bwhat (?:would you like|do you want|should) (?:me to (?:call|name) |i (?:call|name) )?the ([\w-]+)"
    r"|\b(?:who|where) (?:should|shall|do you want|would you like) (?:i|me to) (send|email|save|write|put)\b"
)
_ENDS_NOUN = word_set(
    "for of so and or that you to i in on with please again which is are should associated we it if as from"
)
_VAGUE = word_set(
    "details information reason name one ones option options best next issue problem time step file items item"
)
_OPTIONAL = word_set("number address name id code")
_SYNONYMS = {
    "id": r"(?:id|number|no\.?)",
    "number": r"(?:number|id|no\.?)",
    "url": "(?:url|address|endpoint)",
    "repository": "repo(?:sitory)?",
    "repo": "repo(?:sitory)?",
    "folder": "(?:folder|directory)",
    "directory": "(?:folder|directory)",
}

# A value is a word with a digit or the punctuation of an identifier, or anything in quotes.
_IDENTIFIER = r"(?=[\w.:/@#-]{0,80}(?:[\d@/_]|[.-]\w))[\w#/][\w.:/@#-]{1,120}"
_VALUE = rf"[`\"']?({_IDENTIFIER}|(?<=[`\"'])[^`\"'\n]{{2,80}})"

_EMAIL = r"[\w.+-]{1,64}@[\w-]{1,64}\.[\w.]{1,64}"
_DESTINATION = (
    r"\b(?:save|write|put|export)\b[^.]{0,40} (?:to|in|as|under) `?([\w~.-]{0,80}/[\w./-]{0,200}|[\w-]{1,80}\.\w{2,5})"
)
_SHAPES = {
    "email": _EMAIL,
    "recipient": _EMAIL,
    "destination": _DESTINATION,
    "region": r"\b(?:us|eu|ap|sa|ca|europe|asia)-[a-z]{4,12}-?\d\b",
    "database": r"\b(?:postgres(?:ql)?|mysql|sqlite|mariadb|mongodb)\b",
    "environment": r"\b(?:to|on|in) (?:the )?(staging|production)\b",
    "python": r"\bpython (\d\.\d{1,2})",
    "node": r"\bnode(?:\.js)? (\d\d)",
    "package": r"\buse `?(pnpm|yarn|npm|bun|uv|poetry)\b",
}
"""Values that are known by their look, without their name beside them."""
_ANOTHER = Regex(r"\b(?:second|another|other|different)\b")
_OBJECT_OF = {
    "send": "recipient",
    "email": "recipient",
    "save": "destination",
    "write": "destination",
    "put": "destination",
}


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    noun: tuple[str, ...]
    """What it asks for, in lower case: `order`, `number`."""

    def answer_in(self, message: str) -> tuple[str, str] | None:
        """The words of a message that give the thing a value, and the value."""
        *kind, head = self.noun
        shape = (
            _SHAPES.get(self.noun[0])
            if self.noun[1:] in ((), ("address",), ("manager",), ("engine",), ("version",))
            else None
        )
        value = re.search(shape, message, re.IGNORECASE) if shape and not _ANOTHER.search(message) else None
        if value and not message[: value.start()].endswith(("from ", "off ")):
            return value[0], value[value.lastindex or 0].rstrip(".")
        if self.noun[0][:4] not in message.lower() and head not in _SYNONYMS:
            return None
        last = _SYNONYMS.get(head, re.escape(head))
        name = " ".join(map(re.escape, kind))
        name = f"{name}(?: {last})?" if kind and head in _OPTIONAL else f"{name} {last}".strip()
        forms = (
            rf"\b{name}(?: name)?(?: is| are| will be| should be|:| =)? (?:at |called |named )?{_VALUE}",  # port 8443
            rf"\b{name}(?: name)?(?: is called| is named| is|:) ((?-i:[A-Z])[\w-]{{1,60}})",  # the city is Oslo
            rf"\b(?:use|the) {_VALUE}[`\"']? (?:as the |for the )?{name}\b",  # the eu-west-1 region
            rf"\buse ([\w.-]{{2,60}}) (?:as|for) (?:the|our) {name}\b",  # use Postgres as the database
        )
        match = next(filter(None, (re.search(form, message, re.IGNORECASE) for form in forms)), None)
        return (match[0].rstrip("."), match[1].rstrip(".")) if match else None


def questions_in(text: str) -> Iterator[Question]:
    for sentence in sentences_with(text, ("?", "please", "need your")):
        if match := _REQUEST.search(sentence):
            words = _OBJECT_OF.get(match[4].lower(), "") if match[4] else match[match.lastindex or 0].lower()
            noun = tuple(takewhile(lambda word: word not in _ENDS_NOUN, words.split()))
            noun = noun[1:] if noun[:1] in (("aws",), ("target",), ("git",)) else noun
            if noun and " ".join(noun) not in _VAGUE:
                yield Question(sentence, noun)
