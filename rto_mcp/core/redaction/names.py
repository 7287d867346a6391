"""What a name says of its value: `DB_PASSWORD` and `apiKey` hold secrets, and `token_count` and `key_id` do not."""

import re
from enum import Enum
from functools import lru_cache

from rto_mcp.core.redaction.values import UUID, is_path, is_prose, is_random, is_stand_in


class Promise(Enum):
    """What a value of such a name must be, to be taken for a secret."""

    PASSWORD = "any text"
    KEY = "more than a word"
    UNCLEAR = "something random"


FOREIGN: tuple[str, ...] = (
    "passwort",
    "kennwort",
    "wachtwoord",
    "senha",
    "contraseña",
    "contrasena",
    "пароль",
    "密码",
    "密碼",
)
FOREIGN += ("パスワード", "비밀번호", "密钥", "令牌")

_PASSWORD = re.compile(
    r"(?:pass(?:word|wd|phrase|code)s?|pwd|secret|(?:^|_|root|bind|admin|db)pw|(?:^|_)ps(?:k|wd?)|mot_de_passe|masterauth"
    rf"|(?:^|_|require|store|key|ssh|db|pg|admin|user|smtp)pass|{'|'.join(FOREIGN)})$"
)
_KEY = re.compile(
    r"(?:token|credentials?|(?:^|_)(?:auth|authorization|creds?|pat|jwt|t?otp|hmac|pepper)|secrets|key_(?:base|data)"
    r"|(?:api|app|application|access|account|admin|auth|secret|private|priv|master|sign|signing|encrypt|encryption|enc"
    r"|license|licence|client|consumer|service|role|shared|subscription|deploy|hmac|jwt|aes|unseal|recovery|write"
    r"|webhook|functions|product|activation)_?keys?|secret_id|recovery_codes?)$"
)
_UNCLEAR = re.compile(
    r"(?:^|_)(?:keys?|sig|salt|seed|sid|session|cookie|license|tokens|auth|creds?|bearer)(?:_|$)|key$|sess(?:ion)?id$"
    r"|amz_signature|^appid$|password|passwd|secret|token"
)
_VARIANT = re.compile(
    r"(?:_(?:\d+|v|b|base|hex|value|val|str|string|text|raw|plain|prod|production|staging|dev|test|live|local|old|new"
    r"|current|previous|primary|secondary|backup|confirm|confirmation|again))+$"
)
_PUBLIC = re.compile(
    r"(?:^|_)(?:(?<!secret_)ids?|ref|sha|md|(?<!password_)hash|digest|checksum|integrity|etag|fingerprint|thumbprint|cursor"
    r"|(?<!amz_)signature|nonce|uuid|commit|version|name|file|path|dir|url|uri|endpoint|type|count|length|prefix|arn"
    r"|env|var|address|background|encrypted_content"
    r"|(?:public|pub|publishable|site|host|cache|primary|foreign|sort|partition|idempotency|object|lookup|gpg)_?keys?"
    r"|(?:page|next|continuation|pagination|cancel|sync|eos|bos|pad)_token)(?:_\d+)?$"
)
_NO_PASSWORD = re.compile(r"(?:^|_)(?:first|second|last|all|single|two|next|render|should|can|is|has|use|ask)_")
_ACCOUNT = re.compile(
    r"(?:^|_)(?:db|database|pg|postgres|\w*sql|mongo\w*|redis|\w*mq|amqp|smtp|imap|e?mail|s?ftp|ssh|ldap|proxy|vpn|wifi"
    r"|admin|root|user|sudo|become)_(?:default_)?pass$"
)
_KEYWORD = re.compile(
    r"(?i)(?:true|false|none|null|undefined|string|text|bytes|number|bool(?:ean)?|integer|unknown|object|required"
    r"|optional|await|lambda|function|async|typeof|self|this|empty|unset|missing|hidden|masked|redacted|include|omit"
    r"|same-origin|inherit|write|read|value|input|varchar|bearer|basic)\W*$"
)
_MORE_THAN_A_WORD = re.compile(r"(?![\d.]{1,15}$)(?=.*[\d!@#])(?:[^\[(]+|\S{40,})|[a-z]+(?:-(?!key|token)[a-z]+){3,}")


@lru_cache(maxsize=4096)
def promise_of(name: str) -> Promise | None:
    """The last word decides, past any such as `prod` or `2`. An earlier word leaves it unclear."""
    whole = _words(name)
    words = _VARIANT.sub("", whole)
    if _PASSWORD.search(words) and not _NO_PASSWORD.search(words):
        return Promise.PASSWORD
    if _PUBLIC.search(whole):
        return None
    return Promise.KEY if _KEY.search(words) else Promise.UNCLEAR if _UNCLEAR.search(words) else None


@lru_cache(maxsize=4096)
def is_public(name: str) -> bool:
    """Whether a random string of this name is an id or a checksum."""
    return bool(_PUBLIC.search(_words(name)))


@lru_cache(maxsize=4096)
def is_pass(name: str) -> bool:
    """`pass` is far more often said of a test or a loop than it is short for a password, unless an account has it."""
    words = _VARIANT.sub("", _words(name))
    return bool(re.search(r"(?:^|_)pass$", words)) and not _ACCOUNT.search(words)


def holds_secret(name: str, value: str) -> bool:
    """Whether the whole of a field is a secret. An unclear name is not enough, since rto's own hashes have those."""
    promise = promise_of(name[-60:])
    return promise in (Promise.PASSWORD, Promise.KEY) and len(value) < 5000 and keeps(promise, name, value)


def keeps(promise: Promise, name: str, value: str) -> bool:
    """Whether a value, which is known to be no code, is the secret that its name promises."""
    if len(value) < 4 or is_stand_in(value) or _KEYWORD.match(value) or is_path(value) or is_prose(value):
        return False
    if promise is Promise.UNCLEAR:
        return is_random(value, 16) and " " not in value and (name.endswith("KEY") or not UUID.search(value))
    if is_random(value):
        return True
    if re.fullmatch(r"[A-Z]+(?:_[A-Z\d]+)+", value) or _words(value) in _words(name):
        return False
    if promise is Promise.PASSWORD:
        return bool(re.search(r"[A-Za-z\d]", value))
    return len(value) >= 8 and bool(_MORE_THAN_A_WORD.fullmatch(value))


def _words(name: str) -> str:
    """`dbPassword2` as `db_password_2`."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z\d])|(?<=[A-Z])(?=[A-Z][a-z]|\d)", "_", name).strip("_").lower()
