"""Which charts and kustomizations a project has, and with what they are rendered. Renders nothing."""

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
from podfit.files.names import KUSTOMIZATION_NAMES, RENDERED_NAMES
from podfit.project.render_units import UnitMaker
from podfit.project.units import RenderPlan, RenderUnit
from podfit.render.kustomize.kustomization import Kustomization
from podfit.render.kustomize.overlay import Overlay
from podfit.render.kustomize.patches import is_patched
from podfit.render.programs import Programs
from podfit.render.requests import HelmRequest, KustomizeRequest, RenderRequest
from podfit.syntax.resource import Resource


class Planner:
    def __init__(self, config: Config, files: Files, programs: Programs) -> None:
        self._config = config
        self._files = files
        self._make = UnitMaker(config, files, programs)
        self._layout = self._make.layout
        self._kustomization_index = self._make.kustomization_index
        self._units: list[RenderUnit] = []
        self._claimed: set[str] = set()
        # The folders that something deploys, so that their defaults are not what runs.
        self._deployed: set[str | None] = set()
        self._overlays: list[Overlay] = []
        self._builds_by_base: dict[str, list[tuple[Overlay, RenderUnit]]] = defaultdict(list)
        self._unchanged_builds: dict[object, RenderUnit] = {}

    def plan(self) -> RenderPlan:
        """Raise InputError for a `helm` entry of the config that names a missing file."""
        named = {path: posixpath.split(path) for path in self._files.named(RENDERED_NAMES)}
        charts = [folder for folder, name in named.values() if name == "Chart.yaml"]
        for folder in charts:
            self._claimed.update(self._make.chart(folder).own_files)
        folders = {
            f: None
            for path, (f, name) in named.items()
            if name in KUSTOMIZATION_NAMES and path not in self._claimed
        }
        kustomizations = list(filter(None, map(self._kustomization_index.at, folders)))
        leaves = self._leaves(kustomizations)
        deployers = self._deployers(leaves)
        self._add_directories(deployers, leaves)
        for leaf in leaves:
            self._add_leaf(leaf)
        for resource, deployments in deployers:
            self._add_deployer(resource, deployments)
        self._add(configured_releases(self._config, self._layout))
        self._add_undeployed(charts)
        remotes = dict.fromkeys(remote for overlay in self._overlays for remote in overlay.remotes)
        namespaces = destination_namespaces(
            (resource for resource, _ in deployers), self._kustomization_index
        )
        return RenderPlan(self._units, frozenset(self._claimed), list(remotes), namespaces)

    def _leaves(self, kustomizations: Sequence[Kustomization]) -> list[Overlay]:
        """Those that no other uses, and one out of each cycle that nothing leads into."""
        used = {inner.path for one in kustomizations for inner in self._kustomization_index.used_by(one)}
        leaves, covered = [], set[str]()
        for one in sorted(kustomizations, key=lambda one: (one.path in used, one.is_component)):
            if one.path not in covered:
                leaves.append(self._kustomization_index.overlay(one))
                covered.update(leaves[-1].kustomizations)
        return leaves

    def _deployers(self, leaves: Iterable[Overlay]) -> list[tuple[Resource, list[RenderRequest]]]:
        partial_objects = self._claimed.union(*(o.patch_files | o.kustomizations.keys() for o in leaves))
        find = partial(find_written, self._layout)
        found = deployers_in(self._layout, partial_objects)
        return [
            (resource, list(deployments_of(resource, self._kustomization_index, find))) for resource in found
        ]

    def _add_directories(
        self, deployers: Sequence[tuple[Resource, list[RenderRequest]]], leaves: Iterable[Overlay]
    ) -> None:
        holders = defaultdict(list)
        for leaf in leaves if deployers else ():
            for path in leaf.bases:
                holders[path].append(leaf)
        for resource, deployments in deployers:
            for directory in (one for one in deployments if isinstance(one, KustomizeRequest)):
                overlay, around = self._make.overlay(directory), holders[resource.path]
                if around and all(is_patched(resource, one) for one in around):
                    self._claim(overlay)
                else:
                    self._add_build(directory, overlay)

    def _add_leaf(self, leaf: Overlay) -> None:
        if leaf.top.path in self._claimed:
            return
        if leaf.top.is_component:
            self._claimed |= leaf.files
            self._units.append(self._make.of_component(leaf))
        else:
            self._add_build(KustomizeRequest(leaf.top.folder), leaf)

    def _add_build(self, directory: KustomizeRequest, overlay: Overlay) -> None:
        unit = self._make.of_directory(directory, overlay)
        if not (directory.changes or directory.variables):
            # Several objects often deploy one folder as it is.
            likeness = (directory.folder, directory.namespace, self._config.clusters_for(unit.path))
            same = self._unchanged_builds.setdefault(likeness, unit)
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

    def _add_deployer(self, resource: Resource, deployments: Sequence[RenderRequest]) -> None:
        builds = self._builds_by_base.get(resource.path, [])
        others = [one for one in deployments if not isinstance(one, KustomizeRequest)]
        if any(one.folder is not None for one in others):
            # A generator or a replacement may supply a chart's values, too.
            changing = [unit for overlay, unit in builds if overlay.changes_objects]
        else:
            is_local = len(others) < len(deployments)
            changing = [unit for overlay, unit in builds if is_local and is_patched(resource, overlay)]
        self._add(others, as_written=len(changing) < len(builds) or not builds)
        self._units += (self._make.as_built(resource, deployments, build) for build in changing)

    def _add(self, deployments: Iterable[RenderRequest], as_written: bool = True) -> None:
        for one in deployments:
            self._deployed.add(one.folder)
            if isinstance(one, HelmRequest):
                self._claimed.update(one.files, self._make.chart(one.folder).own_files)
            if as_written:
                self._units.append(self._make.of(one))

    def _add_undeployed(self, folders: Sequence[str]) -> None:
        """With their default values, unless they are judged through a parent."""
        inner = {one for folder in folders for one in self._make.chart(folder).subcharts}
        covered = {one for f in self._deployed if f is not None for one in self._make.chart(f).family}
        for folder in sorted(folders, key=inner.__contains__):
            if folder not in covered:
                covered.update(self._make.chart(folder).family)
                self._units.append(self._make.of(HelmRequest(folder)))
