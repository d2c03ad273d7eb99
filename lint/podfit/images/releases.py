"""The bundled table of Argo's and Tekton's images, and their known defects."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from podfit.data import table
from podfit.images.evidence import Evidence
from podfit.model.image import Entry
from podfit.model.platform import OPERATING_SYSTEMS, Platform
from podfit.model.record import Record
from podfit.model.reference import ImageRef
from podfit.model.version import Version, format_version, in_range, parse_version

_TAG = re.compile(r"(v\d{1,6}\.\d{1,6}\.\d{1,6})(?:-rc\d+)?(.*)", re.ASCII)


class Release(Record):
    """One of a product's own images. A third party's image that it pins has the first release to pin it."""

    product: str
    image: str
    version: Version
    tag: str = ""
    suffix: str = ""

    @property
    def product_title(self) -> str:
        return str(table("releases")[self.product]["title"])


def stock_image(product: str, image: str, version: Version) -> str:
    """The reference that this release uses unless told otherwise; empty if the table cannot say."""
    entry = table("releases")[product]["images"][image]
    for row in entry["releases"]:
        if "reference" in row and in_range(version, row):
            return str(row["reference"])
    repository = next((row["name"] for row in entry["repositories"] if in_range(version, row)), None)
    return f"{repository}:{format_version(version)}" if repository else ""


def identify(ref: ImageRef) -> Release | None:
    """None for a floating tag, or a vendor's rebuild under another name."""
    by_repository, by_digest = _lookup_tables()
    if ref.digest in by_digest:
        return by_digest[ref.digest]
    match = _TAG.fullmatch(ref.tag)
    version = parse_version(match[1]) if match else None
    if ref.repository not in by_repository or match is None or version is None:
        return None
    return Release(*by_repository[ref.repository], version, ref.tag, match[2])


def release_evidence(release: Release) -> Evidence | None:
    tag = release.tag or format_version(release.version)
    for row in table("releases")[release.product]["images"][release.image]["releases"]:
        in_row = row.get("suffix", "") == release.suffix and in_range(release.version, row)
        if row["tag"] == tag if "tag" in row else in_row:
            return _evidence(release, row)
    return None


def listed_versions(product: str) -> list[Version]:
    """The releases at which something changes: the only ones that the tables show to exist."""
    rows = [row for image in table("releases")[product]["images"].values() for row in image["releases"]]
    rows += [row for row in table("defects") if row["product"] == product]
    names = (row.get(key, "") for row in rows for key in ("from", "to", "tag", "fixed"))
    return sorted({version for name in names if "-" not in name and (version := parse_version(name))})


def images_in_every_pod(product: str) -> list[str]:
    return [name for name, entry in table("releases")[product]["images"].items() if entry.get("inEveryPod")]


def defects(release: Release, platform: Platform) -> Iterator[Any]:
    """The rows of defects.json for this image on this platform."""
    for row in table("defects"):
        if (
            (row["product"], row["image"]) == (release.product, release.image)
            and row["platform"] == f"{platform.os}/{platform.architecture}"
            and any(in_range(release.version, bounds) for bounds in row["ranges"])
        ):
            yield row


def _evidence(release: Release, row: Any) -> Evidence | None:
    silent_on = frozenset(os for os in OPERATING_SYSTEMS if row[os] is None)
    if len(silent_on) == len(OPERATING_SYSTEMS):
        return None
    platforms = [Platform("linux", architecture) for architecture in row["linux"] or ()]
    platforms += [Platform("windows", "amd64", "", build) for build in row["windows"] or ()]
    source = f"podfit's table of {release.product_title} releases"
    is_index = True if len(platforms) > 1 else None
    return Evidence("table", source, tuple(map(Entry, platforms)), is_index, silent_on)


@cache
def _lookup_tables() -> tuple[dict[str, tuple[str, str]], dict[str, Release]]:
    by_repository: dict[str, tuple[str, str]] = {}
    by_digest: dict[str, Release] = {}
    for product, entry in table("releases").items():
        for image, rows in entry["images"].items():
            by_repository.update({row["name"]: (product, image) for row in rows["repositories"]})
            for row in rows["releases"]:
                if "reference" in row and (version := parse_version(row["from"])):
                    by_digest.setdefault(row["reference"].partition("@")[2], Release(product, image, version))
    return by_repository, by_digest
