"""Bounds the work of filling in parameters, which loops and references multiply.

Work is counted, not timed, so that every machine gives the same answer. Its unit is one character.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from msgspec import Struct

from podfit.syntax.limits import MAX_EXPANSION, OWN_EXPANSION_RATIO

# What one value of a tree, and one pod, cost beside their text.
VALUE_COST = 100
POD_COST = 5_000


class OverAllowanceError(Exception):
    pass


class _Meter(Struct):
    left: int


_meter: ContextVar[_Meter | None] = ContextVar("meter", default=None)


class Allowance:
    """Shared by the objects of one file or render, first come, first served."""

    def __init__(self) -> None:
        self._left = MAX_EXPANSION
        # What was left for each object that drew on it, so that expanding one again gives the same.
        self._offered: dict[Hashable, int] = {}

    @contextmanager
    def for_object(self, key: Hashable, characters: int) -> Iterator[None]:
        """An object also has a share of its own, by its size, so that a costly neighbour does not hide it."""
        own = min(OWN_EXPANSION_RATIO * characters, MAX_EXPANSION)
        meter = _Meter(self._offered.get(key, self._left) + own)
        token = _meter.set(meter)
        try:
            yield
        finally:
            _meter.reset(token)
            if key not in self._offered and meter.left < self._left:
                self._offered[key], self._left = self._left, max(meter.left, 0)


def spend(cost: int) -> None:
    """Raises OverAllowanceError, but only inside `for_object`."""
    if meter := _meter.get():
        meter.left -= cost
        if meter.left < 0:
            raise OverAllowanceError
