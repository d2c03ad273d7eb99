"""Makes the unit for one render request. The modules that render are imported only once a unit is loaded."""

import posixpath
from collections.abc import Callable, Sequence
from typing import TypeVar

from podfit.apps.deployers import deployments_of, find_written, nearest
from podfit.apps.kinds import is_deployer
from podfit.config.loading import Config
from podfit.files.files import Files
from podfit.files.names import KUSTOMIZATION_NAMES
from podfit.model.observation import Skipped
from podfit.model.record import Record, replace
from podfit.model.span import Span
from podfit.model.version import format_version
from podfit.project.units import RenderUnit
from podfit.render.helm.chart import Chart, is_chart
from podfit.render.kustomize.kustomization import Kustomization
from podfit.render.kustomize.overlay import KustomizationIndex, Overlay
from podfit.render.layout import ProjectPaths, shown
from podfit.render.output import skipped
from podfit.render.programs import Programs
from podfit.render.requests import HelmRequest, KustomizeRequest, RenderRequest, UnrenderedRequest
from podfit.syntax.resource import Contents, Resource
from podfit.syntax.transform import updated
from podfit.syntax.tree import nothing

_T = TypeVar("_T")


class _ChangedDeployer(Record):
    """An Application, HelmRelease or Kustomization as it is written, and a build that changes it."""

    path: str
    title: str
    name_span: Span
    # As written, it deploys these folders.
    folders: tuple[str | None, ...]
    build: RenderUnit


