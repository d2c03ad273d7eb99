"""Reads a layer as a stream, and keeps only a compact list of what it changes."""

import gzip
import io
import json
import re
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from typing import IO, Any, Literal, NamedTuple, cast

import zstandard

from podfit.oci.content import Chunks, ImageError
from podfit.oci.headers import HEAD_BYTES, architecture_of

MAX_LAYER_BYTES = 128 * 1024**3
MAX_LAYER_FILES = 5_000_000
# tarfile holds a long name or a set of extended attributes in memory.
_MAX_EXTENDED_HEADER_BYTES = 1024 * 1024
_EXTENDED_HEADERS = (b"x", b"X", b"g", b"L", b"K")
_MAX_PATH = 4096
_BUFFER_BYTES = 64 * 1024
_BATCH = 2000

_GZIP = b"\x1f\x8b\x08"
# A zstd stream starts with a frame or with a skippable frame.
_ZSTD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
_LIBRARY = re.compile(r"\.(so(\.\d+)*|node)$")

Kind = Literal["folder", "file", "program", "symlink", "hardlink"]


class LayerEntry(NamedTuple):
    kind: Kind
    path: str
    # This is a link's target, or a program's CPU if that is known.
    detail: str = ""


class Listing:
    """The entries of one layer. They are compressed, since a run keeps every layer's for other images."""

    def __init__(self) -> None:
        self.architectures: set[str] = set()
        self._packed: list[bytes] = []
        self._recent: list[LayerEntry] = []

    def add(self, change: LayerEntry) -> None:
        if change.kind == "program":
            self.architectures.add(change.detail)
        self._recent.append(change)
        if len(self._recent) == _BATCH:
            self.pack()

    def pack(self) -> None:
        """Compress the entries that were added since the last call."""
        self._packed.append(zlib.compress(json.dumps(self._recent).encode(), 1))
        self._recent = []

    def __iter__(self) -> Iterator[LayerEntry]:
        for batch in self._packed:
            yield from map(LayerEntry._make, json.loads(zlib.decompress(batch)))
        yield from self._recent


def read_layer(chunks: Chunks) -> Listing:
    """List a layer. Media types are often wrong, so the first bytes tell the compression."""
    listing = Listing()
    with closing(chunks):
        try:
            for change in _changes(_decompressed(_ChunkReader(chunks))):
                listing.add(change)
        except (tarfile.TarError, zlib.error, zstandard.ZstdError, OSError, EOFError, ValueError) as error:
            raise ImageError(
                f"a layer is not a readable tar archive ({error}); push the image again"
            ) from None
        except (RecursionError, IndexError, OverflowError):
            raise ImageError("a layer has malformed tar headers; push the image again") from None
        # The digest is verified at the end of the stream, which lies past the end of the archive.
        for _ in chunks:
            pass
    listing.pack()
    return listing


class _ChunkReader(io.RawIOBase):
    def __init__(self, chunks: Chunks) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        """Fill the buffer unless the stream ends, so that one peek sees a whole magic number."""
        filled = 0
        while filled < len(buffer):
            self._rest = self._rest or memoryview(next(filter(None, self._chunks), b""))
            size = min(len(buffer) - filled, len(self._rest))
            if not size:
                break
            buffer[filled : filled + size] = self._rest[:size]
            self._rest = self._rest[size:]
            filled += size
        return filled


def _decompressed(raw: io.RawIOBase) -> io.BufferedReader:
    stream: io.BufferedReader = io.BufferedReader(raw, _BUFFER_BYTES)
    magic = stream.peek(4)
    plain: object
    if magic.startswith(_GZIP):
        plain = gzip.GzipFile(fileobj=stream)
    elif _ZSTD.match(magic):
        plain = zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)
    else:
        return stream
    return io.BufferedReader(cast(io.RawIOBase, plain), _BUFFER_BYTES)


class _BoundedMember(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """Refuse a huge member. tarfile calls this hook before it reads what follows a header."""
        limit = _MAX_EXTENDED_HEADER_BYTES if self.type in _EXTENDED_HEADERS else MAX_LAYER_BYTES
        if not 0 <= self.size <= limit:
            raise ValueError(f"a header claims {self.size:,} bytes")
        return super()._proc_member(archive)  # type: ignore[misc]


def _changes(stream: io.BufferedReader) -> Iterator[LayerEntry]:
    if not stream.peek(1):
        return
    with tarfile.open(
        fileobj=stream, mode="r|", bufsize=_BUFFER_BYTES, tarinfo=_BoundedMember, encoding="utf-8"
    ) as archive:
        for count, member in enumerate(iter(archive.next, None)):
            # tarfile would remember every member.
            archive.members.clear()  # type: ignore[attr-defined]
            if count >= MAX_LAYER_FILES or not 0 <= member.size <= MAX_LAYER_BYTES - member.offset_data:
                raise ImageError(
                    f"a layer is over the limit of {MAX_LAYER_FILES:,} files or {MAX_LAYER_BYTES >> 30} GiB"
                )
            # No file system takes a longer path.
            if max(len(member.name), len(member.linkname)) <= _MAX_PATH:
                yield _change(archive, member)


def _change(archive: tarfile.TarFile, member: tarfile.TarInfo) -> LayerEntry:
    name = member.name
    if member.isdir():
        return LayerEntry("folder", name)
    if member.issym() or member.islnk():
        return LayerEntry("symlink" if member.issym() else "hardlink", name, member.linkname)
    # Windows layers carry no permission bits.
    runnable = member.mode & 0o111 or name.lower().endswith(".exe")
    if not (member.isreg() and runnable) or _LIBRARY.search(name):
        return LayerEntry("file", name)
    head = cast(IO[bytes], archive.extractfile(member)).read(HEAD_BYTES)
    return LayerEntry("program", name, architecture_of(head))
