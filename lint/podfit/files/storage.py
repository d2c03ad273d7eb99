"""Reading and writing single files, and where the cache lives."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from podfit.model.errors import InputError
from podfit.model.span import Span
from podfit.syntax.limits import MAX_FILE_BYTES, MAX_LINES
from podfit.syntax.text import TextFile

_FIRST_READ = 64 * 1024


def read_file(location: Path, shown_as: str) -> TextFile:
    try:
        with open(location, "rb", opener=_open_without_waiting) as stream:
            file = read_stream(stream, shown_as)
            if not file.text and stat.S_ISFIFO(os.fstat(stream.fileno()).st_mode):
                raise InputError("cannot be read: it is a pipe with nothing in it", Span(shown_as))
            return file
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', error)}", Span(shown_as)) from None


def _open_without_waiting(path: str, flags: int) -> int:
    """Opening a named pipe that nothing writes to would wait for ever."""
    if sys.platform == "win32":
        return os.open(path, flags)
    descriptor = os.open(path, flags | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return descriptor


def read_standard_input(shown_as: str) -> TextFile:
    try:
        if sys.stdin is None:
            raise InputError("standard input is closed")
        return read_stream(sys.stdin.buffer, shown_as)
    except OSError as error:
        raise InputError(f"standard input cannot be read: {error.strerror}") from None


def is_pipe(location: Path) -> bool:
    """What a shell's `<(command)` names. It can be read only once."""
    try:
        return stat.S_ISFIFO(location.stat().st_mode)
    except OSError:
        return False


def read_stream(stream: BinaryIO, shown_as: str) -> TextFile:
    # Most files fit the first read, which spares them a buffer the size of the limit.
    data = stream.read(_FIRST_READ)
    if len(data) == _FIRST_READ:
        data += stream.read(MAX_FILE_BYTES + 1 - _FIRST_READ)
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"the file is over the limit of {MAX_FILE_BYTES >> 20} MiB", Span(shown_as))
    if len(data) > MAX_LINES and max(data.count(b"\n"), data.count(b"\r")) > MAX_LINES:
        raise InputError(f"the file is over the limit of {MAX_LINES:,} lines", Span(shown_as))
    return TextFile.decode(shown_as, data)


def file_stamp(location: str) -> tuple[int, int, int, int] | None:
    """Changes when the file does; None if there is none."""
    try:
        status = os.stat(location)  # noqa: PTH116 - several times quicker, and asked of thousands of files
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def write_atomically(location: Path, data: bytes) -> None:
    """Readers see the old file or the new one, whatever happens. Its mode, and a link to it, are kept."""
    temporary = None
    try:
        if location.exists() and not location.is_file():
            # A device or a pipe, such as /dev/stdout, must not be replaced.
            location.write_bytes(data)
            return
        target = Path(os.path.realpath(location))
        temporary = target.with_name(f".{target.name}.{os.urandom(6).hex()}.tmp")
        with temporary.open("xb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        with suppress(FileNotFoundError):
            temporary.chmod(stat.S_IMODE(target.stat().st_mode))
        temporary.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {location}: {error.strerror}") from None
    finally:
        if temporary is not None:
            with suppress(OSError):
                temporary.unlink()


def cache_folder() -> Path:
    """Outside the project, so that a repository cannot supply cached answers."""
    if chosen := os.environ.get("PODFIT_CACHE_DIR"):
        return Path(chosen)
    base = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME")
    return Path(base or os.path.expanduser("~/.cache")) / "podfit"  # noqa: PTH111 - Path's raises with no home
