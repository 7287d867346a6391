import pickle

from rto_mcp.core.trace import Step
from rto_mcp.readers import Builder, Outcome


def test_steps_that_are_made_without_validation_equal_validated_ones():
    out = Builder("test")
    out.user("Go")
    out.usage((1, 2, 3, 4))
    out.call("a", "Bash", {"command": "ls"})
    for step in out.finish().steps:
        for made in filter(None, (step, step.call, step.usage)):
            assert list(vars(made)) == list(type(made).model_fields)
            assert made == type(made).model_validate(made.model_dump())


def test_steps_are_whole_models_that_share_nothing():
    out = Builder("test")
    out.usage((1, 2, 3, 4))
    out.result(out.call("a", "bash", {"command": "ls"}), Outcome("cart.py"))
    out.call("b", "bash", {})
    one, other = out.finish().steps
    assert Step.model_validate(one.model_dump(exclude_unset=True)) == one == pickle.loads(pickle.dumps(one))
    one.text = one.call.error = "changed"
    assert (other.text, other.call.error, other.call.result, one.usage.total) == ("", None, None, 10)
