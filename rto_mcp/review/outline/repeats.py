"""Lines that the outline has already given are named, not given again."""

from itertools import groupby

SHORTEST = 200
"""Characters. A shorter stretch is repeated."""
MAX_LINES = 50_000
"""More are not remembered."""


class Repeats:
    def __init__(self) -> None:
        self._seen: dict[int, tuple[str, float]] = {}

    def without(self, text: str, label: str, room: float) -> str:
        """The text of step `label`, less each stretch that an earlier step had, with at least as much room."""
        if len(text) < SHORTEST:
            return text
        lines = text.split("\n")
        earlier = [self._seen.get(hash(line), ("", 0)) for line in lines]
        if len(self._seen) > MAX_LINES:
            self._seen.clear()
        kept: list[str] = []
        for is_old, group in groupby(zip(lines, earlier, strict=True), lambda pair: pair[1][1] >= room):
            stretch = list(group)
            if is_old and sum(len(line) for line, _ in stretch) >= SHORTEST:
                kept.append(f"[… as in step {max(stretch, key=lambda pair: len(pair[0]))[1][0]} …]")
            else:
                kept += (line for line, _ in stretch)
            if not is_old:
                self._seen.update((hash(line), (label, room)) for line, _ in stretch)
        return "\n".join(kept)
