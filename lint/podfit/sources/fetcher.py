"""What every kind of source must be able to do, and what its fetcher is given."""

from collections.abc import Callable, Iterator, Mapping
from typing import Protocol

from podfit.model.record import Record
from podfit.model.source import Pin, Source
from podfit.registry.client import Registries

# These are a file's normal path from the top of its source, and its content.
SourceFile = tuple[str, bytes]


class SourceError(Exception):
    """A source cannot be had. The message says why and what to do, and holds no credential."""


class Network(Record, eq=False, order=False):
    """The connections and settings that the fetchers of one run share."""

    # This also holds the command line's `access` and the HTTP `transport`.
    registries: Registries
    # This maps a mirror's HOST/PATH to the HOST/PATH that it stands for, as `mirrors` in the config does.
    mirrors: Mapping[str, str]
    # This takes a URL without its secrets, and returns it with the login or token that the project writes.
    as_written: Callable[[str], str] = str


class Fetcher(Protocol):
    """One fetcher serves all the threads of a run. Its methods raise SourceError or ImageError."""

    def resolve(self, source: Source) -> Pin:
        """Return what the source's constraint stands for now."""

    def files(self, source: Source, pin: Pin) -> Iterator[SourceFile]:
        """Yield the files that the pin names, and raise before the end if they differ from it.

        `resolve` may not have been called before. A chart has its Chart.yaml at the top.
        """

    def close(self) -> None:
        """Remove whatever was kept for the run."""
