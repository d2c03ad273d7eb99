"""Lists the kinds that deploy charts and folders. A project with none of them imports no other reader."""

from enum import IntEnum

from podfit.syntax.resource import Resource

DEPLOYER_GROUPS = {
    "Application": "argoproj.io",
    "ApplicationSet": "argoproj.io",
    "HelmRelease": "helm.toolkit.fluxcd.io",
    "Kustomization": "kustomize.toolkit.fluxcd.io",
    "ResourceSet": "fluxcd.controlplane.io",
}


def is_deployer(resource: Resource) -> bool:
    return DEPLOYER_GROUPS.get(resource.kind) == resource.group


class Deploys(IntEnum):
    """The most that some objects may deploy."""

    NOTHING = 0
    CHARTS = 1
    FOLDERS = 2


def deploys_in(text: str) -> Deploys:
    """Tell without parsing what the objects in a manifest or template may deploy."""
    kinds = (kind for kind, group in DEPLOYER_GROUPS.items() if f"{group}/v" in text and kind in text)
    levels = (Deploys.CHARTS if kind == "HelmRelease" else Deploys.FOLDERS for kind in kinds)
    return max(levels, default=Deploys.NOTHING)
