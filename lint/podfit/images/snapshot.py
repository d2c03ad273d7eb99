"""The snapshot: looking images up in it, and changing it safely."""

import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from podfit.files.locking import exclusively
from podfit.files.storage import read_file, write_atomically
from podfit.images.snapshot_format import FORMAT_VERSION, decode_record, encode_snapshot, is_well_formed
from podfit.model.errors import InputError
from podfit.model.image import Entry, ImageRecord
from podfit.model.record import replace
from podfit.model.reference import ImageRef, parse_reference
from podfit.model.span import Span
from podfit.syntax.json_text import load_json
from podfit.syntax.limits import MAX_FILE_BYTES
from podfit.syntax.schema import read_json
from podfit.syntax.text import TextFile

SNAPSHOT_NAME = "podfit.lock.json"


class Snapshot:
    """Records are built when they are asked for, since a check needs few of them."""

    def __init__(self, stored: Mapping[ImageRef, Any] | None = None) -> None:
        self._stored = stored or {}
        self._records: dict[ImageRef, ImageRecord] = {}
        self._by_repository: dict[str, list[ImageRef]] = {}
        for ref in self._stored:
            self._by_repository.setdefault(ref.repository, []).append(ref)

    def get(self, ref: ImageRef) -> ImageRecord | None:
        key = self.key_for(ref)
        return None if key is None else self._record(key)

    def key_for(self, ref: ImageRef) -> ImageRef | None:
        """The stored reference that answers for this one. As in a pull, a digest decides over the tag."""
        if ref in self._stored:
            return ref
        if not ref.digest:
            return None
        same = (
            key
            for key in self._keys(ref.repository)
            if ref.digest == (key.digest or self._stored[key].get("digest"))
        )
        return min(same, key=lambda key: not key.digest, default=None)

    def holder(self, ref: ImageRef) -> tuple[ImageRef, ImageRecord, Entry] | None:
        """A known index of which this digest is one entry; that of the reference's own tag if it will do."""
        if not ref.digest:
            return None
        for key in sorted(self._keys(ref.repository), key=lambda key: key.tag != ref.tag):
            record = self._record(key)
            if record.holds(ref.digest):
                return key, record, next(entry for entry in record.entries if entry.digest == ref.digest)
        return None

    def references(self) -> list[ImageRef]:
        return sorted(self._stored, key=str)

    def tags(self, repository: str) -> list[ImageRef]:
        """The repository's references that have no digest."""
        return [key for key in self._keys(repository) if not key.digest]

    def records(self) -> dict[ImageRef, ImageRecord]:
        return {key: self._record(key) for key in self.references()}

    def _keys(self, repository: str) -> list[ImageRef]:
        return sorted(self._by_repository.get(repository, ()))

    def _record(self, key: ImageRef) -> ImageRecord:
        if key not in self._records:
            self._records[key] = decode_record(self._stored[key])
        return self._records[key]


def load_snapshot(root: Path) -> Snapshot:
    location = root / SNAPSHOT_NAME
    return parse_snapshot(read_file(location, SNAPSHOT_NAME)) if os.path.lexists(location) else Snapshot()


def parse_snapshot(file: TextFile) -> Snapshot:
    document = load_json(file)
    if not is_well_formed(document):
        version = document.get("version") if isinstance(document, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(
                f"the snapshot has format version {version}, and this podfit reads up to "
                f"{FORMAT_VERSION}; upgrade podfit",
                _place_of_key(file, "version"),
            )
        document = read_json(file, "snapshot")
    stored = {}
    for name, image in document["images"].items():
        try:
            stored[parse_reference(name)] = image
        except ValueError as error:
            raise InputError(
                f'"{name}" is not an image reference: {error}', _place_of_key(file, name)
            ) from None
    return Snapshot(stored)


def _place_of_key(file: TextFile, key: str) -> Span:
    quoted = json.dumps(key)
    start = max(file.text.find(quoted), 0)
    return file.span(start, start + len(quoted))


def update_snapshot(
    root: Path, records: Mapping[ImageRef, ImageRecord], remove: Collection[ImageRef] = ()
) -> bool:
    """Merge into the file as it is now, so that concurrent runs lose nothing. True if it changed."""
    with exclusively(root / SNAPSHOT_NAME):
        before = load_snapshot(root).records()
        after = {ref: record for ref, record in before.items() if ref not in remove}
        after |= {ref: with_scans_of(before.get(ref), record) for ref, record in records.items()}
        after |= _indexes_still_needed({ref: before[ref] for ref in records if ref in before}, after)
        if after == before:
            return False
        data = encode_snapshot(after)
        if len(data) > MAX_FILE_BYTES:
            raise InputError(f"the snapshot would be over the limit of {MAX_FILE_BYTES >> 20} MiB; prune it")
        write_atomically(root / SNAPSHOT_NAME, data)
        return True


def with_scans_of(old: ImageRecord | None, new: ImageRecord) -> ImageRecord:
    """A digest fixes a manifest's layers, so its scan outlives a refresh of the tag."""
    scans = {(e.digest, e.platform): e.scan for e in (old.entries if old else ()) if e.digest and e.scan}
    entries = (replace(e, scan=e.scan or scans.get((e.digest, e.platform))) for e in new.entries)
    return replace(new, entries=tuple(entries))


def _indexes_still_needed(
    replaced: Mapping[ImageRef, ImageRecord], after: Mapping[ImageRef, ImageRecord]
) -> dict[ImageRef, ImageRecord]:
    """When a tag moves on, its old index stays under its digest if only that explains a pinned manifest."""
    held = {(ref.repository, e.digest) for ref, one in after.items() if one.is_index for e in one.entries}
    orphans = {(ref.repository, ref.digest) for ref in after if ref.digest} - held
    return {
        replace(ref, digest=old.digest): old
        for ref, old in replaced.items()
        if old.is_index and old.digest and any((ref.repository, e.digest) in orphans for e in old.entries)
    }
