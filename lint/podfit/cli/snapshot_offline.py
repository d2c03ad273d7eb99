"""`podfit snapshot import` and `show`."""

from collections.abc import Sequence
from pathlib import Path

from podfit.cli.common import open_checker, open_config
from podfit.cli.snapshot_project import (
    all_pools,
    conclude,
    find_usage,
    hosts_to_scan,
    newly_scanned,
    note_stale_scans,
    say,
    warn,
)
from podfit.images.snapshot import load_snapshot, update_snapshot, with_scans_of
from podfit.model.image import ImageRecord
from podfit.snapshot.changes import differences
from podfit.snapshot.importing import Imports
from podfit.snapshot.output import difference_counts, difference_lines, scan_lines, table_lines


def run_import(config_path: Path | None, sources: Sequence[str], scan: bool, platforms: Sequence[str]) -> int:
    config = open_config(config_path)
    before = load_snapshot(config.root)
    imports = Imports(hosts_to_scan(config, scan, platforms))
    for source in sources:
        imports.add(source)
    written = update_snapshot(config.root, imports.records)
    records = {ref: with_scans_of(before.get(ref), record) for ref, record in imports.records.items()}
    changes = differences(before, records)
    say([*scan_lines(newly_scanned(before, imports.records)), *difference_lines(changes)])
    note_stale_scans(changes)
    warn(
        f"note: {ref} is recorded with one platform; if the tag has an index, import that instead"
        for ref, record in imports.records.items()
        if not (record.is_index or ref.digest)
    )
    return conclude(difference_counts(changes), "updated" if written else "unchanged", imports.failures)


def run_show(config_path: Path | None, paths: list[str] | None) -> None:
    checker, files = open_checker(config_path, paths)
    snapshot = checker.snapshot
    records = {}
    for ref in [*find_usage(checker, files).images, *(snapshot.references() if files is None else ())]:
        holder = snapshot.holder(ref)
        records[ref] = snapshot.get(ref) or (ImageRecord((holder[2],), is_index=False) if holder else None)
    pools = (pool.platform for pool in all_pools(checker.project.config))
    say(table_lines(records, pools) if records else ["no images"])
