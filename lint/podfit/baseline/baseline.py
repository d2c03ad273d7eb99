"""A baseline as it applies to the projects of one run."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from podfit.baseline.entries import BaselineEntry, entry_for, match
from podfit.files.discovery import git_root
from podfit.files.names import CONFIG_NAMES
from podfit.model.finding import Report
from podfit.model.observation import Skipped
from podfit.model.record import replace
from podfit.project.selection import Selection
from podfit.report.combined import path_from
from podfit.syntax.text import TextFile


class Baseline:
    """`location` is absolute."""

    def __init__(self, location: Path, entries: Counter[BaselineEntry]) -> None:
        self.location = location
        self.entries = entries

    def hide(self, selection: Selection, report: Report) -> Report:
        """The report without the findings that are in the baseline."""
        hidden = match(self._found(selection, report), self.entries)
        own_path = selection.files.relative(self.location)
        summary = replace(
            report.summary,
            baselined=len(hidden),
            not_checked=tuple(
                one
                for one in report.summary.not_checked
                if not (isinstance(one, Skipped) and one.path == own_path)
            ),
        )
        return Report(tuple(one for n, one in enumerate(report.findings) if n not in hidden), summary)

    def idle(self, parts: Sequence[tuple[Selection, Report]]) -> int:
        """How many of its findings are gone from the files that were checked."""
        found = [entry for part in parts for entry in self._found(*part)]
        unused = self.entries - Counter(match(found, self.entries).values())
        judged = self._judged(parts)
        # Whether unknown-image fires depends on the flags.
        return sum(unused[entry] for entry in judged if entry.rule != "unknown-image")

    def rewritten(self, parts: Sequence[tuple[Selection, Report]]) -> "Baseline":
        """With what was found, and the old entries about which this run says nothing."""
        found = Counter(entry for part in parts for entry in self._found(*part))
        judged = self._judged(parts)
        kept = Counter({entry: count for entry, count in self.entries.items() if entry not in judged})
        return Baseline(self.location, found | kept)

    def _found(self, selection: Selection, report: Report) -> list[BaselineEntry]:
        files, base = selection.files, self._base(selection)

        @cache
        def read(path: str) -> tuple[str, TextFile]:
            return path_from(base, files.root, path), TextFile(path, files.text(path))

        return [entry_for(finding, *read(finding.span.path)) for finding in report.findings]

    def _judged(self, parts: Sequence[tuple[Selection, Report]]) -> set[BaselineEntry]:
        """The entries of files that this run checked in full, or that no longer exist."""
        checked, unrendered = set[str](), set[str]()
        for selection, report in parts:
            base, files = self._base(selection), selection.files
            paths = {*selection.named, *(files.paths if selection.whole else ())}
            paths.update(one.path for one in selection.skipped)
            checked.update(path_from(base, files.root, path) for path in paths)
            unrendered.update(path_from(base, files.root, path) for path in _unrendered(selection, report))
        bases = {self._base(selection) for selection, _ in parts}
        if any(selection.whole for selection, _ in parts):
            checked.add("")
        paths = {entry.path for entry in self.entries} - checked
        checked.update(path for path in paths if path and not any(_exists(base / path) for base in bases))
        return {entry for entry in self.entries if entry.path in checked and entry.path not in unrendered}

    def _base(self, selection: Selection) -> Path:
        """What paths are relative to. It does not depend on the working directory."""
        root = selection.files.root
        configured = (
            folder
            for folder in (*reversed(root.parents), root)
            if any(_exists(folder / name) for name in CONFIG_NAMES)
        )
        beside = self.location.parent
        is_near = root.is_relative_to(beside) or beside.is_relative_to(root)
        return git_root(root) or next(configured, beside if is_near else root)


def _exists(location: Path) -> bool:
    return os.path.exists(location)  # noqa: PTH110 - unlike Path's, it never raises


def _unrendered(selection: Selection, report: Report) -> set[str]:
    """A chart that helm could not render has no findings, which does not mean that they are cured."""
    skipped = {one.path for one in report.summary.not_checked if isinstance(one, Skipped) and one.render}
    if not skipped:
        return set()
    units = selection.project.plan.units
    return {path for unit in units if not skipped.isdisjoint(unit.inputs) for path in unit.inputs}
