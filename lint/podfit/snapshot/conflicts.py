"""Merges the two sides of a git conflict in the snapshot."""

from collections.abc import Mapping
from pathlib import Path

from podfit.files.files import Files
from podfit.files.locking import exclusively
from podfit.files.stored_json import conflict_sides
from podfit.images.snapshot import (
    SNAPSHOT_NAME,
    indexes_still_needed,
    parse_snapshot,
    read_snapshot_file,
    with_scans_of,
    write_snapshot,
)
from podfit.images.snapshot_format import encode_snapshot
from podfit.model.image import ImageRecord
from podfit.model.record import Record
from podfit.model.reference import ImageRef
from podfit.syntax.text import TextFile


class SnapshotConflict(Record):
    ours: Mapping[ImageRef, ImageRecord]
    theirs: Mapping[ImageRef, ImageRecord]

    def disputed(self) -> list[ImageRef]:
        """Return the images whose record must come from the registry, since neither side can be trusted."""
        ours, theirs = _unmatched(self.ours, self.theirs), _unmatched(self.theirs, self.ours)
        # git merges lines, not records. If it has put the same lines under one name on our side and another
        # name on theirs, then one of the two images has the other's platforms.
        shared = _digests(ours) & _digests(theirs)
        mixed = {ref for side in (ours, theirs) for ref in side if shared & _digests({ref: side[ref]})}
        return sorted((ours.keys() & theirs.keys()) | mixed, key=str)

    def merged(self, resolved: Mapping[ImageRef, ImageRecord]) -> dict[ImageRef, ImageRecord]:
        """Return the records of both sides, with `resolved` in place of the disputed ones."""
        records = {**self.theirs, **self.ours, **resolved}
        for side in (self.ours, self.theirs):
            records |= {ref: with_scans_of(side[ref], records[ref]) for ref in side}
        for side in (self.ours, self.theirs):
            records |= indexes_still_needed({ref: side[ref] for ref in resolved if ref in side}, records)
        return records


def read_conflict(root: Path) -> SnapshotConflict | None:
    """Return None if the project's snapshot has no conflict markers."""
    file = read_snapshot_file(root)
    sides = conflict_sides(file) if file else None
    if sides is None:
        return None
    ours, theirs = (parse_snapshot(side).records() for side in sides)
    return SnapshotConflict(ours, theirs)


def lay_over_conflict(files: Files) -> SnapshotConflict | None:
    """Let the project see both sides of a conflict, since pods are judged only with a readable snapshot."""
    conflict = read_conflict(files.root)
    if conflict:
        provisional = encode_snapshot(conflict.merged({})).decode()
        files.set_buffer(SNAPSHOT_NAME, TextFile(SNAPSHOT_NAME, provisional))
    return conflict


def save_merged(root: Path, conflict: SnapshotConflict, resolved: Mapping[ImageRef, ImageRecord]) -> None:
    """Replace the conflict, unless a concurrent run has already done so."""
    with exclusively(root / SNAPSHOT_NAME):
        if read_conflict(root) == conflict:
            write_snapshot(root, conflict.merged(resolved))


def _unmatched(
    side: Mapping[ImageRef, ImageRecord], other: Mapping[ImageRef, ImageRecord]
) -> dict[ImageRef, ImageRecord]:
    """Return the records that the other side lacks or contradicts. A missing scan contradicts nothing."""
    return {
        ref: record
        for ref, record in side.items()
        if ref not in other or with_scans_of(other[ref], record) != with_scans_of(record, other[ref])
    }


def _digests(records: Mapping[ImageRef, ImageRecord]) -> set[str]:
    of_entries = {entry.digest for record in records.values() for entry in record.entries}
    return (of_entries | {record.digest for record in records.values()}) - {""}
