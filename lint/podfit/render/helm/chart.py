"""A chart's folder: its files, and the local charts that it depends on."""

import posixpath
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from podfit.render.layout import ProjectPaths, first_document, joined
from podfit.syntax.tree import Node

_OWN_FOLDERS = ("templates/", "charts/")
_OWN_FILES = ("Chart.", "values", "requirements.")


def is_chart(layout: ProjectPaths, folder: str) -> bool:
    return layout.is_file(posixpath.join(folder, "Chart.yaml"))


def local_dependency(layout: ProjectPaths, folder: str, dependency: Node) -> str | None:
    """The folder that a `file://` repository names."""
    repository = dependency["repository"].text
    if not repository.startswith("file://"):
        return None
    found = layout.folder(joined(folder, repository.removeprefix("file://")))
    return found if found is not None and is_chart(layout, found) else None


class Chart(Struct, eq=False, dict=True):
    layout: ProjectPaths
    folder: str

    def file(self, name: str) -> str:
        return posixpath.join(self.folder, name)

    @property
    def path(self) -> str:
        return self.file("Chart.yaml")

    @cached_property
    def metadata(self) -> Node:
        return self._parsed(self.path)

    @property
    def is_library(self) -> bool:
        return self.metadata["type"].text == "library"

    @cached_property
    def own_files(self) -> list[str]:
        """Other manifests in its folder, such as examples, are not the chart's."""
        start = len(self.file(""))
        return [
            path
            for path in self.layout.under(self.folder)
            if path.startswith(_OWN_FOLDERS, start)
            or (path.startswith(_OWN_FILES, start) and "/" not in path[start:])
        ]

    @cached_property
    def subcharts(self) -> list[str]:
        return list(self._subcharts())

    @cached_property
    def family(self) -> dict[str, "Chart"]:
        """Itself and its subcharts at any depth, by folder."""
        found, pending = {self.folder: self}, list(self.subcharts)
        while pending:
            if (folder := pending.pop()) not in found:
                found[folder] = Chart(self.layout, folder)
                pending += found[folder].subcharts
        return found

    @cached_property
    def inputs(self) -> frozenset[str]:
        groups = ((one.path, *one.archives, *self.layout.under(one.folder)) for one in self.family.values())
        return frozenset().union(*groups)

    @property
    def archives(self) -> list[str]:
        """Usually ignored by git, and so not listed."""
        return [path for path in self._vendored if path.endswith(".tgz")]

    @cached_property
    def _vendored(self) -> list[str]:
        return [self.file(f"charts/{name}") for name in self.layout.names_in(self.file("charts"))]

    def _subcharts(self) -> Iterator[str]:
        for path in self._vendored:
            if (folder := self.layout.folder(path)) is not None and is_chart(self.layout, folder):
                yield folder
        listing = self.metadata
        if listing["apiVersion"].text != "v2":
            listing = self._parsed(self.file("requirements.yaml")) or listing
        for dependency in listing["dependencies"].items:
            if (folder := local_dependency(self.layout, self.folder, dependency)) is not None:
                yield folder

    def _parsed(self, path: str) -> Node:
        return first_document(path, self.layout.text(path))
