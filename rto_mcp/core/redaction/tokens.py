"""Secrets that are known by their own form: a vendor's prefix, or a long random string."""

import re
import string
from collections.abc import Iterator

from rto_mcp.core.redaction.extent import compiled
from rto_mcp.core.redaction.names import is_public
from rto_mcp.core.redaction.values import Stretch, is_random

_FORMATS = (
    r"(?<!-)(?:sk|xai)-(?=[\w-]{0,80}[A-Z\d])[\w-]{20,}",
    r"(?:[sr]k_(?:live|test|prod)|whsec|shp(?:at|ca|pa|ss)|do[opr]_v1|lin_api|sb[ps]|ntn|pul|rubygems)[_-][^\W_]{16,}",
    r"(?:gh[pousr]|github_pat|glsa|glc|sntry[su]|sq[apu]|lsv2|pscale|sb_secret|nfp|figd|dckr_pat|phx|rpa)_[\w=-]{20,}",
    r"(?:gl(?:pat|dt|rt|ptt|cbt|oas)-|xox[a-z][.-]|xapp-|pypi-Ag|GOCSPX-|PMAK-|NR[A-Z]{2}-|sq0[a-z]{3}-)[\w.-]{15,}\w",
    r"(?:tskey|pplx|nvapi|tvly|xkeysib|AGE-SECRET-KEY)-[\w-]{20,}",
    r"(?:hf|npm|gsk|r8)_[^\W_]{30,}",
    r"(?:AKIA|ASIA|LTAI)[A-Z\d]{16,20}\b",
    r"(?:AIza|ya29\.|1//0|ATATT|ATBB|AKCp)[\w.=-]{29,}[\w=]",
    r"(?:SG|hv[sbr]|dp\.(?:pt|st|ct|sa)|dt0c01|[sp]k(?=\.eyJ)|\w{14}\.atlasv1)\.[\w.-]{23,}[\w-]",
    r"(?:dapi|SK|key-)[\da-f]{32}\b(?:-\d)?|[\da-f]{32}-us\d\d?\b|pat[^\W_]{14}\.[\da-f]{64}",
    r"(?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]+){0,3}",  # a JSON web token
    r"\d{8,10}:AA[\w-]{30,}|[MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{27,}",  # a Telegram or Discord bot
    r"[\w.~-]{3}[78]Q~[\w.~-]{30,}",  # an Azure client
    r"LS0tLS1CRUdJTi(?:BSU0Eg|BQUklW|BFQyBQ|BPUEVO)[\w+/]{20,}=*",  # a private key in base64 once more
)
# A key begins outside an ASCII word, or after `\n`, `%3D` or the `bot` of an address.
_START = r"(?:(?<![A-Za-z\d])|(?<=\\[nrt])|(?<=%[\dA-F]{2})|(?<=/bot))"
_KNOWN = f"(?a){_START}(?:{'|'.join(_FORMATS)})"

_SHAPE = bytes(ord("x" if chr(byte).isalnum() or chr(byte) in "_-~" else " ") for byte in range(128)).ljust(256)
_RUN = re.compile(b"x" * 20 + b"x*")
"""Every format has such a run. Finding them in the text's shape is five times as fast as in the text."""
_LEAD, _TAIL = 40, 80
"""How far a key may begin before such a run, and how much after it is needed to tell it."""
_LONGEST = 512
"""A longer string is data, such as a picture."""
_NAMELESS = re.compile(r"((?:[a-z]{2,12}[-_]){0,4})([\w+/-]{20,}={0,2})", re.ASCII)
_WHOLE = re.compile(rf"[\w+/-]{{0,{_LONGEST + 1}}}={{0,2}}", re.ASCII)
_DIGITS = re.compile(rb"\d+")
_CAPITALS = string.ascii_uppercase.encode()
_CAPITALS_ONLY = re.compile(rb"AKIA|ASIA|LTAI")
"""These keys are so short, and have so few kinds of digit, that some have none."""
_BASE64 = string.ascii_letters + string.digits + "+/"
_KEY_PREFIX = re.compile(r"(?:^|[-_])(?:live|prod|sk|key|secret|token|tok|pat|api)[-_]")
_HARMLESS = re.compile(r"sha\d|pk_|toolu_|AAAA[BCE][32]|iVBOR|/9j/|R0lGOD|(?i:.{0,10}abcdefghijklmnopqrstuvwxyz){2}")
"""A checksum, a public key, the id of a call, a picture, the alphabet."""


