"""How quickly Chromium opens and searches the page of a 5,000-step run, beside another version's page of the same run.

python benchmarks/report.py [PYTHON]

PYTHON is the interpreter of an environment with the other version of rto. Figures are CPU time, and the median of five.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

STEPS, ROUNDS = 5000, 5
NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def run_of(requests):
    """Each call has 4 KB of output. With several requests, every fifth call is an edit of twenty lines."""
    from rto_mcp.core.trace import Step, ToolCall, Trace

    trace, output = Trace(task="Read every part."), "a line of a file that was read\n" * 130
    for n in range(STEPS):
        lines = "".join(f"    value_{n}_{line} = compute({line})\n" for line in range(20))
        if n % (STEPS // requests) == 0:
            step = Step(kind="user", text=f"Go on with part {n}.")
        elif (n + 1) % (STEPS // requests) == 0:
            step = Step(kind="text", text="I have read these parts. " * 30)
        elif requests > 1 and n % 5 == 0:
            given = {"file_path": f"part_{n}.py", "old_string": lines, "new_string": lines.replace("(9)", "(90)")}
            step = Step(kind="tool", call=ToolCall(str(n), "Edit", given, n, "The file was updated.", True))
        else:
            step = Step(kind="tool", call=ToolCall(str(n), "Bash", {"command": f"cat part-{n}.txt"}, n, output, True))
        trace.add(step).turn = n
    return trace


def write(requests, path):
    from rto_mcp.analysis import analyze
    from rto_mcp.report.html import trace_page

    trace = run_of(requests)
    result, start = analyze(trace), time.process_time()
    Path(path).write_text(trace_page(trace, result), encoding="utf-8")
    print(time.process_time() - start)


def timed(browser, path):
    page = browser.new_page()
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    acts = {
        "open": lambda: page.goto(path.as_uri(), timeout=0),
        "go to a step": lambda: page.evaluate("location.hash = 'step-2501'"),
        "search": lambda: page.fill("#search", "part-42.", timeout=0),
    }
    spent = 0
    for name, act in acts.items():
        act()
        page.evaluate(NEXT_FRAME)
        total = next(m["value"] for m in tools.send("Performance.getMetrics")["metrics"] if m["name"] == "TaskDuration")
        yield name, total - spent
        spent = total
    page.close()


def measure(browser, pythons, requests, folder):
    paths, seconds = [Path(folder, f"{n}.html") for n in range(len(pythons))], [defaultdict(list) for _ in pythons]
    for python, path, own in zip(pythons, paths, seconds, strict=True):
        command = [python, Path(__file__).resolve(), "--write", str(requests), path]
        own["write"].append(float(subprocess.check_output(command, cwd=folder)))
    for _ in range(ROUNDS):
        for path, own in zip(paths, seconds, strict=True):
            for name, took in timed(browser, path):
                own[name].append(took)
    print(f"{requests} requests: {' and '.join(f'{path.stat().st_size / 1e6:.1f} MB' for path in paths)}")
    for name in seconds[0]:
        this, *other = (median(own[name]) for own in seconds)
        print(f"  {name}: {this:.2f} s", *(f"against {each:.2f} s, ratio {this / each:.2f}" for each in other))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:
        write(int(sys.argv[2]), sys.argv[3])
    else:
        from playwright.sync_api import sync_playwright

        with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
            chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            for number in (1, 100):
                measure(chromium, [sys.executable, *sys.argv[1:2]], number, scratch)
