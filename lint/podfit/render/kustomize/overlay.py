"""Follows a kustomization to all that it uses, and finds whatever cannot be built offline."""

import posixpath
from collections.abc import Iterator
from functools import cached_property

from podfit.files.names import KUSTOMIZATION_NAMES, is_manifest_name
from podfit.model.record import Record, replace
from podfit.model.span import Label, Value
from podfit.render.helm.chart import Chart
from podfit.render.kustomize.charts import (
    LocalChart,
    chart_entries,
    chart_folder,
    missing_values,
    read_chart,
    value_layers,
)
from podfit.render.kustomize.kustomization import (
    GENERATED_KINDS,
    GENERATOR_PLUGINS,
    Kustomization,
    Reference,
    ReferenceRole,
    adds_object,
    kustomization_in,
    plugin_references,
)
from podfit.render.kustomize.parts import Layer, Part, Problem
from podfit.render.kustomize.problems import (
    field_problems,
    is_staged_plugin,
    leaves_repository,
    missing_reference,
    unsupported_plugin,
)
from podfit.render.kustomize.remote_parts import Found, find_remote
from podfit.render.layout import ProjectPaths, documents, joined
from podfit.render.requests import KustomizeRequest
from podfit.syntax.embedded import embedded_documents
from podfit.syntax.resource import is_manifest_without_parsing
from podfit.syntax.transform import updated
from podfit.syntax.tree import Node, nothing

_MAX_VISITS = 2_000
_MAX_DEPTH = 50


class KustomizationIndex:
    """Reads each kustomization of the project once, however many overlays use it."""

    def __init__(self, paths: ProjectPaths) -> None:
        self.paths = paths
        self._by_folder: dict[str, Kustomization | None] = {}
        self._overlays: dict[str, Overlay] = {}
        self._targets: dict[tuple[str, str, str], tuple[str | None, Kustomization | None]] = {}

    def at(self, folder: str) -> Kustomization | None:
        """Return the kustomization in a folder, if it has one."""
        if folder not in self._by_folder:
            self._by_folder[folder] = kustomization_in(self.paths, folder)
        return self._by_folder[folder]

    def overlay(self, top: Kustomization) -> "Overlay":
        if top.path not in self._overlays:
            self._overlays[top.path] = Overlay(self, top)
        return self._overlays[top.path]

    def as_deployed(self, request: KustomizeRequest) -> "Overlay":
        """Return the folder's overlay, with the changes that the deploying object makes to it."""
        written = self.at(request.folder)
        if written and (written.broken or not request.changes):
            return self.overlay(written)
        assert request.by is not None
        root = updated(written.root if written else nothing(request.by.span), request.changes)
        path = written.path if written else posixpath.join(request.folder, KUSTOMIZATION_NAMES[0])
        return Overlay(self, Kustomization.of(path, root))

    def used_by(self, user: Kustomization) -> Iterator[Kustomization]:
        """Yield the kustomizations that `user` names."""
        for reference in user.references:
            if not reference.is_inline and (used := self.target(user.folder, reference)[1]):
                yield used

    def target(self, folder: str, reference: Reference) -> tuple[str | None, Kustomization | None]:
        """Return the file, or else the kustomization, that a reference names in the project or a source."""
        key = (folder, reference.written, reference.takes)
        if key not in self._targets:
            path = None if "://" in reference.written else joined(folder, reference.written)
            if reference.is_url and not (path and self.paths.is_file(path)):
                found = self.remote(reference)
                path = found.path if found else None
            if path is not None and self.paths.is_file(path):
                self._targets[key] = (path, None)
            else:
                real = self.paths.folder(path)
                self._targets[key] = (None, None if real is None else self.at(real))
        return self._targets[key]

    def remote(self, reference: Reference) -> Found | None:
        """Return what a URL names, if that is on this machine."""
        found = find_remote(reference.written, reference.takes, self.paths) if reference.is_url else None
        return found if isinstance(found, Found) else None


class _Way(Record):
    """Says how a reference is reached."""

    # These are the paths of the kustomizations on the way from the top.
    ancestors: tuple[str, ...] = ()
    # The current kustomization acts on `Overlay.parts` from this position on.
    scope_start: int = 0
    # Below a field that names plugins, this is that field's role. Resources are then configs.
    plugin_role: ReferenceRole | None = None
    # These are the URLs on the way, and the folder of the source that the last one names.
    urls: tuple[Label, ...] = ()
    repository: str | None = None


