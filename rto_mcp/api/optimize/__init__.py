"""Optimise a prompt, or compare two: the one path for the library, the commands and the server."""

from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from rto_mcp.api.analyze.judge import context_tokens
from rto_mcp.api.optimize.agent import Subject
from rto_mcp.core import pricing, store
from rto_mcp.core.errors import InputError
from rto_mcp.core.redaction import redact, redacted
from rto_mcp.llm.base import REPLY_TOKENS, Model
from rto_mcp.llm.budget import Budget
from rto_mcp.optimize import artifacts
from rto_mcp.optimize.config import LoopConfig
from rto_mcp.optimize.evaluator import Evaluator
from rto_mcp.optimize.experiment import Experiment, Observer
from rto_mcp.optimize.journal import Journal, choose_run, digest, held
from rto_mcp.optimize.plan import make_plan
from rto_mcp.optimize.programs import Agent
from rto_mcp.optimize.results import Comparison, LoopResult, Plan
from rto_mcp.optimize.scoring import Scorer
from rto_mcp.optimize.suite import Task, TaskSplit, split
from rto_mcp.optimize.vetting import Bounds

# These may differ when a run is resumed.
_FREE = {"max_calls", "max_total_tokens", "max_dollars", "max_seconds", "concurrency", "verbose", "artifacts_dir"}


@dataclass
class Study:
    """A prompt, its tasks and its agent. With a `rival` there is no search."""

    prompt: str
    tasks: list[Task]
    subject: Subject
    config: LoopConfig = field(default_factory=LoopConfig)
    rival: str | None = None
    run_id: str = ""
    notes: Sequence[str] = ()
    """What the user should know of how the tasks were chosen or read."""

    def __post_init__(self) -> None:
        caps = Budget.under(self.config.caps, self.subject.settings.limits)
        self.config = config = replace(
            self.config,
            max_calls=caps.max_calls,
            max_total_tokens=caps.max_tokens,
            max_dollars=caps.max_dollars,
            max_seconds=caps.max_seconds,
        )
        Bounds.of(self.prompt, locked=config.locked)
        self._parts = (
            split(self.tasks, config.holdout, config.seed) if self.rival is None else TaskSplit([], self.tasks)
        )
        if config.save_artifacts and not self.run_id:
            self.run_id = choose_run(self.fingerprints[0], config.resume, self.fingerprints[1:])

    @property
    def fingerprints(self) -> list[str]:
        """This request's, and then the one that it had when a reply had less room by default."""
        fixed = {name: value for name, value in vars(self.config).items() if name not in (*_FREE, "resume")}
        if fixed["search"] == LoopConfig.search:  # as for runs that were stored before it could be chosen
            del fixed["search"]
        earlier = [fixed | {"max_tokens": 4096}] if self.config.max_tokens == REPLY_TOKENS else []
        return [digest(self.prompt, self.rival, self.tasks, self.subject.identity, each) for each in (fixed, *earlier)]

    @property
    def fingerprint(self) -> str:
        return self.fingerprints[0]

    def plan(self) -> Plan:
        """Calls nothing and writes nothing."""
        settings = self.subject.settings
        price = pricing.price_of(settings, settings.model) if self.subject.needs_model else None
        plan = make_plan(self.prompt, self.tasks, self._parts, self.config, price)
        plan.warnings[:0] = self.notes
        return plan

    def require_model(self) -> None:
        needed = self.rival is None or self.subject.needs_model or any(task.expect.rubric for task in self.tasks)
        if needed and not self.subject.has_model:
            self.subject.settings.require_model()

    async def compare(self, observer: Observer | None = None) -> Comparison:
        async with self._opened(observer) as (experiment, _):
            comparison = await experiment.compare(self.prompt, self.rival or "")
            if comparison.status == "done":
                experiment.evaluator.journal.close()
        return comparison

    async def optimize(self, observer: Observer | None = None) -> LoopResult:
        """The run is closed only once its files are written, so after a full disk it resumes at no cost."""
        if self.config.save_artifacts:
            store.require_writable(Path(self.config.artifacts_dir), folder=True)
        async with self._opened(observer) as (experiment, model):
            journal = experiment.evaluator.journal

            def checkpoint(result: LoopResult) -> None:
                if journal.folder:
                    store.save(journal.folder / artifacts.SUMMARY, artifacts.KIND, redacted(result))

            if self.rival is not None:
                result = await experiment.test(self.prompt, self.rival)
            else:
                assert model is not None
                result = await experiment.optimize(self.prompt, model, checkpoint)
            checkpoint(result)
            if self.config.save_artifacts and (result.iterations or result.status != "outage"):
                artifacts.save_artifacts(result, Path(self.config.artifacts_dir))
            if result.status == "done":
                journal.close()
        return result

    @asynccontextmanager
    async def _opened(self, observer: Observer | None) -> AsyncIterator[tuple[Experiment, Model | None]]:
        self.require_model()
        config, subject = self.config, self.subject
        if config.max_dollars is not None and self.plan().dollars is None and (subject.needs_model or subject.own):
            raise InputError(
                "a cap in dollars cannot be kept, as the agent has no known price; "
                "cap calls or tokens, or give a model's price in RTO_PRICES"
            )
        budget = Budget.under(config.caps)
        model = subject.connect(budget)
        unchecked = not all(task.expect.given for task in self.tasks)
        with ExitStack() as stack:
            journal = Journal(budget, stack.enter_context(held(self.run_id)) if self.run_id else None)
            async with self._cast(model, budget) as (agent, scorer):
                experiment = Experiment(self.tasks, Evaluator(agent, scorer, journal), observer or Observer())
                for note in self.notes:
                    experiment.warn(note)
                if unchecked and model is None:
                    experiment.warn("No model is set, so a task with no check is scored by the rules alone.")
                if self.rival is None and redact(self.prompt) != self.prompt:
                    experiment.warn("The prompt holds a secret. It is masked in all that is saved or shown.")
                yield experiment, model

    @asynccontextmanager
    async def _cast(self, model: Model | None, budget: Budget) -> AsyncIterator[tuple[Agent, Scorer]]:
        settings = self.subject.settings
        scorer = Scorer(self.config, model, self.subject.checks, context_tokens(settings), settings.mask)
        async with self.subject.agent(model, budget, self.config) as agent:
            yield agent, scorer
