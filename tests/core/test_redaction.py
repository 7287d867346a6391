import pytest
from hypothesis import given
from hypothesis import strategies as st

from rto_mcp.core.redaction import MASK, redact, redact_value, redacted
from tests.build import call, trace, user

BODY = "Zq7" * 14  # keys are assembled here so that no scanner takes this file for a leak

SECRETS = [
    ("{}", "sk-ant-api03-" + BODY),
    ("{}", "sk-proj-" + BODY),
    ("{}", "xai-" + BODY),
    ("{}", "sk_live_" + BODY),
    ("{}", "ghp_" + BODY),
    ("{}", "github_pat_" + BODY),
    ("{}", "xoxb-" + BODY),
    ("{}", "hf_" + BODY),
    ("{}", "AKIA" + "Q7" * 8),
    ("{}", "AIza" + BODY),
    ("{}", f"eyJ{BODY}.{BODY}.{BODY}"),
    ("Authorization: Bearer {}", BODY),
    ("-H 'Authorization: Basic {}'", "dXNlcjpwYXNz"),
    ("postgres://app:{}@db.example/app", "correct-horse"),
    ("export DB_PASSWORD={}", "hunter2hunter2"),
    ('{{"api_key": "{}"}}', BODY),
    ("AWS_SECRET_ACCESS_KEY = {}", "wJal/K7+" + BODY),
    ("{}", f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}\n{BODY}\n-----END RSA PRIVATE KEY-----"),
]


@pytest.mark.parametrize(("frame", "secret"), SECRETS)
def test_a_secret_is_masked_and_its_surroundings_stay(frame, secret):
    assert redact(f"before {frame.format(secret)} ; after") == f"before {frame.format(MASK)} ; after"


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens=4096000000",
        "token = read_token(path1)",
        "password: ${DB_PASSWORD}",
        "https://user:${TOKEN}@example.com",
        "task-runner-with-a-very-long-name-v2",
        "commit 3ea751c087f32b16e039a2233dd6eefecef325d5",
        "the bearer of bad news",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_a_field_named_as_a_secret_is_masked_whole():
    assert redact_value({"login": [{"password": "open sesame", "user": "app"}]}) == {
        "login": [{"password": MASK, "user": "app"}]
    }


def test_a_masked_trace_is_a_copy():
    key = "ghp_" + BODY
    original = trace(user(f"Use {key}"), call("login", {"header": key}, f"accepted {key}"))
    assert key not in redacted(original).model_dump_json()
    assert original.steps[0].text == f"Use {key}"


@given(st.text(), st.sampled_from(SECRETS), st.text())
def test_a_secret_on_its_own_line_never_survives(before, case, after):
    frame, secret = case
    assert secret not in redact(f"{before}\n{frame.format(secret)}\n{after}")


@pytest.mark.parametrize("before", ["密钥是", "\x1b[32m", "\x1b[0;1m", "line\\n", "key%3D"])
def test_a_key_is_masked_after_another_script_a_colour_code_or_an_escape(before):
    keys = [secret for frame, secret in SECRETS if frame == "{}"]
    assert [redact(f"{before}{key} 请用") for key in keys] == [f"{before}{MASK} 请用"] * len(keys)
