import json

import pytest

from rto_mcp.core.trace import Usage
from rto_mcp.llm.scripted import ScriptedModel


def kind_of(request):
    wanted = request.json_schema["properties"]
    return "rate" if "rating" in wanted else "finish" if "confidence" in wanted else "propose"


@pytest.fixture
def thinker():
    """A model made of one reply, or one function of the prompt, for each kind of request."""

    def make(**replies):
        def reply(request):
            given = replies[kind_of(request)]
            value = given(request.messages[0]) if callable(given) else given
            return json.dumps(value) if isinstance(value, dict | list | float) else value

        return ScriptedModel(reply, usage=Usage(input_tokens=100, output_tokens=20))

    return make
