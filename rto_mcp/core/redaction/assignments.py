"""Secrets that are known by their name: `DB_PASSWORD=…`, `"apiKey": "…"`, `--token …`, "the password is …"."""

import re
import string
from dataclasses import dataclass
from itertools import islice

from rto_mcp.core.redaction.extent import REACH, Value, compiled, value_at
from rto_mcp.core.redaction.names import FOREIGN, Promise, is_pass, is_public, keeps, promise_of
from rto_mcp.core.redaction.values import (
    MASK,
    Stretch,
    is_code,
    is_like_password,
    is_path,
    is_prose,
    is_random,
    is_stand_in,
    is_strong_password,
)

CUES = (
    r"pass(?!e[ds]|[ita]) pw secret token(?!i[zs]) key(?![bwfo]) auth(?!or(?!iz)) cred(?!i) psk psw appid jwt otp hmac"
    r" sess(?=(?:ion)?(?:id)?(?:\t|\\?['\"]?\s?[=:])) sid(?![a-z]) sig(?!n(?!ature)) _pat(?![a-z]) licen cookie bearer"
    f" salt pepper seed recovery {' '.join(FOREIGN)}"
)

_NAME_CHARACTERS = string.ascii_letters + string.digits + "_-."
_NAME_END = rf"(?i){'|'.join(FOREIGN[4:])}|(?a:[\w-]|\.(?=\w)){{0,48}}+"

_QUOTE = r"""(?:\\{0,7}["'`]|&quot;)"""
_CLOSE = rf"(?:{_QUOTE}|\[\d{{0,4}}\]|[\]?]|\*\*){{0,3}}"
_TYPE = r"(?:[ ]?:[ ]{0,4}[\w&'\[\]<>|?., ]{1,40}?|[ ](?:string|As[ ]String|text))[ \t]{0,40}(?==[^=>])"
_SIGN = rf"""(?x){_CLOSE} (?:{_TYPE})? [ \t]{{0,60}}+
    (?::=|=>|[!=]==?|[?+]=|\|\|=?|\?\?=?|:-(?=\S)|<-|[=：]|:(?![:?])|%3[DA]) (?:\*\*(?=\s))? [ \t]{{0,60}}+
    (?:(?P<block>[|>][+-]?)? [ ]{{0,9}} (?P<below>\r?\n|\\n) (?:\s|-[ ]){{0,60}}+)?
    (?:\[\s{{0,60}}(?=["']))?
    (?:(?:\[\]byte|(?:new[ ])?[\w.]{{0,20}}(?:Str|String|Secret|from|Bytes|Of))\((?=b?["']))?"""
_ELEMENT = rf"""(?x){_CLOSE} (?:[ ][^<>\n]{{0,80}})? > (?:<!\[CDATA\[)? \s{{0,40}}+
    ([^<\n]{{1,400}}?) (?:\]\]>)? \s{{0,40}}+ </"""
_VALUE_FIELD = rf"""(?x){_CLOSE}
    (?:[ ]?\{{[^{{}}]{{0,200}}?\s
    | :(?:\r?\n[ ]{{1,40}}+(?i:type|description|noecho|required|min\w+):.{{0,200}}+){{1,5}}+\s{{1,60}}+
    | (?:[,;]|</\w{{1,12}}>)? (?:\s{{0,60}}+"(?i:type|description)":[ ]?"[^"\n]{{0,200}}",){{0,2}}
    (?:\s|\\n|[+|>]|-(?!-)|\d{{1,6}}[\t→:-]){{0,60}}+)
    (?:{_QUOTE}? (?i:(?:parameter|secret)?_?(?:value|string)|default) {_QUOTE}? [ ]{{0,20}}[=:][ ]{{0,20}}
    | <(?:string|value)> | (?:--(?:value|body|secret-string)|-b)[ =])"""
_SETTER = r"\b(?:ENV|define|setx?|setenv|-x|-gx|(?:login|machine) \S+)\s+$"
_VERB = r"(?:is|was|to|now|be|as|with|set|ist|lautet|es|é|est|[|│—–→-]|->):?(?=\s)"
_SAID = rf"[`*\"')]{{0,3}}(?:\s{{1,40}}+(?:{_VERB})?|[是为は]){{1,5}}"
_MORE_THAN_A_WORD = r"(?![a-z]{1,12}(?:\s|$))"
_SENTENCE = r"(?:(?!\\n).){0,120}+(?:(?<=:)(?:\s|\\n){1,40}+\S{1,100}+(?=\s*?(?:\n|$)))?"
"""The rest of a line and, if that ends on a colon, a word that stands alone below it."""
_WORD_WITH_DIGIT = (
    r"""(?<=[\s(\[{>=:,|*])(?:["'`](?=[^\s"'`]{0,60}\d)[^\s"'`]{8}|(?=[^\s"'`=:,(]{0,60}\d)[^\s"'`=:,(]{8})"""
)