class UnitMaker:
    def __init__(self, config: Config, files: Files, programs: Programs) -> None:
        self._config = config
        self._files = files
        self._programs = programs
        self.layout = ProjectPaths(files)
        self.kustomization_index = KustomizationIndex(self.layout)
        self._charts: dict[str, Chart] = {}

    def chart(self, folder: str) -> Chart:
        if folder not in self._charts:
            self._charts[folder] = Chart(self.layout, folder)
        return self._charts[folder]

    def overlay(self, request: KustomizeRequest) -> Overlay:
        """Return the folder's overlay, with the changes that the deploying object makes to it."""
        written = self.kustomization_index.at(request.folder)
        if written and (written.broken or not request.changes):
            return self.kustomization_index.overlay(written)
        assert request.by is not None
        root = updated(written.root if written else nothing(request.by.span), request.changes)
        path = written.path if written else posixpath.join(request.folder, KUSTOMIZATION_NAMES[0])
        return Overlay(self.kustomization_index, Kustomization.of(path, root))

    def of(self, request: RenderRequest, path: str = "") -> RenderUnit:
        if isinstance(request, KustomizeRequest):
            return self.of_directory(request, self.overlay(request))
        if isinstance(request, HelmRequest):
            return self._of_release(request, path)
        return self._of_unrendered(request)

    def of_directory(self, request: KustomizeRequest, overlay: Overlay) -> RenderUnit:
        deployer = [request.by.span.path] if request.by else []
        own = [overlay.top.path] if overlay.has_own_file else []
        path = self._deciding_path([*deployer, *own], otherwise=[*own, *deployer][0])
        return self._unit(path, overlay.files.union(deployer, request.sources), UnitMaker._build, request)

    def of_component(self, overlay: Overlay) -> RenderUnit:
        request = KustomizeRequest(overlay.top.folder)
        return self._unit(overlay.top.path, overlay.files, UnitMaker._count_component, request)

    def as_built(self, written: Resource, requests: Sequence[RenderRequest], build: RenderUnit) -> RenderUnit:
        """Make the unit for a deploying object that an overlay changes. It is read again from that build."""
        inputs = build.inputs.union(*(self.of(request).inputs for request in requests))
        deployer = _ChangedDeployer(
            path=written.path,
            title=written.title,
            name_span=written.name_node.span,
            folders=tuple(dict.fromkeys(request.folder for request in requests)),
            build=build,
        )
        return self._unit(build.path, inputs, UnitMaker._render_as_built, deployer)

    def _of_release(self, request: HelmRequest, path: str) -> RenderUnit:
        chart = self.chart(request.folder)
        if chart.is_library:
            return self._unit(
                chart.path, chart.inputs, UnitMaker._skip, Skipped(chart.path, "a library chart")
            )
        deployer = [request.by.span.path] if request.by else []
        deploying_object = (path for path in deployer if path != self._config.file.path)
        paths = [*deploying_object, *reversed(request.files), chart.path]
        path = path or self._deciding_path(paths, otherwise=paths[0])
        if versions := [
            cluster.kubernetes for cluster in self._config.clusters_for(path) if cluster.kubernetes
        ]:
            request = replace(
                request, flags=[f"--kube-version={format_version(min(versions))}", *request.flags]
            )
        set_files = (parameter.text for parameter in request.parameters if parameter.flag == "--set-file")
        inputs = chart.inputs.union(deployer, request.sources, request.files, set_files)
        return self._unit(path, inputs, UnitMaker._render_chart, request)

    def _of_unrendered(self, request: UnrenderedRequest) -> RenderUnit:
        path, folder = request.by.span.path, request.folder
        inputs = frozenset((path, *request.sources))
        if folder is not None and is_chart(self.layout, folder):
            inputs |= self.chart(folder).inputs
        return self._unit(path, inputs, UnitMaker._skip, Skipped(path, request.reason, render=True))

    def _deciding_path(self, paths: Sequence[str], otherwise: str) -> str:
        """Return the first path that some cluster of the config lists."""
        default = (self._config.default,)
        return next((path for path in paths if self._config.clusters_for(path) != default), otherwise)

    def _unit(
        self, path: str, inputs: frozenset[str], render: Callable[["UnitMaker", _T], Contents], request: _T
    ) -> RenderUnit:
        config, files, programs = self._config, self._files, self._programs

        def render_afresh() -> Contents:
            # A new maker remembers nothing, so the render itself asks for all that it depends on.
            return render(UnitMaker(config, files, programs), request)

        return RenderUnit(files, path, inputs, (render.__name__, request), render_afresh)

    def _skip(self, reason: Skipped) -> Contents:
        return Contents(observations=[reason])

    def _build(self, request: KustomizeRequest) -> Contents:
        from podfit.render.kustomize.run import build_overlay

        return build_overlay(self.overlay(request), request, self._programs)

    def _count_component(self, request: KustomizeRequest) -> Contents:
        from podfit.render.kustomize.run import count_component

        return count_component(self.overlay(request))

    def _render_chart(self, request: HelmRequest) -> Contents:
        from podfit.render.helm.run import render_release

        contents = render_release(self.chart(request.folder), request, self._programs)
        for deployer in filter(is_deployer, contents.resources):
            reason = f"{deployer.title} comes out of a chart, so what it deploys is not followed"
            contents.observations.append(Skipped(deployer.path, reason))
        return contents

    def _render_as_built(self, deployer: _ChangedDeployer) -> Contents:
        build = deployer.build
        objects = build.load().resources
        if any(resource.role != "object" for resource in objects):
            return skipped(deployer.path, f"{deployer.title} is not checked until {build.path} builds")

        def find(kind: str, name: str, near: Resource) -> Resource | None:
            return nearest(objects, kind, name, near) or find_written(self.layout, kind, name, near)

        contents = Contents()
        for built in objects:
            if not (is_deployer(built) and built.name_node.span == deployer.name_span):
                continue
            for request in deployments_of(built, self.kustomization_index, find):
                if isinstance(request, UnrenderedRequest) or request.folder in deployer.folders:
                    loaded = self.of(request, build.path).load()
                else:
                    # That folder's files are not among this unit's inputs, so naming one would not check it.
                    target = shown(request.folder)
                    reason = f"{build.path} points {deployer.title} at {target}, which is judged alone"
                    loaded = skipped(deployer.path, reason, render=False)
                contents.resources += (
                    replace(resource, trail=(*built.trail, *resource.trail)) for resource in loaded.resources
                )
                contents.observations += loaded.observations
        return contents
