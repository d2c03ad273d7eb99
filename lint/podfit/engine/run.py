"""A whole check of one project: from the cache if it can be, and on several cores if that pays."""

import os
import sys

from podfit.engine.checker import Checker
from podfit.engine.tally import Tally, make_report
from podfit.files.cache import Cache
from podfit.images.snapshot import load_snapshot
from podfit.model.finding import Report
from podfit.project.project import Project
from podfit.project.selection import Selection
from podfit.verdicts.model import Options

# Below these, the key or the workers take longer than they save.
CACHE_FROM_UNITS = 20
UNITS_A_WORKER = 100 if sys.platform == "linux" else 400
# Each holds its own parsed files, and memory would grow faster than speed.
_MAX_WORKERS = 4


def check_selection(selection: Selection, cache: Cache, options: Options, parallel: bool = False) -> Report:
    """`parallel` starts processes, which only a program that owns its process should do."""
    selection.files.keep_texts()
    project, paths = Project(selection.config, selection.files, cache), selection.paths
    count = len(project.units_for(paths))
    kept = None
    if cache.folder and count >= CACHE_FROM_UNITS and not _reads_unlisted_folders(selection):
        from podfit.engine.report_cache import ReportCache

        kept = ReportCache(project, selection, options)
        if report := kept.get():
            return report
    checker = Checker(project, load_snapshot(project.config.root), options)
    tally = _tally(checker, paths, min(count // UNITS_A_WORKER, _cores(), _MAX_WORKERS) if parallel else 1)
    tally.not_checked.update(selection.skipped)
    report = make_report(tally, selection.config.severities)
    if kept and not tally.failed_renders:
        kept.put(report, tally.read_paths)
    return report


def _tally(checker: Checker, paths: list[str] | None, workers: int) -> Tally:
    if workers > 1:
        from podfit.engine.parallel import tally_in_workers

        if tally := tally_in_workers(checker, None if paths is None else frozenset(paths), workers):
            return tally
    return checker.tally(paths)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _reads_unlisted_folders(selection: Selection) -> bool:
    """Local copies for Tekton's resolvers may lie in excluded folders, where a new file would go unseen."""
    config = selection.config
    return any(cluster.tekton.settings["resolvers"].items for cluster in (config.default, *config.clusters))
