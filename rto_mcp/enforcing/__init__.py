"""Calls compared with the `[[checks]]`: by the guard before they are made, or afterwards on a recorded run."""

from rto_mcp.enforcing.enforcer import Enforcer, Violation
from rto_mcp.enforcing.trial import Firing, try_checks

__all__ = ["Enforcer", "Firing", "Violation", "try_checks"]
