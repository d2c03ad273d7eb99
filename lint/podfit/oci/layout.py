"""Reads an OCI image layout, which is a folder or an uncompressed tar archive of one."""

import os
import tarfile
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from podfit.model.image import ImageRecord
from podfit.model.reference import ImageRef, parse_reference
from podfit.oci import documents
from podfit.oci.content import (
    MAX_DOCUMENT_BYTES,
    Blob,
    Chunks,
    ImageError,
    NotFoundError,
    limited,
    parse_document,
    read_blob_document,
)
from podfit.oci.resolve import record_of

_NAME_ANNOTATIONS = ("io.containerd.image.name", "org.opencontainers.image.ref.name")
_CHUNK_BYTES = 256 * 1024


def layout_at(location: Path) -> "OciLayout | None":
    """Open the layout at this path, or return None if it is some other file."""
    if os.path.isdir(location):  # noqa: PTH112 - Path's raises on a name that is too long
        return OciLayout(location)
    if location.name == "index.json" and location.with_name("oci-layout").is_file():
        return OciLayout(location.parent)
    with suppress(OSError, ValueError, tarfile.TarError):
        if location.is_file():
            with tarfile.open(location, "r:") as archive:
                members = {
                    member.name.removeprefix("./"): (member.offset_data, member.size)
                    for member in archive
                    if member.isreg()
                }
            return OciLayout(location, members)
    return None


class OciLayout:
    def __init__(self, location: Path, members: dict[str, tuple[int, int]] | None = None) -> None:
        self._location = location
        # For an archive, this holds the offset and size of each file.
        self._members = members

    def manifest(self, reference: str) -> Blob:
        return read_blob_document(self, reference)

    def blob(self, digest: str) -> Chunks:
        return self._read(f"blobs/{digest.replace(':', '/')}")

    def named_images(self) -> list[ImageRef]:
        """Return the images whose annotations hold a whole reference, and not only a tag."""
        refs = (_whole_name(descriptor) for descriptor in self._descriptors())
        return list(dict.fromkeys(ref for ref in refs if ref))

    def record(self, ref: ImageRef) -> ImageRecord:
        """Return the image with this digest, name or tag, or else the only image of the layout."""
        if ref.digest:
            return record_of(self, self.manifest(ref.digest))
        descriptors = self._descriptors()
        chosen = [descriptor for descriptor in descriptors if _whole_name(descriptor) == ref]
        chosen = chosen or [
            descriptor
            for descriptor in descriptors
            if ref.tag in _names(descriptor) and not _whole_name(descriptor)
        ]
        names = sorted({_names(descriptor)[0] for descriptor in descriptors if _names(descriptor)})
        if not chosen and len(names) > 1:
            raise ImageError(f"the layout has no image named {ref}; it has {', '.join(names)}")
        chosen = chosen or descriptors
        parsed = [documents.read_descriptor(descriptor) for descriptor in chosen]
        if len({descriptor.digest for descriptor in parsed}) == 1 and parsed[0].digest:
            return record_of(self, self.manifest(parsed[0].digest))
        if any(descriptor.platform is None for descriptor in parsed):
            raise ImageError("the layout holds several images with no names; give REF with its digest")
        # index.json is itself the image's index, though not in the bytes that a registry would serve.
        return record_of(self, Blob("", {"manifests": chosen}))

    def _descriptors(self) -> list[Any]:
        with closing(self._read("index.json")) as chunks:
            index = parse_document(b"".join(limited(chunks, MAX_DOCUMENT_BYTES)), "").value
        return [
            descriptor
            for descriptor in documents.list_at(index, "manifests")
            if documents.read_descriptor(descriptor).runnable
        ]

    def _read(self, name: str) -> Chunks:
        try:
            if self._members is None:
                location = self._location / name
                offset, size = 0, location.stat().st_size
            else:
                location = self._location
                offset, size = self._members[name]
            with location.open("rb") as stream:
                stream.seek(offset)
                while chunk := stream.read(min(size, _CHUNK_BYTES)):
                    size -= len(chunk)
                    yield chunk
        except (KeyError, FileNotFoundError):
            raise NotFoundError(
                f"{name} is missing; save a whole OCI layout, as `crane pull --format oci` does"
            ) from None
        except OSError as error:
            raise ImageError(f"{name} cannot be read: {error.strerror}") from None


def _names(descriptor: Any) -> list[str]:
    annotations = documents.mapping_at(descriptor, "annotations")
    return [name for key in _NAME_ANNOTATIONS if (name := documents.text_at(annotations, key))]


def _whole_name(descriptor: Any) -> ImageRef | None:
    for name in _names(descriptor):
        if "/" in name or ":" in name:
            with suppress(ValueError):
                return parse_reference(name)
    return None
