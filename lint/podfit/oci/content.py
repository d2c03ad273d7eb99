"""Reads and verifies content by its digest, from a registry or an OCI layout alike."""

import hashlib
import json
from collections.abc import Generator, Iterable
from contextlib import closing
from typing import Any, Protocol

from podfit.model.record import Record
from podfit.oci import documents

# The distribution specification lets a registry refuse a manifest over 4 MiB. Configs hold build history.
MAX_DOCUMENT_BYTES = 8 * 1024 * 1024

Chunks = Generator[bytes, None, None]


class ImageError(Exception):
    """One image cannot be read. The message says why and what to do, and other images are not affected."""


class NotFoundError(ImageError):
    """The store has no such tag, manifest or blob."""


class Blob(Record):
    """A parsed JSON document with the digest of its bytes."""

    digest: str
    value: Any


class Store(Protocol):
    """A repository in a registry, or an OCI layout."""

    def manifest(self, reference: str) -> Blob:
        """Return the verified index or manifest of a tag or digest."""

    def blob(self, digest: str) -> Chunks:
        """Yield the bytes of a blob. The caller verifies them."""


def digest_of(data: bytes, like: str = "") -> str:
    """Hash the data with the algorithm of the digest `like`, or with SHA-256."""
    algorithm = like.partition(":")[0] or "sha256"
    return f"{algorithm}:{hashlib.new(algorithm, data).hexdigest()}"


def verified(chunks: Chunks, digest: str, limit: int) -> Chunks:
    """Yield the chunks, and raise at the end if they do not match the digest. Read them to the end."""
    algorithm, _, expected = digest.partition(":")
    hasher = hashlib.new(algorithm)
    with closing(chunks):
        for chunk in limited(chunks, limit):
            hasher.update(chunk)
            yield chunk
    if hasher.hexdigest() != expected:
        raise _mismatch(digest)


def limited(chunks: Iterable[bytes], limit: int) -> Chunks:
    """Yield the chunks, and raise once they pass `limit` bytes."""
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > limit:
            raise ImageError(f"the content is over its size limit of {limit:,} bytes; check what serves it")
        yield chunk


def parse_document(data: bytes, expected_digest: str) -> Blob:
    """Parse a JSON object, and verify it unless `expected_digest` is empty."""
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise ImageError(
            "the content is not a JSON document; check that no login page or proxy answers in its place"
        )
    # This test comes first, since a schema 1 digest leaves out the signatures and would never match.
    if "fsLayers" in value:
        raise ImageError(documents.SCHEMA_1_REFUSAL)
    digest = digest_of(data, expected_digest)
    if expected_digest and digest != expected_digest:
        raise _mismatch(expected_digest)
    return Blob(digest, value)


def read_blob_document(store: Store, digest: str) -> Blob:
    with closing(store.blob(digest)) as chunks:
        return parse_document(b"".join(limited(chunks, MAX_DOCUMENT_BYTES)), digest)


def _mismatch(digest: str) -> ImageError:
    return ImageError(
        f"the content does not match its digest {digest}; "
        "try again, then check the storage and any proxy on the way"
    )
