"""How an image differs from what the snapshot held."""

from collections.abc import Collection, Mapping

from podfit.images.snapshot import Snapshot
from podfit.model.image import ImageRecord
from podfit.model.platform import Platform
from podfit.model.record import Record, replace
from podfit.model.reference import ImageRef


class ImageChange(Record):
    ref: ImageRef
    old: ImageRecord | None
    new: ImageRecord
    # The reference that `old` belongs to, where a new tag or digest took its place in the project.
    replaces: ImageRef | None = None

    @property
    def lost(self) -> list[Platform]:
        # An entry that states no platform may be any of them.
        if any(entry.platform is None for entry in self.new.entries):
            return []
        return [platform for platform in offered(self.old) if platform not in offered(self.new)]

    @property
    def gained(self) -> list[Platform]:
        return [platform for platform in offered(self.new) if platform not in offered(self.old)]

    @property
    def unscanned(self) -> list[Platform]:
        """Those that had a scan, which does not hold for their new manifests."""
        kept = _scanned(self.new)
        return [one for one in offered(self.new) if one in _scanned(self.old) and one not in kept]

    @property
    def added(self) -> bool:
        return self.old is None or self.replaces is not None

    @property
    def moved(self) -> bool:
        """Whether the content is another. A digest that an import could not know is no difference."""
        if self.old is None or self.added:
            return False
        if self.old.digest and self.new.digest:
            return self.old.digest != self.new.digest
        before, after = (sorted(entry.digest for entry in one.entries) for one in (self.old, self.new))
        return all(before) and all(after) and before != after

    @property
    def changes_platforms(self) -> bool:
        return self.added or bool(self.lost or self.gained)


def differences(
    snapshot: Snapshot, records: Mapping[ImageRef, ImageRecord], retired: Collection[ImageRef] = ()
) -> list[ImageChange]:
    """Of the records that differ. A new reference is compared with the retired one that it succeeds."""
    stored = set(snapshot.references())
    found = []
    for ref in sorted(records, key=str):
        earlier = ref if ref in stored else _predecessor(ref, retired)
        old = snapshot.get(earlier) if earlier else None
        found.append(ImageChange(ref, old, records[ref], None if earlier == ref else earlier))
    return [one for one in found if one.changes_platforms or one.moved]


def _predecessor(ref: ImageRef, retired: Collection[ImageRef]) -> ImageRef | None:
    """None unless there is just one candidate."""
    siblings = [one for one in retired if one.repository == ref.repository]
    siblings = [one for one in siblings if one.tag == ref.tag] or siblings
    return siblings[0] if len(siblings) == 1 else None


def comparable(platform: Platform) -> Platform:
    """One spelling, and no Windows revision: that moves every month and decides nothing."""
    normal = platform.normalised()
    return replace(normal, os_version=normal.build if normal.os == "windows" else "")


def _scanned(record: ImageRecord | None) -> set[Platform]:
    entries = record.entries if record else ()
    return {comparable(entry.platform) for entry in entries if entry.platform and entry.scan}


def offered(record: ImageRecord | None) -> list[Platform]:
    return list(dict.fromkeys(map(comparable, record.platforms))) if record else []
