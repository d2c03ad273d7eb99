"""Reads the manifest of an artifact: a chart, a folder of manifests or a Tekton bundle."""

from collections.abc import Mapping
from typing import Any

from podfit.model.record import Record
from podfit.oci import documents
from podfit.oci.content import Blob, ImageError, Store

_MAX_NESTED_INDEXES = 4


class Layer(Record):
    digest: str
    media_type: str
    annotations: Mapping[str, Any]


class Artifact(Record):
    # This is the digest that the tag names, which may be that of an index.
    digest: str
    config: Layer
    layers: tuple[Layer, ...]


def read_artifact(store: Store, reference: str) -> Artifact:
    top = store.manifest(reference)
    try:
        manifest = _manifest_under(store, top)
        layers = tuple(map(_layer, documents.list_at(manifest, "layers")))
        return Artifact(top.digest, _layer(documents.mapping_at(manifest, "config")), layers)
    except ValueError as error:
        raise ImageError(f"the manifest is not valid ({error}); push it again") from None


def _manifest_under(store: Store, document: Blob) -> Any:
    """Choose from an index as Flux and Tekton do: the first entry for linux/amd64 or with no platform."""
    for _ in range(_MAX_NESTED_INDEXES):
        if not documents.is_index(document.value):
            return document.value
        entries = documents.list_at(document.value, "manifests")
        chosen = next(filter(_has_default_platform, entries), None)
        if chosen is None:
            raise ImageError("the index has no entry for linux/amd64 or for any platform; name one by digest")
        document = store.manifest(_layer(chosen).digest)
    raise ValueError("its indexes are nested too deeply")


def _has_default_platform(entry: Any) -> bool:
    platform = documents.read_platform(documents.mapping_at(entry, "platform"))
    return platform is None or (platform.os, platform.architecture) == ("linux", "amd64")


def _layer(descriptor: Any) -> Layer:
    digest = documents.digest_at(descriptor, "digest")
    if not digest:
        raise ValueError("a descriptor has no digest")
    media_type = documents.text_at(descriptor, "mediaType")
    return Layer(digest, media_type, documents.mapping_at(descriptor, "annotations"))
