"""The platforms of Argo's and Tekton's images, by release."""

from collections.abc import Mapping
from functools import cache

from podfit.data import Row, VersionRange, load_table


class PublishedRepository(VersionRange, kw_only=True):
    """A repository to which a range of releases was pushed."""

    name: str


class ReleasePlatforms(VersionRange, kw_only=True):
    """The platforms of an image in a range of releases, or under one `tag`."""

    # These are Linux architectures and Windows builds. None is unknown, and an empty tuple proves absence.
    linux: tuple[str, ...] | None
    windows: tuple[str, ...] | None
    tag: str = ""
    # The suffix follows the version in the tag, as "-nonroot" does.
    suffix: str = ""
    # The releases pin this image of a third party by digest.
    reference: str = ""


class ProductImage(Row):
    # In both lists, the first row that matches decides.
    repositories: tuple[PublishedRepository, ...]
    releases: tuple[ReleasePlatforms, ...]
    in_every_pod: bool = False


class Product(Row):
    title: str
    images: dict[str, ProductImage]


@cache
def products() -> Mapping[str, Product]:
    """Return the table by product: "argo" and "tekton"."""
    return load_table("releases", dict[str, Product])
