"""Reads what a Flux Kustomization or HelmRelease deploys."""

from collections.abc import Iterator

from podfit.apps.deployment import Deployment, Scope
from podfit.apps.flux.kustomizations import kustomization_deployments
from podfit.apps.flux.origins import with_remote_objects
from podfit.apps.flux.releases import release_deployment
from podfit.apps.flux.remote_charts import Searcher, remote_charts_of
from podfit.apps.flux.resource_sets import resource_set_deployments
from podfit.apps.flux.shapes import misshapen_request
from podfit.apps.flux.variables import with_configured_variables
from podfit.model.source_paths import is_in_source
from podfit.syntax.resource import Resource

__all__ = ["Searcher", "deployments_of", "remote_charts_of"]


def deployments_of(deployer: Resource, scope: Scope) -> Iterator[Deployment]:
    if is_in_source(deployer.path):
        scope = with_remote_objects(scope)
    deployer = with_configured_variables(deployer, scope)
    if request := misshapen_request(deployer, scope):
        yield Deployment(deployer.name, request)
    elif deployer.kind == "HelmRelease":
        yield release_deployment(deployer, scope)
    elif deployer.kind == "ResourceSet":
        yield from resource_set_deployments(deployer)
    else:
        yield from kustomization_deployments(deployer, scope)
