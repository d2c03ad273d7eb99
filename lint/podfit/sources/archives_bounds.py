"""Keeps the files of a source within its folder and its limits, and replaces links with their content."""

import posixpath
import re
import time
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile

from podfit.files.source_store import MAX_SOURCE_BYTES, MAX_SOURCE_FILES
from podfit.model.record import Record
from podfit.sources.fetcher import SourceError, SourceFile

# One file at a time is held in memory.
MAX_FILE_BYTES = 128 * 1024 * 1024
MAX_SECONDS = 600
MAX_NAME_LENGTH = 1024
# Linux follows as many.
_MAX_LINKS_IN_A_PATH = 40
_SPOOLED_IN_MEMORY = 4 * 1024 * 1024
_USE_A_COPY = "map it to a local copy under `sources` in the config"
# Windows also takes a backslash for a separator, and a drive for a root.
_LEAVES_FOLDER = re.compile(r"^[/\\]|^[A-Za-z]:|(^|[/\\])\.\.($|[/\\])")


class Link(Record):
    """A symbolic link. Its target counts from the folder that holds it."""

    name: str
    target: str


class Budget:
    """Counts what one source takes, and raises SourceError at the first limit that it passes."""

    def __init__(self) -> None:
        self._deadline = time.monotonic() + MAX_SECONDS
        self._entries = self._bytes = 0

    def add_entry(self, size: int = 0) -> None:
        self._entries += 1
        if self._entries > MAX_SOURCE_FILES:
            raise SourceError(f"it has more than {MAX_SOURCE_FILES:,} files; {_USE_A_COPY}")
        if size > MAX_FILE_BYTES:
            raise SourceError(f"it has a file of more than {MAX_FILE_BYTES >> 20} MiB; {_USE_A_COPY}")
        self.add_bytes(size)

    def add_bytes(self, size: int) -> None:
        self._bytes += size
        if self._bytes > MAX_SOURCE_BYTES:
            raise SourceError(f"it is larger than {MAX_SOURCE_BYTES >> 20} MiB; {_USE_A_COPY}")
        if time.monotonic() > self._deadline:
            raise SourceError(f"it took more than {MAX_SECONDS} s to read; try again, or {_USE_A_COPY}")


def spool() -> SpooledTemporaryFile[bytes]:
    """Return a buffer that moves to a nameless temporary file as it grows."""
    return SpooledTemporaryFile(_SPOOLED_IN_MEMORY)


def spool_fault(error: OSError) -> SourceError:
    return SourceError(f"the temporary folder cannot be written ({error.strerror}); make room, or set TMPDIR")


def bounded(entries: Iterable[SourceFile | Link]) -> Iterator[SourceFile]:
    """Yield the files under normal names, and then a copy of each file that a link leads to.

    A name that leaves the folder refuses the source. A link that leaves it, dangles or loops is left out,
    since real repositories hold such links where nothing reads them.
    """
    budget, links = Budget(), dict[str, str]()
    places: dict[str, tuple[int, int]] = {}
    try:
        with spool() as contents:
            for entry in entries:
                if isinstance(entry, Link):
                    budget.add_entry()
                    links[_normal(entry.name)] = entry.target if len(entry.target) <= MAX_NAME_LENGTH else "/"
                    continue
                name, data = _normal(entry[0]), entry[1]
                budget.add_entry(len(data))
                places[name] = contents.tell(), contents.write(data)
                yield name, data
            for name, original in _Tree(places, links, budget).copies():
                start, size = places[original]
                budget.add_bytes(size)
                contents.seek(start)
                yield _normal(name), contents.read(size)
    except OSError as error:
        raise spool_fault(error) from None


def _normal(name: str) -> str:
    normal = posixpath.normpath(name)
    if _LEAVES_FOLDER.search(normal):
        raise SourceError(f"its entry {name[:100]!r} lies outside its folder; tell its publisher")
    if normal == "." or "\0" in normal or len(normal) > MAX_NAME_LENGTH:
        raise SourceError(f"its entry {name[:100]!r} has no usable name; tell its publisher")
    return normal


class _Tree:
    """The names of a source's files and links."""

    def __init__(self, files: Iterable[str], links: dict[str, str], budget: Budget) -> None:
        self._files = set(files)
        self._names = sorted({*self._files, *links})
        self._budget = budget
        if clash := next((name for name in self._names if name in self._files and self._under(name)), None):
            raise SourceError(f"its entry {clash[:100]!r} is both a file and a folder; tell its publisher")
        # A file or folder of the same name takes a link's place.
        self._links = {
            name: target
            for name, target in links.items()
            if name not in self._files and not self._under(name)
        }

    def copies(self) -> Iterator[tuple[str, str]]:
        """Yield each name that leads through a link, with the file that it stands for."""
        # The third part holds the links on the way. A folder that contains one of them would never end.
        pending = [(name, name, tuple[str, ...]()) for name in self._links]
        while pending:
            name, entry, passed = pending.pop()
            self._budget.add_bytes(0)
            real = self._real(entry)
            passed = (*passed, entry)
            if real in self._files:
                yield name, real
            elif real and not any(link.startswith(f"{real}/") for link in passed):
                for inner in self._under(real):
                    self._budget.add_entry()
                    pending.append((_normal(name + inner.removeprefix(real)), inner, passed))

    def _under(self, folder: str) -> list[str]:
        # "0" is the character after "/".
        return self._names[bisect_left(self._names, f"{folder}/") : bisect_left(self._names, f"{folder}0")]

    def _real(self, name: str) -> str | None:
        """Return the path with no link in it, or None if it leaves the source or loops."""
        done, rest, followed = list[str](), name.split("/")[::-1], 0
        while rest:
            part = rest.pop()
            if part == "..":
                if not done:
                    return None
                done.pop()
            elif (target := self._links.get("/".join((*done, part)))) is not None:
                followed += 1
                if followed > _MAX_LINKS_IN_A_PATH or target.startswith("/"):
                    return None
                rest += target.split("/")[::-1]
            elif part not in ("", "."):
                done.append(part)
        return "/".join(done)
