"""Loads a folder of real sessions, and compares each one's calls with the count in the folder's index.jsonl.

Also gives the share of failed commands in each mode of Codex, and how well a lost exit status is told from the output.
It prints counts, warnings and record types, and nothing that was said in a session.

usage: scripts/isolated python benchmarks/loading.py FOLDER
"""

import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from rto_mcp import InputError, ToolCall, Trace, read_file
from rto_mcp.readers.last_words import seems_failed

COMMANDS = ("exec_command", "shell_command", "shell", "local_shell")
POLLS = ("write_stdin", "wait")
HOSTED = ("web_search", "tool_search", "image_generation")


def codex_mode(data: bytes) -> str:
    if not re.search(rb'"name": ?"exec"', data):
        return "plain tools"
    return "code mode, with records" if b'"CommandExecution"' in data else "code mode, without"


def all_calls(trace: Trace) -> Iterator[ToolCall]:
    for step in trace.steps:
        yield from [step.call] if step.call else ()
        yield from all_calls(step.subagent) if step.subagent else ()


def comparison(indexed: int | None, traces: list[Trace], data: bytes) -> str:
    """`equal`, or the reason under which rto's trace gives exactly the index's count."""
    steps = [step for trace in traces for step in trace.steps]
    calls = [step.call for step in steps if step.call]
    nested = [call for trace in traces for call in all_calls(trace)]
    own = [call for call in calls if call.name not in HOSTED]
    counts = {
        "not counted in the index": None,
        "equal": len(calls),
        "the index adds the subagents' calls": len(nested),
        "the index leaves out the provider's own searches": len(own),
    }
    match traces[0].format:
        case "codex":
            scripts = {call.id.partition(".")[0] for call in own}
            counts["the index counts scripts, and rto the calls in them"] = len(scripts)
        case "specstory":
            quoted = sum(text.count("<tool-use ") for step in steps for text in step.texts())
            counts["the index adds the calls that the session only quotes"] = len(nested) + quoted
        case "aider":
            commands = len(re.findall(rb"^(?:#### /(?:run|test) |> Running )", data, re.MULTILINE))
            applied = sum(bool(call.success) for call in calls)
            counts["the index adds the user's commands, and leaves out edits that failed"] = applied + commands
    if reason := next((reason for reason, count in counts.items() if count == indexed), None):
        return reason
    warnings = " ".join(warning for trace in traces for warning in trace.warnings)
    if len(calls) < indexed and ("rewound" in warnings or "twice" in warnings):
        return "fewer, in a file with steps that were rewound or written twice"
    return f"UNEXPLAINED: {len(calls)} for {indexed}"


def main(folder: Path) -> None:
    notes: dict[str, Counter[str]] = defaultdict(Counter)
    modes: dict[str, Counter[str]] = defaultdict(Counter)
    guesses: Counter[tuple[bool, bool]] = Counter()
    for row in map(json.loads, (folder / "index.jsonl").read_bytes().splitlines()):
        path, noted = folder / row["file"], notes[row["agent"]]
        noted["files"] += 1
        try:
            traces = read_file(path)
        except InputError as error:
            noted[f"REFUSED: {str(error).removeprefix(f'{path}: ')[:100]}"] += 1
            continue
        data = path.read_bytes()
        mode = codex_mode(data) if row["agent"] == "codex" else ""
        noted[f"calls: {comparison(row.get('tool_calls'), traces, data)}"] += 1
        for trace in traces:
            for kind, texts in (("warning", trace.warnings), ("GAP", trace.gaps)):
                noted.update(f"{kind}: {re.sub(r'[0-9][0-9,]*', 'N', text)}" for text in texts)
            for call in trace.tool_calls if mode else ():
                modes[mode]["calls"] += 1
                modes[mode]["commands"] += call.name in COMMANDS
                if call.name in COMMANDS + POLLS:
                    modes[mode]["failed"] += call.success is False
                    modes[mode]["of those by their output"] += call.success is False and call.exit_code is None
                    if call.exit_code is not None:
                        command = str(call.input.get("cmd") or call.input.get("command") or "")
                        guesses[call.exit_code != 0, seems_failed(command, call.output)] += 1
    for agent, noted in sorted(notes.items()):
        print(
            f"{agent}, {noted.pop('files')} files", *(f"{n:6}  {note}" for note, n in sorted(noted.items())), sep="\n"
        )
    for mode, counts in sorted(modes.items()):
        print(f"Codex, {mode}: {counts['failed'] / (counts['commands'] or 1):.1%} of commands failed {dict(counts)}")
    print(
        f"With the exit status hidden, {guesses[True, True]} of {guesses[True, True] + guesses[True, False]} failures "
        f"are seen, and {guesses[False, True]} of {guesses[False, True] + guesses[False, False]} others seem to be."
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
