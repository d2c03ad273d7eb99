"""Keeps a whole report, under a key made of everything that went into it."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from podfit.files.cache import content_key
from podfit.files.storage import file_stamp
from podfit.images.snapshot import SNAPSHOT_NAME
from podfit.model.finding import AddSelector, Finding, Fix, RemoveEntry, ReplaceScalar, Report, Summary
from podfit.model.observation import Skipped, Unresolved
from podfit.model.pod import SelectorSite
from podfit.model.span import Label, Span
from podfit.project.project import Project
from podfit.project.selection import Selection
from podfit.verdicts.model import Options

_REPORT_CLASSES = (Report, Summary, Skipped, Unresolved, Finding, Span, Label)
_FIX_CLASSES = (Fix, AddSelector, SelectorSite, ReplaceScalar, RemoveEntry)
# Stored reports are plain data, from which nothing but these is ever built.
_CLASSES = {one.__name__: one for one in (*_REPORT_CLASSES, *_FIX_CLASSES)}


class ReportCache:
    """Any change to any manifest is a miss, since any file may define what another refers to."""

    def __init__(self, project: Project, selection: Selection, options: Options) -> None:
        self._cache, self._files = project.cache, project.files
        renders = (path for unit in project.plan.units for path in unit.inputs)
        own = (project.config.file.path, SNAPSHOT_NAME)
        self._paths = {*self._files.manifest_paths, *project.plan.claimed, *renders, *selection.named, *own}
        self._stamps = self._stamp_files()
        self._key = content_key(
            *_program_parts(project), *_question_parts(selection, options), *self._file_parts()
        )

    def get(self) -> Report | None:
        try:
            digests, stored = self._cache.get(self._key)
            report = _decoded(stored) if digests == self._digests(digests) else None
        except (KeyError, TypeError, ValueError):
            return None
        return report if isinstance(report, Report) else None

    def put(self, report: Report, read_paths: set[str]) -> None:
        """Unless a file changed meanwhile. Files that only the run came upon go with their digests."""
        if self._stamps == self._stamp_files():
            self._cache.put(self._key, [self._digests(read_paths - self._paths), _encoded(report)])

    def _digests(self, paths: Iterable[str]) -> dict[str, str]:
        return {path: self._files.digest(path).hex() for path in paths}

    def _stamp_files(self) -> list[object]:
        return [file_stamp(f"{self._files.root}/{path}") for path in self._paths]

    def _file_parts(self) -> Iterator[str | bytes]:
        yield repr(self._files.manifest_paths)
        for path in sorted(self._paths):
            yield path
            yield self._files.digest(path)


def _program_parts(project: Project) -> Iterator[str]:
    # The version number does not change with every commit, so podfit's own files stand for it.
    for folder, inner, names in os.walk(Path(__file__).parent.parent):
        inner[:] = sorted(name for name in inner if name != "__pycache__")
        yield from (f"{folder}/{name} {file_stamp(f'{folder}/{name}')}" for name in sorted(names))
    if project.plan.units:
        from podfit.render.programs import installed_versions

        yield from installed_versions()


def _question_parts(selection: Selection, options: Options) -> Iterator[str]:
    config = selection.config
    yield repr((str(config.root), selection.paths, sorted(selection.skipped), options))
    # With --target the pools are not those of the config's text.
    yield config.file.text + repr([(one.pools, one.complete) for one in (config.default, *config.clusters)])


def _encoded(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_encoded(item) for item in value]
    if isinstance(value, str | int) or not hasattr(value, "__struct_fields__"):
        return value
    return {type(value).__name__: [_encoded(getattr(value, name)) for name in value.__struct_fields__]}


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_decoded, value))
    if isinstance(value, dict):
        [(name, values)] = value.items()
        return _CLASSES[name](*map(_decoded, values))
    return value
