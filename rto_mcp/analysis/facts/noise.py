"""What differs between two outputs that say the same thing."""

from rto_mcp.analysis.regex import Regex

_DATE = r"\b\d{4}[-/]\d\d[-/]\d\d[T _]?[\d:.,_-]{0,20}Z?"
_CLOCK = r"\b\d\d?:\d\d(?::\d\d)?(?:[.,]\d{1,9})?"
_EPOCH = r"\b1\d{9,12}(?:\.\d{1,9})?\b"
_DURATION = r"\b(?:\d{1,3}[hm]){0,2}\d{1,9}(?:\.\d{1,9})? ?(?:[nµum]?s|secs?|seconds?|m|min|minutes?)(?![a-z])"
_TIMING = r"\b(?:duration|elapsed|time|took)\w{0,9}\W{1,4}[\d.]{1,20}"
_HEX = r"\b0x[0-9a-f]{4,16}|\b[0-9a-f]{8}-[0-9a-f-]{27}|\b(?=[a-f]{0,40}\d)(?=\d{0,40}[a-f])[0-9a-f]{6,40}\b"
_LABEL = (
    r"\b(?:pid|process|attempts?|try|retry|retries|polls?|poll_count|seed|goroutine"
    r"|(?:request|req|trace|chunk|correlation)[ _-]?id)|\(node"
)
_ID = rf"(?:{_LABEL})\W{{1,4}}[\w-]{{1,40}}|\breq[_-]\w{{1,40}}|\[\d{{3,7}}\]|(?<=\.\d{{6}} )\d{{1,7}} "
_TEMPORARY_PATH = r"/tmp/[\w./-]{1,100}"
_START = r"(?:\b(?=\w)|(?=[(\[/]))"  # where any of them can begin, which spares trying each at every character
_ALWAYS = Regex(f"{_START}(?:{'|'.join([_DATE, _CLOCK, _DURATION, _EPOCH, _HEX, _ID, _TEMPORARY_PATH, _TIMING])})")

# These tell two successes apart, such as two orders, but not two failures.
_COUNTER = r"(?:#|\b(?:job|run|build|task|worker|session)[ =:]{1,2})\d{2,12}\b|\bid[=:] ?[\w/+=-]{2,100}"
_PORT = r"(?<=\d):\d{5}\b"
_DAY = r"\b(?:mon|tue|wed|thu|fri|sat|sun),? (?:[a-z]{3} {1,2}\d\d?|\d\d? [a-z]{3})\b"
_IN_FAILURES = Regex("|".join([_COUNTER, _PORT, _DAY]))


def without_noise(output: str, failed: bool) -> str:
    return _ALWAYS.sub("#", _IN_FAILURES.sub("#", output) if failed else output)
