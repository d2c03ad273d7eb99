"""The images that a project uses, and the snapshot's records that they rely on."""

from collections.abc import Mapping

from msgspec import Struct

from podfit.images.names import public_mirrors
from podfit.images.snapshot import Snapshot
from podfit.model.image import ImageRecord
from podfit.model.record import field, replace
from podfit.model.reference import ImageRef


class UsedImages(Struct):
    # Each image, with the `mirrors` of a cluster that runs it.
    images: dict[ImageRef, Mapping[str, str]] = field(default_factory=dict)
    # Images whose names are only known at run time, or not written anywhere.
    unknown: int = 0
    # Files, folders and renders that could not be read, and so may use more images.
    unread: list[str] = field(default_factory=list)

    def missing(self, snapshot: Snapshot, need_digests: bool = False) -> list[ImageRef]:
        """A scan needs each entry's digest, which an import may lack."""
        return [
            ref
            for ref in self.images
            if (record := snapshot.get(ref)) is None
            or (need_digests and not all(entry.digest for entry in record.entries))
            or _has_a_new_tag(ref, record, snapshot)
        ]

    def borrowed(self, snapshot: Snapshot) -> dict[ImageRef, ImageRecord]:
        """The digests that another reference's record answers for. They would be lost when its tag moves."""
        return {
            ref: record
            for ref in self.images
            if (record := snapshot.get(ref))
            and snapshot.key_for(ref) != ref
            and not _has_a_new_tag(ref, record, snapshot)
        }

    def named(self, names: Mapping[str, ImageRef], snapshot: Snapshot) -> list[ImageRef]:
        """A name that is written with no tag stands for every known reference of its repository."""
        known = [*self.images, *snapshot.references()]
        refs = []
        for name, ref in names.items():
            whole_repository = not (ref.digest or name.endswith(f":{ref.tag}"))
            refs += [one for one in known if whole_repository and one.repository == ref.repository] or [ref]
        return list(dict.fromkeys(refs))

    def unused(self, snapshot: Snapshot) -> list[ImageRef]:
        needed: set[ImageRef | None] = set()
        for ref, mirrors in self.images.items():
            needed |= _relied_on(ref, snapshot)
            if snapshot.get(ref) is None:
                needed |= _relied_on(ref.upstream(mirrors).upstream(public_mirrors()), snapshot)
        return [ref for ref in snapshot.references() if ref not in needed]


def _has_a_new_tag(ref: ImageRef, record: ImageRecord, snapshot: Snapshot) -> bool:
    """Whether a known manifest is pinned beside a tag that nobody has asked about, and may have an index."""
    borrowed = snapshot.key_for(ref) != ref
    return bool(ref.tag) and borrowed and not record.is_index and not snapshot.get(replace(ref, digest=""))


def _relied_on(ref: ImageRef, snapshot: Snapshot) -> set[ImageRef | None]:
    record, holder = snapshot.get(ref), snapshot.holder(ref)
    pins_a_manifest = ref.digest and not (record and record.is_index)
    return {
        snapshot.key_for(ref),
        holder[0] if holder else None,
        replace(ref, digest="") if pins_a_manifest else None,
    }
