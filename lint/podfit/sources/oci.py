"""Fetches Helm charts, and the artifacts of Flux and Argo CD, from OCI registries."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress

from podfit.files.source_store import MAX_SOURCE_BYTES
from podfit.model.record import replace
from podfit.model.reference import DOCKER_HUB, ImageRef, is_digest, parse_reference
from podfit.model.source import Pin, Source
from podfit.oci.artifacts import Artifact, Layer, read_artifact
from podfit.oci.content import NotFoundError, read_blob_document, verified
from podfit.oci.once import Once
from podfit.registry.client import Repository
from podfit.sources.archives import files_in_archive, files_in_chart
from podfit.sources.fetcher import Network, SourceError, SourceFile
from podfit.sources.mirrors import mirrored
from podfit.sources.oci_tags import tag_in_range, tag_to_try
from podfit.sources.versions import is_constraint, parse_version

_CHART_CONFIG = "application/vnd.cncf.helm.config.v1+json"
# Early releases of helm pushed the second type.
_CHART_LAYERS = ("application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip")
_PROVENANCE_LAYER = "application/vnd.cncf.helm.chart.provenance.v1.prov"
_ADDRESS = re.compile(r"(?i:oci://)?([^/]*)/(.*)", re.S)


class OciFetcher:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._artifacts: Once[Artifact] = Once()
        self._tags: Once[list[str]] = Once()

    def resolve(self, source: Source) -> Pin:
        repository = self._repository(source)
        reference, artifact = self._find(repository, _with_version_from_url(source))
        # A source that can never be read is refused before it is pinned.
        _chosen_layer(source, artifact)
        tag = "" if is_digest(reference) else reference
        if artifact.config.media_type != _CHART_CONFIG:
            return Pin(tag, artifact.digest)
        if parse_version(version := tag.replace("_", "+")):
            return Pin(version, artifact.digest)
        stated = str(read_blob_document(repository, artifact.config.digest).value.get("version"))
        return Pin(stated if parse_version(stated) else tag, artifact.digest)

    def files(self, source: Source, pin: Pin) -> Iterator[SourceFile]:
        repository = self._repository(source)
        layer = _chosen_layer(source, self._artifact(repository, checked_digest(pin.digest)))
        with closing(verified(repository.blob(layer.digest), layer.digest, MAX_SOURCE_BYTES)) as chunks:
            if source.kind == "helm":
                yield from files_in_chart(chunks)
            else:
                yield from files_in_archive(chunks, strip_top=False)

    def close(self) -> None:
        """Nothing is kept outside memory."""

    def _repository(self, source: Source) -> Repository:
        ref = in_mirror(_reference_in(source.url), self._network)
        return self._network.registries.repository(ref, helm_first=True)

    def _find(self, repository: Repository, source: Source) -> tuple[str, Artifact]:
        """Return the tag or digest that the constraint stands for, with its artifact."""
        if source.by == "digest":
            return source.constraint, self._artifact(repository, checked_digest(source.constraint))
        if tag := tag_to_try(source):
            may_be_range = source.by != "tag" and is_constraint(source.constraint)
            with suppress(*([NotFoundError] if may_be_range else [])):
                return tag, self._artifact(repository, tag)
        tag = tag_in_range(source, self._tags.get(repository, repository.tags))
        return tag, self._artifact(repository, tag)

    def _artifact(self, repository: Repository, reference: str) -> Artifact:
        artifact = self._artifacts.get((repository, reference), lambda: read_artifact(repository, reference))
        return self._artifacts.get((repository, artifact.digest), lambda: artifact)


def in_mirror(ref: ImageRef, network: Network) -> ImageRef:
    """Return the repository to ask, which is the reference's own if it has no mirror."""
    return _reference_in(mirrored(f"oci://{ref.repository}", network))


def checked_digest(text: str) -> str:
    if not is_digest(text):
        raise SourceError(
            f"{text[:150]!r} is not a digest; write sha256: and 64 lower-case hexadecimal digits"
        )
    return text


def _reference_in(url: str) -> ImageRef:
    """Parse an oci:// URL. Unlike an image's name it always starts with a host, even one with no dot."""
    match = _ADDRESS.fullmatch(url)
    try:
        if match is None or not match[1]:
            raise ValueError("it needs a host and a path")
        host = DOCKER_HUB if match[1] == "registry-1.docker.io" else match[1].lower()
        is_bare = not re.search("[.:]", host)
        ref = parse_reference(f"{host}:443/{match[2]}" if is_bare else f"{host}/{match[2]}")
    except ValueError as error:
        raise SourceError(f"the URL names no OCI repository ({error}); write oci://HOST/PATH") from None
    return replace(ref, host=host if is_bare else ref.host, tag=ref.tag if f":{ref.tag}" in match[2] else "")


def _with_version_from_url(source: Source) -> Source:
    """Return the source with the tag or digest that helm also takes from the URL, or from VERSION@DIGEST."""
    ref = _reference_in(source.url)
    _, at, digest = source.constraint.rpartition("@")
    if ref.digest or at or is_digest(digest):
        return replace(source, by="digest", constraint=ref.digest or digest)
    if ref.tag and source.constraint.replace("+", "_") not in ("", ref.tag):
        raise SourceError(f'the URL names the tag "{ref.tag}", which is not the version; remove one of them')
    return replace(source, by="tag", constraint=ref.tag) if ref.tag else source


def _chosen_layer(source: Source, artifact: Artifact) -> Layer:
    wanted = _CHART_LAYERS if source.kind == "helm" else (source.media_type,) if source.media_type else ()
    for layer in artifact.layers:
        if (layer.media_type in wanted) if wanted else (layer.media_type != _PROVENANCE_LAYER):
            return layer
    if source.kind == "helm":
        raise SourceError("the artifact is not a Helm chart; check the URL, and that `helm push` made it")
    if wanted:
        raise SourceError(f"the artifact has no layer of type {wanted[0]!r}; correct the layer selector")
    raise SourceError("the artifact has no layer with files; push it again")
