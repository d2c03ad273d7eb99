"""Notices that the editor has died while something else holds the server's input open."""

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

_POLL_SECONDS = 1.0


def when_process_ends(process_id: int | None, then: Callable[[], object]) -> None:
    """Call `then` on another thread once the process has ended.

    A process that cannot be seen now is not watched, since the server may run in a container.
    """
    if process_id is None or not 0 < process_id < 2**31 or not _is_running(process_id):
        return

    def watch() -> None:
        while _is_running(process_id):
            time.sleep(_POLL_SECONDS)
        then()

    threading.Thread(target=watch, daemon=True).start()


def _is_running(process_id: int) -> bool:
    if sys.platform == "win32":
        # There os.kill has no signal that only asks.
        import _winapi

        with suppress(OSError):
            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, process_id)
            try:
                return _winapi.WaitForSingleObject(handle, 0) == _winapi.WAIT_TIMEOUT
            finally:
                _winapi.CloseHandle(handle)
    else:
        with suppress(OSError):
            os.kill(process_id, 0)
            return True
    return False
