"""Shows on a terminal how far the renders have come, once they have taken a while."""

import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 1.5
_SECONDS_A_FRAME = 0.1


class RenderProgress:
    """Call it with the progress of each batch of renders. The bar is gone whenever a batch is complete."""

    def __init__(self) -> None:
        self._next_frame = time.monotonic() + _QUIET_SECONDS
        self._bar: Progress | None = None

    def __call__(self, done: int, total: int) -> None:
        if done == total:
            if self._bar:
                self._bar.stop()
            self._bar = None
        elif time.monotonic() >= self._next_frame:
            self._bar = self._bar or _started_bar()
            self._bar.update(self._bar.task_ids[0], completed=done, total=total, refresh=True)
            self._next_frame = time.monotonic() + _SECONDS_A_FRAME


def _started_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    # An interrupt leaves the bar running, so it must hold no thread, no stream and no hidden cursor.
    bar = Progress(
        "Rendering",
        BarColumn(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.start()
    bar.console.show_cursor()
    bar.add_task("", total=None)
    return bar
