"""Windows releases, and the older images that their hosts accept."""

from functools import cache

from podfit.data import Row, load_table
from podfit.data.containerd_behaviour import ContainerdFeature


class WindowsRelease(Row):
    name: str
    build: str
    tags: tuple[str, ...]
    # The host and the image must have the same revision.
    same_revision: bool = False
    # The host and the image must both be below this revision, or both at or above it.
    breaking_revision: int = 0


class OlderImages(Row):
    """Hosts from one build on accept images from another build up to their own."""

    hosts_from: int
    images_from: int
    # The host's containerd must have this feature.
    containerd: ContainerdFeature


class WindowsTable(Row):
    releases: tuple[WindowsRelease, ...]
    # The first row that applies decides.
    older_images: tuple[OlderImages, ...]


@cache
def windows_table() -> WindowsTable:
    return load_table("windows", WindowsTable)
