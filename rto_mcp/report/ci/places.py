"""How a report names a run's file."""

import os
from pathlib import Path
from urllib.parse import quote


def shown_path(source: str) -> str:
    """From the working folder if it lies there, so that a run has the same name on every machine."""
    path, here = Path(source), Path.cwd()
    return path.relative_to(here).as_posix() if path.is_relative_to(here) else source


def uri(source: str) -> str:
    path = Path(shown_path(source))
    return path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
