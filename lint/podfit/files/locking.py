"""A lock between processes that leaves nothing in the project, and that dies with its holder."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from podfit.model.errors import InputError


@contextmanager
def exclusively(folder: Path) -> Iterator[None]:
    try:
        descriptor = _acquire(folder)
    except OSError as error:
        raise InputError(f"cannot lock {folder}: {error.strerror}") from None
    try:
        yield
    finally:
        os.close(descriptor)


if sys.platform == "win32":

    def _acquire(folder: Path) -> int:
        """Windows cannot lock a folder, so a file in the cache stands for it."""
        import msvcrt
        import zlib

        from podfit.files.storage import cache_folder

        name = zlib.crc32(os.fsencode(os.path.normcase(folder.resolve())))
        cache_folder().mkdir(parents=True, exist_ok=True)
        descriptor = os.open(cache_folder() / f"{name:08x}.lock", os.O_RDWR | os.O_CREAT)
        try:
            # This waits for ten seconds, and the lock is held for milliseconds.
            msvcrt.locking(descriptor, msvcrt.LK_LOCK, 1)
        except OSError:
            os.close(descriptor)
            raise
        return descriptor

else:

    def _acquire(folder: Path) -> int:
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY)
        # Some network file systems cannot lock a folder. The write is atomic even so.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        return descriptor
