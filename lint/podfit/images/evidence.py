"""What is known about an image's platforms, and from where."""

from typing import Literal

from podfit.model.image import Entry
from podfit.model.platform import OPERATING_SYSTEMS, Platform
from podfit.model.record import Record

Basis = Literal["snapshot", "table", "name"]


class Evidence(Record):
    basis: Basis
    # Follows "by": "the snapshot".
    source: str
    # Outside the snapshot, an empty architecture or Windows version means that it is not known.
    entries: tuple[Entry, ...]
    # None where it is not known whether the reference names an index or one manifest.
    is_index: bool | None = True
    # The systems about which it says nothing.
    silent_on: frozenset[str] = frozenset()
    # It describes the image that this one mirrors. A mirror may hold fewer platforms, but not more.
    of_upstream: bool = False

    @property
    def platforms(self) -> tuple[Platform, ...]:
        return tuple(dict.fromkeys(entry.platform.normalised() for entry in self.entries if entry.platform))

    @property
    def only_os(self) -> str:
        """The one OS that the image can be for, if it is certain that there is just one."""
        systems = {entry.platform.os.lower() for entry in self.entries if entry.platform} | self.silent_on
        if any(entry.platform is None for entry in self.entries):
            systems.update(OPERATING_SYSTEMS)
        return systems.pop() if len(systems) == 1 else ""


def only_for(os: str, basis: Basis, source: str, os_version: str = "") -> Evidence:
    return Evidence(basis, source, (Entry(Platform(os, os_version=os_version)),), is_index=None)
