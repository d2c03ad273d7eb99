"""The snapshot's record of one image."""

from podfit.model.platform import Platform
from podfit.model.record import Record


class Executable(Record):
    """A program in an image that is built for another CPU than the image's entry says."""

    path: str
    architecture: str
    # These other absolute paths lead to it through symbolic or hard links.
    links: tuple[str, ...] = ()


class Scan(Record):
    """The result of scanning one entry's layers, with the parts of its config that decide what runs."""

    # These programs are built for another CPU.
    foreign: tuple[Executable, ...] = ()
    entrypoint: tuple[str, ...] = ()
    cmd: tuple[str, ...] = ()
    search_path: tuple[str, ...] = ()
    working_dir: str = ""
    # These other programs on PATH have the name of a foreign one, and may be found before it.
    shadows: tuple[str, ...] = ()
    # The paths of a Windows image are kept in lower case, with / and no drive.
    windows: bool = False


class Entry(Record):
    """One manifest of an image. `platform` is None if an index does not state it."""

    platform: Platform | None
    digest: str = ""
    os_features: tuple[str, ...] = ()
    scan: Scan | None = None


class ImageRecord(Record):
    """An index with its entries in order and no attestations, or a single manifest as one entry."""

    entries: tuple[Entry, ...]
    is_index: bool = True
    # It is empty if the imported text was not the registry's own bytes.
    digest: str = ""

    @property
    def platforms(self) -> tuple[Platform, ...]:
        """The distinct platforms that the entries state."""
        return tuple(dict.fromkeys(entry.platform for entry in self.entries if entry.platform))

    def holds(self, digest: str) -> bool:
        """Return whether this is an index and the digest names one of its entries."""
        return self.is_index and bool(digest) and any(entry.digest == digest for entry in self.entries)
