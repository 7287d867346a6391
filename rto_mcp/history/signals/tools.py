"""Tools that are called wrongly, and calls that are not allowed."""

import re
from collections.abc import Iterator

from rto_mcp.core.trace import strings
from rto_mcp.history.digest import Incident
from rto_mcp.history.events import Call, code, incident

LOOK_AHEAD = 6
LONGEST_VALUE = 100


def failing_tools(calls: list[Call]) -> Iterator[Incident]:
    for at, call in enumerate(calls):
        fault = call.action.cause
        later = calls[at + 1 : at + 1 + LOOK_AHEAD]
        if fault == "unknown_tool":
            yield incident(
                "tool",
                f"unknown {call.tool}",
                call,
                quote=call.output.text,
                problem=f"The agent calls {code(call.tool)}, which is not one of its tools.",
                advice=f"Do not call {code(call.tool)}: there is no such tool here.",
                cues=[[call.tool, "not"], [call.tool, "never"]],
            )
        elif (
            call.action.failed and not call.action.script and (fault == "invalid_input" or call.action.kind == "other")
        ):
            then = next((other for other in later if other.tool == call.tool and other.succeeded), None)
            if then and (found := _corrected(call, then, later[: later.index(then)])):
                yield found


def _corrected(call: Call, then: Call, between: list[Call]) -> Incident | None:
    """What set the call that worked apart from the one that failed."""
    wrong, right, tool = call.action.call.input, then.action.call.input, code(call.tool)
    changed = [name for name in right if name in wrong and wrong[name] != right[name]]
    blamed = [name for name in changed if _is_blamed(name, wrong[name], right[name], call.action.error_line)]
    first = next((other.tool for other in reversed(between) if other.succeeded and other.output.text), "")
    if dropped := [name for name in wrong if name not in right]:
        added = [name for name in right if name not in wrong]
        named, change = dropped[:3], f"is given {_listed(dropped)}"
        advice = f"Call {tool} {f'with {_listed(added)}, not' if added else 'without'} {_listed(dropped)}."
    elif named := [name for name in right if name not in wrong][:3]:
        change, advice = f"is not given {_listed(named)}", f"Always pass {_listed(named)} to {tool}."
    elif blamed:
        named, change = blamed[:3], f"is given a wrong {_listed(blamed)}"
        fresh = {*strings([right[name] for name in blamed])} - {*strings(wrong)}
        teller = next((c.tool for c in between if any(len(v) > 3 and v in c.output.text for v in fresh)), "")
        source = f"with {code(teller)}" if teller not in ("", call.tool) else "against what earlier calls returned"
        advice = f"Before you call {tool}, check {_listed(blamed)} {source}."
    elif first and not changed:
        named, change, advice = [first], f"is called before {code(first)}", f"Call {code(first)} before {tool}."
    else:
        return None
    if not (blamed or named == [first] or any(_is_named(name, call.output.text[:600]) for name in named)):
        return None
    return incident(
        "tool",
        " ".join([call.tool, *named]),
        call,
        quote=call.output.text,
        then=then,
        problem=f"{tool} fails when it {change}.",
        advice=advice,
        remedied=True,
        chances=[f"tool:{call.tool}"],
        unit="call",
        cues=[[call.tool, *named]],
    )


def _is_blamed(name: str, wrong: object, right: object, error: str) -> bool:
    """Whether the error names the argument or a value that it lost. Code and prose fail for reasons of their own."""
    lost = {*strings(wrong)} - {*strings(right)}
    if any(len(value) > LONGEST_VALUE or "\n" in value for value in lost):
        return False
    return _is_named(name, error) or any(len(value) > 3 and value in error for value in lost)


def _is_named(name: str, error: str) -> bool:
    words = "[ _]".join(map(re.escape, name.removesuffix("s").split("_")))
    return re.search(rf"(?i)\b{words}s?\b", error) is not None


def refused_calls(calls: list[Call]) -> Iterator[Incident]:
    """Declining a plan, a question or one edit is part of a conversation, and teaches nothing about the tool."""
    for call in calls:
        fault = call.action.cause
        if fault not in ("rejected", "denied") or call.action.kind in ("plan", "ask") or "Plan" in call.tool:
            continue
        if call.action.path:
            path = call.relative(call.action.path)
            subjects = [(path, f"{'change' if call.action.kind == 'edit' else 'read'} {code(path)}", "session")]
        else:
            runs = [run for run in call.runs if not run.looks] or call.runs
            subjects = [(run.head, f"run {code(run.head)}", run.chance) for run in runs]
        for name, act, chance in subjects or [(call.tool, f"call {code(call.tool)}", f"tool:{call.tool}")]:
            by_user = fault == "rejected"
            if by_user and any(other.succeeded and chance in other.chances for other in calls):
                continue  # the user objected to that call, and allowed another
            yield incident(
                "refusal",
                f"{fault} {name}",
                call,
                quote=call.output.text,
                problem=f"The agent tries to {act}, and {'the user declines' if by_user else 'is not permitted to'}.",
                advice=f"Ask before you {act}." if by_user else f"Do not try to {act}: it is not permitted here.",
                chances=[chance],
                unit="session" if call.action.path else "call",
                usual=not call.action.path,
                needs=3 if call.action.path and by_user else 2,
                cues=[[name, word] for word in ("ask", "not", "never", "don't")],
            )


def _listed(names: list[str]) -> str:
    return " and ".join(map(code, names[:3]))
