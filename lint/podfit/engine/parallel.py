"""Shares the units of a large project between this process and workers."""

import gc
import multiprocessing
import os
import signal
import sys
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from threading import Thread
from typing import Any

from msgspec import Struct

from podfit.engine.checker import Checker
from podfit.engine.tally import Tally

_BATCH_SIZE = 16
# Elsewhere forking is missing or unsafe, and each worker has to open the project anew.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"


class _Job(Struct):
    checker: Checker
    wanted: frozenset[str] | None
    # In shared memory: a flag for each batch that some process has taken.
    taken: Any

    def work(self, first: int) -> dict[int, Tally]:
        """Each process keeps to its own stretch while it can, since neighbours refer to the same files."""
        units, tallies = self.checker.units(self.wanted), {}
        for batch in (*range(first, len(self.taken)), *reversed(range(first))):
            with self.taken.get_lock():
                is_free, self.taken[batch] = not self.taken[batch], 1
            if is_free:
                own = units[batch * _BATCH_SIZE : (batch + 1) * _BATCH_SIZE]
                tallies[batch] = self.checker.tally_units(own, self.wanted)
        return tallies


_job: _Job


def tally_in_workers(checker: Checker, wanted: frozenset[str] | None, processes: int) -> Tally | None:
    """None if this system cannot start workers, or has killed one."""
    batches = -(-len(checker.units(wanted)) // _BATCH_SIZE)
    # The collector would otherwise write to, and so copy, every page that the workers share.
    gc.freeze()
    try:
        context = multiprocessing.get_context(START_METHOD)
        job = _Job(checker, wanted, context.Array("b", batches))
        with ProcessPoolExecutor(processes - 1, context, _start_worker, (job, gc.get_threshold())) as pool:
            try:
                others = [pool.submit(_work, batches * n // processes) for n in range(1, processes)]
                tallies = job.work(0)
            finally:
                # After an interrupt this makes the workers stop too.
                job.taken[:] = [1] * batches
            for other in others:
                tallies.update(other.result())
    except (OSError, ImportError, NotImplementedError, BrokenProcessPool):
        return None
    total = Tally()
    for batch in range(batches):
        total.add(tallies[batch])
    return total


def _start_worker(job: _Job, thresholds: tuple[int, int, int]) -> None:
    global _job
    # Ctrl-C is the parent's to report.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(*thresholds)
    _job = job
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker whose parent is killed would wait for ever, and keep the caller's pipes open."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(first: int) -> dict[int, Tally]:
    return _job.work(first)
