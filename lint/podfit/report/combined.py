"""The reports of one or more projects as one, with paths as the reader should see them."""

import os
from collections.abc import Callable, Sequence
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
    report: Report
    # The text of a file that the report names; empty if it cannot be read.
    read: Callable[[str], TextFile]
    base: Path

    def without_links(self, path: str) -> str:
        """The file that a symbolic link leads to, if that lies below `base` too."""
        base, target = Path(os.path.realpath(self.base)), Path(os.path.realpath(self.base / path))
        return target.relative_to(base).as_posix() if target.is_relative_to(base) else path


def path_from(base: Path, root: Path, path: str) -> str:
    """A root-relative path, as seen from `base`."""
    if path == STANDARD_INPUT or base == root:
        return path
    try:
        return Path(os.path.relpath(root / path, base)).as_posix()
    except ValueError:  # on another Windows drive
        return (root / path).as_posix()


def combine(parts: Sequence[tuple[Files, Report]], base: Path) -> CombinedReport:
    """Paths become relative to `base`. Fixes keep their project's own."""
    origins: dict[str, tuple[Files, str]] = {}
    findings: list[Finding] = []
    not_checked: list[Skipped | Unresolved] = []
    for files, report in parts:

        def moved(span: Span, files: Files = files) -> Span:
            shown = path_from(base, files.root, span.path)
            origins[shown] = (files, span.path)
            return span if shown == span.path else replace(span, path=shown)

        findings += (
            replace(
                one,
                span=moved(one.span),
                related=tuple(Label(moved(to.span), to.message) for to in one.related),
            )
            for one in report.findings
        )
        not_checked += (
            replace(one, path=moved(Span(one.path)).path)
            if isinstance(one, Skipped)
            else replace(one, span=moved(one.span))
            for one in report.summary.not_checked
        )

    @cache
    def read(shown: str) -> TextFile:
        files, path = origins[shown]
        return TextFile(shown, files.text(path))

    counts = {name: sum(getattr(report.summary, name) for _, report in parts) for name in _COUNTS}
    summary = Summary(not_checked=tuple(not_checked), **counts)
    return CombinedReport(Report(tuple(sorted(findings, key=finding_order)), summary), read, base)
