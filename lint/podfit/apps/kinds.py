"""Lists the kinds that deploy charts and folders. A project with none of them imports no other reader."""

from podfit.syntax.resource import Resource

DEPLOYER_GROUPS = {
    "Application": "argoproj.io",
    "ApplicationSet": "argoproj.io",
    "HelmRelease": "helm.toolkit.fluxcd.io",
    "Kustomization": "kustomize.toolkit.fluxcd.io",
}


def is_deployer(resource: Resource) -> bool:
    return DEPLOYER_GROUPS.get(resource.kind) == resource.group
