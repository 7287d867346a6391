"""Secrets that are known by their place: in a key file, an address, a header or a command."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from rto_mcp.core.redaction.extent import Value, compiled, value_at
from rto_mcp.core.redaction.names import Promise, keeps
from rto_mcp.core.redaction.values import (
    Confidence,
    Stretch,
    is_like_password,
    is_random,
    is_stand_in,
    is_strong_password,
)


def _is_password(value: str) -> bool:
    return len(value) >= 3 and not is_stand_in(value) and not re.fullmatch(r"(?i)pass(?:word|wd)?|pwd?|\d{1,5}", value)


def _is_key(value: str) -> bool:
    return keeps(Promise.KEY, "", value)


def _is_base64(value: str) -> bool:
    return value.endswith("=") or is_random(value)


def _is_random(value: str) -> bool:
    return is_random(value, 16) and not is_stand_in(value)


@dataclass(frozen=True, slots=True)
class SecretPlace:
    """`pattern` is matched where one of the cues begins. The secret is its group, or else the value that follows it."""

    kind: str
    cues: str
    pattern: str
    accepts: Callable[[str], object] = _is_password
    at_best: Confidence = "likely"
    back: int = 0
    """How far before the cue the pattern may begin."""

    def find(self, text: str, at: int) -> list[Stretch]:
        pattern = compiled(self.pattern)
        match = pattern.search(text, max(0, at - self.back), at + 100) if self.back else pattern.match(text, at)
        if not match:
            return []
        value = Value(match.start(1), match[1]) if match.lastindex else value_at(text, match.end())
        if not self.accepts(value.text):
            return []
        return [Stretch(*(match.span(1) if match.lastindex else value.span_in(text)), self.kind, self.at_best)]


_ARGUMENTS = r"(?:[^\n;&|]|\\\n){0,200}?"
_QUOTE = r"""\\{0,3}["']"""
_STRING = rf"""{_QUOTE}[^"'\n]{{1,100}}["']"""
_BASE64_LINE = r"[A-Za-z\d+/]{16,}+={0,2}+"
_MARKS = r"(?:\\++[nr]|\W){0,80}+"
_BETWEEN = rf"{_MARKS}(?:(?:[\w./-]{{1,80}}?[:-])?\d{{1,6}}(?=\W){_MARKS})??"
"""What stands between two lines of a key: the marks of a diff, a numbered listing, `grep` or a string."""
_BEFORE_END = r"(?:(?<=\\)[nr]|[\W\d]){0,80}?"
_KEY_TITLE = r"[A-Z\d ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
_KEY_END = f"-----END {_KEY_TITLE}"


def _option(cues: str, program: str, option: str) -> SecretPlace:
    return SecretPlace("password in a command", cues, rf"(?:{program})(?=\s){_ARGUMENTS}(?<=\s)(?:{option})(?!-)")


PLACES = (
    SecretPlace(
        "private key",
        "-----begin",
        rf"(-----BEGIN {_KEY_TITLE}(?:{_BETWEEN}[A-Z][\w-]{{3,12}}: [\w ,.-]{{1,80}}+){{0,3}}+"
        rf"(?:{_BETWEEN}{_BASE64_LINE})++(?:(?:{_BETWEEN}[A-Za-z\d+/=]{{1,16}}+){{0,2}}?{_BEFORE_END}{_KEY_END})?)",
        bool,
        "certain",
    ),
    SecretPlace(
        "private key",
        "-----end",
        rf"(?:[\s→]|\\n)([A-Za-z\d+/=]{{4,80}}+)(?={_BEFORE_END}{_KEY_END})",
        _is_base64,
        back=120,
    ),
    SecretPlace(
        "password hash", "$2a$ $2b$ $2y$ $argon $apr1$ $6$ $5$ $y$", r"(\$\w{1,8}\$[\w$./+=,-]{20,}+)", _is_random
    ),
    SecretPlace(
        "password in an address",
        "://",
        r"""://[^\s:/"'<>]{0,100}:(?!\d{1,5}[/?#,"'])([^\s"'`]{1,200}?)"""
        r"""@(?=[\w.\[\]${}%,:()-]{0,200}+(?![@!#^&*]\S{0,60}@|@))""",
    ),
    SecretPlace("password in an address", "@tcp(", r"\w:([^\s:]{3,100})(?=@tcp\()", back=110),
    SecretPlace("password in .pgpass", ":5432:", r":5432:[\w*-]{1,64}:[\w*.@-]{1,64}:"),
    SecretPlace(
        "PIN", "pin(?![a-z])", r"""(?i)(?<![a-z])pin(?:_?code)?["']?(?: is | ?[:=] ?)["']?(\d{4,8})\b(?!\.\d)""", bool
    ),
    SecretPlace("token in an address", "://", r"://([\w.~%+=-]{16,200}+)(?::(?:x-oauth-basic)?)?@", _is_random),
    SecretPlace(
        "address of a webhook",
        "hook(?=s?[./])",
        r"hook(?:s\.slack\.com/\w{1,12}|s/\d{10,22}|s\.zapier\.com/hooks/catch"
        r"|\.office\.com/\w{1,12}|s?(?=/[^\W_]{24}))/([\w/@-]{10,}+)",
    ),
    SecretPlace(
        "authorization header",
        "auth",
        rf"(?i)authorization(?:{_QUOTE})?\]?(?: ?[:=,] ?| )[fb]?(?:{_QUOTE})?"
        r"(?:basic|bearer|token|api-?key|key|bot|ssws|oauth|splunk|ntlm|negotiate) ([\w.~+/:|=-]{8,}+)",
        lambda value: not re.fullmatch(r"[A-Za-z][a-z_.-]+|[A-Z_]+", value) and not is_stand_in(value),
    ),
    SecretPlace("bearer token", "bearer", r"(?i)bearer(?: |%20)([\w.~+/|-]{12,}+=*)", _is_key),
    _option("mysql mariadb", r"mysql\w{0,8}|mariadb[\w-]{0,8}", r"-p(?=\S)"),
    _option("sshpass mongo", r"sshpass|mongo(?:sh|dump|restore|export|import)?|mongosh", r"-p ?"),
    _option("login twine", "login|twine", "-[pw] "),
    _option("http(?=s?\\s)", "https?", r"""(?:-a|--auth) ["']?[^\s:"']{1,100}:"""),
    _option("nuget", "nuget", "-k "),
    SecretPlace("key in a command", "login", r"login (?:--\w{1,20} ){0,2}(?=[\w.-]{20,200}(?!\S))", _is_random),
    _option("lftp", "lftp", r"-u \w{1,40},"),
    _option("freerdp", r"(?<=x)freerdp", "/p:"),
    _option("redis-cli", "redis-cli", "-a "),
    _option("sqlcmd mosquitto_ ipmitool zip", r"sqlcmd|mosquitto_\w{3}|ipmitool|(?<!g)zip", "-P ?"),
    _option("ldap", r"ldap[a-z]{3,8}", "-w ?"),
    _option("7z", r"7z[az]?", r"-p(?=\S)"),
    _option("keygen", r"keygen", "-[NP] "),
    _option("openssl", "openssl", r"-k |-pass\w{0,3} pass:"),
    _option("curl", "curl", r"""(?:-[a-zA-Z]{0,3}[uU] ?|--(?:proxy-)?user[ =])["']?[^\s:"']{0,100}:"""),
    _option("smbclient", "smbclient", r"""-U ?["']?[^\s%]{1,100}%"""),
    SecretPlace("password in an address", ":thin:", r":thin:\w{1,40}/([^\s@]{1,100})@"),
    SecretPlace("cookie", "curl", rf"""curl{_ARGUMENTS} (?:-b|--cookie) ["']?[\w.-]{{1,80}}=""", _is_key),
    SecretPlace("community string", "community", r"community ", is_like_password),
    _option("sqlplus", "sqlplus", r"\w{1,40}/"),
    SecretPlace(
        "password in a command",
        "pass",
        r"(?<=ht)passwd -[a-zA-Z]{0,4}b[a-zA-Z]{0,4} (?:\S{1,200} ){1,3}(?=\S{1,200}(?:$|\n| [|>&]))",
    ),
    SecretPlace("password in a command", "-securestring", r"-SecureString (?:-String )?(?=[\"'])"),
    SecretPlace("password in a command", "add_user", r"add_user \S{1,100} ", is_like_password),
    SecretPlace("key in a command", "curl", rf"""curl{_ARGUMENTS} -u ?["']?([\w-]{{16,200}}+):""", _is_random),
    SecretPlace(
        "password in a pipe",
        "echo(?=.{0,220}\\|) printf",
        r"""(?:echo|printf)(?: -[ne]| ['"]%s(?:\\n)?['"])? ["']?(?:\w{1,32}:)?([^\s"'|]{1,200}+)["']?"""
        r" ?\|[^\n|]{0,100}?(?:sudo -S|-stdin|chpasswd|--with-token|secret (?:set|put|create)|kinit|--passphrase-fd)",
    ),
    SecretPlace("password in SQL", "identified", r"(?:IDENTIFIED (?:WITH \w{1,40} )?BY |identified by (?='))"),
    SecretPlace("password in SQL", "pass", r"(?i)(?:password |(?<== )password\()(?='[^\s'])"),
    SecretPlace(
        "password beside a user",
        "auth login cred connect pdo( mysqli(",
        rf"(?i)(?:auth(?:enticate)?|login|credentials?|connect(?:ion)?|pdo|mysqli)(?: ?= ?)?"
        rf"\((?:[^,()\n]{{1,200}}, ?){{1,2}}(?={_STRING}[,)])",
        lambda value: is_like_password(value, 6),
    ),
    SecretPlace(
        "password beside a user",
        r"login connect user(?![a-mo-z/]) admin root creds",
        r"""(?=.{0,100}[!#$%^&*@]).{3,60}?(?<=[\s"'`:,/])((?=[^\s"']{0,64}\d)[\w!#$%^&*@?+-]{8,64}+)(?![(\[/=])""",
        is_strong_password,
    ),
    SecretPlace(
        "password beside a user",
        r"admin root user(?![a-mo-z/]) @(?=[\w.-]{3,60}:\w)",
        r"(?i)(?:admin\w{0,8}|root|user\w{0,8}|@[\w-]{1,40}\.[\w.-]{2,40})(?::| / )(?![\w.-]{1,60}[/:@])",
        lambda value: is_like_password(value) and value[0].isalpha(),
    ),
    SecretPlace(
        "signing key",
        "jwt. hmac(",
        r"(?i)(?:jwt\.(?:sign|verify|encode|decode)|hmac)\((?:\{[^{}\n]{0,200}\}|[^,(){\n]{1,80}), ?(?=[\"'])",
        _is_key,
    ),
    SecretPlace(
        "password in a protocol",
        "auth login user(?![a-mo-z/])",
        r"""(?:(?:AUTH|LOGIN)"? (?:"?[\w@.-]{1,40}"? )?|USER \S{1,80}\r?\n(?:.{0,200}\n)?.{0,20}?\bPASS )"""
        r"(?=\S{6,100}\r?(?:\n|$))",
        is_like_password,
    ),
    SecretPlace(
        "password on the next line",
        "pass(?!e[ds]|[ita])",
        r"(?i)password.{0,120}\n(?:(?:new )?value: ?)?([A-Za-z\d+/=_-]{12,64})(?=\r?\n|$)",
        lambda value: is_random(value) and value.lower() != value != value.upper(),
    ),
    SecretPlace(
        "recovery phrase",
        "mnemonic seed phrase",
        r"(?i)(?:mnemonic|seed|phrase)[\w ]{0,20}?[\"']?(?: is|[ ]?[:=])\s{0,9}[\"']?"
        r"((?:[a-z]{3,8} ){11,23}[a-z]{3,8})\b",
        lambda words: not re.search(r"\b(?:the|and|for|with|are)\b", words),
    ),
)
