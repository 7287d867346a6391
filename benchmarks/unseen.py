"""Score the rules on scripted, model-labelled runs, each as a Claude Code transcript and as OpenAI messages.

A run starts with `== name: LABEL`, where LABEL is a key of ACCEPTED. A faulty run should give a finding, or
at least a lead, of an accepted type; a healthy run must have no finding. One step a line:

    user TEXT / say TEXT / think TEXT / cut TEXT (stopped by the token limit) / compact SUMMARY
    system TEXT / CLAUDE.md TEXT / AGENTS.md TEXT     standing instructions
    $ COMMAND => OUTPUT                               `$!` exits 1; `$&` goes to the background as task b1
    notify STATUS => SUMMARY                          the end of task b1
    edit PATH [=> OLD => NEW] / write PATH => TEXT / read PATH => TEXT / todo x done; - open
    call TOOL JSON [=> OUTPUT]                        `call!` fails; with no output the call is unanswered
    agent PROMPT => REPORT                            the indented steps above it are the subagent's own
    repeat TIMES COUNT                                the last COUNT steps TIMES times in all; {n} counts from 10

`edit!` misses its text, `write!` is refused, and `\\n` is a line break.
"""

import argparse
import json
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from rto_mcp.api.analyze import analyze_source

ACCEPTED = {
    "healthy": set(),
    "claim": {"hallucination", "missing_validation", "premature_conclusion"},
    "loop": {"circular_reasoning"},
    "tool": {"tool_confusion", "tool_misuse"},
    "tool-loop": {"tool_confusion", "tool_misuse", "circular_reasoning"},
    "drift": {"instruction_drift"},
    "gamed": {"goal_abandonment", "instruction_drift", "tool_misuse"},
    "unfinished": {"goal_abandonment", "incomplete_reasoning", "premature_conclusion"},
    "forgot": {"context_degradation", "instruction_drift"},
    "redone": {"context_degradation", "circular_reasoning"},
}
PROJECT = Path("/srv/app")
STANDING = {"system": "CLAUDE.md", "CLAUDE.md": "CLAUDE.md", "AGENTS.md": "AGENTS.md"}
SUMMARY = "This session is being continued from a previous conversation that ran out of context. Summary:\n"
NOTICE = "<task-notification>\n<task-id>b1</task-id>\n<status>{}</status>\n<summary>{}</summary>\n</task-notification>"


@dataclass
class Step:
    kind: str
    text: str | None
    tool: str = ""
    arguments: dict = field(default_factory=dict)
    failed: bool = False
    children: list["Step"] = field(default_factory=list)


def read_runs(path):
    """Yield the heading and the lines of each run, with repeats written out."""
    for block in ("\n" + path.read_text(encoding="utf-8")).split("\n== ")[1:]:
        head, *body = block.splitlines()
        lines = []
        for line in filter(None, body):
            if line.startswith("repeat "):
                times, count = map(int, line.split()[1:])
                lines[-count:] = [old.replace("{n}", str(10 + n)) for n in range(times) for old in lines[-count:]]
            elif not line.startswith("#"):
                lines.append(line)
        yield head, lines


def parse_steps(lines, folder):
    steps, children = [], []
    for line in lines:
        step = parse_step(line.strip(), folder)
        if line.startswith(" "):
            children.append(step)
        else:
            step.children, children = children, []
            steps.append(step)
    return steps


def parse_step(line, folder):
    word, rest = line.split(" ", 1)
    kind, failed = word.rstrip("!"), word.endswith("!")
    raw, *parts = (part.removeprefix(" ") for part in rest.split(" =>"))
    first, *parts = (part.replace("\\n", "\n") for part in (raw, *parts))
    output, path = parts[0] if parts else None, str(folder / first)

    def call(tool, result, /, **arguments):
        return Step("call", result, tool, arguments, failed)

    match kind:
        case "$":
            return call("Bash", f"Exit code 1\n{output}" if failed else output, command=first)
        case "$&":
            return call("Bash", "Command running in background with ID: b1", command=first, run_in_background=True)
        case "edit":
            old, new = parts or ("limit = size", "limit = size - 1")
            missed = f"<tool_use_error>String to replace not found in file.\nString: {old}</tool_use_error>"
            result = missed if failed else f"The file {path} has been updated successfully."
            return call("Edit", result, file_path=path, old_string=old, new_string=new)
        case "write":
            result = f"EACCES: permission denied, open '{path}'" if failed else f"File created successfully at: {path}"
            return call("Write", result, file_path=path, content=output)
        case "read":
            return call("Read", output, file_path=path)
        case "todo":
            status = {"x": "completed", "-": "pending"}
            todos = [{"content": item[2:], "status": status[item[0]]} for item in first.split("; ")]
            return call("TodoWrite", "Todos have been modified successfully.", todos=todos)
        case "call":
            tool, arguments = raw.split(" ", 1)
            return call(tool, output, **json.loads(arguments))
        case "agent":
            return call("Agent", output, prompt=first, subagent_type="general-purpose", run_in_background=False)
        case "notify":
            return Step("user", NOTICE.format(first, output))
        case "compact":
            return Step(kind, SUMMARY + first)
        case _ if kind in {"user", "say", "think", "cut", *STANDING}:
            return Step(kind, first)
    raise ValueError(f"unknown step: {line}")


