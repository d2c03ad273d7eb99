"""Stages a chart so that helm needs nothing else: no schema, no archive, no missing dependency."""

import json
import posixpath
from collections.abc import Iterator

from msgspec import Struct

from podfit.files.globs import matches
from podfit.model.record import field
from podfit.model.span import Span
from podfit.render.helm.chart import local_dependency
from podfit.render.helm.templates import made_repeatable
from podfit.render.layout import NotRendered, first_document, inside
from podfit.render.stage import Stage, as_yaml
from podfit.syntax.text import TextFile
from podfit.syntax.transform import updated
from podfit.syntax.tree import Node

# The only template of a stand-in for a dependency. It shows in the output if the dependency is switched on.
ABSENT_TEMPLATE = "templates/podfit-absent.yaml"

_MAX_DEPTH = 12
_MAX_CHARTS = 500


class StagedChart(Struct, eq=False):
    # By path inside the chart.
    files: dict[str, bytes]
    # None for one out of an archive.
    folder: str | None
    # The line that stands for it where it has no files in the project.
    place: Span
    # By the name that the parent gives them.
    subcharts: dict[str, "StagedChart"] = field(default_factory=dict)
    # The names of dependencies that are not vendored, at any depth.
    absent: list[str] = field(default_factory=list)

    def file(self, name: str) -> TextFile:
        path = self.place.path if self.folder is None else posixpath.join(self.folder, name)
        return TextFile.decode(path, self.files.get(name, b""))

    def parsed(self, name: str) -> Node:
        file = self.file(name)
        return first_document(file.path, file.text)

    def family(self) -> Iterator["StagedChart"]:
        yield self
        for subchart in self.subcharts.values():
            yield from subchart.family()


