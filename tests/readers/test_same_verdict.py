"""A scripted run gets the same findings in each format that can express it, written with that agent's own tools."""

import json
from functools import partial

import pytest

from benchmarks.unseen import PROJECT, STANDING, parse_steps, scripted_runs, write_messages
from rto_mcp import analyze, read_bytes, read_file
from tests.readers import rollouts
from tests.readers.sessions import jsonl


def command_result(step):
    return step.text.removeprefix("Exit code 1\n"), int(step.failed)


def codex_call(step):
    """The tool, its input and its output."""
    given = step.arguments
    if step.tool == "Bash" and "command" in given:
        output, status = command_result(step)
        return "exec_command", {"cmd": given["command"]}, {"exit_code": status, "output": output}
    if step.tool == "Edit" and "old_string" in given:
        lines = [
            sign + line for sign, key in (("-", "old_string"), ("+", "new_string")) for line in given[key].split("\n")
        ]
        patch = "\n".join(["*** Begin Patch", f"*** Update File: {given['file_path']}", "@@", *lines, "*** End Patch"])
        missed = f"apply_patch verification failed: Failed to find expected lines in {given['file_path']}"
        return "apply_patch", patch, missed if step.failed else "Success."
    return step.tool, given, step.text


def plain_call(step, id):
    name, given, output = codex_call(step)
    if name == "exec_command":
        output = f"Wall time: 1 seconds\nProcess exited with code {output['exit_code']}\nOutput:\n{output['output']}"
    asked = rollouts.item("function_call", name=name, call_id=id, arguments=json.dumps(given))
    if name == "apply_patch":
        asked = rollouts.item("custom_tool_call", name=name, call_id=id, input=given)
    return asked, rollouts.item("function_call_output", call_id=id, output=output)


def script_call(step, id, has_records, shown="r"):
    name, given, output = codex_call(step)
    is_command = name == "exec_command"
    source = f"const r = await tools[{name!r}]({json.dumps(given)}); text({shown if is_command else 'r'})"
    if step.failed and name == "apply_patch":
        return rollouts.script(source, f"Script error:\n{output}", id=id, status="failed")
    events = [rollouts.ran(given["cmd"], *command_result(step))] if has_records and is_command else []
    return rollouts.script(source, output["output"] if is_command and shown != "r" else output, id=id, events=events)


def codex(steps, call):
    yield rollouts.header(cwd=str(PROJECT))
    for number, step in enumerate(steps):
        if step.kind == "call":
            yield from call(step, f"c{number}")
        elif step.kind == "think":
            yield rollouts.item("reasoning", summary=[{"type": "summary_text", "text": step.text}])
        elif step.kind == "compact":
            yield {"type": "compacted", "payload": {"message": step.text}}
        elif step.kind in STANDING:
            yield rollouts.message("user", f"<user_instructions>{step.text}</user_instructions>")
        else:
            yield rollouts.message("user" if step.kind == "user" else "assistant", step.text)


def gemini(steps):
    yield {"sessionId": "s1", "projectHash": "ab"}
    thoughts = []
    for number, step in enumerate(steps):
        message = {"id": f"m{number}", "type": "gemini", "content": step.text, "thoughts": thoughts}
        thoughts = [{"description": step.text}] if step.kind == "think" else []
        if step.kind == "call":
            name = {"Bash": "run_shell_command", "Edit": "replace", "Write": "write_file"}.get(step.tool, step.tool)
            response = {"error" if step.failed else "output": step.text}
            if step.tool == "Bash":
                output = f"Output: {command_result(step)[0]}" + "\nExit Code: 1" * step.failed
                output = "Command was automatically cancelled" if "Command timed out" in output else output
                response = {"output": f"<untrusted_context>\n{output}\nProcess Group PGID: 5\n</untrusted_context>"}
            result = [{"functionResponse": {"response": response}}]
            yield message | {"content": "", "toolCalls": [{"name": name, "args": step.arguments, "result": result}]}
        elif step.kind == "say":
            yield message
        elif step.kind != "think":
            tag = "loaded_context" if step.kind in STANDING else "state_snapshot" if step.kind == "compact" else ""
            yield message | {"type": "user", "content": f"<{tag}>{step.text}</{tag}>" if tag else step.text}


def atif(steps):
    entries, reasoning = [], None
    for step in steps:
        source = "system" if step.kind in STANDING else "user" if step.kind in ("user", "compact") else "agent"
        entry = {"source": source, "message": step.text, "reasoning_content": reasoning}
        reasoning = step.text if step.kind == "think" else None
        if step.kind == "call":
            entry["message"], entry["tool_calls"] = "", [{"function_name": step.tool, "arguments": step.arguments}]
            entry["observation"] = {"results": [{"content": step.text}]}
        entries += [] if reasoning else [entry]
    yield {"schema_version": "ATIF-v1.8", "steps": entries}


FORMATS = {
    "codex": partial(codex, call=plain_call),
    "code mode": partial(codex, call=partial(script_call, has_records=True, shown="r.output")),
    "code mode without records": partial(codex, call=partial(script_call, has_records=False)),
    "gemini": gemini,
    "atif": atif,
}


def is_expressible(steps):
    """These formats have no cut-off reply, and differ in how they report what goes on in the background."""
    return not any(
        step.kind == "cut" or step.text is None or step.children or step.arguments.get("run_in_background")
        for step in steps
    )


def verdict(trace):
    return {(pattern.rule, pattern.severity.value) for pattern in analyze(trace).patterns}


@pytest.mark.parametrize("format", FORMATS)
def test_each_run_gets_the_findings_that_it_gets_as_a_list_of_messages(format, tmp_path):
    differences, compared = {}, 0
    for name, _, lines in scripted_runs():
        if is_expressible(steps := parse_steps(lines, PROJECT)):
            [expected], [trace] = read_file(write_messages(lines, tmp_path)), read_bytes(jsonl(*FORMATS[format](steps)))
            compared += 1
            if difference := verdict(trace) ^ verdict(expected):
                differences[name] = (difference, trace.gaps)
    assert (differences, compared > 240) == ({}, True)
