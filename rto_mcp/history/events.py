"""A step as the signals see it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rto_mcp.analysis import evidence
from rto_mcp.analysis.facts import Action, shell
from rto_mcp.analysis.facts.checks.output import Output
from rto_mcp.core.redaction import masked_line, redact
from rto_mcp.core.trace import Step
from rto_mcp.history.digest import Incident
from rto_mcp.history.invocations import CHECKS, Invocation, invocations
from rto_mcp.history.lessons import Kind
from rto_mcp.history.projects import main_folder


@dataclass
class Event:
    step: Step
    mark: str
    place: int
    """The step's index or, inside a subagent, that of the call which started it."""
    cwd: str
    tokens: int = 0
    """Its share of what the model's reply used."""


@dataclass(kw_only=True)
class Call(Event):
    action: Action

    @property
    def tool(self) -> str:
        return self.action.call.name

    @cached_property
    def runs(self) -> list[Invocation]:
        """Masked first: a word such as `-pPASSWORD` is known for a secret only in its command."""
        script = redact(self.action.script)
        commands = self.action.commands if script == self.action.script else shell.parse(script)
        return list(invocations(commands, self.cwd.rstrip("/")))[:20]

    @cached_property
    def output(self) -> Output:
        return Output(self.action.call.output)

    @property
    def succeeded(self) -> bool:
        return self.action.status == "ok"

    @cached_property
    def chances(self) -> tuple[str, ...]:
        if not self.runs:
            return (f"tool:{self.tool}",)
        checks = (run for run in self.runs if self.succeeded and run.purpose in CHECKS and run.in_full)
        passed = (f"passed:{run.purpose}:{run.in_full}" for run in checks)
        return tuple(dict.fromkeys([*(run.chance for run in self.runs), *passed]))

    def relative(self, text: str) -> str:
        """A path or a command as it would read in any checkout."""
        for folder in (self.cwd.rstrip("/"), main_folder(self.cwd)):
            text = text.replace(f"{folder}/", "") if len(folder) > 1 else text
        return text

    @property
    def label(self) -> str:
        label = self.relative(self.action.label[:4000])
        return label if self.action.script else f"{self.tool} {label}"


def incident(
    kind: Kind,
    key: str,
    at: Event,
    *,
    quote: str = "",
    then: Call | None = None,
    cost: list[Call] | None = None,
    **more: Any,
) -> Incident:
    """An incident at an event. It costs that one call, unless `cost` names others."""
    wasted = cost if cost is not None else [at] if isinstance(at, Call) else []
    fields = {"wasted_steps": len(wasted), "wasted_tokens": sum(call.tokens for call in wasted), **more}
    return Incident(
        kind=kind,
        key=key,
        mark=at.mark,
        step=at.place,
        time=at.step.time,
        action=excerpt(at.label, 200) if isinstance(at, Call) else "",
        quote=excerpt(
            (isinstance(at, Call) and evidence.excerpt(at.step, quote)) or quote, 600 if kind == "review" else 300
        ),
        then=excerpt(then.label, 200) if then else "",
        **fields,
    )


def excerpt(text: str, limit: int) -> str:
    return masked_line(text, limit)


def code(text: str) -> str:
    """The agent's own words, set off in a sentence."""
    return evidence.code(text, 120)
