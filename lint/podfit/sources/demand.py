"""Reads from a run's results which sources the project asks for, and which of them it lacks."""

from collections.abc import Iterable
from typing import Any

from podfit.engine.views import CheckedUnit, CheckResult
from podfit.files.reads import Answers, questions_in
from podfit.files.source_folders import SOURCE_QUESTION
from podfit.files.source_lock import Lock
from podfit.model.observation import Skipped
from podfit.model.source import Source
from podfit.model.source_paths import is_in_source, stored_folder, top_of
from podfit.model.span import Span


def missing_sources(result: CheckResult) -> dict[Source, Span]:
    """Return each source that is not on this machine, with the first place that asks for it."""
    missing: dict[Source, Span] = {}
    for checked in result.units:
        for gap in checked.result.not_checked:
            if gap.source and not result.project.files.sources.has_copy(gap.source.url):
                missing.setdefault(gap.source, gap.place if isinstance(gap, Skipped) else gap.span)
    return missing


def used_sources(result: CheckResult, lock: Lock) -> set[Source]:
    """Return the locked sources that the run's units need. One that has a local copy is not needed."""
    project = result.project
    asked = _asked_in(answers for checked in result.units for answers in checked.result.reads)
    asked |= _asked_in(project.plan_reads)
    if not result.is_whole:
        # The plan covers the whole project, and a render shares some questions with its siblings.
        folders = {folder for checked in result.units for folder in source_folders_of(checked)}
        asked = {source for source in asked & lock.keys() if stored_folder(lock[source]) in folders}
    asked.update(missing_sources(result))
    return {source for source in asked & lock.keys() if not project.files.sources.has_copy(source.url)}


def source_folders_of(checked: CheckedUnit) -> set[str]:
    """Return the folders of the sources that a unit is made from, or deployed by."""
    paths = (
        checked.unit.inputs
        | checked.unit.deployed_through
        | checked.result.object_files
        | checked.result.source_files
    )
    return {top_of(path) for path in paths if is_in_source(path)}


def _asked_in(reads: Iterable[Answers]) -> set[Source]:
    questions: Iterable[tuple[Any, ...]] = questions_in(reads)
    return {Source(*fields) for name, *fields in questions if name == SOURCE_QUESTION}
