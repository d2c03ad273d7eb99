"""Other tags of an image, and other releases of Argo and Tekton, that run where the present one does not."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence

from podfit.images.catalog import record_evidence
from podfit.images.executables import foreign_programs
from podfit.images.matching import Host, Outcome, match
from podfit.images.releases import Release, images_in_every_pod, listed_versions
from podfit.images.snapshot import Snapshot
from podfit.images.upgrades import ImageNeed
from podfit.model.reference import ImageRef
from podfit.model.version import Version


def nearest_releases(release: Release, hosts: Sequence[Host]) -> tuple[Version | None, Version | None]:
    """Return the nearest older and the nearest newer release that are known to run on all these hosts."""
    images = [
        release,
        *(Release(release.product, name, release.version) for name in images_in_every_pod(release.product)),
    ]
    working = [
        version
        for version in listed_versions(release.product)
        if all(ImageNeed(image, host).is_met_by(version) for image in images for host in hosts)
    ]
    older = [version for version in working if version < release.version]
    newer = [version for version in working if version > release.version]
    return (older[-1] if older else None), (newer[0] if newer else None)


class TagFinder:
    """Finds the tags in a snapshot that run on given hosts.

    Keep one for a whole run. It sorts a repository's tags once, and then answers by bisection.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._fitting: dict[tuple[str, frozenset[Host]], dict[str | None, _SortedTags]] = {}

    def fits(self, ref: ImageRef, host: Host) -> bool:
        """Return whether the snapshot shows that this image starts on the host."""
        record = self._snapshot.get(ref)
        result = match(record_evidence(record) if record else None, host)
        scan = result.entry.scan if result.entry else None
        return result.outcome is Outcome.FITS and not (scan and foreign_programs(scan, (), ())[0])

    def nearest(self, ref: ImageRef, hosts: Iterable[Host], count: int) -> list[ImageRef]:
        """Return up to `count` other tags of the repository that run on all these hosts, nearest first.

        For a pinned reference they include its own tag, which may have gained platforms since.
        """
        by_flavour = self._by_flavour(ref.repository, frozenset(hosts))
        candidates = set()
        for flavour in by_flavour.keys() & {_flavour(ref.tag), None}:
            # One more is taken, since `ref` itself may be among them.
            candidates.update(by_flavour[flavour].around(ref.tag, count + 1))
        return sorted(candidates - {ref}, key=lambda other: tag_distance(ref.tag, other.tag))[:count]

    def _by_flavour(self, repository: str, hosts: frozenset[Host]) -> dict[str | None, "_SortedTags"]:
        """Return the fitting tags of each flavour, and under None those of all flavours."""
        if (repository, hosts) not in self._fitting:
            groups: dict[str | None, list[ImageRef]] = {}
            for ref in self._snapshot.tags(repository):
                if all(self.fits(ref, host) for host in hosts):
                    groups.setdefault(_flavour(ref.tag), []).append(ref)
                    groups.setdefault(None, []).append(ref)
            self._fitting[repository, hosts] = {key: _SortedTags(refs) for key, refs in groups.items()}
        return self._fitting[repository, hosts]


class _SortedTags:
    """Holds tags in the two orders in which `tag_distance` ranks upgrades and downgrades."""

    def __init__(self, refs: Sequence[ImageRef]) -> None:
        self._rising = sorted((_numbers(ref.tag), ref) for ref in refs)
        self._falling = sorted((_negated(numbers), ref) for numbers, ref in self._rising)

    def around(self, tag: str, count: int) -> list[ImageRef]:
        """Return a few tags that include the `count` nearest to this one."""
        numbers = _numbers(tag)
        negated = _negated(numbers)
        start = bisect_left(self._rising, (numbers or [0],))
        near = self._rising[start : start + count]
        # From 1.2.3, the downgrades start at the tags with no number, at 1, at 1.2, and below 1.2.3.
        for first in (*(negated[:length] for length in range(len(negated) + 1)), [*negated, math.inf]):
            start = bisect_left(self._falling, (first,))
            near += self._falling[start : start + count]
        return [ref for _, ref in near]


def tag_distance(tag: str, other: str) -> tuple[bool, bool, bool, list[int], str]:
    """Return a sort key: the same flavour comes first, then upgrades, and the smallest step before others."""
    numbers = _numbers(other)
    is_older = numbers < _numbers(tag)
    step = _negated(numbers) if is_older else numbers
    return differ_in_flavour(tag, other), not numbers, is_older, step, other


def differ_in_flavour(tag: str, other: str) -> bool:
    return _flavour(tag) != _flavour(other)


def _flavour(tag: str) -> str:
    """Return `-alpine` for `1.27-alpine`."""
    return re.sub(r"[0-9.]+", "", tag)


def _numbers(tag: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]+", tag)]


def _negated(numbers: list[int]) -> list[int]:
    return [-number for number in numbers]
