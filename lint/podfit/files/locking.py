"""A lock between processes that leaves nothing in the project, and that ends with its holder."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from podfit.model.errors import InputError

_POLL_SECONDS = 0.01


@contextmanager
def exclusively(location: Path) -> Iterator[None]:
    """Keep other podfit processes from changing this file, which need not exist yet.

    The lock is on the file's folder, since an atomic write replaces the file itself. A lock file in the cache
    would not exclude a run that has another cache folder, such as one in a container.
    """
    import filelock

    folder = Path(os.path.realpath(location)).parent
    with ExitStack() as held:
        try:
            if sys.platform == "win32":
                # Windows cannot lock a folder. There filelock deletes its file on release.
                held.enter_context(filelock.FileLock(folder / ".podfit.lock", poll_interval=_POLL_SECONDS))
            else:
                descriptor = os.open(folder, os.O_RDONLY)
                held.callback(os.close, descriptor)
                # Some network file systems cannot lock a folder. The write is atomic even so.
                with suppress(OSError):
                    filelock.lock_descriptor(descriptor, poll_interval=_POLL_SECONDS)
        except OSError as error:
            raise InputError(f"cannot write {location}: {error.strerror}") from None
        yield
