"""Records that have a name in one field and its value in another, as Kubernetes, Terraform and vaults print them."""

import re

from rto_mcp.core.redaction.extent import CLOSE, QUOTE, compiled
from rto_mcp.core.redaction.lines import BREAK

_FIELD = rf"{QUOTE}? (?i:(?:parameter|secret)?_?(?:value|string)|default) {QUOTE}? [ ]{{0,20}}[=:][ ]{{0,20}}"
_BESIDE = rf"""(?x){CLOSE}
    (?:(?:[ ]?[:=])?[ ]?\{{ (?:[^{{}}]{{0,300}}?[\s,])??
    | : (?:{BREAK}\w{{1,20}}:[ ].{{1,200}}+){{0,6}}? {BREAK}
    | (?:[,;]|</\w{{1,12}}>)? (?:{BREAK}|\s|[+|>]|-(?!-)){{0,60}}+)
    (?:{_FIELD} | <(?:string|value)> | (?:--(?:value|body|secret-string)|-b)[ =])"""
"""The value is a field of what the name opens, or else it comes next."""

_LABEL = rf"(?<![\w-])(?i:name|key){QUOTE}?[ ]{{0,20}}[=:][ ]?"
_IS_LABEL = rf"{_LABEL}{QUOTE}?[\w/]{{0,60}}$"
_REACH = 500
_OTHERS = rf"(?:(?!{_LABEL}|\n\r?\n|{BREAK}-[ ]|\n-[ ]\w)[^{{}}<>]|\{{[^{{}}]{{0,200}}+\}}){{0,{_REACH}}}?"
"""More fields of the same record. A brace, a blank line, a list's next item or another name ends it."""
_LATER = rf"(?x){_OTHERS} (?<=[\s,]) {_FIELD}"
_EARLIER = rf"""(?x)(?<![\w-]) {QUOTE}?(?i:value){QUOTE}?[ ]{{0,20}}[=:][ ]{{0,20}}+
    (?=(?:"[^"\n]{{0,300}}+")? {_OTHERS} {_IS_LABEL})"""


def value_field(text: str, start: int, end: int) -> re.Match[str] | None:
    """What leads up to the value of the name at this place."""
    field = compiled(_BESIDE).match(text, end)
    is_next_item = field and re.search(r"\s- \w", field[0])  # or else it is a line that a diff removes
    if (field and not is_next_item) or not _is_label(text[max(0, start - 80) : start]):
        return field
    return compiled(_LATER).match(text, end) or compiled(_EARLIER).search(text, max(0, start - _REACH), start) or field


def _is_label(lead: str) -> bool:
    """Whether a name is itself the value of a field such as `name`. The first test is only for speed."""
    return (":" in lead or "=" in lead) and bool(compiled(_IS_LABEL).search(lead))
