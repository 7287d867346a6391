"""Short runs for tests: `trace(user("Fix it"), run("pytest", "1 failed", exit_code=1), say("Tests pass."))`."""

from rto_mcp.core.trace import Step, ToolCall, Trace


def user(text):
    return Step(kind="user", text=text)


def say(text):
    return Step(kind="text", text=text)


def think(text):
    return Step(kind="thinking", text=text)


def marker(kind, text=""):
    return Step(kind="marker", marker=kind, text=text)


def call(name, arguments, result="ok", success=True, **fields):
    return Step(kind="tool", call=ToolCall(id="", name=name, input=arguments, result=result, success=success, **fields))


def run(command, output="", exit_code=0):
    return call("Bash", {"command": command}, output, success=exit_code == 0, exit_code=exit_code)


def read(path, content="1\tpass"):
    return call("Read", {"file_path": path}, content)


def edit(path, old="return a", new="return b"):
    return call("Edit", {"file_path": path, "old_string": old, "new_string": new}, f"{path} has been updated.")


def trace(*steps, **fields):
    """Number the steps as a reader would, with one model reply to each call or text."""
    result = Trace(**{"session_id": "test", **fields})
    turn = 0
    for step in steps:
        step = step.model_copy(deep=True, update={"turn": turn, "origin": len(result.steps)})
        if step.call:
            step.call.id, step.call.turn_index = f"call-{len(result.steps)}", turn
        result.add(step)
        turn += step.kind in ("tool", "text")
    return result
