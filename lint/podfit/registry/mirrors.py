"""Which registry to ask about an image: the one that the nodes pull it from."""

from collections.abc import Mapping

from podfit.model.reference import DOCKER_HUB, ImageRef, parse_reference
from podfit.oci.content import ImageError


def pulled_from(ref: ImageRef, mirrors: Mapping[str, str]) -> ImageRef:
    """The mirror with the longest matching upstream, and of those the first. `ref` if it is a mirror's."""
    if any(ref.repository.startswith(f"{prefix}/") for prefix in mirrors):
        return ref
    upstreams = {prefix: _normal(upstream) for prefix, upstream in mirrors.items()}
    matching = (prefix for prefix in mirrors if ref.repository.startswith(f"{upstreams[prefix]}/"))
    prefix = max(matching, key=lambda one: len(upstreams[one]), default=None)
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
