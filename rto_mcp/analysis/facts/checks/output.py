"""What the output of a command says about how it went."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

from rto_mcp.analysis.facts.checks.tally import CANDIDATES, Tally, read_tally
from rto_mcp.core.text import without_escapes

HEAD, TAIL = 1_500, 5_000
"""Characters read from each end of an output. Runners refuse at the start and sum up at the end."""
MAX_LINE = 300
MAX_TRIES = 40

_PREFIX = re.compile(
    r"(?:\[[\w:./@ -]{1,40}\](?<![0-9a-f]{7}\])(?<!FAIL\])(?<!FAILED\])(?<!  \])(?: +\|)?"  # [lint:go], [INFO]
    r"|[\w@/.-]{1,40}[: ](?:test|lint|build|typecheck)(?::\w{1,20})?:"  # web:test:
    r"|[\w.-]{1,40}-\d +\|"  # api-1 |
    r"|#\d{1,3} \d+\.\d+"  # a step of a container build
    r"|(?:[^\t]{1,60}\t){0,2}\d{4}-\d\d-\d\dT[\d:.]+Z"  # a hosted CI log
    r"|[│┃]"  # the side of a box
    r"|\d{1,6}[→\t])\s*"  # the line numbers of a file that was read
)
_JSON_BREAK = re.compile(r'\\n|, ?(?=")|[{}]|(?<=":) ?"(?=[^"]{12})')
"""Where to cut one line of JSON, so that each member and each line of a string stands alone."""


class Output:
    """The two ends of an output. Every line that it returns is an exact excerpt."""

    def __init__(self, text: str) -> None:
        if len(text) > HEAD + TAIL:
            tail = text[-TAIL:]
            text = text[:HEAD] + "\n" + (tail.partition("\n")[2] or tail)
        if text.startswith(('{"', '[{"')):
            text = _JSON_BREAK.sub("\n", text)
        self._printed = text
        self.text = without_escapes(text)
        self._signs: dict[tuple[str, str], str] = {}

    def sign(self, kind: str, sign: str) -> str:
        """A line that gives this sign of signs.toml, or ""."""
        if (kind, sign) not in self._signs:
            self._signs[kind, sign] = self._find(_signs().get(kind, {}).get(sign, {}))
        return self._signs[kind, sign]

    @cached_property
    def tally(self) -> Tally | None:
        lower = self.text.lower()
        numbers, number, position = [], 0, 0
        for start in sorted(match.start() for pattern in CANDIDATES for match in pattern.finditer(lower)):
            number += lower.count("\n", position, start)
            position = start
            numbers.append(number)
        if not numbers:
            return None
        printed = [self._line(number) for number in sorted(set(numbers))[-MAX_TRIES:]]
        return read_tally((_bare(without_escapes(line)).lower(), line) for line in printed)

    @property
    def last_line(self) -> str:
        return self._printed.rstrip().rpartition("\n")[2].strip()[:MAX_LINE]

    def lines_with(self, literal: str) -> Iterator[tuple[str, int]]:
        """The cleaned lines that hold some text, last first, each with its position."""
        end = len(self.text)
        for _ in range(MAX_TRIES):
            if (found := self.text.rfind(literal, 0, end)) < 0:
                return
            end = self.text.rfind("\n", 0, found) + 1
            yield _bare(self.text[end : end + MAX_LINE].partition("\n")[0]), end

    def printed_at(self, position: int) -> str:
        return self._line(self.text.count("\n", 0, position))

    def _find(self, patterns: dict[str, str]) -> str:
        for literal, pattern in patterns.items():
            if literal in self.text:
                for line, position in self.lines_with(literal):
                    if _compiled(pattern).search(line):
                        return self.printed_at(position)
        return ""

    @cached_property
    def _lines(self) -> list[str]:
        return self._printed.split("\n")

    def _line(self, number: int) -> str:
        return self._lines[number].strip()[:MAX_LINE]


def _bare(line: str) -> str:
    line = line.strip().rpartition("\r")[2].replace('"', "")
    prefix = _PREFIX.match(line)
    return line[prefix.end() :] if prefix else line


@cache
def _signs() -> dict[str, dict[str, dict[str, str]]]:
    return tomllib.loads(Path(__file__).with_name("signs.toml").read_text(encoding="utf-8"))


_compiled = cache(re.compile)