class Overlay:
    """Holds the kustomization `top` with everything that goes into its build."""

    def __init__(
        self, kustomization_index: KustomizationIndex, top: Kustomization, rendered: str = ""
    ) -> None:
        """`rendered` is the path of a part that the caller renders, and that `top` then acts on."""
        self.kustomization_index = kustomization_index
        self.top = top
        self.kustomizations: dict[str, Kustomization] = {}
        # A part that is reached twice stands twice.
        self.parts = [Part("chart", rendered)] if rendered else []
        # The layers stand in the order in which they take effect.
        self.layers: list[Layer] = []
        # These hold the configs of plugins, by the path of their file or by the id of their string.
        self.plugins: dict[str, list[Node]] = {}
        self.inline_plugins: dict[int, list[Node]] = {}
        # The keys are the paths of the charts' parts.
        self.local_charts: dict[str, LocalChart] = {}
        # These are the folders that `helmCharts` names, whether or not they can be rendered.
        self.charts: list[str] = []
        self._values_of_missing_charts: list[str] = []
        self.patch_files: set[str] = set()
        # These hold settings, and what generators read.
        self.data_files: set[str] = set()
        # These URLs name what is not on this machine.
        self.remotes: list[Value] = []
        # This maps the path of each remote file and kustomization to the URLs that lead to it.
        self._urls_to: dict[str, tuple[Label, ...]] = {}
        # Each problem keeps the overlay from being built.
        self.problems: list[Problem] = []
        # Each gap is a piece that the overlay is built without.
        self.gaps: list[Problem] = []
        self._generator_inputs: set[str] = set()
        self._visits = 0
        self._visit(top, top.root, _Way())

    @property
    def has_own_file(self) -> bool:
        """Return false for a plain folder that Flux passes through kustomize."""
        return self.kustomization_index.at(self.top.folder) is not None

    @property
    def bases(self) -> list[str]:
        """Return the files that hold objects."""
        return [part.path for part in self.parts if part.source == "file"]

    @cached_property
    def owner_files(self) -> frozenset[str]:
        """Return the files that a finding about a built object may point into."""
        paths = frozenset((*self.kustomizations, *self.bases, *self.patch_files, *self.plugins))
        return paths if self.has_own_file else paths - {self.top.path}

    @cached_property
    def files(self) -> frozenset[str]:
        charts = (Chart(self.kustomization_index.paths, folder).inputs for folder in self.charts)
        return self.owner_files.union(self.data_files, self._values_files, *charts)

    @cached_property
    def claimed(self) -> frozenset[str]:
        """Return the files that are judged through this overlay, and never as plain files."""
        text = self.kustomization_index.paths.text
        # Something will take a manifest out of its ConfigMap and apply it.
        candidates = filter(is_manifest_name, self._generator_inputs)
        manifests = {path for path in candidates if is_manifest_without_parsing(text(path))}
        return self.owner_files.union(self.data_files - manifests, self._values_files)

    def user_of_chart(self, part_path: str) -> str:
        """Return the path of the kustomization that has a chart's objects among its resources."""
        return self.local_charts[part_path].user if part_path in self.local_charts else self.top.path

    def urls_to_part(self, path: str) -> tuple[Label, ...]:
        """Return the URLs that lead to a file, a kustomization or a chart's part, the outermost first."""
        return self._urls_to.get(self.local_charts[path].user if path in self.local_charts else path, ())

    @property
    def _values_files(self) -> list[str]:
        used = (path for chart in self.local_charts.values() for path in chart.request.files)
        return [*used, *self._values_of_missing_charts]

    def _visit(self, kustomization: Kustomization, named_at: Node, way: _Way) -> None:
        self._visits += 1
        if kustomization.path in way.ancestors:
            reason = f"{kustomization.path} includes itself; break the cycle"
            self.problems.append(Problem(named_at, reason, "invalid"))
            return
        if self._visits > _MAX_VISITS or len(way.ancestors) > _MAX_DEPTH:
            reason = f"it has over {_MAX_VISITS:,} bases, or over {_MAX_DEPTH} levels of them; split it up"
            self.problems.append(Problem(named_at, reason, "limit"))
            return
        root, folder = kustomization.root, kustomization.folder
        self.kustomizations[kustomization.path] = kustomization
        self.problems += field_problems(kustomization, lists_plugins=bool(way.plugin_role))
        way = replace(way, ancestors=(*way.ancestors, kustomization.path))
        for field, kind in GENERATED_KINDS.items():
            generators = filter(adds_object, root[field].items)
            self.parts += (Part("generator", kind=kind, generator=generator) for generator in generators)
        for entry in chart_entries(root):
            self._add_chart(entry, kustomization, way)
        later = [item for item in kustomization.references if item.role in ("transformer", "validator")]
        for reference in kustomization.references:
            if reference.role not in ("transformer", "validator"):
                self._follow(reference, folder, way)
        self.layers.append(Layer(root, folder, range(way.scope_start, len(self.parts))))
        for reference in later:
            self._follow(reference, folder, way)

    def _follow(self, reference: Reference, folder: str, way: _Way) -> None:
        if reference.holds_plugins:
            way = replace(way, plugin_role=reference.role)
        if reference.is_inline and not reference.is_url:
            if reference.holds_plugins:
                configs = [document.root for document in embedded_documents(reference.node)]
                self._add_plugins(self.inline_plugins.setdefault(id(reference.node), configs), way)
            return
        path, used = self.kustomization_index.target(folder, reference)
        if reached := used.path if used else path:
            if found := self.kustomization_index.remote(reference):
                url = reference.node.label("included by this URL")
                way = replace(way, urls=(*way.urls, url), repository=found.top)
            if way.repository and not reached.startswith(f"{way.repository}/"):
                self.problems.append(leaves_repository(reference))
                return
            self._urls_to.setdefault(reached, way.urls)
        if used and (reference.role in ("resource", "component") or reference.holds_plugins):
            shares_objects = way.plugin_role or reference.role == "component"
            scope_start = way.scope_start if shares_objects else len(self.parts)
            self._visit(used, reference.node, replace(way, scope_start=scope_start))
        elif path is None:
            self._note_missing(reference, folder, way.plugin_role or reference.role)
        elif way.plugin_role:
            configs = [
                document.root for document in documents(path, self.kustomization_index.paths.text(path))
            ]
            self._add_plugins(self.plugins.setdefault(path, configs), way)
        elif reference.role == "resource":
            self.parts.append(Part("file", path))
        elif reference.role == "patch":
            self.patch_files.add(path)
        else:
            self.data_files.add(path)
            if reference.role != "setting":
                self._generator_inputs.add(path)

    def _add_plugins(self, configs: list[Node], way: _Way) -> None:
        # A plugin's paths count from the kustomization that uses it, not from one that only lists it.
        users = (self.kustomizations[ancestor] for ancestor in reversed(way.ancestors))
        user = next((user for user in users if not user.only_lists), self.top)
        for config in configs:
            kind = config["kind"].text
            if not kind:
                reason = "the config of a plugin has no kind, or does not parse; correct it"
                self.problems.append(Problem(config, reason, "invalid"))
            elif kind == "HelmChartInflationGenerator" and config["apiVersion"].text == "builtin":
                self._add_chart(config, user, way)
            elif not is_staged_plugin(config):
                self._leave_out(unsupported_plugin(config), way.plugin_role)
            else:
                scope = range(way.scope_start, len(self.parts))
                self.layers.append(Layer(config, user.folder, scope, is_plugin=True))
                if kind in GENERATOR_PLUGINS and adds_object(config):
                    generator = updated(config["metadata"], config.entries)
                    self.parts.append(Part("generator", kind=GENERATOR_PLUGINS[kind], generator=generator))
                for reference in plugin_references(config):
                    self._follow(reference, user.folder, replace(way, plugin_role=None, repository=None))

    def _add_chart(self, entry: Node, user: Kustomization, way: _Way) -> None:
        namespaces = (self.kustomizations[path].root["namespace"].text for path in reversed(way.ancestors))
        paths = self.kustomization_index.paths
        folder = chart_folder(entry, user.folder, paths)
        problems = list(missing_values(entry, folder, user.folder, paths))
        if isinstance(folder, Problem):
            problems.insert(0, folder)
            named = (joined(user.folder, layer.text) for layer in value_layers(entry) if layer.text)
            self._values_of_missing_charts += (path for path in named if path and paths.is_file(path))
        else:
            self.charts.append(folder)
        for problem in problems:
            self._leave_out(problem, "resource")
        if problems or isinstance(folder, Problem):
            return
        chart = read_chart(entry, folder, user, next(filter(None, namespaces), ""), paths)
        # A kustomization that is reached twice is staged once, and so is its chart.
        by_place = {(known.user, known.request.by): path for path, known in self.local_charts.items()}
        new_path = posixpath.join(user.folder, f".podfit-chart-{len(self.local_charts)}.yaml")
        path = by_place.get((chart.user, chart.request.by), new_path)
        self.local_charts.setdefault(path, chart)
        self.parts.append(Part("chart", path))

    def _note_missing(self, reference: Reference, folder: str, role: ReferenceRole) -> None:
        problem = missing_reference(reference, folder, self.kustomization_index.paths)
        if reference.is_url:
            self.remotes.append(reference.node.value)
        if problem and (reference.is_url or problem.cause == "outside-project"):
            self._leave_out(problem, role)
        elif problem:
            self.problems.append(problem)

    def _leave_out(self, problem: Problem, role: ReferenceRole | None) -> None:
        self.gaps.append(replace(problem, may_cure=role in ("component", "patch", "transformer", "setting")))
        if role in ("resource", "component", "generator"):
            self.parts.append(Part("missing"))
