"""Reads the files of a tar archive as it arrives. Nothing is written to disk under a name that it gives."""

import gzip
import io
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, Any, Self, cast

from podfit.sources.archives_bounds import Budget, Link, bounded
from podfit.sources.fetcher import SourceError, SourceFile

__all__ = ["Budget", "Link", "bounded", "files_in_archive", "files_in_chart"]

# tarfile would read an entry's extended headers into memory, whatever their size.
_MAX_HEADER_BYTES = 64 * 1024
_CHUNK_BYTES = 256 * 1024
_GZIP_START = b"\x1f\x8b"
_DAMAGE = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, IndexError, OverflowError)


def files_in_archive(archive: Iterable[bytes] | IO[bytes], *, strip_top: bool) -> Iterator[SourceFile]:
    """Yield the files of a plain or gzipped tar archive, as `bounded` does.

    The input is read to its end, so that one which verifies a digest can raise.
    """
    chunks = iter(partial(archive.read, _CHUNK_BYTES), b"") if hasattr(archive, "read") else archive
    return bounded(_entries(_Joined(chunks), strip_top))


def files_in_chart(archive: Iterable[bytes] | IO[bytes]) -> Iterator[SourceFile]:
    """Yield the files of a packaged chart, with Chart.yaml at the top."""
    is_chart = False
    for name, data in files_in_archive(archive, strip_top=True):
        is_chart |= name == "Chart.yaml"
        yield name, data
    if not is_chart:
        raise SourceError("the archive has no Chart.yaml in its top folder; check that it is a Helm chart")


class _Joined(io.RawIOBase):
    """A stream of chunks, within the limits of size and time."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._budget = Budget()
        self._rest = memoryview(b"")

    def starts_with(self, start: bytes) -> bool:
        while len(self._rest) < len(start) and (chunk := self._next()):
            self._rest = memoryview(bytes(self._rest) + chunk)
        return self._rest[: len(start)] == start

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(self._next())
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size

    def drain(self) -> None:
        while self._next():
            pass

    def _next(self) -> bytes:
        chunk = next(self._chunks, b"")
        self._budget.add_bytes(len(chunk))
        return chunk


class _Metered:
    """A stream that gives no more than its reader has allowed for the present entry."""

    def __init__(self, stream: _Joined | gzip.GzipFile) -> None:
        self._stream = stream
        self.allowed = _MAX_HEADER_BYTES

    def read(self, size: int) -> bytes:
        data = self._stream.read(size) or b""
        self.allowed -= len(data)
        if self.allowed < 0:
            raise SourceError("the archive has an entry whose header is too large; tell its publisher")
        return data


class _Header(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        """Raise for a damaged header, which tarfile would take for the end of the archive."""
        try:
            header = super().fromtarfile(archive)
        except (tarfile.InvalidHeaderError, tarfile.TruncatedHeaderError):  # type: ignore[attr-defined]
            raise tarfile.ReadError from None
        if header.size < 0:
            raise tarfile.ReadError
        return header


def _entries(packed: _Joined, strip_top: bool) -> Iterator[SourceFile | Link]:
    stream = _Metered(gzip.GzipFile(fileobj=packed, mode="rb") if packed.starts_with(_GZIP_START) else packed)
    budget = Budget()
    try:
        with tarfile.open(
            fileobj=cast(IO[bytes], stream), mode="r|", tarinfo=_Header, encoding="utf-8"
        ) as tar:
            while header := tar.next():
                # tarfile would keep every header, and add each global one to all that follow.
                tar.members.clear()  # type: ignore[attr-defined]
                tar.pax_headers = {}
                budget.add_entry(header.size)
                stream.allowed = header.size + _MAX_HEADER_BYTES
                if entry := _entry(tar, header, strip_top):
                    yield entry
                    stream.allowed = _MAX_HEADER_BYTES
    except _DAMAGE:
        # A digest that does not match is the better explanation.
        packed.drain()
        raise SourceError(
            "the content is not a whole tar archive; check that no login page or proxy answers in its place"
        ) from None
    packed.drain()


def _entry(tar: tarfile.TarFile, header: tarfile.TarInfo, strip_top: bool) -> SourceFile | Link | None:
    """Return None for a folder, a device, or a file beside the top folder."""
    name = _below_top(header.name) if strip_top else header.name
    if not name:
        return None
    if header.issym():
        return Link(name, header.linkname)
    if header.islnk():
        # A hard link's target counts from the top of the archive.
        depth = sum(part not in ("", ".") for part in name.split("/")) - 1
        target = _below_top(header.linkname) if strip_top else header.linkname
        return None if target.startswith("/") else Link(name, "../" * depth + target)
    content = tar.extractfile(header) if header.isreg() else None
    return (name, content.read()) if content else None


def _below_top(name: str) -> str:
    # helm takes backslashes for separators too, since charts are also packed on Windows.
    top, _, rest = name.replace("\\", "/").partition("/")
    return name if top in ("", "..") else rest
