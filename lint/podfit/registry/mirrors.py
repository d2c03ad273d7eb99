"""Chooses the registry to ask about an image, which is the one that the nodes pull it from."""

from collections.abc import Mapping

from podfit.model.reference import DOCKER_HUB, ImageRef, parse_reference
from podfit.oci.content import ImageError


def pulled_from(ref: ImageRef, mirrors: Mapping[str, str]) -> ImageRef:
    """Return the image's reference in its mirror, or `ref` if it has no mirror or already names one."""
    found = mirror_of(ref.repository, mirrors)
    if found is None or any(ref.repository.startswith(f"{prefix}/") for prefix in mirrors):
        return ref
    prefix, upstream = found
    try:
        return parse_reference(prefix + str(ref).removeprefix(upstream))
    except ValueError as error:
        raise ImageError(
            f'the mirror "{prefix}" gives no valid reference ({error}); correct `mirrors`'
        ) from None


def mirror_of(location: str, mirrors: Mapping[str, str]) -> tuple[str, str] | None:
    """Return the mirror and the upstream that HOST/PATH lies under.

    The mirror with the longest matching upstream wins, and of those the first.
    """
    pairs = ((prefix, normal_location(upstream)) for prefix, upstream in mirrors.items())
    matching = (pair for pair in pairs if location.startswith(f"{pair[1]}/"))
    return max(matching, key=lambda pair: len(pair[1]), default=None)


def normal_location(location: str) -> str:
    host, slash, path = location.partition("/")
    return f"{DOCKER_HUB if host in ('index.docker.io', 'registry-1.docker.io') else host}{slash}{path}"
