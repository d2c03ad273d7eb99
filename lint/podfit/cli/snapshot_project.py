"""What the snapshot commands need to know about the project, and how they print."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from podfit.cli.common import echo, echo_error
from podfit.config.loading import Config
from podfit.config.pools import parse_platform
from podfit.images.matching import Host
from podfit.images.snapshot import SNAPSHOT_NAME, Snapshot
from podfit.model.errors import InputError
from podfit.model.image import Entry, ImageRecord
from podfit.model.platform import Platform
from podfit.model.pool import Pool
from podfit.model.reference import ImageRef, parse_reference
from podfit.report.safe import printable
from podfit.snapshot.changes import ImageChange
from podfit.snapshot.output import failure_lines
from podfit.snapshot.usage import UsedImages

if TYPE_CHECKING:
    from podfit.engine.checker import Checker

_USUAL_NEXT_POOL = Platform("linux", "arm64")


def find_usage(checker: "Checker", paths: list[str] | None) -> UsedImages:
    usage = UsedImages()
    unknown = set()
    result = checker.run(paths, with_verdicts=True)
    for judged in result.distinct_pods():
        for image in (container.image for container in judged.pod.containers):
            if not (image.text and image.known):
                unknown.add(image.text or image.span)
                continue
            # An invalid reference is `check`'s to report.
            with suppress(ValueError):
                ref = parse_reference(image.text)
                usage.images[ref] = usage.images.get(ref) or judged.cluster.mirrors
    usage.unknown = len(unknown)
    unread = {
        checked.unit.path
        for checked in result.units
        if checked.result.has_unparsable_part or checked.result.has_skipped_render
    }
    if paths is None:
        unread.update(folder.path for folder in checker.project.files.unlisted)
    usage.unread = sorted(unread)
    return usage


def all_pools(config: Config) -> list[Pool]:
    return [pool for cluster in (config.default, *config.clusters) for pool in cluster.pools]


def hosts_to_scan(config: Config, scan: bool, platforms: Sequence[str]) -> list[Host]:
    if platforms or not scan:
        try:
            return [Host(parse_platform(text)) for text in platforms]
        except ValueError as error:
            raise InputError(f"--scan-platform: {error}") from None
    # Which Windows entry a node pulls depends on its containerd.
    hosts = (Host(pool.platform, pool.containerd) for pool in all_pools(config))
    return list(dict.fromkeys((*hosts, Host(_USUAL_NEXT_POOL))))


def newly_scanned(before: Snapshot, records: Mapping[ImageRef, ImageRecord]) -> list[tuple[ImageRef, Entry]]:
    return [
        (ref, entry)
        for ref in sorted(records, key=str)
        for entry in records[ref].entries
        if entry.scan and entry not in (before.get(ref) or ImageRecord(())).entries
    ]


def note_stale_scans(changes: Iterable[ImageChange]) -> None:
    """Without this, a `binary-platform` finding would vanish as if the image had been repaired."""
    warn(
        f"note: {one.ref} has new layers for {', '.join(map(str, one.unscanned))}, "
        "so the old scan no longer holds; run again with --scan"
        for one in changes
        if one.unscanned
    )


def say(lines: Iterable[str]) -> None:
    for line in lines:
        echo(printable(line))


def warn(lines: Iterable[str]) -> None:
    for line in lines:
        echo_error(printable(line))


def conclude(counts: Sequence[str], otherwise: str, failures: Mapping[ImageRef, str]) -> int:
    """Print the failures and the last line, and give the exit status."""
    warn(failure_lines(failures))
    counts = [*counts, *([f"{len(failures)} failed"] if failures else [])]
    say([f"{SNAPSHOT_NAME}: {', '.join(counts) or otherwise}"])
    return 1 if failures else 0
