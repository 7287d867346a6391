"""Part of a trace as a list, whose changes reach the trace's steps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from rto_mcp.core.trace import Step

T = TypeVar("T")


def _written_back(change: Callable[..., Any]) -> Any:
    def method(self: View[Any], *arguments: Any, **options: Any) -> Any:
        list.__init__(self, self._read())  # the trace may have changed since this list was made
        outcome = change(self, *arguments, **options)
        self._write(list(self))
        return outcome

    return method


class View(list[T]):
    """`add` takes one more item, and `write` replaces them all."""

    def __init__(self, read: Callable[[], list[T]], add: Callable[[T], object], write: Callable[[list[T]], None]):
        super().__init__(read())
        self._read, self._add, self._write = read, add, write

    def append(self, item: T) -> None:
        self._add(item)
        super().append(item)

    def extend(self, items: Iterable[T]) -> None:
        for item in list(items):
            self.append(item)

    __setitem__, __delitem__ = _written_back(list.__setitem__), _written_back(list.__delitem__)
    __iadd__, insert = _written_back(list.__iadd__), _written_back(list.insert)
    pop, remove, clear = _written_back(list.pop), _written_back(list.remove), _written_back(list.clear)
    sort, reverse = _written_back(list.sort), _written_back(list.reverse)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is a plain list."""
        return list, (list(self),)


def replace_steps(steps: list[Step], kind: str, wanted: list[Step]) -> None:
    """Make `wanted` the steps of `kind`. Each goes to its own turn, in the place of an old one where there is any."""
    waiting: dict[int, list[Step]] = defaultdict(list)
    for step in wanted:
        waiting[step.turn].append(step)
    last_places = {step.turn: step for step in steps if step.kind == kind}
    new: list[Step] = []
    for step in steps:
        if step.kind == kind:
            queue = waiting[step.turn]
            taken = len(queue) if step is last_places[step.turn] else 1
            new += queue[:taken]
            del queue[:taken]
        else:
            new.append(step)
    for queue in filter(None, waiting.values()):
        place = next((index for index, step in enumerate(new) if _order(step) > _order(queue[0])), len(new))
        new[place:place] = queue
    _hand_on_usage(steps, new)
    steps[:] = new
    for index, step in enumerate(steps):
        step.index = index


def _order(step: Step) -> tuple[int, int]:
    """In a turn, what was said to the model comes first, then its thinking, its words and its calls."""
    return step.turn, {"thinking": 1, "text": 2, "tool": 3}.get(step.kind, 0)


def _hand_on_usage(old: list[Step], new: list[Step]) -> None:
    """A reply's first step says what the whole reply used. When that step goes, the next one does."""
    kept = set(map(id, new))
    firsts = {step.turn: step for step in reversed(new) if step.kind not in ("user", "marker")}
    for step in old:
        if id(step) not in kept and (heir := firsts.get(step.turn)):
            heir.usage, heir.model = heir.usage or step.usage, heir.model or step.model
