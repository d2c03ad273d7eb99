"""Finds the objects and the config's entries that deploy something, and hands each to its reader."""

import posixpath
from collections.abc import Iterable, Iterator

from podfit.apps import argocd, flux
from podfit.apps.kinds import DEPLOYER_GROUPS, is_deployer
from podfit.config.loading import Config
from podfit.model.errors import InputError
from podfit.render.helm.chart import is_chart
from podfit.render.kustomize.overlay import KustomizationIndex
from podfit.render.layout import ProjectPaths, documents, joined
from podfit.render.requests import HelmRequest, RemoteChartRequest, RenderRequest
from podfit.syntax.resource import Resource, resources_in


def deployers_in(paths: ProjectPaths, leave_out: set[str]) -> Iterator[Resource]:
    """Yield the deploying objects as they are written in the project's files."""
    for path in paths.files.mentioning(DEPLOYER_GROUPS):
        if path not in leave_out:
            yield from filter(is_deployer, paths.files.contents(path).resources)


def deployments_of(
    deployer: Resource, kustomizations: KustomizationIndex, find: flux.Finder
) -> Iterable[RenderRequest]:
    """Return a request for each chart or kustomization that the object deploys."""
    if deployer.kind == "HelmRelease":
        return [flux.release_request(deployer, kustomizations.paths, find)]
    if deployer.kind == "Kustomization":
        return flux.kustomization_requests(deployer, kustomizations)
    requests = argocd.requests_of(deployer, kustomizations)
    return (request for request in requests if not isinstance(request, argocd.PlainFolder))


def remote_charts_of(
    deployer: Resource, chart: str, paths: ProjectPaths, search: flux.Searcher
) -> Iterable[RemoteChartRequest]:
    """Return the object's releases of the remote chart with this name.

    `deployments_of` only reports these as remote, so that a plan need not look up their values.
    """
    if deployer.kind == "HelmRelease":
        return flux.remote_charts_of(deployer, chart, search)
    if deployer.kind == "Kustomization":
        return ()
    return argocd.remote_charts_of(deployer, chart, paths)


def destination_namespaces(
    deployers: Iterable[Resource], kustomizations: KustomizationIndex
) -> dict[str, list[str]]:
    """Return, by the path of each plain file, the namespaces into which Argo CD applies it."""
    applications = (deployer for deployer in deployers if deployer.group == "argoproj.io")
    requests = (request for app in applications for request in argocd.requests_of(app, kustomizations))
    namespaces: dict[str, list[str]] = {}
    for request in requests:
        if not isinstance(request, argocd.PlainFolder):
            continue
        for path in kustomizations.paths.under(request.folder):
            is_applied = request.recurses or posixpath.dirname(path) == request.folder
            if is_applied and request.namespace not in namespaces.setdefault(path, []):
                namespaces[path].append(request.namespace)
    return namespaces


def nearest(candidates: Iterable[Resource], kind: str, name: str, near: Resource) -> Resource | None:
    """Return the object of this kind and name that shares the longest path with `near`, unless files tie."""
    by_shared_depth: dict[int, dict[str, Resource]] = {}
    for candidate in candidates:
        if candidate.kind != kind or candidate.name != name:
            continue
        # A release reads ConfigMaps only in its own namespace, but may take its chart from any.
        if kind == "ConfigMap" and near.namespace and candidate.namespace not in ("", near.namespace):
            continue
        shared_folders = posixpath.commonprefix([candidate.path.split("/"), near.path.split("/")])
        by_shared_depth.setdefault(len(shared_folders), {})[candidate.path] = candidate
    if not by_shared_depth:
        return None
    first, *others = by_shared_depth[max(by_shared_depth)].values()
    return None if others else first


def find_written(paths: ProjectPaths, kind: str, name: str, near: Resource) -> Resource | None:
    """Return the nearest such object as it is written. The index cannot be asked before there is a plan."""
    candidates: list[Resource] = []
    for path in paths.files.mentioning((kind,), containing=name):
        for document in documents(path, paths.text(path)):
            candidates += resources_in(document.root, path, frozenset((path,)))
    return nearest(candidates, kind, name, near)


def configured_releases(config: Config, paths: ProjectPaths) -> Iterator[HelmRequest]:
    """Yield a request for each `helm` entry. Raise InputError if one names a missing chart or file."""
    for entry in config.helm:
        folder = paths.folder(joined("", entry.chart.text))
        if folder is None or not is_chart(paths, folder):
            message = f'"{entry.chart.text}" is not a folder of the project with a Chart.yaml'
            raise InputError(message, entry.chart.span)
        files = []
        for item in entry.values.items:
            path = joined("", item.text)
            if not (path and paths.is_file(path)):
                message = f'there is no file "{item.text}"; paths start at the project root'
                raise InputError(message, item.span)
            files.append(path)
        described_values = " and ".join(files) or "the chart's default values"
        by = (entry.values or entry.chart).label(f"rendered with {described_values}")
        yield HelmRequest(folder, by, name=entry.release, namespace=entry.namespace, values=files)
