import re

import pytest

from rto_mcp.readers import read_bytes
from tests.readers.sessions import outline

START = "\n# aider chat started at 2026-03-01 10:00:00\n\n> Main model: model-a with diff edit format¶\n"
BLOCK = "cart.py\n```python\n<<<<<<< SEARCH\nreturn a\n=======\nreturn b\n>>>>>>> REPLACE\n```"
COUNT = "> Tokens: 2.5k sent, 1k cache hit, 1,020 received.\nCost: $0.01 message, $0.01 session.¶"


def runs(text, strip=False):
    text = text.replace("¶", "" if strip else "  ")
    return read_bytes((re.sub(r" +\n", "\n", text) if strip else text).encode())


def turn(reply, *notes):
    [trace] = runs(f"{START}\n#### Fix it¶\n\n{reply}\n\n{COUNT}\n" + "".join(f"> {note}¶\n" for note in notes))
    return trace


@pytest.mark.parametrize("strip", [False, True], ids=["as written", "with trailing spaces removed"])
def test_the_models_own_headings_and_quotes_stay_its_words(strip):
    reply = "Done.\n\n#### Why\n\n> It was wrong."
    asked = "#### /ask Fix it¶\n#### now¶\n\n####  Fix it¶\n#### now¶"
    [trace] = runs(f"{START}\n{asked}\n\n{reply}\n\n{COUNT}\n\n#### Thanks¶\n", strip)
    assert outline(trace) == [("user", "/ask Fix it\nnow"), ("text", reply), ("user", "Thanks")]
    assert (trace.model, trace.usage.input_tokens, trace.total_tokens) == ("model-a", 1500, 3520)


@pytest.mark.parametrize(
    ("reply", "change"),
    [
        (BLOCK, {"edits": [{"search": "return a", "replace": "return b"}]}),
        (
            BLOCK.replace("cart.py\n```python", "```\ncart.py"),
            {"edits": [{"search": "return a", "replace": "return b"}]},
        ),
        ("```diff\n--- cart.py\n+++ cart.py\n@@ ... @@\n-a\n+b\n```", {"diff": "@@ ... @@\n-a\n+b"}),
        ("cart.py\n```python\nreturn b\n```", {"content": "return b"}),
    ],
)
def test_an_applied_edit_is_a_call_in_every_edit_format(reply, change):
    trace = turn(f"Fixed.\n\n{reply}", "Applied edit to cart.py", "Commit 1a2b3c4 fix: total")
    assert [(call.input, call.success) for call in trace.tool_calls] == [({"path": "cart.py", **change}, True)]
    assert (trace.steps[-1].marker, trace.steps[-1].text, trace.success) == (
        "notice",
        "Commit 1a2b3c4 fix: total",
        True,
    )


def test_an_edit_that_missed_failed_and_the_others_did_not():
    notes = ["The LLM did not conform to the edit format.", "## This block failed to exactly match lines in cart.py"]
    trace = turn(f"{BLOCK}\n\n{BLOCK.replace('cart', 'tax')}", *notes, "# The other 1 were applied successfully.")
    assert {call.input["path"]: call.success for call in trace.tool_calls} == {"cart.py": False, "tax.py": True}


def test_an_edit_that_was_only_proposed_is_no_call():
    assert outline(turn(BLOCK))[1:] == [("text", BLOCK)]


def test_a_command_has_no_result_and_one_that_was_declined_is_no_call():
    question = "Run shell command? (Y)es/(N)o [Yes]:"
    trace = turn("Try these.", "make", f"{question} y", "Running make", "make clean", f"{question} n")
    assert [(call.input["command"], call.success, call.fault) for call in trace.tool_calls] == [("make", None, None)]
    assert trace.gaps == ["Aider does not record the output of the commands that it runs"]


def test_thinking_and_the_providers_errors_are_kept():
    trace = turn("<thinking-content-7b>\nHmm.\n</thinking-content-7b>\n\nNo.", "litellm.RateLimitError: later")
    assert outline(trace)[1:] == [("thinking", "Hmm."), ("text", "No."), ("api_error", "litellm.RateLimitError: later")]


def test_each_start_with_a_request_is_a_run():
    first = f"{START}\n#### Fix it¶\n\nDone.\n\n{COUNT}\n"
    traces = runs(first + START + "\n#### /exit¶\n" + first.replace("10:00", "11:00"))
    assert [trace.session_id for trace in traces] == ["aider-20260301-100000", "aider-20260301-110000"]


@pytest.mark.parametrize("copied", [lambda mark: mark.replace(" ", "\xa0"), lambda mark: f"\x1b[1m{mark}\x1b[0m"])
def test_marks_that_were_copied_from_a_page_or_a_terminal_are_still_marks(copied):
    text = f"{START}\n#### Fix it¶\n\nDone.\n\n{COUNT}\n" * 2
    changed = re.sub(r"(?m)^(?:# aider.*|#### |> )", lambda mark: copied(mark[0]), text)
    assert [*map(outline, runs(changed))] == [[("user", "Fix it"), ("text", "Done.")]] * 2
