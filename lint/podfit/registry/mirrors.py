"""Chooses the registry to ask about an image, which is the one that the nodes pull it from."""

from collections.abc import Mapping

from podfit.model.reference import DOCKER_HUB, ImageRef, parse_reference
from podfit.oci.content import ImageError


def pulled_from(ref: ImageRef, mirrors: Mapping[str, str]) -> ImageRef:
    """Return the image's reference in its mirror, or `ref` if it has no mirror or already names one.

    The mirror with the longest matching upstream wins, and of those the first.
    """
    if any(ref.repository.startswith(f"{prefix}/") for prefix in mirrors):
        return ref
    upstreams = {prefix: _normal(upstream) for prefix, upstream in mirrors.items()}
    matching = (prefix for prefix in mirrors if ref.repository.startswith(f"{upstreams[prefix]}/"))
    prefix = max(matching, key=lambda prefix: len(upstreams[prefix]), default=None)
    if prefix is None:
        return ref
    try:
        return parse_reference(prefix + str(ref).removeprefix(upstreams[prefix]))
    except ValueError as error:
        raise ImageError(
            f'the mirror "{prefix}" gives no valid reference ({error}); correct `mirrors`'
        ) from None


def _normal(upstream: str) -> str:
    host, slash, path = upstream.partition("/")
    return f"{DOCKER_HUB if host in ('index.docker.io', 'registry-1.docker.io') else host}{slash}{path}"
