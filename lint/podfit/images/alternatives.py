"""Other tags of an image, and releases of Argo and Tekton, that run where the present one does not."""

import re
from collections.abc import Iterable, Sequence

from podfit.images.catalog import record_evidence
from podfit.images.executables import foreign_programs
from podfit.images.matching import Host, Outcome, match
from podfit.images.releases import Release, defects_of, images_in_every_pod, listed_versions, release_evidence
from podfit.images.snapshot import Snapshot
from podfit.model.image import ImageRecord
from podfit.model.record import replace
from podfit.model.reference import ImageRef
from podfit.model.version import Version, format_version


def nearest_releases(release: Release, hosts: Sequence[Host]) -> tuple[Version | None, Version | None]:
    """The nearest older and the nearest newer release that are known to run on every one of these hosts."""
    # The suffix of a single-platform tag stays, so such a tag has no cure in another release.
    images = [
        release,
        *(Release(release.product, name, release.version) for name in images_in_every_pod(release.product)),
    ]
    working = [
        version
        for version in listed_versions(release.product)
        if all(_runs(replace(image, version=version, tag=""), hosts) for image in images)
    ]
    older = [version for version in working if version < release.version]
    newer = [version for version in working if version > release.version]
    return (older[-1] if older else None), (newer[0] if newer else None)


def release_advice(release: Release, hosts: Sequence[Host]) -> str:
    """`use Argo v3.4.8, the last release known to run there`; empty if the tables know none."""
    older, newer = nearest_releases(release, hosts)
    if newer:
        return f"use {release.product_title} {format_version(newer)}, the next release known to run there"
    if older:
        return f"use {release.product_title} {format_version(older)}, the last release known to run there"
    return ""


def fitting_tags(snapshot: Snapshot, ref: ImageRef, hosts: Sequence[Host]) -> list[ImageRef]:
    """The repository's other tags in the snapshot that run on every one of these hosts, nearest first."""
    # For a reference with a digest that includes its own tag, which may have gained platforms since.
    others = (tag for tag in snapshot.tags(ref.repository) if tag != ref)
    fitting = (tag for tag in others if (record := snapshot.get(tag)) and _fits(record, hosts))
    return sorted(fitting, key=lambda tag: _distance(ref.tag, tag.tag))


def _fits(record: ImageRecord, hosts: Iterable[Host]) -> bool:
    matches = (match(record_evidence(record), host) for host in hosts)
    return all(
        found.outcome is Outcome.FITS
        and not (found.entry and found.entry.scan and foreign_programs(found.entry.scan, (), ())[0])
        for found in matches
    )


def _distance(tag: str, other: str) -> tuple[object, ...]:
    """The same flavour before another, an upgrade before a downgrade, and the smallest step first."""
    mine, theirs = ([int(number) for number in re.findall(r"[0-9]+", one)] for one in (tag, other))
    flavours = [re.sub(r"[0-9.]+", "", one) for one in (tag, other)]
    is_older = theirs < mine
    step = [-number for number in theirs] if is_older else theirs
    return flavours[0] != flavours[1], not theirs, is_older, step, other


def _runs(release: Release, hosts: Iterable[Host]) -> bool:
    evidence = release_evidence(release)
    return all(
        match(evidence, host).outcome is Outcome.FITS
        and not any(defect.severity == "error" for defect in defects_of(release, host.platform))
        for host in hosts
    )
