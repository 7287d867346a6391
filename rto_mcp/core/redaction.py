"""Mask secrets in text that is shown, stored, or sent to a judge or rewriter.

Mask a text before cutting it: half a key no longer matches its pattern.
"""

import re
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel

M = TypeVar("M", bound=BaseModel)

MASK = "[secret]"

_NAMES = r"api[_-]?key|secret(?:[_-]?access)?[_-]?key|private[_-]?key|secret|token|passw(?:or)?d"

# Where a key can begin: not inside an ASCII word, unless that is the end of `\n`, `%3D` or a colour code.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\[m)|(?<=[\[;]\dm)|(?<=[\[;]\d\dm))"


def _key(prefixes: str, rest: str) -> str:
    """The first look-ahead is only for speed."""
    return f"(?a)(?={prefixes}){_START}(?:{prefixes}){rest}"


# Each pattern runs only on text that holds one of its lower-case cues. Group 1, if any, is kept.
_PATTERNS: tuple[tuple[tuple[str, ...], str], ...] = (
    (("private key",), r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[\w\s+/=\\:,]*+(?:-----END [A-Z ]+-----)?"),
    (("sk-", "xai-"), _key("(?<!-)(?:sk|xai)", r"-(?=[\w-]{0,80}[A-Z0-9])[\w-]{20,}")),
    (("k_live_", "k_test_", "whsec_"), _key("[sr]k_(?:live|test)|whsec", r"_[A-Za-z0-9]{16,}")),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_"), _key("gh[pousr]|github_pat", r"_\w{20,}")),
    (("glpat-", "xox", "pypi-"), _key("glpat-|xox[abeprs]-|pypi-Ag", r"[\w-]{16,}")),
    (("hf_", "npm_", "gsk_"), _key("hf|npm|gsk", r"_[A-Za-z0-9]{30,}")),
    (("akia", "asia"), _key("AKIA|ASIA", r"[A-Z0-9]{16}\b")),
    (("aiza", "ya29."), _key(r"AIza|ya29\.", r"[\w-]{30,}")),
    (("eyj",), _key("(?<![_-])eyJ", r"[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]+)?")),
    (("hooks.slack.com",), r"(hooks\.slack\.com/services/)[\w/]{20,}"),
    (("bearer ",), r"((?i:\bbearer) )(?=[\w.~+/-]{0,80}\d)[\w.~+/-]{12,}=*"),
    (("authorization",), r"((?i:authorization['\"]?: ?['\"]?(?:basic|bearer|token)) )[\w.~+/-]{8,}=*"),
    (("://",), r"(://[^\s:/@]{0,100}:)(?![$<{*])[^\s/@]{3,200}(?=@)"),
    (
        ("key", "secret", "token", "passw"),
        rf"((?i:{_NAMES})\\?['\"]? ?[:=] ?\\?['\"]?)(?=[\w+/!@#%^*.~-]{{0,80}}\d)(?![\d.]{{1,80}}(?![\w+/-]))"
        r"[\w+/!@#%^*.~-]{8,}+=*+(?![(\[])",
    ),
)
_CUES = [(cue, pattern) for cues, pattern in _PATTERNS for cue in cues]
_SECRET_FIELD = re.compile(rf"(?i)(?:{_NAMES}|authorization)$")
_compiled = cache(re.compile)


def redact(text: str) -> str:
    """The text with each secret replaced by `[secret]`."""
    lower = text.lower()
    for pattern in {pattern: cue for cue, pattern in _CUES if cue in lower}:
        text = _compiled(pattern).sub(lambda match: (match[1] if match.lastindex else "") + MASK, text)
    return text


def redact_value(value: Any) -> Any:
    """Mask every string inside a JSON value, and the whole of a field that is named as a secret."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, list | tuple):
        return [redact_value(item) for item in value]
    if isinstance(value, dict):
        return {key: MASK if _is_secret(key, item) else redact_value(item) for key, item in value.items()}
    return value


def redacted(model: M) -> M:
    """A copy of a model with its secrets masked."""
    return type(model).model_validate(redact_value(model.model_dump()))


def _is_secret(key: object, value: object) -> bool:
    return isinstance(value, str) and len(value) >= 6 and bool(_SECRET_FIELD.search(str(key)[-40:]))
