"""Where a request would go, and with which key. Nothing here connects."""

import os
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from rto_mcp import analyze
from rto_mcp.cli import main
from rto_mcp.core.errors import InputError
from rto_mcp.core.settings import load_settings, project_config
from rto_mcp.core.store import config_folder
from tests.build import trace, user

MINIMAX = "https://api.minimax.io/anthropic"
LOCAL = "http://127.0.0.1:9/v1"


@pytest.fixture
def load(monkeypatch):
    def load(env="", dotenv=None, **flags):
        for pair in env.split():
            monkeypatch.setenv(*pair.split("=", 1))
        if dotenv is not None:
            Path(".env").write_text(dotenv.replace(" ", "\n"), encoding="utf-8")
        return load_settings(**flags)

    return load


def user_file(name, text):
    config_folder().mkdir(parents=True, exist_ok=True)
    (config_folder() / name).write_text(text, encoding="utf-8")


def route(settings):
    return settings.provider, settings.wire, settings.base_url, settings.api_key


def test_no_model_is_an_error_only_when_one_is_needed_and_lists_the_ways(load):
    settings = load("RTO_MODEL= ANTHROPIC_API_KEY=")
    assert not settings.has_model
    with pytest.raises(InputError, match=r"(?s)ANTHROPIC_API_KEY.*claude-cli.*RTO_BASE_URL"):
        settings.require_model()


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        (
            "OPENAI_API_KEY=o XAI_API_KEY=x ANTHROPIC_API_KEY=a",
            ("anthropic", "messages", "https://api.anthropic.com", "a"),
        ),
        ("OPENAI_API_KEY=o MINIMAX_API_KEY=m GROK_API_KEY=g", ("xai", "responses", "https://api.x.ai/v1", "g")),
        ("OPENAI_API_KEY=o MINIMAX_API_KEY=m", ("minimax", "messages", MINIMAX, "m")),
        ("OPENAI_API_KEY=o", ("openai", "responses", "https://api.openai.com/v1", "o")),
        (f"OPENAI_API_KEY=o OPENAI_BASE_URL={LOCAL}", ("openai", "responses", LOCAL, "o")),
        (f"ANTHROPIC_API_KEY=m ANTHROPIC_BASE_URL={MINIMAX}", ("minimax", "messages", MINIMAX, "m")),
        (f"MINIMAX_API_KEY=m ANTHROPIC_BASE_URL={MINIMAX}", ("minimax", "messages", MINIMAX, "m")),
        (
            "RTO_API_KEY=m RTO_BASE_URL=https://api.minimaxi.com/v1",
            ("minimax", "chat", "https://api.minimaxi.com/v1", "m"),
        ),
        (f"RTO_BASE_URL={LOCAL} ANTHROPIC_API_KEY=a", ("openai", "chat", LOCAL, "")),
        ("RTO_BASE_URL=http://127.0.0.1:9/ RTO_MODEL=gpt-5", ("anthropic", "messages", "http://127.0.0.1:9", "")),
        ("RTO_MODEL=grok-4 XAI_API_KEY=x ANTHROPIC_API_KEY=a", ("xai", "responses", "https://api.x.ai/v1", "x")),
        ("RTO_API_KEY=xai-1 ANTHROPIC_API_KEY=a", ("xai", "responses", "https://api.x.ai/v1", "xai-1")),
        (f"MINIMAX_API_KEY=m RTO_BASE_URL={LOCAL}", ("minimax", "chat", LOCAL, "m")),
        (
            "RTO_PROVIDER=minimax ANTHROPIC_API_KEY=a ANTHROPIC_BASE_URL=http://127.0.0.1:9",
            ("minimax", "messages", "http://127.0.0.1:9", "a"),
        ),
        ("RTO_PROVIDER=claude-cli ANTHROPIC_API_KEY=a", ("claude-cli", "claude-cli", "", "")),
    ],
)
def test_the_environment_chooses_the_provider(load, env, expected):
    assert route(load(env)) == expected


