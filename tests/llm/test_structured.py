import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from rto_mcp.llm.base import Block, Reply, Request
from rto_mcp.llm.blocks import ThinkSplitter, split_thinking
from rto_mcp.llm.scripted import ScriptedModel
from rto_mcp.llm.structured import UnusableReply, ask, extract_json

ASK = Request(messages=["Rate it."])


class Rating(BaseModel):
    score: int


@pytest.mark.parametrize(
    "text",
    [
        'Here:\n```json\n{"score": 8}\n```\nDone [1].',
        '<think>Perhaps {"score": 1, "other": 2}.</think>{"score": 8}',
        "For {name}: {'score': 8,}",
        "{score: 8}",
    ],
)
def test_json_is_found_amid_prose_fences_thinking_and_slips(text):
    assert extract_json(text) == {"score": 8}


@pytest.mark.parametrize(
    "text", ["", "Score: 80/100", '{"score": 8', '{"all": [{"score": 8}, {"sco', '<think>{"score": 8}']
)
def test_what_is_missing_is_not_made_up(text):
    with pytest.raises(UnusableReply):
        extract_json(text)


@given(st.dictionaries(st.text(), st.text(st.sampled_from('a"{}[]`\\\n')) | st.integers(), min_size=1))
def test_quotes_brackets_and_fences_inside_strings_survive(value):
    assert extract_json(f"Sure.\n```json\n{json.dumps(value)}\n```") == value


@given(st.text(st.sampled_from("{}[]\"':, \\a1")))
def test_any_text_gives_a_value_or_an_error(text):
    with suppress(UnusableReply):
        assert isinstance(extract_json(text), dict | list)


@given(st.lists(st.sampled_from(["<think>", "</think>", "<", "a", "b "])).map("".join), st.integers(1, 5))
def test_streamed_text_is_split_as_whole_text_is(text, size):
    seen = {"thinking": "", "text": ""}
    splitter = ThinkSplitter(lambda kind, piece: seen.update({kind: seen[kind] + piece}))
    for start in range(0, len(text), size):
        splitter.feed(text[start : start + size])
    splitter.flush()
    whole = {"thinking": "", "text": ""} | {block.kind: block.text.strip() for block in split_thinking(text)}
    assert {kind: words.strip() for kind, words in seen.items()} == whole


@pytest.mark.anyio
async def test_an_unusable_reply_is_asked_for_once_more_with_the_reason():
    model = ScriptedModel(['{"score": "high"}', '{"score": "75"}'])
    assert (await ask(model, ASK, Rating)).score == 75
    assert "wrong shape (score" in model.requests[1].messages[0]


@pytest.mark.anyio
@pytest.mark.parametrize(("stop", "calls"), [("cut_off", 2), ("invalid", 2), ("refusal", 1)])
async def test_a_reply_that_did_not_end_well_is_not_parsed(stop, calls):
    model = ScriptedModel(lambda request: Reply(blocks=[Block(kind="text", text='{"score": 8}')], stop=stop))
    with pytest.raises(UnusableReply):
        await ask(model, ASK, Rating)
    assert len(model.requests) == calls
    assert model.requests[-1].max_tokens == ASK.max_tokens * (2 if stop == "cut_off" else 1)
