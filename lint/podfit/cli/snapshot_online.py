"""`podfit snapshot update` and `verify`."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from podfit.cli.common import open_checker
from podfit.cli.snapshot_project import (
    conclude,
    find_usage,
    hosts_to_scan,
    newly_scanned,
    note_stale_scans,
    say,
    warn,
)
from podfit.images.snapshot import load_snapshot, update_snapshot
from podfit.model.record import Record
from podfit.model.reference import ImageRef
from podfit.registry.client import Registries
from podfit.registry.resolver import ImageResolver
from podfit.registry.transport import Access
from podfit.report.summary import counted
from podfit.snapshot.changes import differences
from podfit.snapshot.importing import reference_argument
from podfit.snapshot.output import difference_counts, difference_lines, event_line, scan_lines


class ImageFilter(Record):
    """What `update` is asked to do."""

    refresh: bool
    images: Sequence[str]
    prune: bool
    scan: bool
    scan_platforms: Sequence[str]


def run_update(
    config_path: Path | None, paths: list[str] | None, selection: ImageFilter, access: Access
) -> int:
    run = _Run(config_path, paths, access)
    survey, before = run.survey, run.snapshot
    hosts = hosts_to_scan(run.config, selection.scan, selection.scan_platforms)
    named = run.usage.named({name: reference_argument(name) for name in selection.images}, before)
    subjects = named or list(run.usage.images)
    survey.records |= run.usage.borrowed(before)
    try:
        if named:
            survey.resolve(named)
        elif selection.refresh:
            survey.resolve(subjects if selection.prune else [*subjects, *run.retired()])
        else:
            survey.resolve(run.usage.missing(before, need_digests=bool(hosts)))
        if hosts:
            # A scan can take long enough to be killed.
            update_snapshot(run.config.root, survey.records)
            survey.scan(subjects, hosts)
    finally:
        update_snapshot(run.config.root, survey.records)
    pruned = run.prune() if selection.prune else []
    changes = differences(before, survey.records, run.retired())
    scanned = newly_scanned(before, survey.records)
    say([*(event_line("pruned", ref) for ref in pruned), *scan_lines(scanned), *difference_lines(changes)])
    note_stale_scans(changes)
    run.note_blind_spots()
    counts = difference_counts(changes)
    counts += [f"{len(pruned)} pruned"] if pruned else []
    counts += [f"{counted(len(scanned), 'platform')} scanned"] if scanned else []
    total = counted(len(subjects), "image")
    asked_again = named or selection.refresh
    calm = f"up to date for {total}" if asked_again else f"lacks none of {total}; --refresh asks again"
    return conclude(counts, calm, survey.failures)


def run_verify(
    config_path: Path | None, paths: list[str] | None, platforms_only: bool, access: Access
) -> int:
    run = _Run(config_path, paths, access)
    run.survey.resolve([*run.usage.images, *run.retired()])
    drift = [
        one
        for one in differences(run.snapshot, run.survey.records)
        # A digest that another record answers for is not missing.
        if (run.snapshot.get(one.ref) is None if one.added else one.changes_platforms or not platforms_only)
    ]
    say(difference_lines(drift, "missing"))
    run.note_blind_spots()
    counts = difference_counts(drift, "missing")
    agreement = f"agrees with the registries on {counted(len(run.survey.records), 'image')}"
    status = conclude(counts, agreement, run.survey.failures)
    if drift:
        say(["to record this, run `podfit snapshot update --refresh`"])
    return 1 if drift else status


class _Run:
    def __init__(self, config_path: Path | None, paths: list[str] | None, access: Access) -> None:
        registries = Registries(access)
        self._checker, self._files = open_checker(config_path, paths)
        self.config = self._checker.project.config
        self.snapshot = self._checker.snapshot
        self.usage = find_usage(self._checker, self._files)
        self.survey = ImageResolver(
            registries,
            self.snapshot,
            lambda ref: self.usage.images.get(ref, self.config.default.mirrors),
            _with_progress,
        )

    def retired(self) -> list[ImageRef]:
        """The records that nothing uses. With paths named, that cannot be told."""
        return self.usage.unused(self.snapshot) if self._files is None else []

    def prune(self) -> list[ImageRef]:
        """By the whole project, whatever paths were named."""
        usage = self.usage if self._files is None else find_usage(self._checker, None)
        if usage.unread:
            warn([f"warning: nothing is pruned, since {usage.unread[0]} was not read and may use any image"])
            return []
        # The old tag stays for as long as its successor does not resolve.
        troubled = {ref.repository for ref in self.survey.failures}
        unused = [
            ref
            for ref in usage.unused(load_snapshot(self.config.root))
            if ref.repository not in troubled and ref not in self.survey.records
        ]
        update_snapshot(self.config.root, {}, remove=unused)
        return unused

    def note_blind_spots(self) -> None:
        warn(
            f"note: the images of {path} are not known; `podfit check` says why" for path in self.usage.unread
        )
        if self.usage.unknown:
            warn([f"note: {counted(self.usage.unknown, 'image')} with no static name cannot be looked up"])


def _with_progress(steps: Iterable[Any], total: int, title: str) -> Iterable[Any]:
    if not sys.stderr.isatty():
        return steps
    from rich.console import Console
    from rich.progress import track

    return track(steps, title, total, console=Console(stderr=True), transient=True)
