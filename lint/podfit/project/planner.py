"""Works out which charts and kustomizations a project has, and how each is deployed. It renders nothing."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

from podfit.apps.deployers import (
    configured_releases,
    deployers_in,
    deployments_of,
    destination_namespaces,
    find_written,
)
from podfit.config.loading import Config
from podfit.files.files import Files
from podfit.files.names import KUSTOMIZATION_NAMES
from podfit.project.render_units import UnitMaker
from podfit.project.units import RenderPlan, RenderUnit
from podfit.render.kustomize.kustomization import Kustomization
from podfit.render.kustomize.overlay import Overlay
from podfit.render.kustomize.patches import is_patched
from podfit.render.programs import Programs
from podfit.render.requests import HelmRequest, KustomizeRequest, RenderRequest
from podfit.syntax.resource import Resource

# Each Application, HelmRelease or Flux Kustomization comes with what it asks to have rendered.
_Deployers = list[tuple[Resource, list[RenderRequest]]]


class Planner:
    """Makes one plan. A file that goes into a render is claimed, so that it is not also judged alone."""

    def __init__(self, config: Config, files: Files, programs: Programs) -> None:
        self._config = config
        self._files = files
        self._make = UnitMaker(config, files, programs)
        self._layout = self._make.layout
        self._kustomization_index = self._make.kustomization_index
        self._units: list[RenderUnit] = []
        self._claimed: set[str] = set()
        # Something deploys these folders, so their defaults are not what runs.
        self._deployed: set[str | None] = set()
        self._overlays: list[Overlay] = []
        self._builds_by_base: dict[str, list[tuple[Overlay, RenderUnit]]] = defaultdict(list)
        self._unchanged_builds: dict[object, RenderUnit] = {}

    def plan(self) -> RenderPlan:
        """Raise InputError for a `helm` entry of the config that names a missing file."""
        charts = [posixpath.dirname(path) for path in self._files.named(("Chart.yaml",))]
        for folder in charts:
            self._claimed.update(self._make.chart(folder).own_files)
        unclaimed = (path for path in self._files.named(KUSTOMIZATION_NAMES) if path not in self._claimed)
        folders = dict.fromkeys(map(posixpath.dirname, unclaimed))
        kustomizations = list(filter(None, map(self._kustomization_index.at, folders)))
        leaves = self._leaves(kustomizations)
        deployers = self._deployers(leaves)
        self._add_deployed_folders(deployers, leaves)
        for leaf in leaves:
            self._add_leaf(leaf)
        for resource, requests in deployers:
            self._add_deployer(resource, requests)
        self._add_releases(configured_releases(self._config, self._layout))
        self._add_undeployed(charts)
        remotes = dict.fromkeys(remote for overlay in self._overlays for remote in overlay.remotes)
        namespaces = destination_namespaces(
            (resource for resource, _ in deployers), self._kustomization_index
        )
        return RenderPlan(self._units, frozenset(self._claimed), list(remotes), namespaces)

    def _leaves(self, kustomizations: Sequence[Kustomization]) -> list[Overlay]:
        """Return the kustomizations that no other uses, and one out of each cycle that nothing leads into."""
        index = self._kustomization_index
        used = {inner.path for user in kustomizations for inner in index.used_by(user)}
        leaves, covered = [], set[str]()
        for candidate in sorted(kustomizations, key=lambda top: (top.path in used, top.is_component)):
            if candidate.path not in covered:
                leaves.append(index.overlay(candidate))
                covered.update(leaves[-1].kustomizations)
        return leaves

    def _deployers(self, leaves: Iterable[Overlay]) -> _Deployers:
        # An object in a template or a patch is not whole, so it deploys nothing as it is written.
        partial_files = self._claimed.union(
            *(leaf.patch_files | leaf.kustomizations.keys() for leaf in leaves)
        )
        find = partial(find_written, self._layout)
        return [
            (resource, list(deployments_of(resource, self._kustomization_index, find)))
            for resource in deployers_in(self._layout, partial_files)
        ]

    def _add_deployed_folders(self, deployers: _Deployers, leaves: Iterable[Overlay]) -> None:
        leaves_by_base = defaultdict(list)
        for leaf in leaves:
            for path in leaf.bases:
                leaves_by_base[path].append(leaf)
        for resource, requests in deployers:
            holders = leaves_by_base[resource.path]
            for request in requests:
                if not isinstance(request, KustomizeRequest):
                    continue
                overlay = self._make.overlay(request)
                if holders and all(is_patched(resource, holder) for holder in holders):
                    # The object never runs as written. `_add_deployer` adds what the overlays make of it.
                    self._claim(overlay)
                else:
                    self._add_build(request, overlay)

    def _add_leaf(self, leaf: Overlay) -> None:
        if leaf.top.path in self._claimed:
            return
        if leaf.top.is_component:
            self._claimed |= leaf.files
            self._units.append(self._make.of_component(leaf))
        else:
            self._add_build(KustomizeRequest(leaf.top.folder), leaf)

    def _add_build(self, request: KustomizeRequest, overlay: Overlay) -> None:
        unit = self._make.of_directory(request, overlay)
        if not (request.changes or request.variables):
            # Several objects often deploy one folder as it is.
            key = (request.folder, request.namespace, self._config.clusters_for(unit.path))
            same = self._unchanged_builds.setdefault(key, unit)
            if same is not unit:
                same.inputs |= unit.inputs
                return
        self._claim(overlay)
        self._units.append(unit)
        for path in set(overlay.bases):
            self._builds_by_base[path].append((overlay, unit))

    def _claim(self, overlay: Overlay) -> None:
        self._overlays.append(overlay)
        self._claimed |= overlay.files
        self._deployed.update(overlay.charts)

    def _add_deployer(self, resource: Resource, requests: Sequence[RenderRequest]) -> None:
        """Add an object's releases as it is written, and all that it deploys as each overlay changes it."""
        builds = self._builds_by_base.get(resource.path, [])
        releases = [request for request in requests if not isinstance(request, KustomizeRequest)]
        if any(request.folder is not None for request in releases):
            # A generator or a replacement may supply a chart's values, too.
            changing = [unit for overlay, unit in builds if overlay.changes_objects]
        else:
            is_local = len(releases) < len(requests)
            changing = [unit for overlay, unit in builds if is_local and is_patched(resource, overlay)]
        self._add_releases(releases, runs_as_written=len(changing) < len(builds) or not builds)
        self._units += (self._make.as_built(resource, requests, build) for build in changing)

    def _add_releases(self, requests: Iterable[RenderRequest], runs_as_written: bool = True) -> None:
        for request in requests:
            self._deployed.add(request.folder)
            if isinstance(request, HelmRequest):
                self._claimed.update(request.files, self._make.chart(request.folder).own_files)
            if runs_as_written:
                self._units.append(self._make.of(request))

    def _add_undeployed(self, folders: Sequence[str]) -> None:
        """Add the charts that nothing deploys with their default values, unless a parent covers them."""
        chart = self._make.chart
        subcharts = {subchart for folder in folders for subchart in chart(folder).subcharts}
        covered = {
            member for folder in self._deployed if folder is not None for member in chart(folder).family
        }
        for folder in sorted(folders, key=subcharts.__contains__):
            if folder not in covered:
                covered.update(chart(folder).family)
                self._units.append(self._make.of(HelmRequest(folder)))
