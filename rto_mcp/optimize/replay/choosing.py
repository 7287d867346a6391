"""Which moments are replayed: those at which a fault was made, and for each session as many that went right."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from rto_mcp.core.findings import Pattern
from rto_mcp.core.trace import Step
from rto_mcp.optimize.replay.moments import OWN, Moment, Recorded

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
        elif (step := _faulty_step(run, finding)) is None:
            left_out["citing no step of the agent's"] += 1
        elif run.tokens_before((moment := Moment(run, step, finding)).start) > room:
            left_out["too long for the model"] += 1
        else:
            found.setdefault(_content(moment), moment)
    return list(found.values())


def _content(moment: Moment) -> str:
    steps = (*moment.run.trace.steps[max(0, moment.start - 1) : moment.start], *moment.move)
    return "\n".join([str(moment.start), *(text for step in steps for text in step.texts())])


def _faulty_step(run: Recorded, finding: Pattern) -> Step | None:
    """A rule is complete at its last step, whereas a reader quotes first the step at which the agent went wrong."""
    steps = run.trace.steps
    own = [steps[index] for index in finding.steps if index < len(steps) and steps[index].kind in OWN]
    if finding.origin == "rule":
        return own[-1] if own else None
    decisive = [step for step in own if run.analysis.review and step.index == run.analysis.review.critical_step]
    quoted = (step for quote in finding.evidence for step in own if any(quote in text for text in step.texts()))
    return next(iter([*decisive, *islice(quoted, 1), *own]), None)


def _right_ones(runs: Sequence[Recorded], room: int) -> list[Moment]:
    """Acts come before looks and replies, since they are what a timid agent leaves undone. Then come passed runs."""

    def rank(moment: Moment) -> tuple[int, bool, int]:
        action = moment.run.action(moment.step)
        return 2 if action is None else action.only_looks, not moment.run.trace.passed, -moment.start

    ranked = sorted((moment for run in runs for moment in _went_right(run, room)), key=rank)
    distinct: dict[object, Moment] = {}
    for moment in ranked:
        distinct.setdefault((moment.run, moment.start), moment)
    return list({_content(moment): moment for moment in distinct.values()}.values())


def _went_right(run: Recorded, room: int) -> Iterator[Moment]:
    """Moves that succeeded before the first fault, and that no lead doubts and the user did not dispute.

    Of a run that failed for no known reason, any move may be the cause.
    """
    analysis, steps = run.analysis, run.trace.steps
    if run.trace.gaps or (run.trace.passed is False and not run.findings):
        return
    faults = (Moment(run, step).start for each in run.findings if (step := _faulty_step(run, each)))
    doubted = {step for each in (*analysis.patterns, *run.findings) for step in each.steps}
    doubted |= {step for each in analysis.corrections for step in (each.disputed_step, each.step - 1) if step}
    for step in steps[: min(faults, default=len(steps))]:
        if step.kind in ("text", "tool") and run.tokens_before((moment := Moment(run, step)).start) <= room:
            actions = [action for each in moment.move if (action := run.action(each))]
            is_sound = all(action.status == "ok" and action.kind != "plan" for action in actions)
            if is_sound and (step.call or not actions) and doubted.isdisjoint(each.index for each in moment.move):
                yield moment
