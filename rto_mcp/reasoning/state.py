"""The thinking mode and usage of one project, or of one remote client."""

import hashlib
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from rto_mcp.core import store
from rto_mcp.core.errors import InputError
from rto_mcp.core.model import Data
from rto_mcp.core.project import repository_root
from rto_mcp.reasoning.modes import MODES, Mode
from rto_mcp.reasoning.result import ReasoningResult, SearchStats

KIND = "thinking state"
CLIENT_ID = re.compile(r"client-[0-9a-f]{32}")


class ReasoningUsage(Data):
    total_calls: int = 0
    """Problems taken on. One that escalated also counts under the method of each mode that it went through."""
    cot_calls: int = 0
    tot_calls: int = 0
    mcts_calls: int = 0
    model_calls: int = 0
    total_tokens: int = 0
    """As the provider reported them."""
    total_time_ms: float = 0

    def add(self, result: ReasoningResult) -> None:
        methods = [MODES[mode].method for mode in result.escalated_from] + [result.method]
        self.total_calls += 1
        self.cot_calls += methods.count("cot")
        self.tot_calls += methods.count("tot")
        self.mcts_calls += methods.count("mcts")
        self.model_calls += result.stats.calls
        self.total_tokens += result.stats.tokens
        self.total_time_ms += result.stats.seconds * 1000


class ThinkingState(Data):
    mode: Mode | None = None
    auto_detect: bool = True
    usage: ReasoningUsage = Field(default_factory=ReasoningUsage)
    last: SearchStats | None = None


@dataclass(frozen=True)
class Scope:
    """Whose state is meant."""

    id: str

    @classmethod
    def of_project(cls, folder: Path) -> "Scope":
        """A repository is one project in all its folders."""
        return cls(f"project-{_digest(str(repository_root(folder)))}")

    @classmethod
    def named(cls, name: str) -> "Scope":
        """A local caller may keep several states apart under names of its own."""
        return cls(name if CLIENT_ID.fullmatch(name) else f"named-{_digest(name)}")

    @classmethod
    def of_client(cls, given: str = "") -> "Scope":
        """A client's id cannot be guessed, and cannot name a project. With none given, a new one is made."""
        if given and not CLIENT_ID.fullmatch(given):
            raise InputError("`scope` must be an id that an earlier call returned; leave it out to get one")
        return cls(given or f"client-{secrets.token_hex(16)}")

    def read(self) -> ThinkingState:
        return store.load(self._path, KIND, ThinkingState) if self._path.exists() else ThinkingState()

    @contextmanager
    def changing(self) -> Iterator[ThinkingState]:
        with store.locked(self._path):
            state = self.read()
            yield state
            store.save(self._path, KIND, state)

    def record(self, result: ReasoningResult) -> None:
        with self.changing() as state:
            state.usage.add(result)
            state.last = result.stats

    @property
    def _path(self) -> Path:
        return store.stored_path("thinking", self.id)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]


locked = store.locked  # its place in 0.1.0
