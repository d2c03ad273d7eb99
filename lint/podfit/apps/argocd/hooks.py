"""Tells which of an app's objects Argo CD creates."""

from podfit.syntax.resource import Resource

_ARGO_PHASES = {"PreSync", "Sync", "PostSync", "SyncFail", "PreDelete", "PostDelete"}
_HELM_PHASES = {"pre-install", "pre-upgrade", "post-install", "post-upgrade", "pre-delete", "post-delete"}


def is_created(resource: Resource) -> bool:
    """A hook is created only if it belongs to one of Argo CD's phases. Helm's tests and rollbacks do not."""
    annotations = resource.node["metadata"]["annotations"]
    argo, helm = (
        {word.strip() for word in annotations[key].text.split(",")} - {""}
        for key in ("argocd.argoproj.io/hook", "helm.sh/hook")
    )
    if not argo and helm <= {"crd-install"}:
        return True
    return bool(argo & _ARGO_PHASES or ("Skip" not in argo and helm & _HELM_PHASES))
