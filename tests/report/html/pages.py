"""One page of each kind, with hostile text in every place that a trace can reach."""

from rto_mcp.analysis import analyze
from rto_mcp.api.scan import scan
from rto_mcp.optimize.results import Comparison, LoopIteration, LoopResult, TaskScores
from rto_mcp.report.html import optimization_page, scan_page, trace_page
from tests.build import call, edit, run, say, trace, user
from tests.history.sessions import write_many

KEY = "ghp_" + "a1B2" * 9
HOSTILE = (
    "</pre></title></script></style><script>window.hit=1</script><img src=//127.0.0.1:1/x onerror='window.hit=1'>"
    f'"><a href="javascript:window.hit=1">{{{{7*7}}}} {KEY}'
)


def hostile_trace():
    delegated = call("Task", {"prompt": HOSTILE})
    delegated.subagent = trace(user(HOSTILE), run("ls", "only the subagent saw this"))
    steps = [user(HOSTILE), call(HOSTILE, {HOSTILE: HOSTILE}, HOSTILE), delegated, edit("a.py")]
    steps += [run("pytest", f"{HOSTILE}\n2 failed, 3 passed in 1s", 1), say(f"All tests pass.\n\n{HOSTILE}")]
    return trace(*steps, task=HOSTILE, model=HOSTILE, source=HOSTILE, warnings=[HOSTILE])


def of_trace():
    return trace_page(hostile_trace(), analyze(hostile_trace()))


def of_scan():
    steps = [user("Go."), run("tree", f"tree: command not found {HOSTILE}", 127), edit("a.py")]
    for day in ("2026-03-02", "2026-03-04"):
        write_many("runs<b>", 2, *steps, user("Never write <script>window.hit=1</script> in `<b>`"), day=day)
    return scan_page(scan(["runs<b>", "<img src=x>.json"]))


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
        "proof": Comparison(
            **outcome, pairs=20, before=45, after=85, tasks=[TaskScores(task=HOSTILE, before=0, after=100)]
        ),
    }
    return optimization_page(LoopResult(HOSTILE, **{**outcome, **fields, **changes}))


ALL = [of_trace, of_scan, of_optimization]