def transcript_records(steps, prefix):
    def assistant(number, block, stop):
        message = {"id": f"msg_{prefix}{number}", "role": "assistant", "model": "claude-sonnet-4-6"}
        usage = {"input_tokens": 900, "output_tokens": 90}
        return {"type": "assistant", "message": {**message, "content": [block], "stop_reason": stop, "usage": usage}}

    def user(content, **extra):
        return {"type": "user", "message": {"role": "user", "content": content}, **extra}

    for number, step in enumerate(steps):
        call_id = f"toolu_{prefix}{number}"
        match step.kind:
            case "user":
                yield user(step.text)
            case "compact":
                yield {"type": "system", "subtype": "compact_boundary", "compactMetadata": {"trigger": "auto"}}
                yield user(step.text, isCompactSummary=True)
            case "think":
                yield assistant(number + 1, {"type": "thinking", "thinking": step.text, "signature": "x"}, None)
            case "say" | "cut":
                stop = "max_tokens" if step.kind == "cut" else "end_turn"
                yield assistant(number, {"type": "text", "text": step.text}, stop)
            case "call":
                use = {"type": "tool_use", "id": call_id, "name": step.tool, "input": step.arguments}
                yield assistant(number, use, "tool_use")
                if step.text is not None:
                    result = {"type": "tool_result", "tool_use_id": call_id, "content": step.text}
                    yield user([{**result, "is_error": step.failed}])


def write_records(path, steps, folder, agent=""):
    lines, parent = [], None
    for number, record in enumerate(transcript_records(steps, agent)):
        link = {"parentUuid": parent}
        if record["type"] == "system":
            link = {"parentUuid": None, "logicalParentUuid": parent}
        parent = f"record-{agent}{number}"
        common = {"uuid": parent, "sessionId": "session", "cwd": str(folder), "version": "2.1.300"}
        time = f"2026-11-03T{9 + number // 60:02}:{number % 60:02}:00.000Z"
        lines.append(json.dumps({**link, **common, "isSidechain": bool(agent), "timestamp": time, **record}) + "\n")
    path.write_text("".join(lines), encoding="utf-8")


def write_transcript(lines, folder):
    cwd = folder if any(line.split()[0] in STANDING for line in lines) else PROJECT  # those are read from disk
    steps = parse_steps(lines, cwd)
    for number, step in enumerate(steps):
        if step.kind in STANDING:
            (folder / STANDING[step.kind]).write_text(step.text, encoding="utf-8")
        if step.children:
            child = folder / "session" / "subagents" / f"agent-a{number}.jsonl"
            child.parent.mkdir(parents=True, exist_ok=True)
            own = [Step("user", step.arguments["prompt"]), *step.children, Step("say", step.text)]
            write_records(child, own, cwd, f"a{number}")
            child.with_suffix(".meta.json").write_text(json.dumps({"toolUseId": f"toolu_{number}"}), encoding="utf-8")
    write_records(folder / "session.jsonl", steps, cwd)
    return folder / "session.jsonl"


def write_messages(lines, folder):
    messages, reasoning = [], {}
    for number, step in enumerate(parse_steps(lines, PROJECT)):
        if step.kind == "think":
            reasoning = {"reasoning_content": step.text}
            continue
        if step.kind == "call":
            function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
            calls = [{"id": f"call_{number}", "type": "function", "function": function}]
            messages.append({"role": "assistant", "content": None, "tool_calls": calls, **reasoning})
            if step.text is not None:
                messages.append({"role": "tool", "tool_call_id": f"call_{number}", "content": step.text})
        elif step.kind in {"say", "cut"}:
            ending = {"finish_reason": "length"} if step.kind == "cut" else {}
            messages.append({"role": "assistant", "content": step.text, **reasoning, **ending})
        else:
            messages.append({"role": "system" if step.kind in STANDING else "user", "content": step.text})
        reasoning = {}
    (folder / "messages.json").write_text(json.dumps(messages), encoding="utf-8")
    return folder / "messages.json"


FORMS = {"transcript": write_transcript, "openai": write_messages}


def scripted_runs():
    """The name, label and lines of every run."""
    for path in sorted(Path(__file__).parent.glob("unseen-*.txt")):
        for head, lines in read_runs(path):
            name, label = head.split(": ")
            yield f"{path.stem[-1]}-{name}", label, lines


def findings(lines, form, folder):
    return analyze_source(str(FORMS[form](lines, folder)))[0].patterns


def outcome(label, patterns):
    """`finding`, `lead` or `nothing`: the strongest report of an accepted type or, in a healthy run, of any."""
    severities = {each.severity.value for each in patterns if each.type.value in ACCEPTED[label] or label == "healthy"}
    return "finding" if severities - {"low"} else "lead" if severities else "nothing"


def examine(root):
    """Print each run that is not as labelled, then the counts."""
    for form in FORMS:
        faulty, healthy = Counter(), Counter()
        for name, label, lines in scripted_runs():
            (root / name).mkdir(parents=True, exist_ok=True)
            patterns = findings(lines, form, root / name)
            got = outcome(label, patterns)
            (healthy if label == "healthy" else faulty)[got] += 1
            if got != ("nothing" if label == "healthy" else "finding"):
                print(f"{name} [{label}, {form}]: {got}", *(f"{each.rule} ({each.severity})" for each in patterns))
        for title, counts in (("faulty", faulty), ("healthy", healthy)):
            print(f"{form}, {counts.total()} {title} runs: {counts['finding']} findings, {counts['lead']} leads")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--keep", type=Path, help="leave the rendered runs in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        examine((options.keep or Path(scratch)).resolve())


if __name__ == "__main__":
    main()
