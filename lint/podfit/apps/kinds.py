"""The kinds of object that deploy charts and folders."""

from podfit.syntax.resource import Resource

DEPLOYER_GROUPS = {
    "Application": "argoproj.io",
    "ApplicationSet": "argoproj.io",
    "HelmRelease": "helm.toolkit.fluxcd.io",
    "Kustomization": "kustomize.toolkit.fluxcd.io",
}


def is_deployer(resource: Resource) -> bool:
    return DEPLOYER_GROUPS.get(resource.kind) == resource.group
