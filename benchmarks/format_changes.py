"""Whether a change of format can pass unnoticed. Each field name, type and tool name in real files is renamed in turn.

A change is noticed if it gives an error or a gap, harmless if most of what matters is still read, and else silent.

usage: scripts/isolated python benchmarks/format_changes.py FOLDER [FOLDER ...]
"""

import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator

from rto_mcp import InputError, Trace, read_bytes
from rto_mcp.analysis.facts import action_of
from rto_mcp.core.trace import strings
from rto_mcp.readers.find import trace_files

FILES = 3  # of each format, the smallest that have a failed call
MAX_BYTES = 600_000

LABEL = re.compile(rb'"(?:type|role|kind|name|status|source|subtype|action)"\s*:\s*"([\w.-]{1,40})"')


def substance(traces: list[Trace]) -> Counter[str]:
    """How much there is of each thing that an analysis rests on."""
    found: Counter[str] = Counter()
    for step in (step for trace in traces for step in trace.steps):
        if call := step.call:
            action = action_of(step)
            found["calls"] += 1
            found["arguments"] += any(strings(call.input))
            found["results"] += bool(call.output)
            found["failures"] += bool(action and action.failed)
            found["commands"] += bool(action and action.commands)
            found["edits"] += bool(action and action.edits)
        elif step.kind in ("user", "text"):
            found[step.kind] += 1
    return +found


def changes(data: bytes) -> Iterator[tuple[str, str]]:
    """Each word, and what comes of renaming it: `noticed`, `harmless`, or what was lost in silence."""
    before = substance(read_bytes(data))
    words = {*re.findall(rb'"([\w$.-]{1,40})"\s*:', data), *LABEL.findall(data)}
    for word in sorted(words):
        try:
            traces = read_bytes(data.replace(b'"%s"' % word, b'"zq"'))
        except InputError:
            traces = None
        if traces is None or any(trace.gaps for trace in traces):
            yield word.decode(), "noticed"
        else:
            after = substance(traces)
            yield word.decode(), " ".join(name for name in before if after[name] < before[name] / 2) or "harmless"


def samples(folders: list[str]) -> dict[str, list[bytes]]:
    found = defaultdict(list)
    for path in trace_files(folders):
        if path.stat().st_size < MAX_BYTES and (data := path.read_bytes()).lstrip()[:1] in (b"{", b"["):
            try:
                traces = read_bytes(data)
            except InputError:
                continue
            if not any(trace.gaps for trace in traces) and (has := substance(traces))["calls"] >= 4:
                kind = traces[0].format + (" code mode" if b'"name":"exec"' in data else "")
                found[kind].append((not has["failures"], len(data), data))
    return {kind: [data for *_, data in sorted(files)[:FILES]] for kind, files in sorted(found.items())}


def main(folders: list[str]) -> None:
    total: Counter[str] = Counter()
    for kind, files in samples(folders).items():
        results = [pair for data in files for pair in changes(data)]
        counts = Counter(result if result in ("noticed", "harmless") else "silent" for _, result in results)
        total += counts
        print(f"{kind:20} {len(files)} files  {json.dumps(counts)}")
        for word, lost in sorted({pair for pair in results if pair[1] not in ("noticed", "harmless")}):
            print(f"    {word}: loses {lost}")
    print(f"{'all':20} {json.dumps(total)}")


if __name__ == "__main__":
    main(sys.argv[1:])