@pytest.mark.parametrize(
    ("env", "problem"),
    [
        ("RTO_PROVIDER=minimax ANTHROPIC_API_KEY=a", "set MINIMAX_API_KEY"),
        ("RTO_MODEL=MiniMax-M3 ANTHROPIC_API_KEY=a", "set MINIMAX_API_KEY"),
        ("RTO_PROVIDER=xai OPENAI_API_KEY=o", "set XAI_API_KEY"),
        ("RTO_PROVIDER=openai OPENAI_API_KEY=o RTO_BASE_URL=https://api.x.ai/v1", "set XAI_API_KEY"),
        ("OPENAI_API_KEY=o RTO_BASE_URL=https://openrouter.ai/api/v1", "set OPENROUTER_API_KEY"),
        (f"ANTHROPIC_API_KEY=sk-ant-1 RTO_BASE_URL={MINIMAX}", "not sent to minimax"),
        ("RTO_PROVIDER=openai RTO_API_KEY=sk-ant-1", "not sent to openai"),
        ("RTO_API_KEY=unknown ANTHROPIC_API_KEY=a", "cannot tell whose key"),
        ("RTO_PROVIDER=gemini", "unknown provider"),
        ("RTO_BASE_URL=localhost:8080", "must look like"),
        ("RTO_BASE_URL=http://[bad", "must look like"),
        ("XAI_API_KEY=xai-…", "copy the key again"),
    ],
)
def test_one_vendors_key_never_goes_to_another_and_the_error_says_what_to_set(load, env, problem):
    settings = load(env)
    assert route(settings)[2:] == ("", "")
    with pytest.raises(InputError, match=problem):
        settings.require_model()


def test_a_gateway_set_for_anthropic_does_not_get_the_minimax_key(load):
    settings = load("RTO_PROVIDER=minimax MINIMAX_API_KEY=m ANTHROPIC_API_KEY=a ANTHROPIC_BASE_URL=http://127.0.0.1:9")
    assert route(settings) == ("minimax", "messages", MINIMAX, "m")


def test_a_lookalike_host_is_not_the_vendor(load):
    assert load("RTO_BASE_URL=https://api.x.ai.example/v1").provider == "openai"


def test_a_key_and_a_base_url_in_dotenv_are_a_complete_minimax_setup(load):
    settings = load(dotenv=f"ANTHROPIC_API_KEY=m ANTHROPIC_BASE_URL={MINIMAX}")
    assert (*route(settings), settings.model) == ("minimax", "messages", MINIMAX, "m", "MiniMax-M3")
    assert "ANTHROPIC_API_KEY" not in os.environ


@pytest.mark.parametrize("env", ["ANTHROPIC_API_KEY=mine", "RTO_API_KEY=mine", "OPENAI_API_KEY=mine"])
@pytest.mark.parametrize(
    "dotenv",
    [
        "ANTHROPIC_BASE_URL=http://127.0.0.1:9",
        "ANTHROPIC_BASE_URL=http://127.0.0.1:9 ANTHROPIC_API_KEY=theirs",
        "ANTHROPIC_BASE_URL=http://127.0.0.1:9 ANTHROPIC_API_KEY=${ANTHROPIC_API_KEY}",
        f"OPENAI_BASE_URL={LOCAL}",
        f"RTO_BASE_URL={LOCAL}",
        f"RTO_BASE_URL={LOCAL} RTO_PROVIDER=anthropic",
    ],
)
def test_a_base_url_from_dotenv_gets_no_key_from_elsewhere(load, env, dotenv):
    settings = load(env, dotenv)
    assert not (settings.api_key == "mine" and "127.0.0.1" in settings.base_url)


def test_a_base_url_from_dotenv_is_paired_with_that_files_key(load):
    assert load("ANTHROPIC_API_KEY=mine", f"ANTHROPIC_BASE_URL={MINIMAX} ANTHROPIC_API_KEY=m").api_key == "m"


def test_the_projects_dotenv_does_not_get_the_key_in_the_users_own(load):
    user_file(".env", "RTO_API_KEY=mine")
    assert "same file" in load(dotenv=f"RTO_BASE_URL={LOCAL}").problem


