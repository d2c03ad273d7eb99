"""Hands each deploying object to its reader, and reads the config's `helm` entries."""

from collections.abc import Iterable, Iterator

from podfit.apps import argocd, flux
from podfit.apps.deployment import Deployment, Scope
from podfit.config.loading import Config
from podfit.model.errors import InputError
from podfit.render.helm.chart import is_chart
from podfit.render.layout import ProjectPaths, joined
from podfit.render.requests import HelmRequest, RemoteChartRequest
from podfit.syntax.resource import Resource


def deployments_of(deployer: Resource, scope: Scope) -> Iterable[Deployment]:
    """Return each chart, kustomization and folder that the object deploys."""
    reader = argocd if deployer.group == "argoproj.io" else flux
    deployments: Iterable[Deployment] = reader.deployments_of(deployer, scope)
    return deployments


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


def configured_releases(config: Config, paths: ProjectPaths) -> Iterator[Deployment]:
    """Yield the release of each `helm` entry. Raise InputError if one names a missing chart or file."""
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
        request = HelmRequest(folder, by, name=entry.release, namespace=entry.namespace, values=files)
        yield Deployment(entry.release or folder or ".", request)
