"""Read a rating from 0 to 1. What could mean two things, such as a bare 8, is no rating at all."""

import re

LONGEST = 4000

_NUMBER = r"(?:\d{1,4}(?:[.,]\d{1,20})?|\.\d{1,20})"
_RATING = rf"(?P<value>{_NUMBER})(?: ?(?P<percent>%|percent)| ?(?:/|out of) ?(?P<scale>{_NUMBER}))?+(?![\w/]|[.,]\d)"
_LABEL = r"\b(?:rating|rated?|score|confidence|probability|chance|give)\b"
_FILLER = r"(?:[\s:=*\"'`()\[\]>]|\b(?:is|of|it|this|that|the|an?|at|as|about|step|answer|level)\b){0,12}+"

_WHOLE = re.compile(_RATING, re.IGNORECASE)
_LABELLED = re.compile(rf"{_LABEL}{_FILLER}{_RATING}(?! ?(?:-|–|to|or) ?\.?\d)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?]\s+|\n| [-–—] ")
_OUR_SCALE = re.compile(r"(?:from |between )?(?<![\d.])0(?:\.0)? ?(?:-|–|to|and) ?1(?:\.0)?(?!\.?\d)")
_OTHER_SCALE = re.compile(r"\b[01] ?(?:-|–|to|and) ?(?:5|10|100)\b|\bout of (?:five|ten)\b")


def read_rating(value: object) -> float | None:
    """A number, or a text that is only a rating: `0.8`, `8/10`, `80%`."""
    if isinstance(value, str):
        match = _WHOLE.fullmatch(value.strip(" \t\r\n*`\"'").removesuffix("."))
        return _fraction(match) if match else None
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return float(value) if is_number and 0 <= value <= 1 else None  # type: ignore[arg-type,operator]


def labelled_rating(text: str) -> float | None:
    """The last number that the text calls a rating, a score or a confidence."""
    text = _OUR_SCALE.sub("", text[-LONGEST:])
    matches = list(_LABELLED.finditer(text))
    if not matches or (_OTHER_SCALE.search(text) and not (matches[-1]["scale"] or matches[-1]["percent"])):
        return None
    return _fraction(matches[-1])


def rating_in(text: str) -> float | None:
    """A labelled rating, or else the one rating that stands as the first or last sentence of a reply."""
    if (rating := labelled_rating(text)) is not None or _OTHER_SCALE.search(text):
        return rating
    sentences = _SENTENCE_END.split(text.strip())
    # A whole number beside other words numbers a list or states a result.
    ends = {end for end in (sentences[0], sentences[-1]) if len(sentences) == 1 or not end.strip(".").isdigit()}
    found = {read_rating(end) for end in ends} - {None}
    return found.pop() if len(found) == 1 else None


def _fraction(match: re.Match[str]) -> float | None:
    value, scale = (float(number.replace(",", ".")) for number in (match["value"], match["scale"] or "1"))
    scale = 100 if match["percent"] else scale
    return value / scale if scale and value <= scale else None
