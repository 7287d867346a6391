"""An MCP client for a reader that has only a shell. It logs every exchange for `reviews.py` to score.

    python benchmarks/client.py DATA skill              the text of SKILL.md
    python benchmarks/client.py DATA list               the tools, as a model is shown them
    python benchmarks/client.py DATA call TOOL [JSON]   a call to the real server, over stdio

A reader that has the raw file instead of rto uses these, so that both are measured alike:

    python benchmarks/client.py DATA shell FILE [COMMAND]   run a command, in which $FILE names the run
    python benchmarks/client.py DATA report FILE [JSON]     {"findings": [{"lines": [12], "severity": "high",
                                                            "description": "…"}], "critical_line": 12}, counting from 0

JSON or COMMAND, if left out, is read from standard input. DATA is a folder for the log and for what the server stores.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters

from rto_mcp.api.cursor import Cursor
from rto_mcp.core.errors import InputError

SHELL_CHARACTERS = 30_000
"""Where an assistant's shell tool cuts."""


def environment(data):
    (data / "home").mkdir(parents=True, exist_ok=True)
    return {"HOME": str(data / "home"), "RTO_HOME": str(data / "rto"), "PATH": os.defpath, "LANG": "C.UTF-8"}


async def ask(data, tool=None, arguments=None):
    command = ["-P", "-m", "rto_mcp", "serve"]
    async with Client(StdioServerParameters(command=sys.executable, args=command, env=environment(data))) as client:
        if not tool:
            shown = {"name", "description", "input_schema"}
            return "\n".join(each.model_dump_json(include=shown) for each in (await client.list_tools()).tools)
        result = await client.call_tool(tool, arguments)
    return "Error: " * result.is_error + "\n".join(block.text for block in result.content)


def source_of(arguments):
    try:
        return Cursor.decode(str(arguments.get("cursor") or "")).source or str(arguments.get("source") or "")
    except InputError:
        return ""


def shell(data, file, command):
    variables = environment(data) | {"FILE": file}
    output = subprocess.run(
        ["bash", "-c", command],
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ).stdout.decode(errors="replace")
    return output if len(output) <= SHELL_CHARACTERS else f"{output[: SHELL_CHARACTERS - 100]}\n[the rest is cut]"


def json_object(text):
    try:
        value = json.loads(text)
    except ValueError as error:
        sys.exit(f"That is not JSON: {error}")
    return value if isinstance(value, dict) else sys.exit("Give one JSON object.")


def checked_report(text):
    report = json_object(text)
    for finding in report.setdefault("findings", []):
        lines = finding.get("lines")
        if not (
            lines and all(isinstance(line, int) for line in lines) and finding.keys() >= {"severity", "description"}
        ):
            sys.exit("Each finding needs `lines` (numbers), `severity` and `description`.")
    return report


def main(data, action, name="", given=None):
    data = Path(data).resolve()
    if action == "skill":
        return print(Path(__file__).parents[1].joinpath("SKILL.md").read_text(encoding="utf-8"))
    if action == "list":
        return print(anyio.run(ask, data))
    given = sys.stdin.read() if given is None else given
    entry = {"reader": "raw", "source": name}
    if action == "call":
        arguments = json_object(given)
        entry = {"reader": "rto", "source": source_of(arguments), "arguments": list(arguments)}
        shown = anyio.run(ask, data, name, arguments)
    elif action == "shell":
        shown = shell(data, name, given)
    else:
        entry["report"], shown = checked_report(given), "Stored."
    entry |= {"source": os.path.realpath(entry["source"]), "sent": len(given.encode()), "shown": len(shown.encode())}
    data.mkdir(parents=True, exist_ok=True)
    with (data / "calls.jsonl").open("a") as log:
        log.write(json.dumps(entry) + "\n")
    print(shown)


if __name__ == "__main__":
    given = sys.argv[1:]
    counts = {"skill": (2,), "list": (2,), "call": (3, 4), "shell": (3, 4), "report": (3, 4)}
    sys.exit(main(*given) if len(given) > 1 and len(given) in counts.get(given[1], ()) else __doc__)