def find(text: str, at: int) -> list[Stretch]:
    """The value of the name that has a cue at this place."""
    before = text[max(0, at - 48) : at]
    start = at - len(before) + len(before.rstrip(_NAME_CHARACTERS))
    start += text[start - 1 : start + 1] in ("\\n", "\\t")
    name = text[start : rest.end()] if (rest := compiled(_NAME_END).match(text, at)) else ""
    is_last_word = name.lower() in ("key", "keys", "passe") and before.endswith(" ")
    if text.startswith(MASK, start - 1):
        return []
    if not (promise := promise_of(" ".join([*before.split()[-2:], name]) if is_last_word else name)):
        return []
    mention = _Mention(text, name, promise, text[max(0, start - 80) : start], start + len(name))
    value = mention.assigned() or mention.said()
    found = []
    while value:
        found.append(Stretch(*value.span_in(text), name.strip("-.")))
        value = mention.next_in_list(found[-1].end)
    return found


@dataclass(slots=True)
class _Mention:
    """A secret's name in a text, with what leads up to it and where it ends."""

    text: str
    name: str
    promise: Promise
    lead: str
    end: int

    def assigned(self) -> Value | None:
        """A value that the syntax gives to the name."""
        if field := self._after(_VALUE_FIELD):
            return self._checked(field.end(), is_data=not field[0].endswith("= "))
        if link := self._after(_SIGN):
            if link["below"] and not link["block"]:
                value = value_at(self.text, link.end())
                is_alone = value.is_quoted or self.text[value.end : value.end + 1] in "\r\n\\"
                return value if is_alone and self._looks_it(value.text) and not is_pass(self.name) else None
            is_argument = self.lead.endswith(("(", ", ")) and not self.name.isupper()
            is_data = link[0] in ("=", ":-", "%3D") and not is_argument
            return self._checked(link.end(), is_data or bool(link["block"]))
        if self.lead.endswith(("<", ":", '="', "='")) and (element := self._after(_ELEMENT)):
            return Value(element.start(1), element[1]) if keeps(self.promise, self.name, element[1]) else None
        if pair := self.name.isupper() and "_" in self.name and self._after(r"""["'], ?(?=["'].{1,200}["'] ?\))"""):
            return self._checked(pair.end(), is_data=True)
        gap = self._after(r"""[ \t]{1,40}+(?![-<|>]|(?:[a-z]{1,7}|[A-Z_]+)(?!\S))|["'], ?(?=["']\w)""")
        if gap and (self.name[0] == "-" or compiled(_SETTER).search(self.lead[-60:])):
            return self._checked(gap.end(), is_data=True)
        return None

    def said(self) -> Value | None:
        """A value that follows the name in a sentence, a table or a call. It must look like a secret by itself."""
        link = self._after(_SAID)
        if is_pass(self.name) and not (link and compiled(_MORE_THAN_A_WORD).match(self.text, link.end())):
            return None
        value = self._word_at(link.end()) if link else Value(self.end, "")
        if is_pass(self.name):
            return value if is_strong_password(value.text) or (self.name == "PASS" and is_random(value.text)) else None
        if self.promise is Promise.UNCLEAR:
            is_linked = self.name.lower() == "key" or self._after(r"\t|  | ?[|│]")
            return value if is_linked and self._keeps(value) and self._looks_it(value.text) else None
        if link and "\n" in link[0]:
            return value if self._ends_line(value) and " " not in value.text and self._looks_it(value.text) else None
        if link and (self._looks_it(value.text) or self._is_stated(link[0], value)):
            return value
        return self._nearby()

    def _is_stated(self, link: str, value: Value) -> bool:
        """Whether plain words are set apart as the password: in quotes, after `is:`, or in a column."""
        is_apart = (value.is_quoted and self.text[value.start - 1] != "`") or re.search(r"is:|  $", link)
        is_word = self.promise is Promise.PASSWORD and not re.match(r"[A-Z](?:[a-z]+|[A-Z_ ]+)$|\W", value.text)
        return bool(is_apart) and is_word and self._ends_line(value) and self._keeps(value)

    def _nearby(self) -> Value | None:
        """A word with a digit in the rest of the sentence, unless it has a name of its own."""
        sentence = rest[0] if (rest := self._after(_SENTENCE)) else ""
        for word in islice(compiled(_WORD_WITH_DIGIT).finditer(sentence), 3):
            value, lead = self._word_at(self.end + word.start()), sentence[: word.start()]
            own_name = "".join(re.findall(r"[A-Za-z_]+", lead)[-1:])
            if is_public(own_name) or promise_of(value.text[:60]) or re.search(r'\w=$|": ?$', lead):
                continue
            is_apart = value.is_quoted or not self._after(_SIGN)
            if is_apart and " " not in value.text and self._looks_it(value.text):
                return value
        return None

    def next_in_list(self, end: int) -> Value | None:
        gap = compiled(r"""["'],\s{0,60}(?=["'])|["']?\n[ ]{0,60}-[ ]""").match(self.text, end)
        value = gap and self.name[-1] in "sS" and value_at(self.text, gap.end())
        return value if value and self._looks_it(value.text) else None

    def _checked(self, at: int, is_data: bool) -> Value | None:
        """`is_data`: what stands there is no code, though it may have no quotes."""
        value = value_at(self.text, at)
        if len(value.text) == REACH and not value.is_quoted and self.promise is not Promise.UNCLEAR:
            return value
        if value.is_quoted:
            is_literal = not re.match(r"[\s\\]|[,;)+.](?:.*\s|\W*$|\w+\(|.{299})", value.text)
        else:
            rest = self.text[value.end : value.end + 80].partition("\n")[0].partition(" #")[0].rstrip()
            if self._is_passphrase(value.text + rest) and self.text[at - 1] == " ":
                value, is_literal = Value(at, value.text + rest), True
            else:
                is_literal = self._is_literal(value.text, rest, is_data)
        if is_pass(self.name) and not (is_data or re.search(r"(?i)\buser(?:name)?\W? ?[:=]", self.lead)):
            is_literal = is_literal and is_random(value.text) and " " not in value.text
        return value if is_literal and self._keeps(value) else None

    def _is_literal(self, value: str, rest: str, is_data: bool) -> bool:
        """Whether what has no quotes is a value, and not the code that gives one. `rest` is the rest of its line."""
        if not is_code(value):
            return value[:1] not in "([{" or is_random(value)
        if is_data and not re.match(r"\)|,(?:\s|$)", rest) and not re.search(r"[(\[]|\.\D+$", value):
            return True
        if self.promise is not Promise.PASSWORD:
            return is_like_password(value, 16) and not promise_of(value)
        if promise_of(value):
            return not rest and is_like_password(value, 6)
        is_setting = self._begins_line() and not (self.lead.endswith((" ", "\t")) and self._after(r" \+?="))
        return bool(is_setting and not rest and re.fullmatch("[a-z]{6,}", value)) or is_like_password(value, 6)

    def _is_passphrase(self, words: str) -> bool:
        is_several = self.promise is Promise.PASSWORD and re.fullmatch(r"(?:[\w!-]+ ){2,}[\w!-]+", words)
        return bool(is_several) and self._begins_line() and not is_prose(words)

    def _looks_it(self, value: str) -> bool:
        if self.promise is Promise.PASSWORD:
            return is_like_password(value, 6) and not is_prose(value)
        return is_random(value, 16) and not (is_stand_in(value) or is_path(value) or re.search(r"[\s(\[{]", value))

    def _keeps(self, value: Value) -> bool:
        return keeps(self.promise, self.name, value.text)

    def _ends_line(self, value: Value) -> bool:
        return bool(compiled(r"""["']?[.;,]?[ \t\r]{0,9}(?:\n|$)""").match(self.text, value.end))

    def _begins_line(self) -> bool:
        return not self.lead.rpartition("\n")[2].strip(" \t-+→0123456789")

    def _word_at(self, at: int) -> Value:
        value = value_at(self.text, at)
        return value if value.is_quoted else Value(at, value.text.rstrip(".:?*|"))

    def _after(self, pattern: str) -> re.Match[str] | None:
        return compiled(pattern).match(self.text, self.end)
