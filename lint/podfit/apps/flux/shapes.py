"""Counts a Kustomization or HelmRelease in which a field that decides its pods has the wrong shape."""

from podfit.apps.common import deployed_by
from podfit.apps.deployment import Scope
from podfit.apps.flux.repositories import local_glob
from podfit.apps.flux.variables import unfilled
from podfit.apps.shapes import MAPPINGS, PATCHES, TEXTS, Shape, misshapen
from podfit.model.record import replace
from podfit.render.requests import UnrenderedRequest
from podfit.syntax.resource import Resource

_FLAT: Shape = {"*": "text"}
_EDITS: dict[str, Shape] = {
    "images": [_FLAT],
    "patches": PATCHES,
    "patchesJson6902": [{"patch": MAPPINGS, "target": _FLAT}],
    "patchesStrategicMerge": MAPPINGS,
}
_SPECS: dict[str, Shape] = {
    "Kustomization": {
        **_EDITS,
        "components": TEXTS,
        "namePrefix": "text",
        "nameSuffix": "text",
        "path": "text",
        "postBuild": {"substitute": _FLAT, "substituteFrom": [_FLAT]},
        "sourceRef": _FLAT,
        "targetNamespace": "text",
    },
    "HelmRelease": {
        "chart": {"spec": {"chart": "text", "sourceRef": _FLAT, "valuesFile": "text", "valuesFiles": TEXTS}},
        "chartRef": _FLAT,
        "install": {},
        "postRenderers": [{"kustomize": _EDITS}],
        "releaseName": "text",
        "targetNamespace": "text",
        "test": {},
        "upgrade": {},
        "values": {},
        "valuesFrom": [_FLAT],
    },
}


def misshapen_request(deployer: Resource, scope: Scope) -> UnrenderedRequest | None:
    spec = deployer.node["spec"]
    field = misshapen(deployer.node, {"spec": _SPECS.get(deployer.kind, "any")})
    if field is None:
        return None
    by = deployed_by(deployer, field.at)
    request = UnrenderedRequest(by, f"in {deployer.title}, {field.problem}", "invalid")
    # A variable may stand for a whole list or mapping.
    if field.value.text.startswith("${"):
        request = unfilled(deployer, field.value.text, by, scope)
    is_release = deployer.kind == "HelmRelease"
    source = spec["chart"]["spec"] if is_release else spec
    glob = local_glob(source["chart" if is_release else "path"].text, source["sourceRef"], deployer, scope)
    return replace(request, folder=scope.paths.folder(glob) if glob else None, may_deploy=glob)
