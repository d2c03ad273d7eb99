"""Hands each deploying object to its reader."""

from collections.abc import Iterable

from podfit.apps import flux, other_releases
from podfit.apps.argocd import hooks
from podfit.apps.argocd import reader as argocd
from podfit.apps.deployment import Deployment, Scope
from podfit.apps.kinds import FLUX_1_GROUPS, K3S_GROUP
from podfit.syntax.resource import Resource

_ARGO_GROUP = "argoproj.io"


def deployments_of(deployer: Resource, scope: Scope) -> Iterable[Deployment]:
    """Return each chart, kustomization and folder that the object deploys."""
    if deployer.group in (K3S_GROUP, *FLUX_1_GROUPS):
        return other_releases.deployments_of(deployer, scope)
    reader = argocd if deployer.group == _ARGO_GROUP else flux
    deployments: Iterable[Deployment] = reader.deployments_of(deployer, scope)
    return deployments


def created_by(deployer: Resource, rendered: list[Resource]) -> list[Resource]:
    """Return those of the rendered objects that the deployer creates."""
    return list(filter(hooks.is_created, rendered)) if deployer.group == _ARGO_GROUP else rendered
