"""Describes a chart's folder: its files, and the charts on this machine that it depends on."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from podfit.render.helm.dependencies import declared_dependencies, find_dependency
from podfit.render.layout import ProjectPaths, first_document
from podfit.syntax.tree import Node

_OWN_FOLDERS = ("templates/", "charts/")
_OWN_FILE_PREFIXES = ("Chart.", "values", "requirements.")


def is_chart(paths: ProjectPaths, folder: str) -> bool:
    return paths.is_file(posixpath.join(folder, "Chart.yaml"))


class Chart(Struct, eq=False, dict=True):
    """Answers questions about a chart without rendering it."""

    paths: ProjectPaths
    folder: str

    @property
    def path(self) -> str:
        """Return the path of the Chart.yaml."""
        return self._path_of("Chart.yaml")

    @cached_property
    def metadata(self) -> Node:
        return self._parsed(self.path)

    @property
    def is_library(self) -> bool:
        return self.metadata["type"].text == "library"

    @cached_property
    def own_files(self) -> list[str]:
        """Return the files that are not manifests in their own right, as the examples in its folder are."""
        start = len(self._path_of(""))
        return [
            path
            for path in self.paths.under(self.folder)
            if path.startswith(_OWN_FOLDERS, start)
            or (path.startswith(_OWN_FILE_PREFIXES, start) and "/" not in path[start:])
        ]

    @cached_property
    def subcharts(self) -> list[str]:
        """Return the folders of the charts in charts/, behind `file://` and among the sources."""
        return list(self._subchart_folders())

    @cached_property
    def family(self) -> dict[str, "Chart"]:
        """Return this chart and its subcharts at any depth, by folder."""
        charts, pending = {self.folder: self}, list(self.subcharts)
        while pending:
            if (folder := pending.pop()) not in charts:
                charts[folder] = Chart(self.paths, folder)
                pending += charts[folder].subcharts
        return charts

    @cached_property
    def inputs(self) -> frozenset[str]:
        """Return the listed files of this chart and its subcharts, and their archives."""
        inputs: set[str] = set()
        for chart in self.family.values():
            # Archives are usually ignored by git, and so not listed.
            archives = (path for path in chart._vendored_paths if path.endswith(".tgz"))
            inputs.update([chart.path], archives, self.paths.under(chart.folder))
        return frozenset(inputs)

    @cached_property
    def _vendored_paths(self) -> list[str]:
        return [self._path_of(f"charts/{name}") for name in self.paths.names_in(self._path_of("charts"))]

    def _subchart_folders(self) -> Iterator[str]:
        for path in self._vendored_paths:
            if (folder := self.paths.folder(path)) is not None and is_chart(self.paths, folder):
                yield folder
        _, dependencies = declared_dependencies(self._parsed_if_there)
        for dependency in dependencies:
            is_local = dependency["repository"].text.startswith("file://")
            if is_local or not self._is_vendored(dependency, dependencies):
                found = find_dependency(self.paths, self.folder, dependency)
                if isinstance(found, str):
                    yield found

    def _is_vendored(self, dependency: Node, dependencies: Sequence[Node]) -> bool:
        """Tell by the names in charts/, so that no archive is opened. In doubt it is not vendored."""
        name, version = dependency["name"].text, dependency["version"].text
        versions = {other["version"].text for other in dependencies if other["name"].text == name}
        ending = re.escape(version) if len(versions) > 1 else r"v?\d+\.\d.*"
        is_its_name = re.compile(rf"{re.escape(name)}(?:-{ending}\.tgz)?").fullmatch
        return any(is_its_name(posixpath.basename(path)) for path in self._vendored_paths)

    def _parsed_if_there(self, name: str) -> Node:
        path = self._path_of(name)
        return self._parsed(path) if self.paths.is_file(path) else first_document(path, "")

    def _path_of(self, name: str) -> str:
        return posixpath.join(self.folder, name)

    def _parsed(self, path: str) -> Node:
        return first_document(path, self.paths.text(path))
