"""Chooses one release of Argo or Tekton for all that is wrong with a pod."""

from functools import lru_cache
from itertools import groupby

from podfit.data.releases import products
from podfit.data.step_lookup_behaviour import releases_that_change_lookup
from podfit.images.evidence import Evidence
from podfit.images.matching import Host, Outcome, match
from podfit.images.releases import Release, defects_of, listed_versions, release_evidence
from podfit.images.step_commands import missed_command
from podfit.model.platform import Platform
from podfit.model.record import Record, replace
from podfit.model.version import Version, parse_version


class ImageNeed(Record):
    """An image of the release must run on a host."""

    release: Release
    host: Host

    def is_met_by(self, version: Version) -> bool:
        # The suffix of a single-platform tag stays, so no other release helps such a tag.
        release = replace(self.release, version=version, tag="")
        is_broken = any(defect.severity == "error" for defect in defects_of(release, self.host.platform))
        return not is_broken and match(release_evidence(release), self.host).outcome is Outcome.FITS


class FixNeed(Record):
    """The release must have a fix or a feature that came with `since`."""

    since: Version

    def is_met_by(self, version: Version) -> bool:
        return version >= self.since


class CommandNeed(Record):
    """Tekton must find the command of an image on a node, on whichever of these CPUs its controller runs."""

    evidence: Evidence
    node: Platform
    controller_architectures: tuple[str, ...]

    def is_met_by(self, version: Version | None) -> bool:
        return not any(
            missed_command(version, self.evidence, self.node, cpu) for cpu in self.controller_architectures
        )


Need = ImageNeed | FixNeed | CommandNeed


class PodNeeds(Record):
    """All that one pod asks of a product's release."""

    product: str
    installed: Version
    # The installed release is known to fail these.
    unmet: frozenset[Need]
    others: frozenset[Need]


# Every pod of a controller asks the same question.
@lru_cache(maxsize=256)
def best_release(needs: PodNeeds, cured: Need) -> Version | None:
    """Return a release that meets `cured`, if one is known.

    It leaves the fewest failures, and then breaks the least. Of those it is the nearest newer release, or
    else the nearest older one.
    """

    def rank(version: Version) -> tuple[object, ...]:
        is_older = version < needs.installed
        return (
            sum(not need.is_met_by(version) for need in needs.unmet),
            sum(not need.is_met_by(version) for need in needs.others),
            is_older,
            [-number for number in version] if is_older else list(version),
        )

    versions = {*listed_versions(needs.product)}
    versions.update(need.since for need in (cured, *needs.unmet) if isinstance(need, FixNeed))
    if any(isinstance(need, CommandNeed) for need in needs.unmet):
        versions |= releases_that_change_lookup()
    return min(filter(cured.is_met_by, versions - {needs.installed}), key=rank, default=None)


@lru_cache(maxsize=64)
def releases_for(
    product: str, image: str, host: Host
) -> tuple[list[tuple[Version, Version | None]], list[Version]]:
    """Return the ranges of releases whose image runs on the host, and the single releases in them that fail.

    A range with no end includes the newest release of the table.
    """
    rows = products()[product].images[image].releases
    spans = [(parse_version(row.first), parse_version(row.last)) for row in rows if not row.suffix]
    ordered = sorted((first, last) for first, last in spans if first and last)
    ranges: list[tuple[Version, Version | None]] = []

    def outcome(version: Version) -> Outcome:
        return match(release_evidence(Release(product, image, version)), host).outcome

    for runs, group in groupby(ordered, key=lambda span: outcome(span[1]) is Outcome.FITS):
        adjacent = list(group)
        if runs:
            ranges.append((adjacent[0][0], None if adjacent[-1] == ordered[-1] else adjacent[-1][1]))
    exceptions = [
        version
        for version in listed_versions(product)
        if any(first <= version <= (last or version) for first, last in ranges) and outcome(version).fails
    ]
    return ranges, exceptions
