"""Score what fresh readers found through `client.py`: with rto, and with only the raw file.

    python -m benchmarks.reviews DATA LABELS... [--sheet FILE] [--verdicts FILE] [--list]

LABELS are `problems.jsonl` of the sessions from the wild, or `SET.labels.jsonl` of the public corpus. A run counts once
the log has a call on a path that ends with its `file`, whether or not a review came of it. Findings are those at medium
or above that `rto analyze` then shows. One matches a labelled problem if it cites `line` or one of `also`.

--sheet writes the findings of both readers, shuffled and with no sign of whose they are. Whoever labels them sets each
`verdict` to right, trivial or wrong, and --verdicts scores that file.

Tokens are estimated, as a quarter of the bytes of each call and its reply. "With context" counts them again in every
later call on the run, as a provider does. The reader's own reasoning, its brief and the skill are in neither.
"""

import argparse
import hashlib
import json
import os
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from statistics import median

from rto_mcp import load_trace
from rto_mcp.api.analyze import analyze_loaded
from rto_mcp.core.findings import Severity


@dataclass
class Reading:
    label: dict
    calls: list
    findings: list
    """Each has `lines` and `description`."""
    critical_lines: set
    is_finished: bool

    @property
    def serious(self):
        return [problem for problem in self.label.get("problems", ()) if problem["serious"]]

    @property
    def missed(self):
        cited = {line for finding in self.findings for line in finding["lines"]}
        return [problem for problem in self.serious if not cited & {problem["line"], *problem["also"]}]

    @property
    def sizes(self):
        return [(call["sent"] + call["shown"]) / 4 for call in self.calls]

    def rows(self):
        for finding in self.findings:
            row = {"file": self.label["file"], "lines": sorted(finding["lines"]), "description": finding["description"]}
            yield {"id": hashlib.sha256(json.dumps(row).encode()).hexdigest()[:10], **row, "verdict": ""}


def rows_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]


def lines_of(step):
    """A call and its result are one step, and two lines."""
    return {step.origin, step.call and step.call.result_origin} - {None}


def with_rto(label, calls):
    trace = load_trace(calls[-1]["source"])
    result = analyze_loaded(trace)
    findings = [
        {"lines": set().union(*(lines_of(trace.steps[n]) for n in each.steps)), "description": each.description}
        for each in result.at_least(Severity.MEDIUM)
    ]
    critical = set() if result.critical_step is None else lines_of(trace.steps[result.critical_step])
    return Reading(label, calls, findings, critical, result.reviewed)


def with_the_raw_file(label, calls):
    """A cited line stands for its whole step, as it does for the other reader."""
    reports = [call["report"] for call in calls if "report" in call]
    report = reports[-1] if reports else {"findings": []}
    steps = [lines_of(step) for step in load_trace(calls[-1]["source"]).steps]

    def widened(lines):
        return set(lines).union(*(step for step in steps if step & set(lines)))

    findings = [{**each, "lines": widened(each["lines"])} for each in report["findings"] if each["severity"] != "low"]
    return Reading(label, calls, findings, widened([report.get("critical_line")]) - {None}, bool(reports))


def readings(data, labels):
    log = defaultdict(list)
    for call in rows_of(data / "calls.jsonl"):
        label = next((label for label in labels if call["source"].endswith(f"/{label['file']}")), None)
        log[call["reader"], label and label["file"]].append(call)
    if strays := len(log["rto", None]) + len(log["raw", None]):
        print(f"{strays} calls are on no labelled run, and are not counted.")
    return {
        reader: {label["file"]: read(label, calls) for label in labels if (calls := log[reader, label["file"]])}
        for reader, read in (("rto", with_rto), ("raw", with_the_raw_file))
    }


def share(part, whole):
    return f"{part} of {whole} ({part / whole:.0%})"


def report(title, runs, verdicts):
    print(f"{title}: {len(runs)} runs, {sum(run.is_finished for run in runs)} with a review")
    calls, tokens = [len(run.calls) for run in runs], [sum(run.sizes) for run in runs]
    print(f"  calls: median {median(calls):g}, most {max(calls)}")
    with_context = sum(sum(accumulate(run.sizes)) for run in runs)
    print(f"  tokens: median {median(tokens):,.0f}, in all {sum(tokens):,.0f}, with context {with_context:,.0f}")
    if serious := sum(len(run.serious) for run in runs):
        print(f"  serious problems found: {share(serious - sum(len(run.missed) for run in runs), serious)}")
    if judged := [verdicts.get(row["id"]) for run in runs if "problems" in run.label for row in run.rows()]:
        tally = Counter(verdict or "not labelled" for verdict in judged)
        print(f"  findings: {', '.join(f'{name} {share(number, len(judged))}' for name, number in tally.items())}")
    sets = defaultdict(list)
    for run in runs:
        if run.label.get("step") is not None:
            for name in ("all", run.label["file"].partition("/")[0]):
                sets[name].append(run.label["step"] in run.critical_lines)
    for name, hits in sets.items():
        print(f"  decisive step, {name}: {share(sum(hits), len(hits))}")


def list_misses(runs):
    for run in runs:
        for problem in run.missed:
            print(f"missed {run.label['file']} line {problem['line']}: {problem['what']}")
        if run.label.get("step") not in (None, *run.critical_lines):
            print(f"step   {run.label['file']}: {sorted(run.critical_lines)}, labelled {run.label['step']}")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("labels", type=Path, nargs="+")
    parser.add_argument("--sheet", type=Path)
    parser.add_argument("--verdicts", type=Path)
    parser.add_argument("--list", action="store_true", help="print what the reader with rto missed")
    options = parser.parse_args(arguments)
    os.environ["RTO_HOME"] = str(options.data.resolve() / "rto")
    read = readings(options.data, [label for path in options.labels for label in rows_of(path)])
    verdicts = {row["id"]: row["verdict"] for row in rows_of(options.verdicts)} if options.verdicts else {}
    both = read["rto"].keys() & read["raw"].keys()
    for title, runs in (
        ("With rto", list(read["rto"].values())),
        ("With the raw file", list(read["raw"].values())),
        ("With rto, on the runs that both read", [read["rto"][file] for file in both]),
        ("With the raw file, on the same", [read["raw"][file] for file in both if len(both) < len(read["raw"])]),
    ):
        if runs:
            report(title, runs, verdicts)
    if options.list:
        list_misses(read["rto"].values())
    if options.sheet:
        runs = (run for reader in read.values() for run in reader.values() if "problems" in run.label)
        rows = sorted((row for run in runs for row in run.rows()), key=lambda row: (row["file"], row["id"]))
        with options.sheet.open("x", encoding="utf-8") as sheet:
            sheet.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


if __name__ == "__main__":
    main()
