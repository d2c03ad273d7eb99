"""Makes the unit for one deployment. The modules that render are imported only once a unit is loaded."""

import posixpath
from collections.abc import Sequence
from functools import partial

from podfit.apps.deployers import deployments_of, find_written, nearest
from podfit.apps.kinds import is_deployer
from podfit.config.loading import Config
from podfit.files.cache import Cache
from podfit.files.names import KUSTOMIZATION_NAMES
from podfit.model.observation import Skipped
from podfit.model.record import replace
from podfit.model.version import format_version
from podfit.render.helm.chart import Chart, is_chart
from podfit.render.kustomize.kustomization import Kustomization
from podfit.render.kustomize.overlay import KustomizationIndex, Overlay
from podfit.render.layout import shown
from podfit.render.output import RenderUnit, skipped
from podfit.render.requests import HelmRequest, KustomizeRequest, RenderRequest, UnrenderedRequest
from podfit.syntax.resource import Contents, Resource
from podfit.syntax.transform import updated
from podfit.syntax.tree import nothing


class UnitMaker:
    def __init__(self, config: Config, kustomization_index: KustomizationIndex, cache: Cache) -> None:
        self._config = config
        self._kustomization_index = kustomization_index
        self._layout = kustomization_index.layout
        self._cache = cache
        self._charts: dict[str, Chart] = {}

    def chart(self, folder: str) -> Chart:
        if folder not in self._charts:
            self._charts[folder] = Chart(self._layout, folder)
        return self._charts[folder]

    def overlay(self, directory: KustomizeRequest) -> Overlay:
        found = self._kustomization_index.at(directory.folder)
        if found and (found.broken or not directory.changes):
            return self._kustomization_index.overlay(found)
        assert directory.by is not None
        root = updated(found.root if found else nothing(directory.by.span), directory.changes)
        path = found.path if found else posixpath.join(directory.folder, KUSTOMIZATION_NAMES[0])
        return Overlay(self._kustomization_index, Kustomization.of(path, root))

    def of_directory(self, directory: KustomizeRequest, overlay: Overlay) -> RenderUnit:
        deployer = [directory.by.span.path] if directory.by else []
        own = [overlay.top.path] if overlay.has_own_file else []
        path = self._deciding([*deployer, *own], otherwise=[*own, *deployer][0])
        inputs = overlay.files.union(deployer, directory.sources)
        return RenderUnit(self._layout, path, inputs, partial(_build, overlay, directory, self._cache))

    def of_component(self, overlay: Overlay) -> RenderUnit:
        return RenderUnit(self._layout, overlay.top.path, overlay.files, partial(_count, overlay))

    def of_release(self, release: HelmRequest, path: str = "") -> RenderUnit:
        chart = self.chart(release.folder)
        if chart.is_library:
            return RenderUnit(
                self._layout, chart.path, chart.inputs, partial(skipped, chart.path, "a library chart", False)
            )
        deployer = [release.by.span.path] if release.by else []
        objects = (one for one in deployer if one != self._config.file.path)
        paths = [*objects, *reversed(release.files), chart.path]
        path = path or self._deciding(paths, otherwise=paths[0])
        if versions := [one.kubernetes for one in self._config.clusters_for(path) if one.kubernetes]:
            release = replace(
                release, flags=[f"--kube-version={format_version(min(versions))}", *release.flags]
            )
        set_files = (one.text for one in release.parameters if one.flag == "--set-file")
        inputs = chart.inputs.union(deployer, release.sources, release.files, set_files)
        return RenderUnit(self._layout, path, inputs, partial(_render, chart, release, self._cache))

    def of_unchecked(self, unchecked: UnrenderedRequest) -> RenderUnit:
        path, folder = unchecked.by.span.path, unchecked.folder
        inputs = frozenset((path, *unchecked.sources))
        if folder is not None and is_chart(self._layout, folder):
            inputs |= self.chart(folder).inputs
        return RenderUnit(self._layout, path, inputs, partial(skipped, path, unchecked.reason))

    def of(self, deployment: RenderRequest, path: str = "") -> RenderUnit:
        if isinstance(deployment, KustomizeRequest):
            return self.of_directory(deployment, self.overlay(deployment))
        if isinstance(deployment, HelmRequest):
            return self.of_release(deployment, path)
        return self.of_unchecked(deployment)

    def as_built(
        self, written: Resource, deployments: Sequence[RenderRequest], build: RenderUnit
    ) -> RenderUnit:
        """For a deploying object that an overlay changes: it is read again from that overlay's build."""
        inputs = build.inputs.union(*(self.of(one).inputs for one in deployments))
        folders = {one.folder for one in deployments}
        return RenderUnit(
            self._layout, build.path, inputs, partial(self._load_as_built, written, folders, build)
        )

    def _load_as_built(self, written: Resource, folders: set[str | None], build: RenderUnit) -> Contents:
        objects = build.load().resources
        if any(one.role != "object" for one in objects):
            return skipped(written.path, f"{written.title} is not checked until {build.path} builds")

        def find(kind: str, name: str, near: Resource) -> Resource | None:
            return nearest(objects, kind, name, near) or find_written(self._layout, kind, name, near)

        contents = Contents()
        for built in objects:
            if not (is_deployer(built) and built.name_node.span == written.name_node.span):
                continue
            for one in deployments_of(built, self._kustomization_index, find):
                if isinstance(one, UnrenderedRequest) or one.folder in folders:
                    loaded = self.of(one, build.path).load()
                else:
                    # Its files are not among this unit's inputs, so an edit to them would go unnoticed.
                    reason = (
                        f"{build.path} points {written.title} at {shown(one.folder)}, which is judged alone"
                    )
                    loaded = skipped(written.path, reason, render=False)
                contents.resources += (replace(r, trail=(*built.trail, *r.trail)) for r in loaded.resources)
                contents.observations += loaded.observations
        return contents

    def _deciding(self, paths: Sequence[str], otherwise: str) -> str:
        """The first path that some cluster of the config lists."""
        default = (self._config.default,)
        return next((path for path in paths if self._config.clusters_for(path) != default), otherwise)


def _build(overlay: Overlay, directory: KustomizeRequest, cache: Cache) -> Contents:
    from podfit.render.kustomize.run import build_overlay

    return build_overlay(overlay, directory, cache)


def _count(overlay: Overlay) -> Contents:
    from podfit.render.kustomize.run import count_component

    return count_component(overlay)


def _render(chart: Chart, release: HelmRequest, cache: Cache) -> Contents:
    from podfit.render.helm.run import render_release

    contents = render_release(chart, release, cache)
    for deployer in filter(is_deployer, contents.resources):
        reason = f"{deployer.title} comes out of a chart, so what it deploys is not followed"
        contents.observations.append(Skipped(deployer.path, reason))
    return contents
