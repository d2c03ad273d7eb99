"""Locks and fetches sources round after round, since a fetched source may ask for further ones."""

from collections.abc import Callable, Iterable

from podfit.engine.checker import Checker
from podfit.engine.views import CheckResult
from podfit.files.source_lock import Lock, change_lock, read_lock
from podfit.model.source import LockedSource, Source
from podfit.model.span import Span
from podfit.sources.demand import missing_sources, used_sources
from podfit.sources.retrieval import Order, Retriever

MAX_ROUNDS = 20


class Rounds:
    """A source is resolved at most once in a run, and one that has failed is not tried again."""

    def __init__(self, checker: Checker, paths: list[str] | None, retriever: Retriever) -> None:
        self._checker = checker
        self._files = checker.project.files
        self._paths = paths
        self._retriever = retriever
        self._verified: set[LockedSource] = set()
        # This holds the line that asks for a source, if the source was found to be missing.
        self.places: dict[Source, Span] = {}

    def run(self, is_refreshed: Callable[[Source], bool]) -> CheckResult:
        """Return the project's results once no source is new."""
        for number in range(MAX_ROUNDS + 1):
            # The verdicts are not needed here, but recording the images then judges nothing again.
            result = self._checker.run(self._paths, with_verdicts=True)
            orders = self._orders(result, is_refreshed)
            if not orders:
                break
            if number < MAX_ROUNDS:
                self._retrieve(orders)
            else:
                problem = f"it lies over {MAX_ROUNDS} sources deep; look for sources that ask for each other"
                self._retriever.failures |= {order.source: problem for order in orders}
        return result

    def _orders(self, result: CheckResult, is_refreshed: Callable[[Source], bool]) -> list[Order]:
        lock, retriever = read_lock(self._files.root), self._retriever
        missing = missing_sources(result)
        self.places = missing | self.places
        untried = used_sources(result, lock) - retriever.stored.keys() if lock else set()
        refreshed = set(filter(is_refreshed, untried))
        damaged = {
            source for source in untried - refreshed - missing.keys() if not self._is_intact(lock[source])
        }
        wanted = (missing.keys() | refreshed | damaged) - retriever.failures.keys()
        return [Order(source, lock.get(source), source in refreshed) for source in sorted(wanted)]

    def _is_intact(self, locked: LockedSource) -> bool:
        if locked not in self._verified and self._retriever.store.is_intact(locked):
            self._verified.add(locked)
        return locked in self._verified

    def _retrieve(self, orders: list[Order]) -> None:
        retriever = self._retriever
        try:
            retriever.retrieve(orders)
        finally:
            done = [
                (order, retriever.stored[order.source])
                for order in orders
                if order.source in retriever.stored
            ]
            if changed := [(order, locked) for order, locked in done if locked != order.locked]:
                change_lock(self._files.root, lambda lock: _with_entries(lock, changed))
        self._files.refresh()


def _with_entries(lock: Lock, entries: Iterable[tuple[Order, LockedSource]]) -> Lock:
    """What a concurrent run has locked in the meantime stays, unless it is to be refreshed."""
    return {
        **lock,
        **{order.source: locked for order, locked in entries if order.refresh or order.source not in lock},
    }
