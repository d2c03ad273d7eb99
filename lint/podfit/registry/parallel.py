"""Runs downloads side by side, in a way that Ctrl-C can stop."""

import queue
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# It takes a title and a number of steps, and gives a function to call after each step.
ProgressBar = Callable[[str, int], AbstractContextManager[Callable[[], None]]]


def in_parallel(
    title: str,
    items: Sequence[_Item],
    work: Callable[[_Item], _Result],
    collect: Callable[[_Item, Future[_Result]], None],
    threads: int,
    progress_bar: ProgressBar,
) -> None:
    """Run `work` on each item in a pool, and `collect` in this thread as each one finishes."""
    if not items:
        return
    pool = ThreadPoolExecutor(threads)
    finished: queue.SimpleQueue[Future[_Result]] = queue.SimpleQueue()
    pending: dict[Future[_Result], _Item] = {}
    try:
        pending.update((pool.submit(work, item), item) for item in items)
        for future in pending:
            future.add_done_callback(finished.put)
        with progress_bar(title, len(items)) as advance:
            while pending:
                # `as_completed` waits without end, and Windows delivers Ctrl-C only between waits.
                with suppress(queue.Empty):
                    future = finished.get(timeout=0.2)
                    collect(pending.pop(future), future)
                    advance()
    finally:
        # After an interrupt the caller saves its results, and does not wait for running downloads.
        pool.shutdown(wait=False, cancel_futures=True)
        for future, item in pending.items():
            if future.done() and not future.cancelled() and future.exception() is None:
                collect(item, future)
