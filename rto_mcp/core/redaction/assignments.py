"""Secrets that are known by their name: `DB_PASSWORD=…`, `"apiKey": "…"`, `--token …`, "the password is …"."""

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile

from rto_mcp.core.redaction import records
from rto_mcp.core.redaction.extent import CLOSE, REACH, Value, compiled, value_at
from rto_mcp.core.redaction.lines import BREAK, MARGIN, lines_from
from rto_mcp.core.redaction.names import FOREIGN, Promise, is_pass, is_public, keeps, promise_of
from rto_mcp.core.redaction.values import (
    MASK,
    Stretch,
    is_code,
    is_jumble,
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

_TYPE = r"""(?:[ ]?:[ ]{0,4}[\w&'\[\]<>|?., ]{1,40}?|[ ](?:string|As[ ]String|text)) [ \t]{0,40}
    (?=(?<=[\s\]>]|(?<=\bst)r|(?<=\bin)t)=[^=>] | =(?:None|[ ]?b?["'][^\s,;)\]}\\]))"""
"""The `=` that ends base64 has no space before it, and no value after it."""
_SIGN = rf"""(?x){CLOSE} (?:{_TYPE})? [ \t]{{0,60}}+
    (?::=|=>|[!=]==?|[?+]=|\|\|=?|\?\?=?|:-(?=\S)|<-|[=：]|:(?![:?])|%3[DA]) (?:\*\*(?=\s))? [ \t]{{0,60}}+
    (?:(?:(?P<block>[|>]\d?[+-]?)|(?P<open>[(\\]))? [ ]{{0,9}} (?P<below>(?:{BREAK}){{1,3}}) (?:-[ ])?)?
    (?:\[(?:{BREAK}|[ ]{{0,60}})(?=["']))?
    (?:(?:\[\]byte|(?:new[ ])?[\w.]{{0,20}}(?:Str|String|Secret|from|Bytes|Of))\((?=b?["']))?"""
_ELEMENT = rf"""(?x){CLOSE} (?:[ ][^<>\n]{{0,80}})? > (?:<!\[CDATA\[)? (?:{BREAK}|\s){{0,40}}+
    ([^<\n]{{1,400}}?) (?:\]\]>)? (?:{BREAK}|\s){{0,40}}+ </"""
_GAP = rf"""[ \t]{{1,40}}+(?:\\{BREAK})?+(?![-<|>]|(?:[a-z]{{1,7}}|[A-Z_]+)(?!\S))|["'], ?(?=["']\w)"""
_REPLACED = r"""(?:"[^"\n]{0,300}+"|'[^'\n]{0,300}+'|\([a-z ]{1,30}\)|\S{1,300}+) (?:->|=>|→) """
"""An old value and what leads to the new one, in a plan."""
_ADDED = rf"""(?x).{{0,400}}+ \n {MARGIN}?+ \+ [ \t]{{0,60}}+
    (?:["']?(?i:value|default)["']?[ ]{{0,20}}[:=][ ]{{0,20}})?+ (?!["']?[\w-]{{1,60}}["']?:(?!\S))"""
"""The rest of a line that a diff removes, and what leads to the value in the line that it adds."""
_COMMAND = (
    r" -|^ (?:\w*sql\w*|pg_\w+|mongo\w*|\w+db|p?np[mx]|yarn|bunx?|node|deno|python\d?|pytest|uvx?|poetry|go|cargo|make"
    r"|mvn|gradle|docker|kubectl|helm|terraform|sudo|(?:ba|s)?sh|bundle|rails|rake|php|java|dotnet|mix|flask|alembic"
    r"|git|gh|rm|echo|cat|curl) "
)
"""A variable may be set for the command that follows it."""
_NEXT_FIELD = r"""^(?:\\[nrt]|</|[，。；])|[,;&|][A-Za-z_][\w.-]{1,40}[=:]|["'],["']|[,;]$"""
_NEXT_ITEM = rf"""["'],(?:{BREAK}|[ ]{{0,60}})(?=["'])|["']?{BREAK}(?:-[ ]|(?<=\n-[ ]))"""
_NEXT_PIECE = rf"""["'](?:[ ]?[\\+])?{BREAK}(?:\+[ ])?(?=b?["'])"""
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
    values = mention.assigned() or list(filter(None, [mention.said()]))
    while values and (value := mention.next_in_list(values[-1].span_in(text)[1])):
        values.append(value)
    return [Stretch(*value.span_in(text), name.strip("-.")) for value in values]


@dataclass(slots=True)
class _Mention:
    """A secret's name in a text, with what leads up to it and where it ends."""

    text: str
    name: str
    promise: Promise
    lead: str
    end: int

    def assigned(self) -> list[Value]:
        """The values that the syntax gives to the name."""
        if field := records.value_field(self.text, self.end - len(self.name), self.end):
            may_be_code = field[0].endswith("= ") or re.match(r"""\W{0,9}\{|["'],""", field[0])
            return self._given(field.end(), is_data=not may_be_code, is_apart="\n" in field[0])
        if link := self._after(_SIGN):
            if link["below"]:
                return self._below(link)
            is_argument = self.lead.endswith(("(", ", ")) and not self.name.isupper()
            return self._given(link.end(), is_data=link[0] in ("=", ":-", "%3D") and not is_argument)
        if self.lead.endswith(("<", ":", '="', "='")) and (element := self._after(_ELEMENT)):
            return [Value(element.start(1), element[1])] if keeps(self.promise, self.name, element[1]) else []
        if pair := self.name.isupper() and "_" in self.name and self._after(r"""["'], ?(?=["'].{1,200}["'] ?\))"""):
            return self._given(pair.end(), is_data=True)
        gap = self._after(_GAP)
        if gap and (self.name[0] == "-" or compiled(_SETTER).search(self.lead[-60:])):
            return self._given(gap.end(), is_data=True)
        return []

    def _given(self, at: int, is_data: bool, is_apart: bool = False) -> list[Value]:
        return [value for start in self._versions(at, is_apart) if (value := self._checked(start, is_data))]

    def _versions(self, at: int, is_apart: bool) -> list[int]:
        """Where a value begins, and the one that replaces it. `is_apart`: it is not on the line of its name."""
        line = next(lines_from(self.text, at), None) if is_apart else None
        new = compiled(_ADDED if line and line.text.startswith("-") else _REPLACED).match(self.text, at)
        return [at, new.end()] if new else [at]

    def _below(self, link: re.Match[str]) -> list[Value]:
        """A value that begins on the next line: a YAML block, strings in brackets, or one that stands alone."""
        if link["block"]:
            first = self._given(link.end(), is_data=not is_pass(self.name), is_apart=True)
            is_password = self.promise is Promise.PASSWORD and not is_pass(self.name)
            is_secret = first or (is_password and any(map(self._keeps, islice(self._block(), 1))))
            return [*first, *self._block()] if is_secret and "\n" in link["below"] else first
        found: list[Value] = []
        for at in self._versions(link.end(), is_apart=True):
            value = value_at(self.text, at)
            if link["open"] and value.is_quoted:
                found += filter(None, [self._checked(at, is_data=False)])
            elif value.is_quoted or self.text[value.end : value.end + 1] in "\r\n\\":
                found += [value] if self._looks_it(value.text) and not is_pass(self.name) else []
        while link["open"] and found and (gap := compiled(_NEXT_PIECE).match(self.text, found[-1].end)):
            found.append(value_at(self.text, gap.end()))
        return [value for value in found if value.text]

    def _block(self) -> Iterator[Value]:
        """Each line that is indented under the name."""
        lines = (line for line in lines_from(self.text, self.end) if line.text[line.depth :])
        name = next(lines, None)
        inside = takewhile(lambda line: name and line.depth > name.depth, lines)
        return (Value(line.start + line.depth, line.text[line.depth :].rstrip()) for line in inside)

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
        gap = compiled(_NEXT_ITEM).match(self.text, end)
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
            rest = self.text[value.end : value.end + REACH].partition("\n")[0].partition(" #")[0].rstrip()
            rest = rest.partition(self.lead[-1])[0] if self.lead.endswith(("'", '"')) and self._after("=") else rest
            if self._is_setting(value, rest):
                value, is_literal = Value(at, value.text + rest), True
            else:
                is_literal = self._is_literal(value.text, rest, is_data)
        if is_pass(self.name) and not (is_data or re.search(r"(?i)\buser(?:name)?\W? ?[:=]", self.lead)):
            is_apart = value.is_quoted or (self.name != "PASS" and self._begins_line() and self._ends_line(value))
            looks_it = is_random(value.text) or (is_apart and is_like_password(value.text))
            is_literal = is_literal and looks_it and " " not in value.text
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
        is_word = re.fullmatch("[a-z]{4,}" if self.name.isupper() else "[a-z]{6,}", value)
        return bool(is_setting and not rest and is_word) or is_like_password(value, 6)

    def _is_setting(self, value: Value, rest: str) -> bool:
        """Whether the line sets a password to all that follows its sign, though that could be read as code."""
        whole, sign = value.text + rest, self.text[self.end : value.start]
        is_variable = sign == "=" and self.name.isupper()
        is_in_quotes = is_variable and self.lead.endswith(("'", '"'))
        if self.promise is not Promise.PASSWORD or not (is_in_quotes or self._begins_line()):
            return False
        if " " in whole:
            is_command = sign == "=" and compiled(_COMMAND).search(rest)
            return bool(re.fullmatch(r"(?:[\w!-]+ ){2,}[\w!-]+", whole)) and not (is_prose(whole) or is_command)
        if rest:
            is_cut = re.search(r"[^\W_]", rest) and not compiled(_NEXT_FIELD).search(rest)
            return bool(is_cut) and (is_variable or not is_code(value.text) or is_like_password(whole))
        if whole.isalnum() and sign.strip() == ":" and promise_of(whole):
            return whole.islower() or (self.name.isupper() and not whole.endswith(("Str", "String", "Bytes", "Type")))
        return is_jumble(whole) and not (whole.isalnum() and promise_of(whole))

    def _looks_it(self, value: str) -> bool:
        if self.promise is Promise.PASSWORD:
            return is_like_password(value, 6) and not is_prose(value)
        return is_random(value, 16) and not (is_stand_in(value) or is_path(value) or re.search(r"[\s(\[{]", value))

    def _keeps(self, value: Value) -> bool:
        return keeps(self.promise, self.name, value.text)

    def _ends_line(self, value: Value) -> bool:
        return bool(compiled(r"""["']?[.;,]?[ \t\r]{0,9}(?:\n|$)""").match(self.text, value.end))

    def _begins_line(self) -> bool:
        lead = self.lead.rpartition("\n")[2]
        return bool(compiled(rf"(?:→ )?(?:{MARGIN}|[\w./-]*\.\w+:)?[-+→\s\d]*+(?:export )?").fullmatch(lead))

    def _word_at(self, at: int) -> Value:
        value = value_at(self.text, at)
        return value if value.is_quoted else Value(at, value.text.rstrip(".:?*|"))

    def _after(self, pattern: str) -> re.Match[str] | None:
        return compiled(pattern).match(self.text, self.end)
