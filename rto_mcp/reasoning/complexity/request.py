"""Separate what a message asks from what was pasted into it."""

import re

from rto_mcp.core.text import without_escapes

HEAD, TAIL = 1000, 500
"""Characters read from each end of a long message. People ask before a paste or after it."""

NOTICE = "this error."

_FENCED = re.compile(r"```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|\"\"\".*?\"\"\"", re.DOTALL)
_TAGGED = re.compile(
    r"<((?:system|pasted|log|code|file|doc|ide|output|local|bash)[\w-]{0,30})[ >].*?(?:</\1>|\Z)", re.DOTALL
)
_QUOTED = re.compile(
    r"""
      `[^`\n]++` | "[^"]++" | “[^“”]++” | „[^„“]++“ | «[^«»]++» | 「[^「」]++」
    | (?<![\w'])'[^'\n]++'(?!\w)    # not an apostrophe
    | https?://\S++
    """,
    re.VERBOSE,
)
_NAME = re.compile(
    r"""
    (?<![\w./@-])(?:
        (?:--|[@/]|[.~]{1,2}/)[a-z][\w./-]*+                 # a flag, a mention or a path
      | [\w.-]++/[\w.-]++/[\w./-]++(?<![A-Z])                # a path of three parts
      | (?![A-Z][a-z]++\.js)[\w./-]{1,80}\.(?:py|[jt]sx?|go|rs|rb|java|sh|md|txt|json|ya?ml|toml|html|css)\b
      | [A-Za-z]++_\w++ | [\w.]++\(\)                        # an identifier or a call
    )
    """,
    re.VERBOSE | re.ASCII,
)
_PASTED_LINE = re.compile(
    r"""
      (?:\ {4}|\t)(?!\s*+(?:[-*]|\d+[.)])\ )                            # indented, and not a list
    | \s*+(?:[>$|{}\[\]<]|//|/\*|@@|\+\+\+|---|at\ \S++\ ?\(|File\ ")     # quoted, a prompt, a table, data, a stack
    | \s*+(?:\d{4}[-/]\d\d[-/]\d\d|(?:\w{3}\ ++\d++\ )?\d\d:\d\d:\d\d)    # a time
    | \s*+(?:TRACE|DEBUG|INFO|WARN|ERROR|FATAL|FAIL|PASS|Traceback|npm\ |[\w.]{0,60}(?:Error|Exception):)
    | \s*+(?:def|class|import|const|var|function|return|try|except|finally|fn|func|SELECT|\#include)\b(?!\ \w++\ \w++\ )
    | \s*+[\w.\[\]]{1,60}+(?:\ ?[:+]?=\ ?\S++$|\ =\ \S*[(\[{]|\(.*\)$)   # an assignment or a call
    | .*[{}]\s*+$ | .*\);\s*+$
    """,
    re.VERBOSE,
)
_DIAGNOSTIC = re.compile(
    r"""
      (?:^\S{1,200}:\d+:\ )?                                  # a place in a file
      (?:
          \b(?:[A-Z]\w{0,60}?(?:Warning|Error|Exception)|[Ww]arning|WARN(?:ING)?|[Ee]rror|ERROR)
          (?:\[\w{1,20}\]|\ \w{2,8}\d)?:                      # a label, perhaps with its code
        | \bnpm\ (?i:warn|err) | \[(?i:warn|warning|error)\]
      )
      .*?(?:$ | (?<=[.!])(?=\ [^.!?\n]*+\?)                   # up to the user's question
          | (?=\ (?:I|[Ww]e|[Oo]ur|[Ii]t\ only|[Ii]t\ happens)\ ))    # or own words
    | \b[A-Z]\w{0,60}?Warning\b
    """,
    re.VERBOSE,
)
_WHOLLY_QUOTED = re.compile(r'\s*+["“][^"“”]++["”]\s*+')


def request_of(message: str) -> str:
    """The message without its code, logs, data and quotations.

    A quotation leaves `_` behind, a name a backtick, and a tool's warning or error the words "this error".
    """
    if _WHOLLY_QUOTED.fullmatch(text := without_escapes(_ends(message))):
        text = text.strip()[1:-1]
    text = _TAGGED.sub("\n", _FENCED.sub("\n", text))
    lines = text.strip().splitlines()
    kept = [_DIAGNOSTIC.sub(NOTICE, line) for line in (lines if len(lines) == 1 else map(_unless_pasted, lines))]
    return _NAME.sub("`", _QUOTED.sub(lambda quoted: "`" if quoted[0][0] == "`" else "_", "\n".join(kept)))


def _unless_pasted(line: str) -> str:
    return NOTICE if _DIAGNOSTIC.match(line) else "" if _PASTED_LINE.match(line) else line


def _ends(message: str) -> str:
    if len(message) <= HEAD + TAIL:
        return message
    head, tail = message[:HEAD], message[-TAIL:]
    # Each end is cut at a line break, and a fence that the cut opened is closed.
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    return "\n".join([head, "```" * (head.count("```") % 2), "```" * (tail.count("```") % 2), tail])
