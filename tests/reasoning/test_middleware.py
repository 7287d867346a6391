from pathlib import Path

from rto_mcp.api.think import apply_command, guidance_for
from rto_mcp.reasoning import ReasoningMiddleware
from rto_mcp.reasoning.command import parse_command
from rto_mcp.reasoning.modes import MODES
from rto_mcp.reasoning.state import Scope

HARD = "Design a job queue and compare the options."


def user(content):
    return {"role": "user", "content": content}


def blocks(messages):
    return [message["content"] for message in messages if message["role"] == "system"]


def test_a_hard_request_gets_one_block_until_an_easy_one_follows():
    middleware, messages = ReasoningMiddleware(), [user(HARD)]
    middleware.before_turn(middleware.before_turn(messages))
    assert len(blocks(messages)) == 1 and blocks(messages)[0].startswith("<reasoning_guidance>")
    assert middleware.before_turn([*messages, user("thanks")]) == [user(HARD), user("thanks")]
    assert middleware.before_turn([]) == []


def test_the_request_is_the_last_message_with_the_users_words():
    messages = [user("hi"), user([{"type": "text", "text": HARD}]), user([{"type": "tool_result", "content": "ok"}])]
    assert len(blocks(ReasoningMiddleware().before_turn(messages))) == 1


def test_each_mode_has_its_own_block_even_with_detection_off():
    middleware, messages = ReasoningMiddleware(), [user(HARD)]
    middleware.set_auto_detect(False)
    assert not blocks(middleware.before_turn(messages))
    for mode in MODES:
        middleware.set_mode(mode)
        [block] = blocks(middleware.before_turn(messages))
        assert f"Thinking mode {mode}." in block


def test_a_block_from_elsewhere_is_left_alone():
    messages = [{"role": "system", "content": "<reasoning_guidance>Mine</reasoning_guidance>"}, user(HARD)]
    assert ReasoningMiddleware().before_turn(list(messages)) == messages


def test_a_projects_mode_reaches_its_folders_and_no_other_project(tmp_path):
    (tmp_path / ".git").mkdir()
    apply_command(parse_command("deep"), Scope.of_project(tmp_path))
    assert len(guidance_for("hi", tmp_path / "src").splitlines()) == 3
    assert blocks(ReasoningMiddleware(project=tmp_path).before_turn([user("hi")]))
    assert guidance_for("/think off", tmp_path) == guidance_for("hi", Path.cwd()) == ""