def find(text: str) -> Iterator[Stretch]:
    data = text.encode("ascii", "replace")
    done = 0
    for run in _RUN.finditer(data.translate(_SHAPE)):
        word = data[run.start() : run.end()]
        is_mixed = _is_mixed(word)
        is_words = not is_mixed and word.translate(None, b"_-").isalpha() and not _CAPITALS_ONLY.search(word)
        if run.end() <= done or is_words:
            continue
        start = max(done, run.start() - _LEAD)
        while (key := compiled(_KNOWN).search(text, start, run.end() + _TAIL)) and key.start() < run.end():
            start = done = (compiled(_KNOWN).match(text, key.start()) or key).end()
            yield Stretch(key.start(), done, "key in a vendor's format", "certain")
        if not is_mixed and done < run.end() and _is_hex_setting(text, *run.span()):
            yield Stretch(*run.span(), "random string", "possible")
        if is_mixed and done < run.end():
            start, done = _widened(text, *run.span())
            if is_nameless(text[start:done]) and not _is_public(text[max(0, start - 200) : start]):
                yield Stretch(start, done, "random string", "possible")


def is_nameless(word: str) -> bool:
    """Whether it is long and random enough to be masked with nothing to say that it is a secret. An id is shorter."""
    if len(word) > _LONGEST or len(set(word)) < 14 or not (parts := _NAMELESS.fullmatch(word)) or _HARMLESS.match(word):
        return False
    return is_random(parts[2], 32 if parts[1] and not _KEY_PREFIX.search(parts[1]) else 24) and _is_mixed(
        parts[2].encode()
    )


def _is_mixed(word: bytes) -> bool:
    """Random letters are about half capitals, and names are not. With digits here and there, fewer will do."""
    without = max(len(word.translate(None, _CAPITALS)), len(word.translate(None, _CAPITALS.lower())))
    return without < len(word) * (0.9 if len(_DIGITS.findall(word, 0, 100)) > 2 else 0.8)


def _is_hex_setting(text: str, start: int, end: int) -> bool:
    """`NAME=` and 32 or 64 hexadecimal digits. Forty would be a commit."""
    if end - start not in (32, 64) or "=" not in text[start - 2 : start] or text[start:end].strip(string.hexdigits):
        return False
    name = re.search(r"\b([A-Z][A-Z\d_]+)=[\"']?$", text[max(0, start - _LEAD) : start])
    return bool(name and not is_public(name[1]))


def _widened(text: str, start: int, end: int) -> tuple[int, int]:
    """Over the `+` and `/` of base64, unless that takes in a path."""
    before = text[max(0, start - _LONGEST) : start]
    first = start - len(before) + len(before.rstrip(_BASE64))
    first += 2 if text[first - 1 : first + 2] == "://" else text[first - 1 : first + 1] in ("\\n", "\\t")
    last = whole.end() if (whole := _WHOLE.match(text, end)) else end
    is_path = text[first - 1 : first] == "." or re.search(r"(?:^|/)[a-z]{3,}/", text[first:start])
    return (start, end) if is_path and "+" not in text[first:last] else (first, last)


def _is_public(before: str) -> bool:
    """Whether what stands before a random string makes it data, a checksum, a file's name or an id."""
    if before.endswith("/"):
        return "://" not in before.split()[-1]
    name = re.search(r"([\w-]+)[^\w\n]{1,6}$", before[-_LEAD:])
    return bool(name and (name[1] in ("base64", "h1") or is_public(name[1])))
