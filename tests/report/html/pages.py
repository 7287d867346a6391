"""One page of each kind, with hostile text in every place that a trace can reach."""

import re

from rto_mcp.analysis import analyze
from rto_mcp.api.scan import scan
from rto_mcp.api.scan.page import Page
from rto_mcp.history.summary import Row
from rto_mcp.optimize.results import Attempt, Comparison, LoopIteration, LoopResult, TaskScores
from rto_mcp.report.html import optimization_page, trace_page
from tests import optimizing, runs
from tests.build import call, edit, run, say, trace, user
from tests.graded import own
from tests.history.sessions import write_many

KEY = "ghp_" + "a1B2" * 9
OPENING = "Read this report with care, and then answer the question that follows it. " * 5
HOSTILE = (
    "</pre></title></script></style><script>window.hit=1</script><img src=//127.0.0.1:1/x onerror='window.hit=1'>"
    f'"><a href="javascript:window.hit=1">{{{{7*7}}}} {KEY}'
)


def hostile_trace():
    delegated = call("Task", {"prompt": HOSTILE})
    delegated.subagent = trace(user(HOSTILE), run("ls", "only the subagent saw this"))
    steps = [user(HOSTILE), call(HOSTILE, {HOSTILE: HOSTILE}, HOSTILE), delegated, edit("a.py", HOSTILE, f"{HOSTILE}!")]
    steps += [run("pytest", f"{HOSTILE}\n2 failed, 3 passed in 1s", 1), say(f"All tests pass.\n\n{HOSTILE}")]
    return trace(*steps, task=HOSTILE, model=HOSTILE, source=HOSTILE, warnings=[HOSTILE], system_prompt=HOSTILE)


def of_trace():
    return trace_page(hostile_trace(), analyze(hostile_trace(), muted=["secret-written"]))


def long_session():
    """Thirty requests. The user disputes the answer to the twentieth, which claims a pass that the record denies."""
    steps = []
    for n in range(30):
        steps += [user("No, that is wrong: the tests still fail." if n == 20 else f"Mend part {n}.")]
        steps += [*(run(f"cat part-{n}-{m}.txt", f"needle {n}x{m} in a haystack") for m in range(12)), edit(f"p{n}.py")]
        steps += [run("pytest", "1 failed in 1s", 1), say("All tests pass.")] if n == 19 else [say(f"Part {n} is new.")]
    session = trace(*steps)
    return trace_page(session, analyze(session))


def scanned(*paths, **options):
    page = Page()
    summary = scan(paths, each=lambda item: isinstance(item, Row) and page.add(item), **options)
    return page.text(summary)


def of_scan(**options):
    steps = [user(f"Go. {HOSTILE}"), run("tree", f"tree: command not found {HOSTILE}", 127), edit("a.py")]
    steps += [say("I have changed it."), user("No, that is wrong. Never write <script>window.hit=1</script> in `<b>`")]
    write_many("runs<b>", 2, *steps, day="2026-03-02")
    write_many("runs<b>", 2, *steps, run("ls"), run("pwd"), day="2026-03-04")
    runs.write("runs<b>/failed.json", own(HOSTILE, 0, False))
    runs.write("runs<b>/passed.json", own(HOSTILE, 1, True))
    return scanned("runs<b>", "<img src=x>.json", **options)


def proof_of(*changes, **fields):
    """A task for each change of score. They share a long opening."""
    attempts = Attempt(reply="It is 42."), Attempt(reply=HOSTILE, calls=[HOSTILE], failures=["the reply lacks '42'"])
    tasks = [
        TaskScores(task=f"{OPENING} Question {n}. {HOSTILE}", before=50, after=50 + change, attempts=attempts)
        for n, change in enumerate(changes)
    ]
    worse = [task for task in tasks if task.after < task.before]
    return Comparison(pairs=20, before=45, after=85, tasks=tasks, worse_tasks=worse, **fields)


def of_optimization(**changes):
    before, after = f"Answer briefly. {HOSTILE}", f"Answer with one number. {HOSTILE}"
    outcome = {"verdict": "improved", "difference": 0.4, "interval": (0.22, 0.58)}
    run_ = hostile_trace()
    fields = {
        "iterations": [LoopIteration(1, run_, analyze(run_), prompt=before, score=45, failures=[HOSTILE])],
        "initial_prompt": before,
        "nominee": after,
        "final_prompt": after,
        "stop_reason": "target",
        "proof": proof_of(50, 0, -50, 20, **outcome),
    }
    return optimization_page(LoopResult(HOSTILE, **{**outcome, **fields, **changes}))


def of_a_real_optimization():
    """The rewrite mends most sums, and spoils every fifth."""

    def agent(prompt, task):
        first, second = map(int, re.findall(r"\d+", task))
        return f"It is {first + second}." if ("careful" in prompt) == bool(second % 5) else "About a thousand."

    tasks = [task | {"task": OPENING + task["task"]} for task in optimizing.sums(60)]
    return optimization_page(optimizing.loop(optimizing.model(agent=agent)).run(tasks, optimizing.WEAK))


ALL = [of_trace, of_scan, of_optimization]
