"""Combines the reports of one or more projects, with paths as the reader should see them."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from podfit.engine.report_draft import finding_order
from podfit.files.files import Files
from podfit.model.finding import Finding, Report, Summary
from podfit.model.observation import Skipped, Unresolved
from podfit.model.record import Record, replace
from podfit.model.span import Label, Span
from podfit.project.selection import STANDARD_INPUT
from podfit.syntax.text import TextFile

_COUNTS = tuple(name for name in Summary.__struct_fields__ if name != "not_checked")


class CombinedReport(Record):
    """A report whose paths are relative to `base`."""

    report: Report
    # This returns a file that the report names. Its text is empty if it cannot be read.
    read: Callable[[str], TextFile]
    base: Path

    def without_links(self, path: str) -> str:
        """Return the file that a symbolic link leads to, if that lies below `base` too."""
        base, target = Path(os.path.realpath(self.base)), Path(os.path.realpath(self.base / path))
        return target.relative_to(base).as_posix() if target.is_relative_to(base) else path


def path_from(base: Path, root: Path, path: str) -> str:
    """Turn a path that is relative to `root` into one that is relative to `base`."""
    if path == STANDARD_INPUT or base == root:
        return path
    try:
        return Path(os.path.relpath(root / path, base)).as_posix()
    except ValueError:
        # On Windows no relative path leads to another drive.
        return (root / path).as_posix()


def combine(parts: Sequence[tuple[Files, Report]], base: Path) -> CombinedReport:
    """Return one report with paths relative to `base`. A fix keeps the paths of its own project."""
    origins: dict[str, tuple[Files, str]] = {}
    findings: list[Finding] = []
    not_checked: list[Skipped | Unresolved] = []
    for files, report in parts:
        shown_paths = {path: path_from(base, files.root, path) for path in set(_paths_in(report))}
        origins |= {shown: (files, path) for path, shown in shown_paths.items()}
        relocated = report if files.root == base else _relocated(report, shown_paths)
        findings += relocated.findings
        not_checked += relocated.summary.not_checked

    @cache
    def read(shown: str) -> TextFile:
        files, path = origins[shown]
        return TextFile(shown, files.text(path))

    counts = {name: sum(getattr(report.summary, name) for _, report in parts) for name in _COUNTS}
    summary = Summary(not_checked=tuple(not_checked), **counts)
    return CombinedReport(Report(tuple(sorted(findings, key=finding_order)), summary), read, base)


def _paths_in(report: Report) -> Iterator[str]:
    for finding in report.findings:
        yield finding.span.path
        for label in finding.related:
            yield label.span.path
    for entry in report.summary.not_checked:
        yield entry.path if isinstance(entry, Skipped) else entry.span.path


def _relocated(report: Report, shown_paths: Mapping[str, str]) -> Report:
    def moved(span: Span) -> Span:
        return replace(span, path=shown_paths[span.path])

    findings = tuple(
        replace(
            finding,
            span=moved(finding.span),
            related=tuple(Label(moved(label.span), label.message) for label in finding.related),
        )
        for finding in report.findings
    )
    not_checked = tuple(
        replace(entry, path=shown_paths[entry.path])
        if isinstance(entry, Skipped)
        else replace(entry, span=moved(entry.span))
        for entry in report.summary.not_checked
    )
    return Report(findings, replace(report.summary, not_checked=not_checked))
