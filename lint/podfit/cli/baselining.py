"""The options --baseline and --write-baseline of `podfit check`."""

import os
from pathlib import Path

from podfit.baseline.baseline import Baseline
from podfit.baseline.storage import read_baseline, read_for_rewriting, write_baseline
from podfit.cli.common import echo_error
from podfit.files.locking import exclusively
from podfit.model.errors import InputError
from podfit.model.finding import Report
from podfit.project.selection import Selection
from podfit.report.phrases import counted
from podfit.report.safe import printable

ProjectReports = list[tuple[Selection, Report]]


def open_baseline(path: Path, for_rewriting: bool = False) -> Baseline:
    location = Path(os.path.abspath(path))  # noqa: PTH100 - links stay as named, as in a project's root
    if not (for_rewriting or os.path.lexists(location)):
        raise InputError(f"{path}: no such baseline; --write-baseline makes one")
    return Baseline(location, read_for_rewriting(path) if for_rewriting else read_baseline(path))


def record(baseline: Baseline, reports: ProjectReports, path: Path) -> ProjectReports:
    """Write the findings into the baseline, and return the reports without them."""
    with exclusively(path):
        # The file is read again, since a concurrent run may have written it during the check.
        baseline = Baseline(baseline.location, read_for_rewriting(path)).rewritten(reports)
        write_baseline(path, baseline.entries)
    echo_error(printable(f"Wrote {counted(baseline.entries.total(), 'finding')} to {path}."))
    return [(selection, baseline.hide(selection, report)) for selection, report in reports]


def without_accepted(baseline: Baseline, reports: ProjectReports) -> ProjectReports:
    """Return the reports without the findings that the baseline holds."""
    if cured := baseline.count_cured(reports):
        echo_error(
            f"The baseline holds {counted(cured, 'finding')} no longer found; --write-baseline updates it."
        )
    if shared := baseline.count_shared(reports):
        echo_error(
            f"The baseline hides {counted(shared, 'finding')} in several apps without naming them, "
            "so a new app may be among them; --write-baseline names them."
        )
    return [(selection, baseline.hide(selection, report)) for selection, report in reports]
