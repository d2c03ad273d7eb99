"""Follows an index or manifest in a store to the platforms that it offers."""

from collections.abc import Iterator
from typing import Any

from podfit.model.image import Entry, ImageRecord
from podfit.model.platform import Platform
from podfit.oci import documents
from podfit.oci.content import Blob, ImageError, Store, read_blob_document

MAX_NESTING = 4
# The limit is for one image with its nested indexes. The largest real indexes have a few dozen entries.
MAX_DESCRIPTORS = 512


def record_of(store: Store, document: Blob) -> ImageRecord:
    """Return the record of an index or manifest, fetching from the store whatever it does not state."""
    try:
        if not documents.is_index(document.value):
            entry = _manifest_entry(store, document) or Entry(None, document.digest)
            return ImageRecord((entry,), is_index=False, digest=document.digest)
        entries = tuple(_IndexWalk(store).entries(document.value, 0))
    except ValueError as error:
        raise malformed(error) from None
    if not entries:
        raise ImageError("the index lists no image; check the tag")
    return ImageRecord(entries, digest=document.digest)


def malformed(error: ValueError) -> ImageError:
    return ImageError(f"the image is malformed: {error}; push it again")


def read_config(store: Store, manifest: Any) -> Any:
    """Return a manifest's image config, or None for an artifact such as a Helm chart."""
    descriptor = documents.mapping_at(manifest, "config")
    digest = documents.digest_at(descriptor, "digest")
    if not digest:
        raise ValueError("it is neither an index nor a manifest with a config")
    if documents.text_at(descriptor, "mediaType") not in (
        "",
        "application/octet-stream",
        *documents.CONFIG_TYPES,
    ):
        return None
    return read_blob_document(store, digest).value


def _manifest_entry(store: Store, document: Blob) -> Entry | None:
    config = read_config(store, document.value)
    return None if config is None else documents.config_entry(config, document.digest)


class _IndexWalk:
    """Flattens an index. Only an entry that is an index, or that states no platform, costs a request."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._descriptors = 0

    def entries(self, index: Any, depth: int) -> Iterator[Entry]:
        descriptors = documents.runnable_descriptors(documents.list_at(index, "manifests"))
        self._descriptors += len(descriptors)
        if depth > MAX_NESTING or self._descriptors > MAX_DESCRIPTORS:
            raise ValueError(f"it has over {MAX_DESCRIPTORS} entries or {MAX_NESTING} nested indexes")
        for descriptor in descriptors:
            if not descriptor.digest:
                raise ValueError("an entry of its index has no digest")
            if descriptor.platform and descriptor.media_type not in documents.INDEX_TYPES:
                yield descriptor.entry()
                continue
            child = self._store.manifest(descriptor.digest)
            if documents.is_index(child.value):
                nested = self.entries(child.value, depth + 1)
                yield from (entry for entry in nested if _reachable(entry, descriptor.platform))
            elif (entry := _manifest_entry(self._store, child)) and not documents.is_placeholder(
                entry.platform
            ):
                yield entry


def _reachable(entry: Entry, gate: Platform | None) -> bool:
    """A node enters a nested index that states a platform only if it is of that platform."""
    if gate is None or entry.platform is None:
        return True
    inner, outer = entry.platform.normalised(), gate.normalised()
    return inner.os == outer.os and outer.architecture in ("", inner.architecture)
