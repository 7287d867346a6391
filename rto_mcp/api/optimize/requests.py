"""An optimisation that a client asks for. It is stored, so that its id alone can resume it after a restart."""

from pathlib import Path

from rto_mcp.api.optimize import Study
from rto_mcp.api.optimize.agent import Subject
from rto_mcp.api.optimize.recorded import Sessions
from rto_mcp.api.optimize.replay import Replay
from rto_mcp.core import store
from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError
from rto_mcp.core.model import Data
from rto_mcp.core.redaction import redacted
from rto_mcp.core.settings import Settings
from rto_mcp.optimize.artifacts import SUMMARY, load_artifacts
from rto_mcp.optimize.config import LoopConfig
from rto_mcp.optimize.journal import run_folder
from rto_mcp.optimize.results import LoopResult
from rto_mcp.optimize.suite import Task
from rto_mcp.optimize.suite_file import Warn, given_suite, parse_suite, read_suite

_FILE, _KIND = "request.json", "optimization request"


class OptimizeRequest(Data):
    prompt: str = ""
    task: str = ""
    suite: str = ""
    """A file, or the suite itself as JSON. Either way it runs no code but the operator's named checks."""
    toolset: str = ""
    max_iterations: int = 5
    max_calls: int | None = None
    source: str = ""
    """Past runs to replay, if there is no task or suite."""
    outcomes: str = ""
    candidate: str = ""
    """A whole prompt, vetted, to test with no search."""
    holdout: int = 0
    """The sessions that its writer was not shown."""

    def study(self, settings: Settings, tools_file: Path | None, access: Access, run_id: str = "") -> Study:
        """A client can lower the operator's cap on calls, and never raise it."""
        subject = Subject.named(settings, tools_file, self.toolset)
        subject.tools.pick(self.toolset)
        cap = min((cap for cap in (self.max_calls, settings.limits.max_calls) if cap is not None), default=None)
        config = LoopConfig(max_iterations=self.max_iterations, max_calls=cap, holdout=self.holdout or None)
        rival = self.candidate or None
        if self.source and not (self.task or self.suite):
            sessions = Sessions.read([self.source], access, [self.outcomes] if self.outcomes else [])
            placing = sessions.placing(self.prompt or None)
            study: Study = Replay.of(sessions, placing, Subject(settings), config, rival, run_id=run_id)
        else:
            notes: list[str] = []
            study = Study(
                self.prompt, self._tasks(subject, access, notes.append), subject, config, rival, run_id, notes
            )
        if not any(fingerprint[:12] in study.run_id for fingerprint in study.fingerprints):
            raise InputError(
                f"{run_id} cannot be resumed by its id: its suite, runs, tools or model changed, or it held a secret, "
                "which is not stored. Send the prompt and its task or suite again"
            )
        study.config.artifacts_dir = run_folder(study.run_id) / "artifacts"
        return study

    def save(self, run_id: str) -> None:
        store.save(run_folder(run_id) / _FILE, _KIND, redacted(self))

    @classmethod
    def load(cls, run_id: str) -> "OptimizeRequest":
        if not (path := run_folder(run_id) / _FILE).is_file():
            raise InputError(f"no optimisation was started here with the id {run_id}; use one that a reply gave")
        return store.load(path, _KIND, cls)

    def _tasks(self, subject: Subject, access: Access, warn: Warn) -> list[Task]:
        if bool(self.task) == bool(self.suite):
            raise InputError(
                "give `prompt` with one of `task`, `suite` or `source`; or the `run_id` of an earlier call"
            )
        if self.task:
            return given_suite([self.task])
        if self.suite.startswith(("{", "[")):
            return parse_suite(
                self.suite, "suite", access.project, access, subject.tools.checks, trusted=False, warn=warn
            )
        return read_suite(access.check(self.suite), access, subject.tools.checks, trusted=False, warn=warn)


def result_so_far(run_id: str) -> LoopResult | None:
    """None until the first iteration has ended."""
    return load_artifacts(run_folder(run_id)) if (run_folder(run_id) / SUMMARY).is_file() else None
