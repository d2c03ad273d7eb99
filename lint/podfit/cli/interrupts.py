"""How the commands end on Ctrl-C and on SIGTERM."""

import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

# A shell reports Ctrl-C with this status.
INTERRUPTED = 130


def treat_sigterm_as_ctrl_c() -> None:
    """Raise KeyboardInterrupt on SIGTERM too, so that temporary files and child processes are cleaned up."""

    def interrupt(*_: object) -> NoReturn:
        # `timeout` signals the process and then its group. The second signal must not stop the clean-up.
        signal.signal(signal.SIGTERM, lambda *_: None)
        raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, interrupt)


def exit_at_once() -> NoReturn:
    """End an interrupted process now. A normal exit would wait for every thread of a pool."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(INTERRUPTED)
