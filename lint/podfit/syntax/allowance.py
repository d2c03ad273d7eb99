"""Bounds the work of filling in parameters, which loops and references multiply.

Work is counted, not timed, so that every machine gives the same answer. Its unit is one character.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from msgspec import Struct

from podfit.syntax.limits import MAX_EXPANSION, OWN_EXPANSION_RATIO

# A value and a pod cost this much on top of their text.
VALUE_COST = 100
POD_COST = 5_000


class OverAllowanceError(Exception):
    """Expanding an object has taken more work than it is allowed."""


class _Meter(Struct):
    left: int


_meter: ContextVar[_Meter | None] = ContextVar("meter", default=None)


class Allowance:
    """The objects of one file or render share an allowance, and draw on it in their order."""

    def __init__(self) -> None:
        self._left = MAX_EXPANSION

    @contextmanager
    def for_object(self, characters: int) -> Iterator[None]:
        """Charge the work inside the block to one object.

        The object also gets a share by its own size, so that a costly neighbour cannot hide it.
        """
        own_share = min(OWN_EXPANSION_RATIO * characters, MAX_EXPANSION)
        meter = _Meter(self._left + own_share)
        token = _meter.set(meter)
        try:
            yield
        finally:
            _meter.reset(token)
            self._left = max(min(self._left, meter.left), 0)


@contextmanager
def free_of_charge() -> Iterator[None]:
    """Charge no object for work that many share, since which of them comes first is chance."""
    token = _meter.set(None)
    try:
        yield
    finally:
        _meter.reset(token)


def spend(cost: int) -> None:
    """Charge work to the current object, or raise OverAllowanceError. Outside `for_object` work is free."""
    if meter := _meter.get():
        meter.left -= cost
        if meter.left < 0:
            raise OverAllowanceError