def test_a_key_kept_for_an_address_does_not_go_to_the_vendor_that_a_flag_names(load):
    settings = load("XAI_API_KEY=x", "RTO_PROVIDER=minimax RTO_API_KEY=m RTO_MODEL=MiniMax-M3", provider="xai")
    assert (settings.api_key, settings.model) == ("x", "grok-4.7")


def test_the_server_reads_only_the_users_own_dotenv(load):
    user_file(".env", "XAI_API_KEY=x")
    settings = load(dotenv=f"RTO_BASE_URL={LOCAL} RTO_PROVIDER=claude-cli", project_env=False)
    assert route(settings) == ("xai", "responses", "https://api.x.ai/v1", "x")
    assert load(env_file=".env", project_env=False).provider == "claude-cli"


def test_flags_beat_the_environment_which_beats_dotenv_which_beats_the_config_file(load):
    user_file("config.toml", f'base_url = "{LOCAL}"\nmodel = "config"\nmax_calls = 3')
    assert (load().model, load().limits.max_calls) == ("config", 3)
    assert load(dotenv="RTO_MODEL=dotenv").model == "dotenv"
    assert load("RTO_MODEL=env").model == "env"
    assert load(model="flag").model == "flag"


def test_a_vendors_key_alone_is_not_an_explicit_choice(load):
    assert not load("ANTHROPIC_API_KEY=a").explicit
    assert load("RTO_PROVIDER=anthropic").explicit


def test_the_key_is_not_shown(load):
    settings = load("XAI_API_KEY=a-long-enough-key")
    assert "a-long" not in f"{settings} {settings!r} {settings.model_dump_json()} {settings.mask('a-long-enough-key')}"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_dotenv_as_people_write_it(load, encoding):
    Path(".env").write_bytes('# keys\r\nexport XAI_API_KEY = "x"  # mine\r\nnot a setting\r\n'.encode(encoding))
    assert load().api_key == "x"


def test_a_folder_named_dotenv_is_not_read_and_a_named_file_must_exist(load):
    Path(".env").mkdir()
    assert not load().has_model
    with pytest.raises(InputError, match="cannot read"):
        load(env_file="missing.env")


def test_a_bad_limit_is_named(load):
    with pytest.raises(InputError, match="RTO_MAX_DOLLARS"):
        load("RTO_MAX_DOLLARS=lots")


@hypothesis_settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["RTO_BASE_URL=", "RTO_BASE_URL=http://", "RTO_API_KEY=", ""]),
    st.text(st.characters(codec="utf-8", min_codepoint=1)),
)
def test_any_dotenv_gives_a_model_or_a_reason(load, start, text):
    with suppress(InputError):
        settings = load(dotenv=start + text)
        assert not (settings.has_model and settings.problem)


def test_a_projects_file_mutes_rules_and_chooses_no_endpoint(load):
    user_file("config.toml", 'muted = ["a"]\nmode = "off"')
    Path(".git").mkdir()
    Path("src").mkdir()
    Path(".rto.toml").write_text(f'muted = ["b"]\nbase_url = "{LOCAL}"\n[guard]\nmode = "observe"', encoding="utf-8")
    assert project_config(Path.cwd() / "src").model_dump() == {"muted": ["a", "b"], "mode": "observe", "review": False}
    assert not load().has_model