class ChartStager:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._layout = stage.layout
        self._count = 0

    def stage(self, folder: str, at: str) -> StagedChart:
        chart = self._from_folder(folder)
        self._put(chart, at, 0)
        return chart

    def _put(self, chart: StagedChart, at: str, depth: int) -> None:
        self._count += 1
        if depth > _MAX_DEPTH or self._count > _MAX_CHARTS:
            raise NotRendered("its dependencies form a cycle, or are too many")
        for name, data in chart.files.items():
            if name == "values.schema.json":
                # It may refer to URLs, and defaults often fail it on purpose.
                data = b"{}"
            elif name.startswith("templates/") or name == "values.yaml":
                data = made_repeatable(data)
            if not name.casefold().startswith("charts/"):
                self._stage.put(f"{at}/{name}", data)
        subcharts = list(self._vendored(chart))
        self._resolve_dependencies(chart, subcharts, at)
        for number, subchart in enumerate(subcharts):
            self._put(subchart, f"{at}/charts/{number}", depth + 1)
            chart.absent += subchart.absent

    def _resolve_dependencies(self, chart: StagedChart, subcharts: list[StagedChart], at: str) -> None:
        by_name = {one.parsed("Chart.yaml")["name"].text: one for one in subcharts}
        listing = "requirements.yaml" if "requirements.yaml" in chart.files else "Chart.yaml"
        root, entries = chart.parsed(listing), []
        for dependency in root["dependencies"].items:
            name = dependency["name"].text
            if name and name not in by_name:
                by_name[name] = self._unvendored(chart, dependency)
                subcharts.append(by_name[name])
            if name and chart.folder is not None and by_name[name].folder is None:
                by_name[name].place = dependency["name"].span
            entries.append(updated(dependency, {"version": "0.0.0"}) if name in chart.absent else dependency)
        names = {(one["alias"] or one["name"]).text: one["name"].text for one in entries if one["name"].text}
        chart.subcharts = {name: one for name, one in by_name.items() if name not in names.values()}
        chart.subcharts |= {alias: by_name[name] for alias, name in names.items()}
        if chart.absent:
            self._stage.put(f"{at}/{listing}", as_yaml(updated(root, {"dependencies": entries})))

    def _unvendored(self, chart: StagedChart, dependency: Node) -> StagedChart:
        if chart.folder is not None:
            folder = local_dependency(self._layout, chart.folder, dependency)
            if folder is not None:
                return self._from_folder(folder)
        # With a stand-in, helm itself decides by conditions and tags whether the dependency is needed.
        name = dependency["name"].text
        chart.absent.append(name)
        metadata = json.dumps({"apiVersion": "v2", "name": name, "version": "0.0.0"}).encode()
        return StagedChart({"Chart.yaml": metadata, ABSENT_TEMPLATE: b"kind: Absent\n"}, None, chart.place)

    def _vendored(self, chart: StagedChart) -> Iterator[StagedChart]:
        if chart.folder is None:
            names = sorted({name.split("/")[1] for name in chart.files if name.startswith("charts/")})
        else:
            names = self._layout.names_in(posixpath.join(chart.folder, "charts"))
        for name in (f"charts/{name}" for name in names if not name.startswith(("_", "."))):
            if found := self._packed(chart, name) if chart.folder is None else self._on_disk(chart, name):
                yield found

    def _packed(self, chart: StagedChart, name: str) -> StagedChart | None:
        if name.endswith(".tgz") and name in chart.files:
            return StagedChart(self._unpacked(chart.files[name], name), None, chart.place)
        start = f"{name}/"
        files = {
            path.removeprefix(start): data for path, data in chart.files.items() if path.startswith(start)
        }
        return StagedChart(files, None, chart.place) if "Chart.yaml" in files else None

    def _on_disk(self, chart: StagedChart, name: str) -> StagedChart | None:
        path = posixpath.join(chart.folder or "", name)
        if name.endswith(".tgz") and self._layout.is_file(path):
            return StagedChart(self._unpacked(self._stage.read(path), path), None, chart.place)
        if not self._layout.is_file(f"{path}/Chart.yaml"):
            return None
        return self._from_folder(self._real_folder(path))

    def _from_folder(self, folder: str) -> StagedChart:
        start = posixpath.join(folder, "")
        # What git or the config leaves out is still part of the chart.
        needed = (start + name for name in ("Chart.yaml", "values.yaml", ".helmignore"))
        paths = {*self._layout.under(folder), *filter(self._layout.is_file, needed)}
        paths.update(self._on_disk_below(f"{start}templates", 0))
        rules = self._stage.text(f"{start}.helmignore").splitlines() if f"{start}.helmignore" in paths else []
        # helm applies the rules itself, in its own way; this only spares copying large files.
        ignored = [] if any(rule.startswith("!") for rule in rules) else rules
        files = {
            name: self._stage.read(start + name)
            for name in sorted(path.removeprefix(start) for path in paths)
            if not name.startswith("charts/") and (name.endswith(".yaml") or not matches(ignored, name))
        }
        return StagedChart(files, folder, Span(f"{start}Chart.yaml"))

    def _on_disk_below(self, folder: str, depth: int) -> Iterator[str]:
        names = self._layout.names_in(folder)
        real = self._real_folder(folder) if names else folder
        if depth > _MAX_DEPTH or (real != folder and f"{folder}/".startswith(posixpath.join(real, ""))):
            raise NotRendered(f"the links in {folder} form a cycle")
        for path in (f"{folder}/{name}" for name in names):
            if self._layout.is_file(path):
                yield path
            else:
                yield from self._on_disk_below(path, depth + 1)

    def _real_folder(self, path: str) -> str:
        real = self._layout.real(path)
        if real is None:
            raise NotRendered(f"{path} is a link out of the project; copy the folder in")
        return real

    def _unpacked(self, data: bytes, path: str) -> dict[str, bytes]:
        import io
        import tarfile
        import zlib

        files = {}
        try:
            with tarfile.open(fileobj=io.BytesIO(data), mode="r:gz") as archive:
                for member in archive:
                    self._stage.count(member.size + tarfile.BLOCKSIZE, path)
                    name = inside("", member.name.partition("/")[2])
                    if name and member.isfile() and (stream := archive.extractfile(member)):
                        files[name] = stream.read()
        except (tarfile.TarError, OSError, EOFError, zlib.error):
            raise NotRendered(f"{path} is not a chart archive; run `helm dependency build`") from None
        return files
