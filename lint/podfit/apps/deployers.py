"""Hands each deploying object to its reader."""

from collections.abc import Iterable

from podfit.apps import argocd, flux
from podfit.apps.deployment import Deployment, Scope
from podfit.render.layout import ProjectPaths
from podfit.render.requests import RemoteChartRequest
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
