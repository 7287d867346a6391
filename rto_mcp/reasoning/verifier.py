"""A caller's own test of an answer, which outranks any rating."""

import inspect
import shutil
from collections.abc import Awaitable, Callable

import anyio.to_thread

from rto_mcp.core.errors import InputError
from rto_mcp.core.process import Child, split_command
from rto_mcp.core.text import decode
from rto_mcp.reasoning.candidates import MAX_FEEDBACK
from rto_mcp.reasoning.tree import CheckReport

Verdict = bool | tuple[bool, str] | CheckReport
Verifier = Callable[[str], Verdict | Awaitable[Verdict]]
"""Takes an answer. Returns whether it is right, with feedback for the next attempt if it has any.

`Check(True, settles=False)` says only that the answer is valid, so the search goes on for a better one."""

CHECK_SECONDS = 120


def command_verifier(command: str, settles: bool = True) -> Verifier:
    """The user's own program, run with no shell. It reads the answer on standard input and exits with 0 to pass it."""
    words = split_command(command)
    if not words or not shutil.which(words[0]):
        raise InputError(f"the check command {command!r} is not a program that can be run; give its path")

    async def check(answer: str) -> Verdict:
        child = Child(words, merge_stderr=True)
        status = await child.run(f"{answer}\n".encode(errors="replace"), CHECK_SECONDS)
        return CheckReport(passed=status == 0, feedback=decode(child.stdout).strip()[-MAX_FEEDBACK:], settles=settles)

    return check


async def verify(verifier: Verifier, answer: str) -> CheckReport:
    """Raises what the verifier raises. A plain function runs in a thread, so that a time cap need not wait for it."""
    verdict = await anyio.to_thread.run_sync(verifier, answer, abandon_on_cancel=True)
    match await verdict if inspect.isawaitable(verdict) else verdict:
        case CheckReport() as check:
            return check
        case (passed, feedback) if passed in (True, False):
            return CheckReport(passed=passed, feedback=str(feedback or "")[-MAX_FEEDBACK:])
        case passed if passed in (True, False):
            return CheckReport(passed=passed)
        case other:
            raise TypeError(f"it returned a {type(other).__name__}, not a bool, (bool, feedback) or Check")
