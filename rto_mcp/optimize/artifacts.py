"""The files of an optimisation. Each is versioned and has its secrets masked, and a rerun keeps the earlier ones."""

import json
import re
import shutil
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from rto_mcp.core import store
from rto_mcp.core.errors import InputError, StoreError
from rto_mcp.core.redaction import redacted
from rto_mcp.core.text import read_text
from rto_mcp.optimize.results import LoopResult

KIND = "optimization"
SUMMARY = "summary.json"

_UNVERSIONED = ("task", "total_iterations", "converged", "initial_score", "final_score", "improvement_percentage")
_OURS = re.compile(r"summary\.json|(?:final|nominee)_prompt\.txt|iteration_\d+")


def save_artifacts(result: LoopResult, folder: Path) -> None:
    """The new files are written in full before the old ones move to `earlier/`."""
    try:
        store.make_folder(folder)
        with FileLock(folder / ".lock"), tempfile.TemporaryDirectory(dir=folder, prefix=".new-") as staged:
            _write(redacted(result), Path(staged))
            if old := _files(folder):
                earlier = folder / "earlier" / datetime.now(UTC).strftime("%Y%m%d-%H%M%S-%f")
                store.make_folder(earlier)
                _move(old, earlier)
            _move(_files(Path(staged)), folder)
    except OSError as error:
        raise StoreError(f"cannot write {folder}: {error.strerror}") from error


def load_artifacts(folder: Path) -> LoopResult:
    """The whole result again, from a folder of artifacts or its summary.json."""
    summary = folder if folder.is_file() else folder / SUMMARY
    if not summary.is_file():
        raise InputError(f"{folder} has no {SUMMARY}; run `rto optimize` first, or name its --artifacts-dir")
    return _unversioned(summary) or store.load(summary, KIND, LoopResult)


def _unversioned(summary: Path) -> LoopResult | None:
    """What `reasoning_trace_optimizer` 0.1 wrote: scores and a prompt, with no findings and no proof."""
    with suppress(ValueError, RecursionError):
        data, prompt = json.loads(read_text(summary)), summary.with_name("final_prompt.txt")
        if isinstance(data, dict) and "rto" not in data:
            fields = {name: data[name] for name in _UNVERSIONED if name in data}
            return LoopResult.model_validate(fields | {"final_prompt": read_text(prompt) if prompt.is_file() else ""})
    return None


def _write(result: LoopResult, folder: Path) -> None:
    store.save(folder / SUMMARY, KIND, result)
    store.write_atomic(folder / "final_prompt.txt", result.final_prompt)
    if result.nominee is not None:
        store.write_atomic(folder / "nominee_prompt.txt", result.nominee)
    for iteration in result.iterations:
        inner = folder / f"iteration_{iteration.iteration}"
        store.save(inner / "trace.json", "trace", iteration.trace)
        store.save(inner / "analysis.json", "analysis", iteration.analysis)
        store.write_atomic(inner / "prompt.txt", iteration.prompt)
        if iteration.optimization:
            store.save(inner / "optimization.json", "rewrite", iteration.optimization)
            store.write_atomic(inner / "optimized_prompt.txt", iteration.optimization.optimized_prompt)


def _files(folder: Path) -> list[Path]:
    """The summary comes last, so that where there is one, the rest is there too."""
    return sorted(path for path in folder.iterdir() if _OURS.fullmatch(path.name))


def _move(paths: list[Path], folder: Path) -> None:
    for path in paths:
        shutil.move(path, folder / path.name)
