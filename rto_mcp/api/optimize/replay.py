"""A study whose tasks are moments of past runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Self

from rto_mcp.api.analyze.judge import context_tokens
from rto_mcp.api.optimize import Study
from rto_mcp.api.optimize.agent import Subject
from rto_mcp.api.optimize.recorded import Sessions
from rto_mcp.capture.toolsfile import ClaudeAgent
from rto_mcp.core.errors import InputError
from rto_mcp.llm.base import Model, Tool
from rto_mcp.llm.budget import Budget, estimate_tokens
from rto_mcp.optimize.config import LoopConfig
from rto_mcp.optimize.programs import Agent
from rto_mcp.optimize.replay.choosing import FAULTS
from rto_mcp.optimize.replay.conversation import Placing
from rto_mcp.optimize.replay.playing import Player
from rto_mcp.optimize.replay.referee import Referee
from rto_mcp.optimize.replay.stage import Stage
from rto_mcp.optimize.scoring import Scorer
from rto_mcp.optimize.suite import Task, grouped, split
from rto_mcp.optimize.vetting import ROOM


@dataclass
class Replay(Study):
    stage: Stage = field(kw_only=True)

    @classmethod
    def of(
        cls,
        sessions: Sessions,
        placing: Placing,
        subject: Subject,
        config: LoopConfig,
        rival: str | None = None,
        most: int = FAULTS,
        run_id: str = "",
    ) -> Self:
        """A `rival` is tested on every session, unless `config.holdout` keeps it to those that a search holds out."""
        stage = stage_of(sessions, placing, subject, config, None if config.holdout else rival, most)
        notes, tasks = [*sessions.notes, *stage.notes()], list[Task](stage.cases)
        if not tasks:
            how = "A replay starts from a finding: review the runs with the skill, or with `rto scan --judge`."
            raise InputError(" ".join(["these runs have no moment to replay.", *notes, how]))
        if rival is None and len(grouped(tasks)) == 1:
            raise InputError(
                "a rewrite is tested on sessions that the rewriter never saw, and only one has a moment to replay; "
                "name more, or try a change of your own on this one with --candidate or --add"
            )
        if rival is not None and config.holdout:
            tasks = split(tasks, config.holdout, config.seed).proof
        elif rival is not None:
            notes.append("Every session is used, so the verdict may flatter a change that was written from them.")
        return cls(placing.original, tasks, subject, config, rival, run_id, notes, stage=stage)

    @asynccontextmanager
    async def _cast(self, model: Model | None, budget: Budget) -> AsyncIterator[tuple[Agent, Scorer]]:
        assert model is not None
        context = context_tokens(self.subject.settings)
        referee = Referee(self.config, model, context_tokens=context, moments=self.stage.moments)
        player = Player(model, self.stage.scenes, self.config)
        yield self.subject.keyless(player), referee


def stage_of(
    sessions: Sessions,
    placing: Placing,
    subject: Subject,
    config: LoopConfig,
    rival: str | None = None,
    most: int = FAULTS,
) -> Stage:
    """The context must hold the longer prompt, or this one with room to grow, and a reply."""
    if most < 1:
        raise InputError(f"at least one fault of each session is replayed, not {most}")
    context = context_tokens(subject.settings)
    prompt = max(estimate_tokens(placing.original) + ROOM // 3, estimate_tokens(rival or ""))
    return Stage(sessions.runs, placing, context - prompt - min(config.max_tokens, context // 4), _tools(subject), most)


def _tools(subject: Subject) -> list[Tool]:
    chosen = subject.tools.pick(subject.toolset)
    if subject.own or isinstance(chosen, ClaudeAgent) or chosen.servers:
        raise InputError("a replay starts no agent and no server; of a tools file it takes only the `tools`")
    return [*(each.tool for each in chosen.tools), *(subject.toolbox.tools if subject.toolbox else ())]
