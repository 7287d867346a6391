from rto_mcp.readers import Builder


def test_steps_that_are_made_without_validation_equal_validated_ones():
    out = Builder("test")
    out.user("Go")
    out.usage((1, 2, 3, 4))
    out.call("a", "Bash", {"command": "ls"})
    for step in out.finish().steps:
        for made in filter(None, (step, step.call, step.usage)):
            assert list(vars(made)) == list(type(made).model_fields)
            assert made == type(made).model_validate(made.model_dump())
