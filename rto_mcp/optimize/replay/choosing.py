"""Which moments are replayed: those at which a fault was made, and for each session as many that went right."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rto_mcp.optimize.replay.moments import Moment, Recorded

FAULTS = 3
"""By default, the most from one session."""


@dataclass
class Choice:
    sessions: dict[str, list[Moment]] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)
    """The number of findings, by the reason."""


def choose(runs: Sequence[Recorded], room: int, most: int = FAULTS) -> Choice:
    """`room` is the tokens that the model can take of a run.

    A session in which nothing is known to have gone right borrows from one that has no finding.
    """
    choice, sessions = Choice(), by_session(runs)
    spare = (_right_ones(each, room) for each in sessions.values() if not any(run.findings for run in each))
    for name, its_runs in sessions.items():
        faults = _faults(its_runs, room, choice.left_out)
        choice.left_out[f"beyond the first {most} of a session"] += len(faults[most:])
        if faults := faults[:most]:
            right = _right_ones(its_runs, room) or next(filter(None, spare), [])
            choice.sessions[name] = [*faults, *right[: len(faults)]]
    choice.left_out = +choice.left_out
    return choice


def by_session(runs: Sequence[Recorded]) -> dict[str, list[Recorded]]:
    sessions: dict[str, list[Recorded]] = {}
    for run in runs:
        sessions.setdefault(run.session, []).append(run)
    return sessions


def _faults(runs: Sequence[Recorded], room: int, left_out: Counter[str]) -> list[Moment]:
    """Each run's first, then each run's second. Findings about one move, in a run or its copies, are one moment."""
    found: dict[str, Moment] = {}
    ranked = sorted(((rank, run, each) for run in runs for rank, each in enumerate(run.findings)), key=lambda x: x[0])
    for _, run, finding in ranked:
        if finding.agent:
            left_out["inside a subagent"] += 1
        elif run.trace.gaps:
            left_out["in a run that could not be read in full"] += 1
        elif (step := run.faulty_step(finding)) is None:
            left_out["citing no step of the agent's"] += 1
        elif run.tokens_before((moment := Moment(run, step, finding)).start) > room:
            left_out["too long for the model"] += 1
        else:
            found.setdefault(_content(moment), moment)
    return list(found.values())


def _content(moment: Moment) -> str:
    steps = (*moment.run.trace.steps[max(0, moment.start - 1) : moment.start], *moment.move)
    return "\n".join([str(moment.start), *(text for step in steps for text in step.texts())])


def _right_ones(runs: Sequence[Recorded], room: int) -> list[Moment]:
    """Acts come first, since a timid agent leaves them undone. Then passed runs, then short ones."""

    def rank(moment: Moment) -> tuple[int, bool, int]:
        action = moment.run.action(moment.step)
        return 2 if action is None else action.only_looks, not moment.run.trace.passed, moment.start

    ranked = sorted((moment for run in runs for moment in _went_right(run, room)), key=rank)
    distinct: dict[object, Moment] = {}
    for moment in ranked:
        distinct.setdefault((moment.run, moment.start), moment)
    return list({_content(moment): moment for moment in distinct.values()}.values())


def _went_right(run: Recorded, room: int) -> Iterator[Moment]:
    """Moves that succeeded before the first fault, that no lead doubts, in a request that drew no pushback.

    Of a run that failed for no known reason, any move may be the cause.
    """
    analysis, steps = run.analysis, run.trace.steps
    if run.trace.gaps or (run.trace.passed is False and not run.findings):
        return
    faults = (Moment(run, step).start for each in run.findings if (step := run.faulty_step(each)))
    doubted = {step for each in (*analysis.patterns, *run.findings) for step in each.steps}
    for request in analysis.requests:
        if any(request.step < each.step <= request.last_step + 1 for each in analysis.corrections):
            doubted.update(range(request.step, request.last_step + 1))
    for step in steps[: min(faults, default=len(steps))]:
        if step.kind in ("text", "tool") and run.tokens_before((moment := Moment(run, step)).start) <= room:
            actions = [action for each in moment.move if (action := run.action(each))]
            is_sound = all(action.status == "ok" and action.kind != "plan" for action in actions)
            if is_sound and (step.call or not actions) and doubted.isdisjoint(each.index for each in moment.move):
                yield moment
