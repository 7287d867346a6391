"""Tells a stored analysis that the rules have changed since it was made."""

import hashlib
import inspect
from functools import cache
from pathlib import Path

from rto_mcp.analysis.rules import all_rules


@cache
def rules_fingerprint() -> str:
    """A digest of this package's code and data, and of every installed rule."""
    files = {file for file in Path(__file__).parent.rglob("*.*") if file.suffix != ".pyc"}
    files.update(Path(inspect.getfile(rule.check)) for rule in all_rules())
    digest = hashlib.sha256()
    for file in sorted(filter(Path.is_file, files)):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]
