import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rto_mcp.core.redaction import MASK, find_secrets, masked_line, redact, redact_part, redact_value, redacted
from rto_mcp.core.text import without_escapes
from tests.build import call, trace, user

RANDOM = "Zq7vT2mLx9Rb4Kd8Wn3Hs6Yp"  # keys are assembled here, so that no scanner takes a file for a leak
KEY = f"ghp_{RANDOM}"
PEM = f"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}+{RANDOM}\nZq7Lm2Xw9=\n-----END RSA PRIVATE KEY-----"
SIGNS = {"⏎": "\n", "␛": "\x1b", "RANDOM": RANDOM, "HEX": "9f3a1c7e5b2d4806af17c3e9d5b0728e"}
MARKED = [
    re.sub("|".join(SIGNS), lambda sign: SIGNS[sign[0]], line)
    for line in Path(__file__).with_name("secrets.txt").read_text(encoding="utf-8").splitlines()
    if line and not line.startswith("# ")
]
TEXTS = [re.sub("[«»]", "", marked) for marked in MARKED]


@pytest.mark.parametrize(("marked", "text"), list(zip(MARKED, TEXTS, strict=True)), ids=lambda text: text[:40])
def test_a_secret_is_masked_whole_and_all_else_stays(marked, text):
    expected = without_escapes(re.sub("(?s)«.*?»", MASK, marked))
    assert redact(text) == expected
    assert redact(expected) == expected
    assert redact(f"→ {text}") == f"→ {expected}"
    assert redact(f"İlk satır\n{text}\n\nThe end.") == f"İlk satır\n{expected}\n\nThe end."


@pytest.mark.parametrize(
    ("text", "kind", "confidence"),
    [
        (PEM, "private key", "certain"),
        (f"TOKEN={KEY}", "key in a vendor's format", "certain"),
        (f"ACME_API_KEY={RANDOM}", "ACME_API_KEY", "likely"),
        ("postgres://app:hT9wq2LmZ7xv4@db/app", "password in an address", "likely"),
        ("postgres://app:postgres@db/app", "password in an address", "possible"),
        ('password = "hunter2"', "password", "possible"),
        ("AKIA" + "IOSFODNN7EXAMPLE", "key in a vendor's format", "possible"),
        (f"api_key: fake-{RANDOM}", "api_key", "possible"),
        (RANDOM * 2, "random string", "possible"),
    ],
)
def test_a_find_says_what_it_is_and_how_sure(text, kind, confidence):
    [secret] = find_secrets(f"\x1b[1mSee\x1b[m {text}")
    assert (secret.kind, secret.confidence) == (kind, confidence)
    assert f"See {text}"[secret.start : secret.end] == secret.value
    assert secret.value not in repr(secret)


def test_a_value_of_any_length_is_masked_to_its_end():
    assert redact(f"TOKEN={RANDOM * 500} done") == f"TOKEN={MASK} done"
    assert redact(f'{{"password": "{RANDOM * 500}"}}') == f'{{"password": "{MASK}"}}'


@pytest.mark.parametrize(
    ("value", "masked"),
    [
        ({"login": [{"password": "open sesame", "user": "app"}]}, {"login": [{"password": MASK, "user": "app"}]}),
        ({"api_keys": ["otter7lamp", "lamp8otter"]}, {"api_keys": [MASK, MASK]}),
        ({"name": "DB_PASSWORD", "value": "otter"}, {"name": "DB_PASSWORD", "value": MASK}),
        ({KEY: 1, f"{KEY}x": 2}, {MASK: 1, f"{MASK} 2": 2}),
        (["mysql", "-u", "app", "-potter", "app"], ["mysql", "-u", "app", f"-p{MASK}", "app"]),
        (["deploy", "--password", "otter-lamp"], ["deploy", "--password", MASK]),
        ({"password": 84920571, "pass": 1200, "secret": True}, {"password": MASK, "pass": 1200, "secret": True}),
        ({"db_password": {"sensitive": True, "value": "otter"}}, {"db_password": {"sensitive": True, "value": MASK}}),
        ({"id": KEY}, {"id": MASK}),
    ],
)
def test_a_json_value_is_masked_by_its_structure(value, masked):
    assert redact_value(value) == masked


def test_ids_cursors_and_counts_stay():
    value = {"id": RANDOM * 2, "cursor": f"eyJ{RANDOM}==", "key": SIGNS["HEX"], "tokens": 12, "token": "${TOKEN}"}
    assert redact_value(value) == value


def test_a_masked_trace_is_a_copy():
    original = trace(user(f"Use {KEY}"), call("login", {"header": KEY}, f"accepted {KEY}"))
    assert KEY not in redacted(original).model_dump_json()
    assert original.steps[0].text == f"Use {KEY}"


def test_a_part_is_masked_though_its_word_ends_far_away():
    text = "commit ghp_" + "fhp_" * 1000 + "Zq7vT2mLx9Rb4Kd8Wn3Hs6Yp now"
    assert redact(text).startswith(redact_part(text, 0, 100)) and MASK in redact(text)


def test_a_part_is_masked_by_what_stands_around_it():
    text = f"\x1b[1mkey\x1b[m\n{PEM}\nDB_PASSWORD='open sesame' ok"
    assert redact_part(text, text.index("Zq7Lm2"), text.index("Xw9=")) == MASK
    assert redact_part(text, text.index("sesame"), len(text)) == f"{MASK}' ok"


@pytest.mark.parametrize("spaces", range(380, 402, 3))
def test_a_line_is_masked_before_it_is_cut(spaces):
    assert "ghp" not in (line := masked_line(f"{' ' * spaces}{KEY} and more", 20))
    assert line.endswith("…")


@given(st.sampled_from(TEXTS), st.integers(0, 200), st.integers(0, 200))
def test_any_part_is_a_part_of_the_masked_whole(text, start, length):
    text = without_escapes(text)
    assert redact_part(text, start, start + length) in redact(text)


@given(st.text(), st.sampled_from([KEY, PEM, f"DB_PASSWORD={RANDOM}", f"mysql -p{RANDOM}"]), st.text())
def test_a_secret_on_its_own_line_never_survives(before, line, after):
    assert RANDOM not in redact(f"{before}\n{line}\n{after}")
