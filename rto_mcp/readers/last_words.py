"""Tells from the end of its output that a command failed, for a source that has lost the exit status.

`benchmarks/loading.py` measures it on commands whose status is known.
"""

import re

from rto_mcp.core.text import without_escapes

TAIL = 600
LINES = 3

_COMPLAINTS = (
    r"[\w./-]{1,40}: (?:.{0,300}: )?(?:No such file or directory|Permission denied|Operation not permitted)",
    r"(?:\(eval\)|(?:/\w+/)*(?:z|ba|da)?sh):|fatal: |gh: .{0,200}\(HTTP [45]\d\d\)$|error connecting to ",
)
_REPORTS = (
    r"(?:error|Error|ERROR|FATAL|panic)(?:\[\w+\]| \w+)?: (?!\(?none)",
    r"(?:[\w.]{1,60}\.)?[A-Z]\w{0,60}(?:Error|Exception)(?::|$)",
    r"(?:For more information, try|Try|Run) '[^']{0,60}--help'|Node\.js v\d|Automatic merge failed|Could not apply",
    r"HTTP [45]\d\d: |GraphQL: |curl: \(\d+\) ",
    r"npm (?:ERR!|error)|ELIFECYCLE|ERR_PNPM|g?make(?:\[\d+\])?: \*\*\*|husky - |(?:BUILD|Build) FAILED",
    r"(?:\[[^\]]{1,60}\] |\w+ )?ERROR +(?:task|run) failed|\[ERROR\] |\*\* \w+ FAILED \*\*",
    r"FAIL(?:ED)?(?:$|\s)|test result: FAILED|not ok \d|Found [1-9]\d* errors?\b",
    r"(?:=+ |Tests?:? +|Test Files +|\W )?(?:\d+ \w+, )*(?:[1-9]\d* (?:fail(?:ed|ures?)?|errors?)\b|fail [1-9])",
    r"\S{1,200}(?:\(\d+,\d+\)|:\d+(?::\d+)?):? (?:- )?error\b",
    r".{0,80}\b(?:[Ee]xited|failed) with (?:exit (?:code|status)|code|status) [1-9]\d*\W*$|exit status [1-9]",
)
_COMPLAINT = re.compile("|".join(_COMPLAINTS))
_FAILURE = re.compile("|".join(_COMPLAINTS + _REPORTS))
_PASSED = re.compile(r"\b[1-9]\d* pass(?:ed|ing)\b")
_FAILED = re.compile(r"\b[1-9]\d* (?:fail|error)|\bFAIL|task failed|ELIFECYCLE|[Ee]xit(?:ed with)? code:? +[1-9]")
_ENDS_BY_SHOWING = re.compile(
    r"(?:^|&&|;)\s*(?:cat|sed|head|tail|nl|rg|grep|git (?:diff|show|log)|gh \w+ (?:view|diff)|gh api)\s[^\n;&]*\Z", re.M
)


def seems_failed(command: str, output: str) -> bool:
    """The errors that a file or a log holds are not those of the command that shows it."""
    lines = [line.strip() for line in without_escapes(output[-TAIL:]).split("\n")[len(output) > TAIL :]]
    last = list(filter(None, lines))[-LINES:]
    if not any(map(_FAILURE.match, last)):
        return False
    if _PASSED.search(end := output[-5 * TAIL :]) and not _FAILED.search(end):  # tests that pass may log errors
        return False
    return any(map(_COMPLAINT.match, last)) or not _ENDS_BY_SHOWING.search(command[-1000:].rstrip())
