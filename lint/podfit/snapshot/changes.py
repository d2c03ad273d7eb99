"""Compares an image's new record with what the snapshot held."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from podfit.images.snapshot import Snapshot
from podfit.model.image import Entry, ImageRecord
from podfit.model.platform import Platform
from podfit.model.record import Record, replace
from podfit.model.reference import ImageRef


class ImageChange(Record):
    ref: ImageRef
    old: ImageRecord | None
    new: ImageRecord
    # If `ref` has taken the place of another tag or digest in the project, `old` is that reference's record.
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
        """The platforms whose old scan does not hold for their new manifests."""
        stale = _scanned(self.old) - _scanned(self.new)
        return [platform for platform in offered(self.new) if platform in stale]

    @property
    def added(self) -> bool:
        return self.old is None or self.replaces is not None

    @property
    def moved(self) -> bool:
        """Whether the tag points to other content. A digest that an import left out is no difference."""
        if self.old is None or self.added:
            return False
        if self.old.digest and self.new.digest:
            return self.old.digest != self.new.digest
        before, after = (sorted(entry.digest for entry in record.entries) for record in (self.old, self.new))
        return all(before) and all(after) and before != after

    @property
    def changes_platforms(self) -> bool:
        return self.added or bool(self.lost or self.gained)


def differences(
    snapshot: Snapshot, records: Mapping[ImageRef, ImageRecord], retired: Collection[ImageRef] = ()
) -> list[ImageChange]:
    """Return a change for each record that differs from the snapshot's.

    `retired` are the stored references that the project no longer uses. A new reference is compared with the
    retired one of its tag, or else of its repository, if there is just one.
    """
    stored = set(snapshot.references())
    by_tag, by_repository = defaultdict(list), defaultdict(list)
    for ref in retired:
        by_tag[ref.repository, ref.tag].append(ref)
        by_repository[ref.repository].append(ref)
    changes = []
    for ref in sorted(records, key=str):
        predecessors = by_tag[ref.repository, ref.tag] or by_repository[ref.repository]
        if ref in stored:
            changes.append(ImageChange(ref, snapshot.get(ref), records[ref]))
        elif len(predecessors) == 1:
            (predecessor,) = predecessors
            changes.append(ImageChange(ref, snapshot.get(predecessor), records[ref], replaces=predecessor))
        else:
            changes.append(ImageChange(ref, None, records[ref]))
    return [change for change in changes if change.changes_platforms or change.moved]


def newly_scanned(before: Snapshot, records: Mapping[ImageRef, ImageRecord]) -> list[tuple[ImageRef, Entry]]:
    """Return the entries with a scan that the snapshot did not have."""
    return [
        (ref, entry)
        for ref in sorted(records, key=str)
        for entry in records[ref].entries
        if entry.scan and entry not in (before.get(ref) or ImageRecord(())).entries
    ]


def comparable(platform: Platform) -> Platform:
    """Normalise a platform, and drop its Windows revision, which moves every month."""
    normal = platform.normalised()
    return replace(normal, os_version=normal.build if normal.os == "windows" else "")


def _scanned(record: ImageRecord | None) -> set[Platform]:
    entries = record.entries if record else ()
    return {comparable(entry.platform) for entry in entries if entry.platform and entry.scan}


def offered(record: ImageRecord | None) -> list[Platform]:
    """Return a record's distinct platforms in comparable form."""
    return list(dict.fromkeys(map(comparable, record.platforms))) if record else []
