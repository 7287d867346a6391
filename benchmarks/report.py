"""How quickly Chromium opens and searches the report of a long run, beside that of a short one.

python benchmarks/report.py
"""

import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from rto_mcp.analysis import analyze
from rto_mcp.core.trace import ToolCall, Trace
from rto_mcp.report.html import trace_page

NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def run_of(steps):
    output = "a line of a file that was read\n" * 130
    calls = (ToolCall(str(n), "Bash", {"command": f"cat part-{n}.txt"}, n, output, True) for n in range(steps))
    return Trace(task="Read every part.", tool_calls=calls)


def measure(browser, trace, path):
    result, start = analyze(trace), time.process_time()
    path.write_text(trace_page(trace, result), encoding="utf-8")
    figures = [f"{path.stat().st_size / 1e6:.1f} MB", f"write {time.process_time() - start:.2f} s"]
    page = browser.new_page()
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    spent = 0
    for name, act in (("open", lambda: page.goto(path.as_uri())), ("search", lambda: page.fill("#search", "part-42."))):
        act()
        page.evaluate(NEXT_FRAME)
        total = next(m["value"] for m in tools.send("Performance.getMetrics")["metrics"] if m["name"] == "TaskDuration")
        figures.append(f"{name} {total - spent:.2f} s")
        spent = total
    print(f"{len(trace.steps):>5} steps: {', '.join(figures)} (CPU time)")


if __name__ == "__main__":
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for length in (50, 5000):
            measure(chromium, run_of(length), Path(folder, f"{length}.html"))