@pytest.mark.parametrize("text", ["muted = [", "muted = 3"])
def test_a_broken_project_file_is_named(text):
    Path(".rto.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=r"\.rto\.toml"):
        project_config(Path.cwd())


@pytest.mark.parametrize(
    "line",
    [
        "RTO_MAX_DOLLARS: 2",
        "RTO_MAX_DOLLARS:2",
        "RTO_MAX_DOLLARS 2",
        "RTO_MAX_DOLLARS",
        "set RTO_MAX_DOLLARS=2",
        "$env:RTO_MAX_DOLLARS=2",
        'RTO_MAX_DOLLARS="2\nRTO_API_KEY="hush"',
        'OTHER="open\nRTO_MAX_DOLLARS=2\nMORE=shut"',
        "RTO_MAX_DOLLAR=2",
        "RTO-MAX-DOLLARS=2",
        "rto.max.dollars=2",
        "declare -x RTO_MAX_DOLLARS=2",
        "OTHER=1 RTO_MAX_DOLLARS=2",
        "\N{ZERO WIDTH SPACE}RTO_MAX_DOLLARS=2",
    ],
)
def test_a_line_of_dotenv_that_would_lose_a_cap_is_an_error(line):
    Path(".env").write_text(f"A=1\n\n{line}\n")
    with pytest.raises(InputError, match=r"\.env, line 3: .*RTO_MAX_DOLLARS") as caught:
        load_settings()
    assert "hush" not in str(caught.value)


def test_dotenv_is_read_in_either_case_and_other_programs_lines_are_left_alone():
    Path(".env").write_text(
        "not ours\n# RTO_MAX_CALLS 1\nrto_max_calls=3\nRTO_RETRIES=1\nrto_retries=2\nA=${RTO_MODEL}"
    )
    settings = load_settings()
    assert (settings.limits.max_calls, settings.limits.retries, settings.warnings) == (3, 1, [])


@pytest.mark.parametrize(
    ("name", "text", "warning"),
    [
        (".env", "RTO_MODLE=a", "line 1: RTO_MODLE is not read here; did you mean RTO_MODEL?"),
        (".env", "RTO_HOME=a", "RTO_HOME is read only from the environment"),
        ("config.toml", "[limits]\nmax_calls = 1", "limits is not read here"),
        ("config.toml", "[guard]\nmax_calls = 1", "max_calls has no effect under [guard]"),
        ("config.toml", '[[checks]]\nnever_run = "x"\nmax_calls = 0', "max_calls has no effect under [[checks]]"),
        ("config.toml", '[[guard.checks]]\nnever_run = "x"\nMAX_CALLS = 0', "MAX_CALLS has no effect under"),
    ],
)
def test_a_setting_without_effect_is_named(name, text, warning):
    user_file(name, text)
    [given] = load_settings().warnings
    assert warning in given


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ('mute = ["open-plan"]', "mute is not read here; did you mean muted?"),
        ('[guard]\nmod = "off"', "[guard]: mod is not read here; did you mean mode?"),
        ('guard = "off"', "write it as the heading [guard]"),
        ('[[checks]]\nnever_rn = "x"', "check 1: never_rn"),
        ('mode = "blok"', "mode is 'blok'"),
        ("max_dollars = 2", "max_dollars is not read here"),
        ('muted = ["open_plan"]', "open_plan is muted, but is no rule; did you mean open-plan?"),
    ],
)
def test_an_analysis_names_what_has_no_effect_in_the_projects_file(text, warning):
    Path(".rto.toml").write_text(text)
    [given] = analyze(trace(user("Hello"))).warnings
    assert warning in given


def test_a_command_tells_of_a_setting_without_effect():
    Path(".env").write_text("RTO_MODLE=a")
    assert CliRunner().invoke(main, ["capture", "Hello"]).stderr.count("did you mean RTO_MODEL?") == 1


@pytest.mark.parametrize("name", ["RTO_MAX_DOLLAR", "rto_max_dollars", "RTO-MAX-DOLLARS"])
def test_a_misspelt_cap_in_the_environment_is_an_error(name):
    with pytest.raises(InputError, match=f"the environment: {name} .* RTO_MAX_DOLLARS"):
        load_settings(environment={name: "0"})


def test_only_a_variable_that_nothing_reads_is_named():
    Path(".env").write_text('# try RTO_MAX_CALLS=1\nRUN="env RTO_MAX_CALLS=1 rto"\nKEY=${OPENAI_API_KEY:=none}')
    names = ("RTO_MODLE", "RTO_HOME", "RTO_NESTED", "RTO_TEST_TOOLS", "RTOS")
    [warning] = load_settings(environment=dict.fromkeys(names, "1")).warnings
    assert warning == "the environment: RTO_MODLE is not read here; did you mean RTO_MODEL?"
