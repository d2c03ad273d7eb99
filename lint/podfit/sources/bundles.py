"""Fetches Tekton bundles, in which each layer holds one object."""

import gzip
import io
import tarfile
import zlib
from collections.abc import Iterator

from podfit.model.reference import ImageRef, parse_reference
from podfit.model.source import Pin, Source
from podfit.oci.artifacts import Artifact, Layer, read_artifact
from podfit.oci.content import MAX_DOCUMENT_BYTES, verified
from podfit.oci.once import Once
from podfit.registry.client import Repository
from podfit.sources.archives import bounded
from podfit.sources.fetcher import Network, SourceError, SourceFile
from podfit.sources.oci import checked_digest, in_mirror

# Tekton refuses a bundle with more.
MAX_OBJECTS = 20
_ANNOTATIONS = ("dev.tekton.image.apiVersion", "dev.tekton.image.kind", "dev.tekton.image.name")


class BundleFetcher:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._artifacts: Once[Artifact] = Once()

    def resolve(self, source: Source) -> Pin:
        ref = _reference_of(source)
        repository = self._repository(ref)
        artifact = read_artifact(repository, ref.digest or ref.tag)
        _layers_by_name(artifact)
        self._artifacts.get((repository, artifact.digest), lambda: artifact)
        return Pin(ref.tag, artifact.digest)

    def files(self, source: Source, pin: Pin) -> Iterator[SourceFile]:
        repository, digest = self._repository(_reference_of(source)), checked_digest(pin.digest)
        artifact = self._artifacts.get((repository, digest), lambda: read_artifact(repository, digest))
        layers = _layers_by_name(artifact)
        yield from bounded((name, _object_in(repository, layer)) for name, layer in layers.items())

    def close(self) -> None:
        """Nothing is kept outside memory."""

    def _repository(self, ref: ImageRef) -> Repository:
        return self._network.registries.repository(in_mirror(ref, self._network))


def _reference_of(source: Source) -> ImageRef:
    separator = "@" if source.by == "digest" else ":"
    try:
        return parse_reference(
            f"{source.url}{separator}{source.constraint}" if source.constraint else source.url
        )
    except ValueError as error:
        raise SourceError(f"the bundle's name is not valid ({error}); correct it") from None


def _layers_by_name(artifact: Artifact) -> dict[str, Layer]:
    """Return each layer under its KIND/NAME.yaml, and raise for a bundle that Tekton refuses."""
    if len(artifact.layers) > MAX_OBJECTS:
        raise _refusal(f"it has more than {MAX_OBJECTS} layers")
    layers: dict[str, Layer] = {}
    for layer in artifact.layers:
        if missing := [key for key in _ANNOTATIONS if not isinstance(layer.annotations.get(key), str)]:
            raise _refusal(f"a layer lacks the annotation {missing[0]}")
        _, kind, name = (layer.annotations[key] for key in _ANNOTATIONS)
        if kind != kind.lower().removesuffix("s"):
            raise _refusal(f"the kind {kind[:100]!r} is not in lower case and singular")
        # No object has a slash in its kind or name, and such a layer could pass for another one.
        if "/" not in kind + name:
            layers.setdefault(f"{kind}/{name}.yaml", layer)
    return layers


def _refusal(reason: str) -> SourceError:
    return SourceError(f"Tekton takes this for no bundle, since {reason}; push it with `tkn bundle push`")


def _object_in(repository: Repository, layer: Layer) -> bytes:
    """Return the first entry of a tar archive, or else the whole layer."""
    data = b"".join(verified(repository.blob(layer.digest), layer.digest, MAX_DOCUMENT_BYTES))
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_DOCUMENT_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise _refusal("a layer cannot be unpacked") from None
    if len(data) > MAX_DOCUMENT_BYTES:
        raise SourceError(f"an object is larger than {MAX_DOCUMENT_BYTES >> 20} MiB; tell its publisher")
    try:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
            first = archive.next()
    except (tarfile.TarError, ValueError, IndexError, OverflowError, RecursionError):
        return data
    return data[first.offset_data : first.offset_data + first.size] if first else data
