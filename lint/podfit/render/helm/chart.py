"""Describes a chart's folder: its files, and the local charts that it depends on."""

import posixpath
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from podfit.render.layout import ProjectPaths, first_document, joined
from podfit.syntax.tree import Node

_OWN_FOLDERS = ("templates/", "charts/")
_OWN_FILE_PREFIXES = ("Chart.", "values", "requirements.")


def is_chart(paths: ProjectPaths, folder: str) -> bool:
    return paths.is_file(posixpath.join(folder, "Chart.yaml"))


def local_dependency(paths: ProjectPaths, folder: str, dependency: Node) -> str | None:
    """Return the folder of the chart that a `file://` repository names, if the project has it."""
    repository = dependency["repository"].text
    if not repository.startswith("file://"):
        return None
    target = paths.folder(joined(folder, repository.removeprefix("file://")))
    return target if target is not None and is_chart(paths, target) else None


class Chart(Struct, eq=False, dict=True):
    """Answers questions about a chart of the project without rendering it."""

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
        """Return the folders of the charts in charts/, and of those behind `file://`."""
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
        requirements = self.metadata
        if requirements["apiVersion"].text != "v2":
            requirements = self._parsed(self._path_of("requirements.yaml")) or requirements
        for dependency in requirements["dependencies"].items:
            if (folder := local_dependency(self.paths, self.folder, dependency)) is not None:
                yield folder

    def _path_of(self, name: str) -> str:
        return posixpath.join(self.folder, name)

    def _parsed(self, path: str) -> Node:
        return first_document(path, self.paths.text(path))
