"""Finds everything from which a walk through the apps may start. It renders nothing."""

import posixpath
from collections.abc import Iterator, Sequence

from podfit.apps.configured import configured_releases
from podfit.apps.dependencies import folders_for_missing_applications
from podfit.apps.deployment import Deployment
from podfit.apps.kinds import DEPLOYER_GROUPS, Deploys
from podfit.config.loading import Config
from podfit.files.names import KUSTOMIZATION_NAMES
from podfit.model.record import Record, replace
from podfit.model.source_paths import original_of
from podfit.project.steps import Step, StepMaker, digest_of, folder_name
from podfit.render.kustomize.kustomization import Kustomization
from podfit.render.kustomize.overlay import KustomizationIndex, Overlay
from podfit.render.requests import HelmRequest, KustomizeRequest


class Root(Record):
    """A chart, kustomization or file is a root unless it turns out that some app deploys it."""

    step: Step
    # An app that claims or applies this file deploys the root. It is empty for what is always a root.
    path: str


class Roots(Record):
    """Of two roots that deploy each other, the earlier one stays."""

    roots: tuple[Root, ...]
    # These templates, patches and kustomizations are never whole manifests.
    partial_files: frozenset[str]


def find_roots(config: Config, kustomizations: KustomizationIndex) -> Roots:
    """Raise InputError for a `helm` entry of the config that names a missing file."""
    paths, maker = kustomizations.paths, StepMaker(config, kustomizations)
    charts = [maker.chart(posixpath.dirname(path)) for path in paths.files.named(("Chart.yaml",))]
    partial_files = {path for chart in charts for path in chart.own_files}
    unclaimed = (path for path in paths.files.named(KUSTOMIZATION_NAMES) if path not in partial_files)
    folders = dict.fromkeys(map(posixpath.dirname, unclaimed))
    leaves = _leaves(list(filter(None, map(kustomizations.at, folders))), kustomizations)
    partial_files.update(*(leaf.patch_files | leaf.kustomizations.keys() for leaf in leaves))
    in_overlays = partial_files.union(*(leaf.claimed for leaf in leaves))

    roots = [Root(step, "") for entry in configured_releases(config, paths) for step in maker.steps(entry)]
    roots += (Root(_helmfile_step(path), path) for path in paths.files.helmfiles if path not in in_overlays)
    for path in paths.files.mentioning(DEPLOYER_GROUPS):
        if path not in in_overlays:
            roots += (Root(step, path) for step in file_steps(path, maker))
    for chart in charts:
        for glob, skip in dict(folders_for_missing_applications(chart)).items():
            step = Step(kind="skipped", path=chart.path, digest=glob, skip=skip, may_deploy=glob)
            roots.append(Root(replace(step, inputs=frozenset((chart.path,))), ""))
    subcharts = {original_of(folder) or folder for chart in charts for folder in chart.subcharts}
    charts.sort(key=lambda chart: chart.folder in subcharts)
    for path in (*(leaf.top.path for leaf in leaves), *(chart.path for chart in charts)):
        steps = maker.steps(_undeployed(path))
        roots += (Root(replace(step, deployer=path), path) for step in steps)
    return Roots(tuple(roots), frozenset(partial_files))


def file_steps(path: str, maker: StepMaker) -> Iterator[Step]:
    """Yield the steps for a plain file that nothing applies, if it may deploy something."""
    own = frozenset((path,))
    if deploys := maker.deploys(own):
        for cluster in maker.clusters_of([path]):
            yield Step(kind="file", path=path, cluster=cluster, inputs=own, bases=own, deploys=deploys)


def root_deployment(step: Step, config: Config, kustomizations: KustomizationIndex) -> Deployment | None:
    """Return the deployment that `find_roots` has described in a step."""
    if step.deployer:
        return _undeployed(step.deployer)
    entries = configured_releases(config, kustomizations.paths)
    return next((entry for entry in entries if digest_of(entry) == step.digest), None)


def _helmfile_step(path: str) -> Step:
    """It has no cluster, since each of its releases finds its own."""
    own = frozenset((path,))
    return Step(kind="helmfile", path=path, inputs=own, claimed=own, deploys=Deploys.FOLDERS)


def _undeployed(path: str) -> Deployment:
    folder, name = posixpath.split(path)
    request = HelmRequest(folder) if name == "Chart.yaml" else KustomizeRequest(folder)
    return Deployment(folder_name(path), request)


def _leaves(all_kustomizations: Sequence[Kustomization], index: KustomizationIndex) -> list[Overlay]:
    """Return the kustomizations that no other uses, and one out of each cycle that nothing leads into."""
    used = {inner.path for user in all_kustomizations for inner in index.used_by(user)}
    leaves, covered = [], set[str]()
    for candidate in sorted(all_kustomizations, key=lambda top: (top.path in used, top.is_component)):
        if candidate.path not in covered:
            leaves.append(index.overlay(candidate))
            covered.update(leaves[-1].kustomizations)
    return leaves
