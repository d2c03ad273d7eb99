"""What the snapshot records about one image."""

from podfit.model.platform import Platform
from podfit.model.record import Record


class Executable(Record):
    """A program in an image that is built for another CPU than the image's entry says."""

    path: str
    architecture: str
    # Other absolute paths that lead to it through symbolic or hard links.
    links: tuple[str, ...] = ()


class Scan(Record):
    """What a layer scan found in one entry, with the parts of its config that decide what runs."""

    foreign: tuple[Executable, ...] = ()
    entrypoint: tuple[str, ...] = ()
    cmd: tuple[str, ...] = ()
    search_path: tuple[str, ...] = ()
    working_dir: str = ""
    # Other programs on PATH that have the name of a foreign one, and may be found before it.
    shadows: tuple[str, ...] = ()
    # The paths of a Windows image are kept in lower case, with / and no drive.
    windows: bool = False


class Entry(Record):
    """One manifest. `platform` is None where an index does not state it."""

    platform: Platform | None
    digest: str = ""
    os_features: tuple[str, ...] = ()
    scan: Scan | None = None


class ImageRecord(Record):
    """An index with its entries in order and no attestations, or a single manifest as one entry."""

    entries: tuple[Entry, ...]
    is_index: bool = True
    # Empty where the imported text was not the registry's own bytes.
    digest: str = ""

    @property
    def platforms(self) -> tuple[Platform, ...]:
        """The stated platforms, each once."""
        return tuple(dict.fromkeys(entry.platform for entry in self.entries if entry.platform))

    def holds(self, digest: str) -> bool:
        """Whether this is an index and the digest names one of its entries."""
        return self.is_index and bool(digest) and any(entry.digest == digest for entry in self.entries)
