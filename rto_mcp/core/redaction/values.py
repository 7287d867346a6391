"""What a value looks like: a stand-in, a piece of code, a label, a password, or something random."""

import re
from typing import Literal, NamedTuple

MASK = "[secret]"

Confidence = Literal["certain", "likely", "possible"]


class Stretch(NamedTuple):
    start: int
    end: int
    kind: str
    at_best: Confidence = "likely"


_STAND_IN = re.compile(
    r"""(?x)
      \$\{ | \$\( | \$env: | \$(?:[A-Z_][A-Z\d_]*+|[a-z_]++\d?|\d)(?:$|[-.:/\[}\\]) | \{[{%] | <[%<] | %\( | %[a-z]$
    | (?: [\w :-]{0,20}[#%$]?\{[\w .:!()\[\]'"]*+\} | [\w-]{0,12}<[A-Za-z][A-Za-z _./:'-]*+\d?>
        | %\w+% | @\w+@ | __\w+__ | (?:[A-Za-z]+[ ])?\[[A-Za-z_ :-]++\] | \W++ | [\w.-]{0,16}(?i:x{4})[xX-]*+
        | [\w.-]{0,16}(?:\.{3}|…|[*•]{3,}+)[\w.…]{0,8}
        | (?i:(?:your|my|some|insert|enter|paste|put|replace)[-_ ][a-z_ -]*(?:key|token|secret|password|here|me))
      )$
    | !(?:Ref|Sub|vault|op)\b | !!\w+\. | (?:op|vault|env|file|arn|secrets?):
    """
)
_PATH = re.compile(
    r"(?:~|\.{1,2}|[A-Z]:)?[/\\]+(?:[a-z._][\w.-]*+|Users)(?:[/\\]|$)|[a-z][a-z\d+.-]*+://"
    r"|[\w./@-]+\.(?:\w\w?|txt|json|ya?ml|toml|pem|key|env|p12|jks|[jt]sx|java|html|com|org|net)(?::\d+)*+:?$"
)
_CODE = re.compile(
    r"[-!&*@$:(\[]{0,2}[A-Za-z_][\w$]*+(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*+)*+(?:!?[(\[{<](?!.*[)\]}>]\w).*|[!?.:]?[,;)\]}>]*+)$"
)
_CMDLET = re.compile(r"(?:Get|New|Read|Convert(?:To|From))-[A-Za-z]+")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_WORD = re.compile(r"(?i)(?!.*[^aeiouy]{5}|.*q[^ul]|[^aeiouy]{4})(?=.*[aeiouy])[a-z]{3,}$")
UUID = re.compile(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_EXAMPLE = re.compile(r"(?i)example|sample|dummy|fake|mock|placeholder|your|(?:^|[-_])test[-_]?(?:key|token)|x{5}|0{6}")
_RUN_UP = re.compile(r"(?i)abcdef|123456")
_PROSE = re.compile(
    r"(?i)\b(?:the|an?|is|are|be|was|your|must|for|to|of|not|no|or|and|with|if|in|at|from|use[ds]?|required|invalid)\b"
    r"|(?-i:^[A-Z]).*(?:password|secret|token|(?:api|access) key)|[^\x00-\x7f]"
)
_TERM = re.compile(
    r"(?i)(?:^|[^a-z])(?:sha|md|aes|rsa|[hre]s|ed|x|utf|base|b|argon|pbkdf|oauth|u?int|[uif]|float|py|python|v|k|ec|s|e"
    r"|iso|rfc|tls|ssl|ipv|pkcs|p|gpt|latin|cp|h)[-_]?\d"
)


def is_stand_in(value: str) -> bool:
    """A variable, a template's slot, a placeholder, or what was masked already."""
    return bool(_STAND_IN.match(value))


def is_path(value: str) -> bool:
    return bool(_PATH.match(value)) and not (is_random(value) and not UUID.search(value) and "://" not in value)


def is_code(value: str) -> bool:
    """A name, an attribute, a call or a type, made of words."""
    return bool(_CODE.match(value) or _CMDLET.fullmatch(value)) and not is_random(value)


def is_prose(value: str) -> bool:
    """A label or a description, such as `Enter your password`, and not a passphrase."""
    return " " in value and bool(_PROSE.search(value)) and not re.search(r"[\d!#$]$", value)


def is_random(value: str, shortest: int = 8) -> bool:
    """Less than half of it is words, and it is more than numbers and short names strung together."""
    if len(value) < shortest or "PrivateKey" in value or "PublicKey" in value:
        return False
    pieces = _PIECE.findall(value := value[:100])
    in_words = sum(len(piece) for piece in pieces if _WORD.match(piece))
    longest = max(map(len, re.findall(r"[^\s._,:()\[\]/\\'\"=-]+", value)), default=0)
    changes = len(pieces) - len(re.findall(r"[A-Za-z\d]+", value))
    if longest < min(shortest, 12):
        return bool(UUID.fullmatch(value)) or (changes >= len(value) / 3 and in_words * 4 < len(value))
    return in_words * 2 < sum(map(len, pieces)) and (changes >= 3 or (longest >= 16 and not value.isdigit()))


def is_jumble(value: str) -> bool:
    """It has the form of code, but no program would have it: a bracket is left open, or a third is capitals."""
    if len(value) < 8:
        return False
    if value.isalnum():
        return sum(map(str.isupper, value)) / len(value) > 0.3 and not value.isupper()
    return sum(map(value.count, "([{")) > sum(map(value.count, ")]}")) and value[-1] not in "([{"


def is_like_password(value: str, shortest: int = 8) -> bool:
    """Letters with digits, which are not a term such as `sha256`, a version, a path or a call."""
    if len(value) < shortest or is_stand_in(value) or is_path(value) or re.search(r"[(\[{]$|\(\)|^\d+→", value):
        return False
    if is_random(value):
        return True
    mixed = re.search(r"[A-Za-z]{2}", value) and re.search(r"\d|[a-z][!@#$%^&*][A-Za-z]", value)
    return bool(mixed) and not _TERM.search(value) and not re.search(r"[(\[{<=/\\→]|&#|[A-Za-z]\.[A-Za-z]|^-", value)


def is_strong_password(value: str) -> bool:
    """Capitals, small letters, digits and a symbol, as a password policy asks."""
    has_all = all(re.search(kind, value) for kind in ("[A-Z]", "[a-z]", r"\d", r".[!#$%^&*]|@(?![\w-]*\.)"))
    return has_all and bool(re.fullmatch(r"[\w!#$%^&*@?+-]{8,64}", value, re.ASCII)) and not is_stand_in(value)


def confidence_in(value: str, at_best: Confidence) -> Confidence:
    """What says that it is an example, or could be guessed, is only possibly a secret."""
    if at_best == "certain" and "PRIVATE KEY" in value:
        return at_best
    is_made_up = _EXAMPLE.search(value) or _RUN_UP.search(value) or len(set(value)) < 8
    return at_best if not is_made_up and is_random(value[-40:], 10) else "possible"
